"""Keeps the open scan's prediction in step with the scan, the model and the user's choices."""

from psygnal import Signal

from ibt_app.state.session import Session
from ibt_app.ui.widgets.banner import Banner
from ibt_app.ui.widgets.status import StatusBar
from ibt_app.workers import inference
from ibt_app.workers.inference import ModelChoice, Shape
from ibt_app.workers.worker import Call, Worker
from ibt_core.errors import IbtError
from ibt_core.results import Prediction


class Predictor:
    devices_found = Signal(dict)
    busy_changed = Signal()

    def __init__(self, session: Session, worker: Worker, banner: Banner, status: StatusBar) -> None:
        self._session, self._banner, self._status = session, banner, status
        self.worker = worker
        """Keeps models warm. Any short task that needs one belongs here."""
        self._call: Call | None = None
        session.document_changed.connect(self.predict)
        session.model_changed.connect(self.predict)
        session.device_changed.connect(self.predict)

    @property
    def busy(self) -> bool:
        return self._call is not None and self._call.active

    @property
    def choice(self) -> ModelChoice:
        return ModelChoice(self._session.model, self._session.device)

    def shape(self) -> Shape:
        """The open scan, for a task."""
        document = self._session.document
        assert document is not None
        return Shape(document.cloud.xyz, document.cloud.faces, document.up, document.serial)

    def warm_up(self) -> None:
        call = self.worker.call(inference.start, self.choice)
        call.succeeded.connect(lambda devices: self.devices_found.emit(devices))

    def use_model(self, model: str) -> bool:
        """Make a bundled model, a model file or a run folder the current one, or say why not."""
        self._banner.dismiss("model")
        try:
            self._session.set_model(model)
        except IbtError as error:
            self._banner.post("model", str(error), "error")
            return False
        return True

    def choose_category(self, category: str | None) -> None:
        if self._session.document is not None:
            self._session.document.chosen_category = category
            self.predict()

    def choose_up(self, axis: str | None) -> None:
        if self._session.document is not None:
            self._session.document.chosen_up = axis
            if self._session.card.preparation.pose != "pca":
                self.predict()

    def predict(self) -> None:
        if self._call is not None:
            self._call.cancel()
        self._banner.dismiss("scan prediction")
        if self._session.document is None:
            return
        call = self.worker.call(
            inference.timed_predict, self.choice, self.shape(), self._session.known_category
        )
        self._call = self._status.track(call, "Predicting")
        call.succeeded.connect(lambda result: self._arrived(*result))
        call.failed.connect(self._failed)
        call.ended.connect(lambda: self.busy_changed.emit())
        self.busy_changed.emit()

    def _arrived(self, prediction: Prediction, seconds: float) -> None:
        self._status.device.setText(f"{prediction.device.upper()}, {seconds:.1f} s")
        self._session.set_prediction(prediction)
        if prediction.notes:
            self._banner.post("scan prediction", " ".join(prediction.notes), "warning")

    def _failed(self, cause: str) -> None:
        self._session.set_prediction(None)
        self._banner.post("scan prediction", f"No prediction. {cause}", "error", {"Try Again": self.predict})
