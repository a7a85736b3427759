"""The ways in which the user names a file to open: dialogs, drops and the recent list."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog

from ibt_app.ui.dialogs.read_as import ReadAsDialog
from ibt_app.ui.panels.start import StartScreen
from ibt_app.ui.studio import Studio
from ibt_app.ui.widgets.basics import menu_text, tooltip
from ibt_core.io import FORMATS

_MOST_RECENT = 10


class FileMenu:
    def __init__(self, studio: Studio, start: StartScreen) -> None:
        self._studio, self._start = studio, start
        self._entries: list[QAction] = []
        actions, opener = studio.actions, studio.opener
        actions.bind("open", self._ask_for_file)
        actions.bind("open_folder", self._ask_for_folder)
        actions.bind("read_as", self._ask_how_to_read)
        actions.bind("reload", opener.reload)
        actions.bind("close", opener.close)
        actions.bind("clear_recent", partial(self._set_recent, []))
        start.sample_chosen.connect(opener.open_sample)
        opener.opened.connect(self._remember)
        self._set_recent(self._recent())

    def open_dropped(self, paths: list[Path]) -> None:
        """Several scans from one folder open that folder."""
        path = paths[0]
        if path.suffix.lower() == ".safetensors":
            self._studio.predictor.use_model(str(path))
        elif len(paths) > 1 and all(other.is_file() and other.parent == path.parent for other in paths):
            self._studio.opener.open_path(path.parent)
        else:
            self._studio.opener.open_path(path)

    def _ask_for_file(self) -> None:
        suffixes = " ".join(dict.fromkeys(f"*{suffix}" for each in FORMATS for suffix in each.suffixes))
        name, _ = QFileDialog.getOpenFileName(
            self._studio.window,
            "Open Scan",
            self._last_folder(),
            f"Scans and meshes ({suffixes});;All files (*)",
        )
        if name:
            self._studio.opener.open_path(Path(name))

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self._studio.window, "Open Folder", self._last_folder()):
            self._studio.opener.open_path(Path(name))

    def _ask_how_to_read(self) -> None:
        document = self._studio.session.document
        if document is None:
            return
        dialog = ReadAsDialog(self._studio.window, document)
        dialog.finished.connect(dialog.deleteLater)
        source = document.source
        dialog.chosen.connect(
            lambda field, axes: self._studio.opener.open_source(
                replace(source, label_field=field, xyz_columns=axes)
            )
        )
        dialog.open()

    def _recent(self) -> list[Path]:
        return [Path(name) for name in self._studio.settings.names("recent")]

    def _last_folder(self) -> str:
        return next((str(path.parent) for path in self._recent()), "")

    def _remember(self, path: Path) -> None:
        self._set_recent(list(dict.fromkeys([path, *self._recent()]))[:_MOST_RECENT])

    def _set_recent(self, paths: list[Path]) -> None:
        studio = self._studio
        studio.settings.setValue("recent", [str(path) for path in paths])
        menu = studio.actions.menus["File/Open Recent"]
        for entry in self._entries:
            menu.removeAction(entry)
            entry.deleteLater()
        self._entries = [QAction(menu_text(path.name), menu, toolTip=tooltip(str(path))) for path in paths]
        for entry, path in zip(self._entries, paths, strict=True):
            entry.triggered.connect(lambda checked=False, path=path: studio.opener.open_path(path))
        menu.insertActions(studio.actions["clear_recent"], self._entries)
        menu.setEnabled(bool(paths))
        self._start.show_recent(paths, studio.opener.open_path)


def dropped_paths(mime: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in mime.urls() if url.isLocalFile()]
