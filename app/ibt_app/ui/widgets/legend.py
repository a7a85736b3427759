"""A list of parts with their colours and counts, which hides and isolates them."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QPainter, QPixmap
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ibt_app.ui.theme import icon, theme
from ibt_app.ui.widgets.basics import tooltip
from ibt_core.parts import Part

_MOST_ROWS_SHOWN = 12
_MOST_ROWS = 500
"""A field of instance ids can have thousands of values; the list stops here."""


class Legend(QTreeWidget):
    """A click on the eye, or Space, hides a part. A double click, or H, shows it alone."""

    hidden_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.parts: Sequence[Part] = ()
        self.hidden: set[int] = set()
        """Part ids."""
        self.setAccessibleName("Parts")
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setIconSize(QSize(16, 16))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header().setStretchLastSection(False)
        self.itemClicked.connect(self._clicked)
        self.itemDoubleClicked.connect(self._double_clicked)

    def set_parts(self, parts: Sequence[Part], columns: Mapping[str, Sequence[str]]) -> None:
        """`columns` maps a heading, such as "Points", to one text for each part."""
        current = self.current_part()
        self.hidden &= {part.id for part in parts if part in self.parts}
        self.parts = parts
        self.clear()
        self.setColumnCount(len(columns) + 2)
        self.setHeaderLabels(["Part", *columns, ""])
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setMinimumSectionSize(26)
        for row, part in enumerate(parts[:_MOST_ROWS]):
            item = QTreeWidgetItem(self, [part.name, *(texts[row] for texts in columns.values())])
            item.setIcon(0, swatch(part.colour))
            item.setToolTip(0, tooltip(f"{part.name}\nDouble-click to show it alone"))
            item.setToolTip(len(columns) + 1, "Hide or show")
            for place in range(1, len(columns) + 1):
                for cell in (item, self.headerItem()):
                    cell.setTextAlignment(place, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            if part == current:
                self.setCurrentItem(item)
        self._show_eyes()
        rows = min(len(parts), _MOST_ROWS_SHOWN)
        self.setFixedHeight(self.header().sizeHint().height() + rows * max(self.sizeHintForRow(0), 0) + 6)

    def current_part(self) -> Part | None:
        row = self.currentIndex().row()
        return self.parts[row] if row >= 0 else None

    def toggle(self, part_id: int) -> None:
        self.set_hidden(self.hidden ^ {part_id})

    def isolate(self, part_id: int | None) -> None:
        """Show only this part. Asked again, or with None, it shows all."""
        others = {part.id for part in self.parts} - {part_id}
        self.set_hidden(set() if part_id is None or self.hidden == others else others)

    def isolate_at(self, label_under_cursor: int | None) -> None:
        """What H does: show all if any is hidden, else the part under the cursor or chosen in the list."""
        chosen = self.current_part()
        if label_under_cursor is None and chosen is not None:
            label_under_cursor = chosen.id
        self.isolate(None if self.hidden else label_under_cursor)

    def show_all_quietly(self) -> None:
        """For a new scan, which is about to be drawn anyway."""
        self.hidden = set()

    def set_hidden(self, hidden: set[int]) -> None:
        self.hidden = hidden
        self._show_eyes()
        self.hidden_changed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and (part := self.current_part()) is not None:
            self.toggle(part.id)
        else:
            super().keyPressEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._show_eyes()
        super().changeEvent(event)

    def _clicked(self, item: QTreeWidgetItem, place: int) -> None:
        if place == self.columnCount() - 1:
            self.toggle(self.parts[self.indexOfTopLevelItem(item)].id)

    def _double_clicked(self, item: QTreeWidgetItem, place: int) -> None:
        part = self.parts[self.indexOfTopLevelItem(item)]
        (self.toggle if place == self.columnCount() - 1 else self.isolate)(part.id)

    def _show_eyes(self) -> None:
        eyes = icon("eye-outline", theme().muted), icon("eye-off-outline", theme().faint)
        for row in range(self.topLevelItemCount()):
            item, hidden = self.topLevelItem(row), self.parts[row].id in self.hidden
            assert item is not None
            item.setIcon(self.columnCount() - 1, eyes[hidden])
            for place in range(self.columnCount()):
                item.setForeground(place, QColor(theme().faint if hidden else theme().text))


def swatch(colour: str) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(3, 3, 26, 26, 7, 7)
    result = QIcon(pixmap)
    result.addPixmap(pixmap, QIcon.Mode.Selected)
    return result
