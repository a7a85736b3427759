"""Asks which labels to write, where, and with what beside them."""

import os
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from ibt_app.state.document import Document
from ibt_app.state.labelling import Labelling
from ibt_app.ui.widgets.basics import button, column, combo, label
from ibt_core.io import FORMATS


class ExportDialog(QDialog):
    chosen = Signal(object, object)
    """The path, and the options for `write_cloud`."""

    def __init__(self, parent: QWidget, document: Document, choices: Mapping[str, Labelling | None]) -> None:
        """`choices` are the labels on offer, the likeliest first; None writes the scan as it is."""
        super().__init__(parent)
        self.setWindowTitle("Export Labels")
        self._document, self._choices = document, choices
        self.labels, self.format = combo("Labels"), format_box()
        self.labels.addItems(list(choices))
        self.path, place = path_row("File", _suggested_path(document), self._browse)
        self.confidence, self.colours = QCheckBox("Confidence"), QCheckBox("Part colours")
        self.classification = QCheckBox("Put the labels in LAS's own classification field")
        self.replace = QCheckBox()
        self._advice = label(role="muted", wrap=True)
        self.buttons, self.export = export_buttons(self)

        form = QFormLayout()
        form.addRow("Labels", self.labels)
        form.addRow("Format", self.format)
        form.addRow("File", place)
        form.addRow("", self.replace)
        form.addRow("Also write", column(None, self.confidence, self.colours, self.classification, margin=0))
        layout = column(self, form, self._advice, margin=16)
        layout.addStretch()
        layout.addWidget(self.buttons)

        self.format.activated.connect(self._change_suffix)
        self.labels.currentIndexChanged.connect(self._check)
        self.path.textChanged.connect(lambda: self.replace.setChecked(False))
        self.path.textChanged.connect(self._check)
        self.replace.toggled.connect(self._check)
        self._check()

    def accept(self) -> None:
        options: dict[str, Any] = {"overwrite": self.replace.isChecked()}
        if (labelling := self._choices[self.labels.currentText()]) is not None:
            options |= {"labels": labelling.labels, "parts": labelling.parts, "origins": labelling.origins}
            options["colours"], options["category"] = self.colours.isChecked(), labelling.category
            if self.confidence.isChecked():
                options["confidence"] = labelling.confidence
            if self.classification.isChecked() and not self.classification.isHidden():
                options["field"] = "classification"
        self.chosen.emit(self._target(), options)
        super().accept()

    def _target(self) -> Path:
        return self._document.source.path.parent / Path(self.path.text().strip()).expanduser()

    def _check(self) -> None:
        target, labelling = self._target(), self._choices[self.labels.currentText()]
        suffix = target.suffix.lower()
        chosen = next((each for each in FORMATS if suffix in each.suffixes), None)
        self.format.setCurrentIndex(self.format.findData(suffix))
        self.confidence.setEnabled(labelling is not None and labelling.confidence is not None)
        self.colours.setEnabled(labelling is not None)
        self.classification.setVisible(labelling is not None and suffix in (".las", ".laz"))
        exists = os.path.isfile(target)  # noqa: PTH113  (Path.is_file raises on a name that is too long)
        own = exists and target.resolve() == self._document.source.path.resolve()
        self.replace.setText(
            "Replace the open scan's own file" if own else "Replace the file that has this name"
        )
        self.replace.setVisible(exists)
        self.export.setEnabled(chosen is not None and (not exists or self.replace.isChecked()))
        if chosen is None:
            self._advice.setText("End the name with one of the formats' suffixes, such as .ply.")
        elif chosen.holds_labels or labelling is None:
            self._advice.setText("Every point and field of the scan is written too.")
        else:
            self._advice.setText(f"{chosen.name} has no place for labels, so they go into a file beside it.")

    def _change_suffix(self) -> None:
        self.path.setText(str(self._target().with_suffix(self.format.currentData())))

    def _browse(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self, "Export Labels", str(self._target()))
        if name:
            self.path.setText(name)
            self.replace.setChecked(os.path.isfile(name))  # noqa: PTH113  (the file dialog has already asked)


def format_box() -> QComboBox:
    """Each entry's data is its suffix."""
    box = combo("Format")
    for each in FORMATS:
        for suffix in each.suffixes:
            box.addItem(f"{each.name} ({suffix})", suffix)
    return box


def path_row(name: str, path: Path, browse: Callable[[], None]) -> tuple[QLineEdit, QHBoxLayout]:
    field, row = QLineEdit(str(path)), QHBoxLayout()
    field.setMinimumWidth(420)
    field.setAccessibleName(name)
    row.addWidget(field)
    row.addWidget(button("Browse…", browse))
    return field, row


def export_buttons(dialog: QDialog) -> tuple[QDialogButtonBox, QPushButton]:
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    export = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
    export.setDefault(True)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    return buttons, export


def _suggested_path(document: Document) -> Path:
    """Beside the scan, in its own format if that holds labels, under a name that is free."""
    path, shape = document.source.path, document.source.scan.shape
    kept = shape is None and any(
        path.suffix.lower() in each.suffixes and each.holds_labels for each in FORMATS
    )
    stem = path.stem.removesuffix(".copc") + ("" if shape is None else f"-{shape}") + "-parts"
    suffix = path.suffix if kept else ".ply"
    names = (path.with_name(f"{stem}{f'-{number}' if number > 1 else ''}{suffix}") for number in count(1))
    return next(name for name in names if not name.exists())
