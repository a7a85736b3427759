"""Writes the open scan or the listed ones with their labels, or a picture of the view."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, QRect
from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtWidgets import QFileDialog

from ibt_app.state.labelling import Labelling
from ibt_app.ui.dialogs.export import ExportDialog
from ibt_app.ui.dialogs.export_scans import ExportScansDialog
from ibt_app.ui.labelling.keeper import Keeper
from ibt_app.ui.modes.switcher import ModeSwitcher
from ibt_app.ui.studio import Studio
from ibt_app.ui.theme import theme
from ibt_app.ui.widgets.banner import Level
from ibt_app.ui.widgets.legend import swatch
from ibt_app.workers import reading
from ibt_app.workers.worker import Call
from ibt_core.cloud import Cloud
from ibt_core.datasets.export import Exported
from ibt_core.errors import IbtError
from ibt_core.evaluation.summary import count_of
from ibt_core.io import Written, atomic_path
from ibt_core.parts import Part


class Exporter:
    def __init__(self, studio: Studio, modes: ModeSwitcher, keeper: Keeper) -> None:
        self._studio, self._modes, self._keeper = studio, modes, keeper
        # Not the reader, which is killed when the user moves on. Patient, so a cancelled write cleans up.
        self.worker = studio.new_worker("writing", patience=120)
        studio.actions.bind("export", self._ask_what)
        studio.actions.bind("export_scans", self._ask_for_folder)
        studio.actions.bind("export_picture", self._ask_where)
        studio.close_guards.append(self._nothing_half_written)

    def write(self, path: Path, cloud: Cloud, options: dict[str, Any]) -> None:
        call = self.worker.call(reading.export, path, cloud, options)
        self._follow(call, path).succeeded.connect(self._written)

    def save_picture(self, path: Path) -> None:
        picture = self._studio.viewport.grab()
        _draw_legend(picture, self._modes.current.picture_legend())
        try:
            save_png(picture, path)
        except IbtError as error:
            self._studio.banner.post("export", str(error), "error")
        else:
            self._studio.banner.post("export", f"Saved {path}.")

    def _ask_what(self) -> None:
        studio, document = self._studio, self._studio.session.document
        if document is None:
            return
        choices: dict[str, Labelling | None] = {}
        if (edited := studio.edited_labels()) is not None:
            choices["Your labels"] = edited
        if document.prediction is not None:
            choices[f"The prediction of {studio.session.card.name}"] = Labelling.of_prediction(
                document.prediction
            )
        choices["The scan as it was read"] = None
        dialog = ExportDialog(studio.window, document, choices)
        dialog.finished.connect(dialog.deleteLater)
        cloud = document.cloud
        dialog.chosen.connect(lambda path, options: self.write(path, cloud, options))
        dialog.open()

    def _ask_for_folder(self) -> None:
        dataset, keeper = self._studio.session.dataset, self._keeper
        if dataset is None:
            return
        listed = dataset.only(self._studio.listed_scans())
        unsaved = keeper.work is not None and keeper.work.session.unsaved

        def write(folder: Path, suffix: str, colours: bool) -> None:
            if not unsaved or keeper.save():
                call = self.worker.call(reading.export_scans, listed, folder, suffix, colours)
                self._follow(call, folder).succeeded.connect(partial(self._exported, folder))

        dialog = ExportScansDialog(self._studio.window, listed, unsaved)
        dialog.finished.connect(dialog.deleteLater)
        dialog.chosen.connect(write)
        dialog.open()

    def _ask_where(self) -> None:
        if (document := self._studio.session.document) is not None:
            suggestion = str(document.source.path.with_suffix(".png"))
            name, _ = QFileDialog.getSaveFileName(
                self._studio.window, "Export Picture", suggestion, "PNG (*.png)"
            )
            if name:
                self.save_picture(Path(name if name.lower().endswith(".png") else f"{name}.png"))

    def _follow(self, call: Call, target: Path) -> Call:
        self._studio.banner.dismiss("export")
        call.failed.connect(lambda cause: self._studio.banner.post("export", cause, "error"))
        return self._studio.status.track(call, f"Writing {target.name}")

    def _exported(self, folder: Path, outcome: Exported) -> None:
        text = [f"Wrote {count_of(outcome.written)} to {folder.name}.", *list(outcome.notes)[:2]]
        if outcome.unreviewed:
            text.append(f"Not yet reviewed: {outcome.unreviewed:,}.")
        if outcome.problems:
            text.append(f"Failed: {len(outcome.problems):,}. {outcome.problems[0]}")
        level: Level = "warning" if outcome.problems or outcome.notes else "info"
        self._studio.banner.post("export", " ".join(text), level)

    def _written(self, written: Written) -> None:
        where = f" The labels are in “{written.field}”." if written.field else ""
        text = " ".join(
            [f"Wrote {' and '.join(path.name for path in written.paths)}.{where}", *written.notes]
        )
        self._studio.banner.post("export", text, "warning" if written.notes else "info")

    def _nothing_half_written(self) -> bool:
        if self.worker.busy:
            text = (
                "A file is still being written. Wait for it, or cancel it in the status bar, and close again."
            )
            self._studio.banner.post("export", text, "warning")
        return not self.worker.busy


def save_png(picture: QPixmap, path: Path) -> None:
    encoded = QBuffer()
    picture.save(encoded, "PNG")
    with atomic_path(path) as draft:
        draft.write_bytes(encoded.data().data())


def _draw_legend(picture: QPixmap, parts: Sequence[Part]) -> None:
    with QPainter(picture) as painter:
        painter.setPen(theme().text)
        bottom = round(picture.deviceIndependentSize().height()) - 12
        for row, part in enumerate(reversed(parts[:20]), start=1):
            swatch(part.colour).paint(painter, QRect(14, bottom - 22 * row, 16, 16))
            painter.drawText(38, bottom - 22 * row + 13, part.name)
