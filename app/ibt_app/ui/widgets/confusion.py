"""A confusion matrix whose cells can be chosen with the mouse or the keyboard."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from ibt_app.ui.theme import theme
from ibt_app.ui.widgets.basics import tooltip
from ibt_core.evaluation.comparison import DIFFER
from ibt_core.metrics import row_shares

Cell = tuple[int, int]

_Align, _Key = Qt.AlignmentFlag, Qt.Key
_STEPS = {_Key.Key_Up: (-1, 0), _Key.Key_Down: (1, 0), _Key.Key_Left: (0, -1), _Key.Key_Right: (0, 1)}
_WIDEST_NAME = 84
_TALLEST_ROW = 28
_LINE = 18


class ConfusionMatrix(QWidget):
    chosen = Signal(object)
    """A (row, column) that holds something, or None when the chosen one is clicked again."""

    def __init__(self, unit: str = "points") -> None:
        super().__init__()
        self.setAccessibleName("Confusion matrix")
        self.setMouseTracking(True)
        self.counts = np.zeros((0, 0), np.int64)
        self.names: Sequence[str] = ()
        self.cell: Cell | None = None
        self.unit = unit
        self._cursor = (0, 0)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        font = self.font()
        font.setPixelSize(11)
        self.setFont(font)

    def set_counts(self, counts: np.ndarray, names: Sequence[str], cell: Cell | None = None) -> None:
        """Rows are the truth, and columns the prediction."""
        self.counts, self.names, self.cell = counts, names, cell
        self._cursor = self._cursor if max(self._cursor) < len(names) else (0, 0)
        self.updateGeometry()
        self.update()

    def describe(self, row: int, column: int) -> str:
        count, total = self.counts[row, column], self.counts[row].sum()
        return f"{self.names[row]} → {self.names[column]}: {count:,} of its {total:,} {self.unit}"

    def cell_area(self, row: int, column: int) -> QRectF:
        first = self._first_cell(self.width())
        return first.translated(column * first.width(), row * first.height())

    def heightForWidth(self, width: int) -> int:
        first = self._first_cell(width)
        return round(first.y() + len(self.names) * first.height()) + 2

    def sizeHint(self) -> QSize:
        return QSize(280, self.heightForWidth(280))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        cell = self._cell_at(event.position())
        QToolTip.showText(
            event.globalPosition().toPoint(), tooltip(self.describe(*cell)) if cell else "", self
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if cell := self._cell_at(event.position()):
            self._choose(cell)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.names and (step := _STEPS.get(_Key(event.key()))):
            row, column = np.clip(np.add(self._cursor, step), 0, len(self.names) - 1).tolist()
            self._cursor = row, column
            self.update()
        elif self.names and event.key() in (_Key.Key_Space, _Key.Key_Return, _Key.Key_Enter):
            self._choose(self._cursor)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.names:
            return
        colours, first, shares = theme(), self._first_cell(self.width()), row_shares(self.counts)
        gap = 1 if first.height() > 12 else 0
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if first.x():
                self._draw_names(painter, first)
            if len(self.names) > 12:
                painter.fillRect(
                    first.united(self.cell_area(*[len(self.names) - 1] * 2)), QColor(colours.base)
                )
            for row, column in np.argwhere(self.counts >= (len(self.names) > 12)).tolist():
                area = self.cell_area(row, column).adjusted(gap, gap, -gap, -gap)
                count = int(self.counts[row, column])
                tint = QColor(colours.button if row == column else DIFFER.colour)
                tint.setAlphaF((0.16 if gap else 0.35) + 0.6 * shares[row, column] ** 0.5 if count else 0)
                painter.setPen(Qt.PenStyle.NoPen)
                for brush in (QColor(colours.base), tint):
                    painter.setBrush(brush)
                    painter.drawRoundedRect(area, 3 * gap, 3 * gap)
                if count and gap and self.fontMetrics().horizontalAdvance(_short(count)) <= area.width():
                    painter.setPen(QColor("white" if tint.alphaF() > 0.62 else colours.text))
                    painter.drawText(area, _Align.AlignCenter, _short(count))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for cell, colour in (
                (self._cursor if self.hasFocus() else None, colours.accent),
                (self.cell, colours.text),
            ):
                if cell is not None:
                    painter.setPen(QPen(QColor(colour), 2))
                    painter.drawRoundedRect(self.cell_area(*cell).adjusted(gap, gap, -gap, -gap), 3, 3)

    def _draw_names(self, painter: QPainter, first: QRectF) -> None:
        def draw(area: QRectF, name: str, side: Qt.AlignmentFlag) -> None:
            text = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, int(area.width()))
            painter.drawText(area, side | _Align.AlignVCenter, text)

        painter.setPen(QColor(theme().muted))
        for place, name in enumerate(self.names):
            area = self.cell_area(place, place)
            draw(QRectF(0, area.y(), first.x() - 6, area.height()), name, _Align.AlignRight)
            if first.y() == _LINE:
                draw(QRectF(area.x(), 0, area.width(), _LINE), name, _Align.AlignHCenter)
            else:
                painter.save()
                painter.rotate(-90)
                draw(QRectF(4 - first.y(), area.x(), first.y() - 4, area.width()), name, _Align.AlignLeft)
                painter.restore()

    def _first_cell(self, width: int) -> QRectF:
        """Names lie above their columns if they fit, stand upright if not, and go when rows are thin."""
        count = max(len(self.names), 1)
        longest = min(max(map(self.fontMetrics().horizontalAdvance, self.names), default=0), _WIDEST_NAME)
        side = (width - longest - 9) / count
        if side < 11:
            return QRectF(0, 0, width / count, width / count)
        return QRectF(
            longest + 8, _LINE if side > 0.8 * longest else longest + 9, side, min(side, _TALLEST_ROW)
        )

    def _cell_at(self, position: QPointF) -> Cell | None:
        first = self._first_cell(self.width())
        cell = (
            int((position.y() - first.y()) // first.height()),
            int((position.x() - first.x()) // first.width()),
        )
        return cell if min(cell) >= 0 and max(cell) < len(self.names) else None

    def _choose(self, cell: Cell) -> None:
        self._cursor = cell
        self.cell = cell if cell != self.cell and self.counts[cell] else None
        self.update()
        self.chosen.emit(self.cell)


def _short(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1e6:.1f}M"
    return f"{count / 1000:.0f}k" if count >= 100_000 else f"{count:,}"
