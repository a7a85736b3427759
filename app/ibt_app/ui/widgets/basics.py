"""Labels, buttons and columns in the house style. Users' text stays text in all of them."""

import html
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLabel,
    QLayout,
    QListView,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ibt_app.ui.theme import set_icon, set_role


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Roles: "title", "heading", "muted", "warning"."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap, indent=0)
    widget.setProperty("role", role)
    if wrap:
        widget.setMinimumWidth(40)  # A long file name has no place to wrap, and must not widen the window.
    return widget


def button(text: str, on_click: Callable[[], object], role: str = "", glyph: str = "") -> QPushButton:
    """Roles: "primary", "link"."""
    widget = QPushButton(menu_text(text), autoDefault=False)
    widget.clicked.connect(lambda: on_click())
    set_role(widget, role)
    if glyph:
        set_icon(widget, glyph)
    return widget


def icon_button(glyph: str, name: str, tip: str, on_click: Callable[[], object]) -> QToolButton:
    """`name` is for screen readers."""
    widget = QToolButton()
    widget.setAccessibleName(name)
    widget.setToolTip(tip)
    widget.clicked.connect(lambda: on_click())
    set_icon(widget, glyph)
    return widget


def combo(name: str, characters: int = 10) -> QComboBox:
    """A box whose width does not follow its entries. `name` is for screen readers."""
    widget = QComboBox(maxVisibleItems=22, minimumContentsLength=characters)
    widget.setAccessibleName(name)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.setView(QListView())
    return widget


def column(parent: QWidget | None, *items: QWidget | QLayout, margin: int = 12) -> QVBoxLayout:
    layout = QVBoxLayout() if parent is None else QVBoxLayout(parent)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(8)
    for item in items:
        if isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout


def tooltip(text: str) -> str:
    """Qt reads a tooltip as markup whenever it looks like some."""
    return "<qt>" + html.escape(text).replace("\n", "<br>") + "</qt>"


def menu_text(text: str) -> str:
    """In a menu or on a button, a lone ampersand would mark a shortcut."""
    return text.replace("&", "&&")


class ElidedLabel(QLabel):
    """One line that gives up its middle when there is no room."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, area.width())
            painter.drawText(area, self.alignment(), text)
