"""What is drawn flat over the 3D views: titles, colour bars and marks."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPalette, QPen

from ibt_app.state.views import Marks, View
from ibt_core.colour_scale import ColourScale
from ibt_core.geometry.projection import project

_Align = Qt.AlignmentFlag


def draw_view(
    painter: QPainter, palette: QPalette, view: View, matrix: np.ndarray, size: tuple[int, int]
) -> None:
    for marks in view.marks:
        draw_marks(painter, palette, marks, matrix, size)
    if view.title:
        _draw_title(painter, palette, view.title, size[0])
    if view.scale is not None:
        _draw_scale(painter, palette, view.scale, size)


def draw_marks(
    painter: QPainter, palette: QPalette, marks: Marks, matrix: np.ndarray, size: tuple[int, int]
) -> None:
    colour = QColor(marks.colour) if marks.colour else palette.windowText().color()
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if marks.lines is not None:
        x, y, _ = project(marks.lines.reshape(-1, 3), matrix, size)
        ends = np.column_stack([x, y]).reshape(-1, 4)
        painter.setPen(QPen(colour, 1.1))
        painter.drawLines([QLineF(*row) for row in ends[np.isfinite(ends).all(axis=1)].tolist()])
    if marks.rings is not None:
        centres = np.column_stack(project(marks.rings, matrix, size)[:2])
        # A rim in the background's colour keeps the ring visible on any part.
        for pen in (QPen(palette.dark().color(), 4), QPen(colour, 2)):
            painter.setPen(pen)
            for centre in centres[np.isfinite(centres).all(axis=1)].tolist():
                painter.drawEllipse(QPointF(*centre), marks.ring_radius, marks.ring_radius)


def _draw_title(painter: QPainter, palette: QPalette, title: str, width: int) -> None:
    painter.save()
    font = painter.font()
    font.setWeight(QFont.Weight.DemiBold)
    painter.setFont(font)
    flags = _Align.AlignLeft | _Align.AlignTop | Qt.TextFlag.TextWordWrap
    area = painter.boundingRect(QRectF(14, 12, width - 28, 60), flags, title)
    _draw_plate(painter, palette, area.adjusted(-6, -3, 6, 3))
    painter.setPen(palette.windowText().color())
    painter.drawText(area, flags, title)
    painter.restore()


def _draw_scale(painter: QPainter, palette: QPalette, scale: ColourScale, size: tuple[int, int]) -> None:
    width = min(size[0] - 44, 280)
    bar = QRectF((size[0] - width) / 2, size[1] - 42, width, 9)
    _draw_plate(painter, palette, bar.adjusted(-10, -24, 10, 23))
    table = scale.table
    painter.drawImage(bar, QImage(table.data, len(table), 1, QImage.Format.Format_RGB888))
    painter.setPen(palette.windowText().color())
    title = scale.title + (" (log)" if scale.logarithmic else "")
    title = painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, width)
    painter.drawText(bar.adjusted(0, -21, 0, -12), _Align.AlignCenter, title)
    middle = np.sqrt(scale.low * scale.high) if scale.logarithmic else (scale.low + scale.high) / 2
    span = scale.high - scale.low
    digits = 3 if scale.logarithmic or not span else 3 + max(0, int(np.log10(abs(middle) / span + 1e-9)))
    for value, side in (
        (scale.low, _Align.AlignLeft),
        (middle, _Align.AlignHCenter),
        (scale.high, _Align.AlignRight),
    ):
        text = f"{value:,.0f}" if span >= 100 else f"{value:.{digits}g}"
        painter.drawText(bar.adjusted(0, 12, 0, 20), side | _Align.AlignVCenter, text)


def _draw_plate(painter: QPainter, palette: QPalette, area: QRectF) -> None:
    colour = palette.dark().color()
    colour.setAlpha(205)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawRoundedRect(area, 6, 6)
