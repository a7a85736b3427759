"""What Label mode's tools have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from ibt_app.scene.tool import Tool
from ibt_app.scene.viewport import Viewport

if TYPE_CHECKING:
    from ibt_app.state.label_work import LabelWork
    from ibt_core.geometry.selection import Pixel, Screen

CLICK_SLACK = 4.0
"""Pixels that a click may wander before it is a drag."""


class LabelTool(Tool):
    name = ""
    hint = ""
    """How to use it, for the panel."""

    def __init__(self, work: "LabelWork", viewport: Viewport) -> None:
        self.work, self.viewport = work, viewport

    def begin(self) -> None:
        """The user has picked this tool up."""
        self.prepare()

    def prepare(self) -> None:
        """The camera has come to rest: start what the next gesture will need."""
        self.work.screen(self.viewport.matrix(), self.viewport.view_size)

    def screen(self) -> "Screen":
        return self.work.screen(self.viewport.matrix(), self.viewport.view_size).result()

    def colour(self) -> QColor:
        """That of the part being painted."""
        part = self.work.part
        return self.plain_colour() if part is None or self.work.options.erase else QColor(part.colour)

    def plain_colour(self) -> QColor:
        return self.viewport.palette().windowText().color()

    def draw(self, painter: QPainter, path: QPainterPath, *, filled: bool = False, width: float = 2) -> None:
        """In the tool's colour, with a rim that keeps it visible over points of that colour."""
        ends = Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
        if filled:
            wash = self.colour()
            wash.setAlpha(45)
            painter.fillPath(path, wash)
        painter.strokePath(path, QPen(self.viewport.palette().dark(), width + 2.5, *ends))
        painter.strokePath(path, QPen(self.colour(), width, *ends))


def path_through(corners: "Sequence[Pixel]") -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(*corner) for corner in corners]))
    return path


def circles(centres: "Sequence[Pixel]", radius: float) -> QPainterPath:
    path = QPainterPath()
    for centre in centres:
        path.addEllipse(QPointF(*centre), radius, radius)
    return path
