"""A region that grows from one point along the surface."""

import math

import numpy as np
from PySide6.QtGui import QPainter

from ibt_app.scene.tool import Pointer
from ibt_app.tools.label_tool import CLICK_SLACK, LabelTool, circles
from ibt_core.geometry.projection import pixel_size, project


class GrowTool(LabelTool):
    name = "Grow"
    hint = "Click to fill the surface up to its creases and gaps, or drag outward to set how far it grows."

    _along: np.ndarray | None = None
    _start = (0.0, 0.0)
    _pixels = _pixel_size = 0.0

    def prepare(self) -> None:
        self.work.growth()

    def press(self, pointer: Pointer) -> bool:
        seed, work = self.viewport.pick(pointer.x, pointer.y), self.work
        if seed is None or work.paint_label() is None:
            return False
        self._along = work.growth().result().distances(seed, work.options.crease)
        self._start, self._pixels = (pointer.x, pointer.y), 0.0
        camera = self.viewport.matrix(), self.viewport.view_size
        depth = project(work.document.display.points[[seed]], *camera)[2][0]
        self._pixel_size = float(pixel_size(depth, *camera))
        return True

    def move(self, pointer: Pointer) -> None:
        pixels = math.dist(self._start, (pointer.x, pointer.y))
        if self._along is not None and (self._pixels or pixels > CLICK_SLACK):
            self._pixels = max(pixels, 1)
            self._grow(self._along <= self._pixels * self._pixel_size)

    def release(self, pointer: Pointer) -> None:
        if self._along is not None and not self._pixels:
            self._grow(np.isfinite(self._along))
        self._along = None
        self.work.editor.end()
        self.work.changed.emit()

    def cancel(self) -> bool:
        along, self._along = self._along, None
        if along is not None:
            self.work.editor.cancel()
            self.work.changed.emit()
        return along is not None

    def paint(self, painter: QPainter) -> None:
        if self._along is not None:
            self.draw(painter, circles([self._start], max(self._pixels, 3)), width=1.5)

    def _grow(self, region: np.ndarray) -> None:
        # The region shrinks again when the drag does, so each try replaces the one before.
        self.work.editor.cancel()
        self.work.editor.begin("erase" if self.work.options.erase else "grow")
        self.work.paint(np.flatnonzero(region), "grow")
