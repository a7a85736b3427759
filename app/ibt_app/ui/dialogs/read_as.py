"""Asks which field holds the labels, and which columns are x, y and z."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from ibt_app.state.document import Document
from ibt_app.ui.widgets.basics import column, combo, label
from ibt_core.io import NO_LABELS, label_candidates


class ReadAsDialog(QDialog):
    chosen = Signal(object, object)
    """The `label_field` and the `xyz_columns` to read with; None leaves one to the reader."""

    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent)
        self.setWindowTitle("Columns and Labels")
        cloud, self._source = document.cloud, document.source
        self._axes_in_use = tuple(cloud.source.axes)
        form = QFormLayout()
        self.labels = combo("Labels", 30)
        found = "" if self._source.label_field else f" ({cloud.label_field or 'none found'})"
        self.labels.addItem(f"Automatic{found}")
        self.labels.addItem("No labels", NO_LABELS)
        for name in label_candidates(cloud):
            self.labels.addItem(name, name)
        if self._source.label_field:
            self.labels.setCurrentIndex(max(self.labels.findData(self._source.label_field), 0))
        form.addRow("Labels", self.labels)

        self.axes = [combo(axis) for axis in "XYZ"]
        flat = [
            name for name in cloud.source.columns if name not in cloud.fields or cloud.fields[name].ndim == 1
        ]
        self._choosable = len(self._axes_in_use) == 3 and set(self._axes_in_use) <= set(flat)
        for axis, box, in_use in zip("XYZ", self.axes, self._axes_in_use * 3, strict=False):
            for name in flat if self._choosable else [in_use]:
                first = f"   (starts with {cloud.fields[name][0]})" if name in cloud.fields else ""
                box.addItem(name + first, name)
            box.setCurrentIndex(box.findData(in_use))
            box.setEnabled(self._choosable)
            box.currentIndexChanged.connect(self._check)
            form.addRow(axis, box)

        self._problem = label(role="warning")
        self.buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        intro = label(
            f"How to read {self._source.name}. The file itself does not change.", "muted", wrap=True
        )
        column(self, intro, form, self._problem, self.buttons, margin=16)

    def accept(self) -> None:
        axes = self._axes()
        changed = self._choosable and axes != self._axes_in_use
        self.chosen.emit(self.labels.currentData(), axes if changed else self._source.xyz_columns)
        super().accept()

    def _axes(self) -> tuple[str, ...]:
        return tuple(box.currentData() for box in self.axes)

    def _check(self) -> None:
        distinct = len(set(self._axes())) == 3
        self._problem.setText("" if distinct else "X, Y and Z need three different columns.")
        self.buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(distinct)
