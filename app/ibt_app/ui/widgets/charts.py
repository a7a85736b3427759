"""Small charts that redraw in a millisecond and can be clicked."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from ibt_app.ui.theme import theme
from ibt_app.ui.widgets.basics import tooltip
from ibt_core.colour_scale import ColourScale

_Align = Qt.AlignmentFlag
_LINE = 16
"""The height of a line of captions."""


class _Chart(QWidget):
    clicked = Signal(int, int)
    """The row and the column; a bar chart has one row."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.values = np.zeros((1, 0))
        self.marked: int | None = None
        """A column."""
        self._ends = ("", "")
        self._describe: Callable[[int, int], str] = lambda row, place: ""
        font = self.font()
        font.setPixelSize(11)
        self.setFont(font)

    def plot_area(self) -> QRectF:
        raise NotImplementedError

    def cell(self, row: int, place: int) -> QRectF:
        area, (rows, columns) = self.plot_area(), self.values.shape
        width, height = area.width() / columns, area.height() / rows
        return QRectF(area.x() + place * width, area.y() + row * height, width, height)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (found := self._cell_at(event.position())) is not None:
            QToolTip.showText(event.globalPosition().toPoint(), tooltip(self._describe(*found)), self)
            if event.buttons() & Qt.MouseButton.LeftButton:
                self.clicked.emit(*found)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (found := self._cell_at(event.position())) is not None:
            self.clicked.emit(*found)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.values.size:
            return
        with QPainter(self) as painter:
            painter.setPen(QColor(theme().muted))
            area = self.plot_area()
            below = QRectF(area.x(), area.bottom(), area.width(), _LINE)
            for text, side in zip(self._ends, (_Align.AlignLeft, _Align.AlignRight), strict=True):
                painter.drawText(below, side | _Align.AlignVCenter, text)
            self._draw(painter, area)

    def _draw(self, painter: QPainter, area: QRectF) -> None:
        raise NotImplementedError

    def _cell_at(self, position: QPointF) -> tuple[int, int] | None:
        area, (rows, columns) = self.plot_area(), self.values.shape
        row = int((position.y() - area.y()) * rows // area.height())
        place = int((position.x() - area.x()) * columns // area.width())
        return (row, place) if 0 <= row < rows and 0 <= place < columns else None


class BarChart(_Chart):
    def __init__(self, name: str, height: int = 68) -> None:
        super().__init__(name)
        self._top = 1.0
        self.setFixedHeight(height)

    def set_bars(
        self,
        values: np.ndarray,
        ends: tuple[str, str],
        describe: Callable[[int], str],
        *,
        top: float | None = None,
        marked: int | None = None,
    ) -> None:
        """`ends` caption the first and last bar, and `describe` gives a bar's tooltip."""
        self.values, self._ends, self.marked = values[None], ends, marked
        self._describe = lambda row, place: describe(place)
        self._top = top or float(values.max(initial=0)) or 1.0
        self.update()

    def plot_area(self) -> QRectF:
        return QRectF(34, 4, self.width() - 34, self.height() - _LINE - 4)

    def _draw(self, painter: QPainter, area: QRectF) -> None:
        axis = QRectF(0, area.y() - 4, area.x() - 4, area.height() + 8)
        top = f"{self._top:.2g}" if self._top < 10 else f"{self._top:.0f}"
        top = f"{self._top / 1000:.0f}k" if self._top >= 10_000 else top
        painter.drawText(axis, _Align.AlignRight | _Align.AlignTop, top)
        painter.drawText(axis, _Align.AlignRight | _Align.AlignBottom, "0")
        painter.fillRect(area, QColor(theme().base))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        width, plain = area.width() / self.values.shape[1], QColor(theme().accent)
        for place, value in enumerate(self.values[0].tolist()):
            height = area.height() * value / self._top
            bar = QRectF(
                area.x() + place * width, area.bottom() - height, width * (0.85 if width > 3 else 1), height
            )
            if place == self.marked:
                painter.fillRect(self.cell(0, place), QColor(theme().faint))
            painter.fillRect(bar, QColor(theme().warning) if place == self.marked else plain)


class HeatMap(_Chart):
    """Named rows. With named columns too, it writes each share into its cell."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._rows: Sequence[str] = ()
        self._columns: Sequence[str] = ()
        self._colours = np.zeros((0, 0, 3), np.uint8)

    def set_cells(
        self,
        values: np.ndarray,
        scale: ColourScale,
        rows: Sequence[str],
        describe: Callable[[int, int], str],
        *,
        columns: Sequence[str] = (),
        ends: tuple[str, str] = ("", ""),
        marked: int | None = None,
    ) -> None:
        self.values, self._rows, self._columns = values, rows, columns
        self._describe, self._ends, self.marked = describe, ends, marked
        self._colours = scale.colours(values.ravel()).reshape(*values.shape, 3)
        self.setFixedHeight(len(rows) * (26 if columns else 17) + _LINE + 2)
        self.update()

    def plot_area(self) -> QRectF:
        names = min(max(map(self.fontMetrics().horizontalAdvance, self._rows), default=0) + 8, 84)
        return QRectF(
            names, _LINE if self._columns else 1, self.width() - names - 1, self.height() - _LINE - 2
        )

    def _draw(self, painter: QPainter, area: QRectF) -> None:
        rows, columns = self.values.shape
        painter.drawImage(
            area, QImage(self._colours.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
        )
        for row, name in enumerate(self._rows):
            beside = QRectF(0, self.cell(row, 0).y(), area.x() - 6, area.height() / rows)
            self._draw_name(painter, beside, name, _Align.AlignRight)
        for place, name in enumerate(self._columns):
            self._draw_name(painter, QRectF(self.cell(0, place).x(), 0, area.width() / columns, _LINE), name)
        if self._columns and area.width() / columns > 26:
            for (row, place), value in np.ndenumerate(self.values):
                painter.setPen("black" if self._colours[row, place, 1] > 150 else "white")
                painter.drawText(
                    self.cell(row, place), _Align.AlignCenter, "" if np.isnan(value) else f"{value:.0%}"
                )
        if self.marked is not None:
            painter.setPen(QPen(QColor(theme().text), 1))
            painter.drawRect(
                self.cell(0, self.marked).united(self.cell(rows - 1, self.marked)).adjusted(-1, -1, 0, 0)
            )

    def _draw_name(
        self, painter: QPainter, area: QRectF, name: str, side: _Align = _Align.AlignHCenter
    ) -> None:
        text = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, int(area.width()))
        painter.drawText(area, side | _Align.AlignVCenter, text)
