"""A click or a stroke that takes the whole region it belongs to."""

import math

import numpy as np
from PySide6.QtGui import QPainter

from ibt_app.scene.tool import Pointer
from ibt_app.tools.label_tool import CLICK_SLACK, LabelTool, path_through

_STROKE_RADIUS = 3.0


class SpreadTool(LabelTool):
    name = "Spreading click"
    hint = "Click or stroke inside a region to give it the chosen part. Drag beside the scan to turn it."

    _stroke: tuple[tuple[float, float], ...] = ()
    _first = 0

    def prepare(self) -> None:
        """Most gestures are clicks, which need nothing; a stroke asks as it begins."""

    def press(self, pointer: Pointer) -> bool:
        first = self.viewport.pick(pointer.x, pointer.y)
        if first is None:
            return False
        self._first, self._stroke = first, ((pointer.x, pointer.y),)
        return True

    def move(self, pointer: Pointer) -> None:
        if self._stroke and math.dist(self._stroke[-1], (pointer.x, pointer.y)) > CLICK_SLACK:
            self._stroke += ((pointer.x, pointer.y),)
            super().prepare()

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        stroke, self._stroke = self._stroke, ()
        points = np.array([self._first])
        if len(stroke) > 1:
            points = np.union1d(points, self.screen().brush(stroke, _STROKE_RADIUS, through=False))
        if stroke:
            self.work.spread(points)

    def cancel(self) -> bool:
        stroke, self._stroke = self._stroke, ()
        return bool(stroke)

    def paint(self, painter: QPainter) -> None:
        self.draw(painter, path_through(self._stroke), width=2 * _STROKE_RADIUS)
