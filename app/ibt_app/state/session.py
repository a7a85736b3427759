"""Everything that the window's parts share, with a signal for each change."""

from psygnal import Signal

from ibt_app.state.document import Document
from ibt_core.config import ModelCard
from ibt_core.datasets import Dataset
from ibt_core.evaluation.scores import known_category
from ibt_core.models import DEFAULT_MODEL, read_card
from ibt_core.results import Prediction


class Session:
    document_changed = Signal()
    prediction_changed = Signal()
    dataset_changed = Signal()
    model_changed = Signal()
    device_changed = Signal()
    labels_saved = Signal(object)
    """A scan's saved labels changed on disk. Carries its `Source`, or None when many did."""

    def __init__(self) -> None:
        self.document: Document | None = None
        self.dataset: Dataset | None = None
        """The open folder or file of many shapes. None when a lone scan is open."""
        self.model = DEFAULT_MODEL
        """A bundled model's name, a model file or a run folder."""
        self.card: ModelCard = read_card(self.model)
        self.device = "auto"

    @property
    def prediction(self) -> Prediction | None:
        return self.document.prediction if self.document else None

    @property
    def known_category(self) -> str | None:
        """The open scan's category, where the user or the data gives one that the model has parts for."""
        if self.document is None or self.card.task != "parts":
            return None
        chosen = self.document.chosen_category
        if any(category.name == chosen for category in self.card.categories):
            return chosen
        return known_category(self.card, self.document.cloud)

    def set_document(self, document: Document | None) -> None:
        self.document = document
        self.document_changed.emit()

    def set_prediction(self, prediction: Prediction | None) -> None:
        if self.document is not None and prediction is not self.document.prediction:
            self.document.prediction = prediction
            self.prediction_changed.emit()

    def set_dataset(self, dataset: Dataset | None) -> None:
        self.dataset = dataset
        self.dataset_changed.emit()

    def set_model(self, model: str) -> None:
        """Raises IbtError, and changes nothing, when `model` is not one."""
        card = read_card(model)
        self.set_prediction(None)
        self.model, self.card = model, card
        self.model_changed.emit()

    def set_device(self, device: str) -> None:
        self.device = device
        self.device_changed.emit()
