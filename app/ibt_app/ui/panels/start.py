"""What the window shows while no scan is open."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QToolButton, QWidget

from ibt_app.ui.actions import Actions
from ibt_app.ui.theme import application_icon, set_icon
from ibt_app.ui.widgets.basics import button, column, label, tooltip

_SAMPLES = {
    "airplane": ("Airplane\npyvista's mesh", "airplane"),
    "chair": ("Chair\nsynthetic", "seat-outline"),
    "table": ("Table\nsynthetic", "table-furniture"),
    "lamp": ("Lamp\nsynthetic", "lamp-outline"),
    "mug": ("Mug\nsynthetic", "coffee-outline"),
    "plant": ("Plant\nsynthetic", "sprout-outline"),
}
_MOST_RECENT_SHOWN = 4


class StartScreen(QFrame):
    sample_chosen = Signal(str)

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.setMinimumSize(320, 200)  # It shares its place with the 3D view, which docks may squeeze.
        self.setObjectName("start")
        logo = QLabel()
        logo.setPixmap(application_icon().pixmap(56, 56))
        self.samples = {name: self._sample_button(name) for name in _SAMPLES}
        self._recent_heading, self._recent = label("Recent", "heading"), _centred()
        layout = column(self, margin=8)
        layout.addStretch(2)
        for row, space in (
            (_centred(logo), 2),
            (_centred(label("Open a scan to see its parts", "title")), 0),
            (
                _centred(
                    label("Or drop it here: PLY, LAS, LAZ, E57, PCD, text, NumPy, HDF5 or a mesh.", "muted")
                ),
                10,
            ),
            (
                _centred(
                    button("Open Scan…", actions["open"].trigger, "primary"),
                    button("Open Folder…", actions["open_folder"].trigger),
                ),
                24,
            ),
            (_centred(label("Try a sample", "heading")), 0),
            (_centred(*self.samples.values()), 14),
            (_centred(self._recent_heading), 0),
            (self._recent, 0),
        ):
            layout.addLayout(row)
            layout.addSpacing(space)
        layout.addStretch(3)

    def show_recent(self, paths: Sequence[Path], open_path: Callable[[Path], None]) -> None:
        self._recent_heading.setVisible(bool(paths))
        while self._recent.count() > 2:
            if (item := self._recent.takeAt(1)) and (old := item.widget()):
                old.deleteLater()
        for place, path in enumerate(paths[:_MOST_RECENT_SHOWN], start=1):
            name = self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, 140)
            link = button(name, partial(open_path, path), "link")
            link.setToolTip(tooltip(str(path)))
            self._recent.insertWidget(place, link)

    def _sample_button(self, name: str) -> QToolButton:
        text, glyph = _SAMPLES[name]
        tile = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        tile.setText(text)
        tile.setIconSize(QSize(34, 34))
        tile.setFixedWidth(104)
        set_icon(tile, glyph)
        tile.clicked.connect(lambda: self.sample_chosen.emit(name))
        return tile


def _centred(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    row.addStretch()
    for widget in widgets:
        row.addWidget(widget)
    row.addStretch()
    return row
