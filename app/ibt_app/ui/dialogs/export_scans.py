"""Asks where, and in which format, to write the listed scans."""

from itertools import count
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QFileDialog, QFormLayout, QWidget

from ibt_app.ui.dialogs.export import export_buttons, format_box, path_row
from ibt_app.ui.widgets.basics import column, label
from ibt_core.datasets import Dataset
from ibt_core.datasets.export import check_destination
from ibt_core.errors import FileError
from ibt_core.evaluation.summary import count_of


class ExportScansDialog(QDialog):
    chosen = Signal(object, str, bool)
    """The folder, the suffix, and whether to colour the points by part."""

    def __init__(self, parent: QWidget, dataset: Dataset, unsaved: bool) -> None:
        """`unsaved`: the open scan has edits, which have to be saved to be exported."""
        super().__init__(parent)
        self.setWindowTitle("Export Listed Scans")
        self._dataset = dataset
        self.format, self.colours = format_box(), QCheckBox("Part colours")
        self.format.setCurrentIndex(self.format.findData(".ply"))
        self.path, place = path_row("Folder", _suggested_folder(dataset.path), self._browse)
        self.advice = label(role="muted", wrap=True)
        buttons, self.export = export_buttons(self)
        if unsaved:
            self.export.setText("Save and Export")

        form = QFormLayout()
        form.addRow("Format", self.format)
        form.addRow("Folder", place)
        form.addRow("Also write", self.colours)
        layout = column(self, form, self.advice, margin=16)
        layout.addStretch()
        layout.addWidget(buttons)
        self.path.textChanged.connect(self._check)
        self._check()

    def accept(self) -> None:
        self.chosen.emit(self._target(), self.format.currentData(), self.colours.isChecked())
        super().accept()

    def _target(self) -> Path:
        return self._dataset.path.parent / Path(self.path.text().strip()).expanduser()

    def _check(self) -> None:
        problem = ""
        try:
            check_destination(self._dataset, self._target())
        except FileError as error:
            problem = f"{error}."
        self.export.setEnabled(not problem)
        scans = count_of(len(self._dataset.scans))
        self.advice.setText(problem or f"Writes the list's {scans}, each with its fields and saved labels.")

    def _browse(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Export to", str(self._dataset.path.parent)):
            self.path.setText(name)


def _suggested_folder(source: Path) -> Path:
    endings = (f"-parts-{number}" if number > 1 else "-parts" for number in count(1))
    return next(folder for end in endings if not (folder := source.parent / f"{source.name}{end}").exists())
