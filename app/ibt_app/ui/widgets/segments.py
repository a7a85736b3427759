"""A row of buttons of which one is down."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QPushButton, QWidget


class Segments(QWidget):
    chosen = Signal(int)
    """By the user, not by `choose`."""

    def __init__(self, texts: Sequence[str]) -> None:
        super().__init__()
        self.buttons = [QPushButton(text, autoDefault=False) for text in texts]
        self._group = QButtonGroup(self)
        self._group.idClicked.connect(self.chosen)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(3)
        for place, segment in enumerate(self.buttons):
            segment.setCheckable(True)
            segment.setProperty("role", "segment")
            self._group.addButton(segment, place)
            row.addWidget(segment)
        self.choose(0)

    def choose(self, place: int) -> None:
        self.buttons[place].setChecked(True)
