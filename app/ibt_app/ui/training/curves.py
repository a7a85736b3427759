"""Curves of a loss or a score over epochs, for several runs at once."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from ibt_app.ui.theme import theme
from ibt_app.ui.widgets.basics import tooltip

_Align = Qt.AlignmentFlag


class Curve(NamedTuple):
    name: str
    colour: str
    epochs: np.ndarray
    values: np.ndarray


def ticks(low: float, high: float, most: int) -> np.ndarray:
    """Round numbers, at most `most` steps apart from first to last, that enclose `low` and `high`."""
    span = high - low or abs(high) or 1.0
    unit = 10 ** math.floor(math.log10(span / most))
    step = next(
        size * unit
        for size in (1, 2, 5, 10, 20, 50)
        if math.ceil(high / size / unit) - math.floor(low / size / unit) <= most
    )
    first = math.floor(low / step)
    return np.arange(first, max(math.ceil(high / step), first + 1) + 1) * step


def _worth_room(values: np.ndarray) -> np.ndarray:
    """A long curve leaves out the first value, an untrained network's, if that would flatten all the rest."""
    return values[1:] if len(values) > 6 and np.ptp(values) > 4 * np.ptp(values[1:]) else values


class CurveChart(QWidget):
    """The last curve is the chosen run's: it lies on top, and its latest value is written out."""

    def __init__(self, name: str, digits: int, *, dots: bool) -> None:
        super().__init__(minimumHeight=120)
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setMinimumWidth(130)
        self.title, self._digits, self._dots = name, digits, dots
        self.curves: Sequence[Curve] = ()
        self._across = self._upward = np.array([0.0, 1.0])
        font = self.font()
        font.setPixelSize(11)
        self.setFont(font)

    def set_curves(self, title: str, curves: Sequence[Curve]) -> None:
        self.title, self.curves = title, [curve for curve in curves if len(curve.values)]
        if self.curves:
            values = np.concatenate([_worth_room(curve.values) for curve in self.curves])
            self._across = ticks(0, max(curve.epochs[-1] for curve in self.curves), 5)
            self._upward = ticks(float(values.min()), float(values.max()), 4)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, area = theme(), self._area()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.line))
            painter.setBrush(QColor(colours.base))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            top = QRectF(9, 4, self.width() - 18, 18)
            painter.setPen(QColor(colours.muted))
            title = self.fontMetrics().elidedText(self.title, Qt.TextElideMode.ElideRight, self.width() - 56)
            painter.drawText(top, _Align.AlignVCenter, title)
            if not self.curves:
                return
            self._draw_axes(painter, area)
            painter.setPen(QColor(colours.text))
            painter.drawText(
                top, _Align.AlignVCenter | _Align.AlignRight, f"{self.curves[-1].values[-1]:.{self._digits}f}"
            )
            painter.setClipRect(area.adjusted(-4, -4, 4, 4))
            for curve in self.curves:
                points = self._points(curve.epochs, curve.values)
                pen = QPen(QColor(curve.colour), 2.0 if curve is self.curves[-1] else 1.0)
                pen.setCapStyle(Qt.PenCapStyle.RoundCap)
                painter.setPen(pen)
                # Qt strokes separate lines many times faster than one wide polyline.
                painter.drawLines([end for ends in pairwise(points) for end in ends])
                if self._dots and len(points) < 40:
                    pen.setWidthF(pen.widthF() + 3)
                    painter.setPen(pen)
                    painter.drawPoints(points)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        area = self._area()
        epoch = (event.position().x() - area.x()) / area.width() * self._across[-1]
        lines = []
        for curve in reversed(self.curves):
            place = np.abs(curve.epochs - epoch).argmin()
            lines.append(
                f"{curve.name}: {curve.values[place]:.{self._digits}f} at epoch {curve.epochs[place]:.1f}"
            )
        if lines:
            QToolTip.showText(event.globalPosition().toPoint(), tooltip("\n".join(lines)), self)

    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(40, 32, -16, -22)

    def _points(self, epochs: np.ndarray, values: np.ndarray) -> list[QPointF]:
        area, low, high = self._area(), self._upward[0], self._upward[-1]
        xs = area.x() + area.width() * epochs / self._across[-1]
        ys = area.bottom() - area.height() * ((values - low) / (high - low)).clip(-20, 20)
        return list(map(QPointF, xs.tolist(), ys.tolist()))

    def _draw_axes(self, painter: QPainter, area: QRectF) -> None:
        for value, at in zip(self._upward, self._points(0 * self._upward, self._upward), strict=True):
            y = round(at.y()) + 0.5
            painter.setPen(QColor(theme().line))
            painter.drawLine(QPointF(area.x(), y), QPointF(area.right(), y))
            painter.setPen(QColor(theme().muted))
            painter.drawText(
                QRectF(0, y - 8, area.x() - 6, 16), _Align.AlignRight | _Align.AlignVCenter, f"{value:.4g}"
            )
        for epoch, at in zip(self._across, self._points(self._across, 0 * self._across), strict=True):
            below = QRectF(at.x() - 30 - 12 * (not epoch), area.bottom() + 4, 60, 14)
            painter.drawText(below, _Align.AlignCenter, f"{epoch:g}" if epoch else "epoch")
