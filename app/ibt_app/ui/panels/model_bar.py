"""The toolbar's choices of model, category, up axis and device."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFileDialog, QHBoxLayout, QWidget

from ibt_app.ui.dialogs.model_card import show_model_card
from ibt_app.ui.studio import Studio
from ibt_app.ui.viewing import Viewing
from ibt_app.ui.widgets.basics import combo, label, tooltip
from ibt_core.config import UP_AXES
from ibt_core.models import bundled_models

_MOST_OWN_MODELS = 8


class ModelBar(QWidget):
    def __init__(self, studio: Studio, viewing: Viewing) -> None:
        super().__init__()
        self._studio, self._session, self._viewing = studio, studio.session, viewing
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self.model = self._add("Model", 16, "The model that predicts")
        self.category = self._add("Category", 9, "Whose parts to look for")
        self.up = self._add(
            "Up", 3, "The axis that points up. It turns the camera, and aligned models need it"
        )
        self.device = combo("Device", 7)
        self.device.view().setMinimumWidth(220)
        self.device.setToolTip("Where the model runs")
        self.device.setStyleSheet("padding: 1px 7px")
        for axis in (None, *UP_AXES):
            self.up.addItem(axis.upper() if axis else "Auto", axis)
        self.model.activated.connect(self._choose_model)
        self.category.activated.connect(lambda: studio.predictor.choose_category(self.category.currentData()))
        self.up.activated.connect(self._choose_up)
        self.device.activated.connect(lambda: self._session.set_device(self.device.currentData()))
        studio.actions.bind("open_model", self._open_model)
        studio.actions.bind("model_card", lambda: show_model_card(studio.window, self._session.card))
        studio.actions.bind("predict", studio.predictor.predict)
        studio.predictor.devices_found.connect(self._list_devices)
        self._session.model_changed.connect(self._list_models)
        for changed in (
            self._session.document_changed,
            self._session.prediction_changed,
            self._session.model_changed,
        ):
            changed.connect(self._show_choices)
        self._list_models()
        self._list_devices({"cpu": "CPU"})
        self._show_choices()

    def _add(self, name: str, characters: int, tip: str) -> QComboBox:
        box, caption = combo(name, characters), label(name, "muted")
        box.setToolTip(tip)
        box.view().setMinimumWidth(220 if characters > 5 else 0)
        caption.setContentsMargins(6, 0, 0, 0)
        self._row.addWidget(caption)
        self._row.addWidget(box)
        return box

    def _list_models(self) -> None:
        settings, current, bundled = self._studio.settings, self._session.model, bundled_models()
        earlier = settings.names("models")
        own = [
            each for each in dict.fromkeys([current, *earlier]) if each not in bundled and Path(each).exists()
        ]
        settings.setValue("models", own[:_MOST_OWN_MODELS])
        self.model.clear()
        for model in (*bundled, *own[:_MOST_OWN_MODELS]):
            path = Path(model)
            name = f"{path.parent.name} ({path.stem})" if path.stem in ("best", "last") else path.name
            self.model.addItem(name.removesuffix(".safetensors"), model)
            self.model.setItemData(self.model.count() - 1, tooltip(model), Qt.ItemDataRole.ToolTipRole)
        self.model.addItem("Open a model file…")
        self.model.setCurrentIndex(self.model.findData(current))

    def _list_devices(self, devices: dict[str, str]) -> None:
        self.device.clear()
        for device, name in {"auto": "Best device", **devices}.items():
            self.device.addItem(name, device)
        self.device.setCurrentIndex(max(self.device.findData(self._session.device), 0))

    def _show_choices(self) -> None:
        document, prediction, card = self._session.document, self._session.prediction, self._session.card
        chosen = document.chosen_category if document else None
        automatic, scores = "Detect", {}
        if prediction is not None and prediction.familiar:
            scores = prediction.category_scores
            if chosen is None:
                given = self._session.known_category or len(scores) == 1
                sure = "" if given else f" {scores[prediction.category]:.0%}"
                automatic = prediction.category + sure
        elif prediction is not None and chosen is None:
            automatic = self._session.known_category or "Unfamiliar"
        self.category.clear()
        self.category.addItem(automatic)
        if card.task == "parts":
            self.category.insertSeparator(1)
            for name in (category.name for category in card.categories):
                self.category.addItem(
                    f"{name} {scores[name]:.0%}" if scores.get(name, 0) >= 0.005 else name, name
                )
        self.category.setCurrentIndex(max(self.category.findData(chosen), 0) if chosen else 0)
        self.category.setEnabled(document is not None and card.task == "parts" and len(card.categories) > 1)
        self.up.setCurrentIndex(
            self.up.findData(document.chosen_up) if document and document.chosen_up else 0
        )
        self.up.setEnabled(document is not None)

    def _choose_model(self) -> None:
        model = self.model.currentData()
        if model is None:
            self._open_model()
        else:
            self._studio.predictor.use_model(model)
        self._list_models()

    def _open_model(self) -> None:
        name, _ = QFileDialog.getOpenFileName(
            self._studio.window, "Open Model", "", "IBT models (*.safetensors)"
        )
        if name:
            self._studio.predictor.use_model(name)

    def _choose_up(self) -> None:
        self._studio.predictor.choose_up(self.up.currentData())
        self._viewing.stand_upright()
