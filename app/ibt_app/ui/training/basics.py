"""The Train dialog's few everyday choices: the recipe, the first weights, the budget and the orientation."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QHBoxLayout, QLineEdit, QWidget

from ibt_app.ui.training.fields import NumberBox
from ibt_app.ui.widgets.basics import combo, label
from ibt_core.config import UP_AXES
from ibt_core.runs.presets import PRESETS
from ibt_core.runs.settings import SETTINGS, Settings

_RECIPE_HINTS = {
    "fine-tune": "Adapts a trained model to your own parts or classes. A handful of scans is enough.",
    "scratch": "Starts from random weights, as the bundled models did. It needs thousands of scans.",
    "paper": "SGD for 250 epochs at full size, as published. It needs a GPU.",
}
_ORIENTATIONS = {
    "any": "Ignore it: any pose",
    "upright": "Keep the up axis",
    "aligned": "Keep the whole pose",
}


class BasicsForm(QWidget):
    edited = Signal(str, object)
    """By the user: a setting's name and its value."""

    def __init__(self, models: dict[str, str]) -> None:
        """`models` maps each model that a run may start from to its name for people."""
        super().__init__()
        self.preset = self._box("preset", PRESETS)
        self.start_from = self._box("start_from", {**models, "": "Random weights"})
        self.start_from.addItem("A model file…")
        self.orientation = self._box("orientation", _ORIENTATIONS)
        self.up = self._box("up", {axis: f"{axis.upper()} is up" for axis in UP_AXES})
        self.budget, self.unit = NumberBox(SETTINGS["minutes"]), combo("Unit of the budget")
        self.budget.setSingleStep(1)
        self.budget.setAccessibleName("Budget")
        self.unit.addItems(["minutes", "epochs"])
        self.budget.valueChanged.connect(self._budget_edited)
        self.unit.activated.connect(self._budget_edited)
        self.name = QLineEdit()
        self.name.setAccessibleName("Name of the run")
        self.name.setToolTip("A name, or the path of a new folder")
        self.spare_core = QCheckBox("Leave a core free, so that I can keep working")
        self.spare_core.setChecked(True)
        self._hint = label(_RECIPE_HINTS["fine-tune"], "muted", wrap=True)
        self._hint.setFixedHeight(2 * self._hint.fontMetrics().lineSpacing() + 6)

        form = QFormLayout(self, fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(9)
        form.setHorizontalSpacing(12)
        form.addRow("Recipe", self.preset)
        form.addRow("", self._hint)
        form.addRow("Start from", self.start_from)
        for text, first, second in (
            ("Train for", self.budget, self.unit),
            ("Orientation", self.orientation, self.up),
        ):
            row = QHBoxLayout()
            row.setSpacing(6)
            row.addWidget(first, 3)
            row.addWidget(second, 2)
            form.addRow(text, row)
        form.addRow("Name", self.name)
        form.addRow("", self.spare_core)

    def show_settings(self, settings: Settings) -> None:
        if self.start_from.findData(settings.start_from) < 0:
            self.start_from.insertItem(0, Path(settings.start_from).name, settings.start_from)
        for name in ("preset", "start_from", "orientation", "up"):
            box = getattr(self, name)
            box.setCurrentIndex(box.findData(getattr(settings, name)))
        self.up.setEnabled(settings.orientation != "any")
        self._hint.setText(_RECIPE_HINTS[settings.preset])
        self.unit.setCurrentIndex(bool(settings.epochs))
        if not self.budget.hasFocus():
            self.budget.blockSignals(True)
            self.budget.setValue(settings.epochs or settings.minutes)
            self.budget.blockSignals(False)

    def _box(self, name: str, entries: dict[str, str]) -> QComboBox:
        box = combo(SETTINGS[name].label, 6)
        for value, text in entries.items():
            box.addItem(text, value)
        box.activated.connect(lambda: self._chosen(name, box.currentData()))
        return box

    def _chosen(self, name: str, value: str | None) -> None:
        if value is None:
            file, _ = QFileDialog.getOpenFileName(self, "Start From", "", "IBT models (*.safetensors)")
            value = file or self.start_from.itemData(0)
        self.edited.emit(name, value)

    def _budget_edited(self) -> None:
        unit, amount = self.unit.currentText(), self.budget.value()
        self.edited.emit(unit, amount if unit == "minutes" else round(amount))
