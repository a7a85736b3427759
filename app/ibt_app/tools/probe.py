"""Chooses the point to inspect: a click puts it down, and a drag from it moves it live."""

import math
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt

from ibt_app.scene.tool import Pointer, Tool
from ibt_app.scene.viewport import Viewport
from ibt_core.geometry.projection import project

_GRIP = 14
"""Pixels around the chosen point in which a drag moves it, rather than the camera."""


class Probe(Tool):
    cursor = Qt.CursorShape.ArrowCursor

    def __init__(self, viewport: Viewport, choose: Callable[[int], None]) -> None:
        self._viewport, self._choose = viewport, choose
        self.position: np.ndarray | None = None
        """(1, 3) where the chosen point is drawn, if the view has one."""

    def press(self, pointer: Pointer) -> bool:
        return pointer.control or self._grips(pointer)

    def move(self, pointer: Pointer) -> None:
        if pointer.dragging:
            self.click(pointer)
        else:
            self._viewport.setCursor(Qt.CursorShape.SizeAllCursor if self._grips(pointer) else self.cursor)

    def release(self, pointer: Pointer) -> None:
        self.click(pointer)

    def click(self, pointer: Pointer) -> None:
        if (index := self._viewport.pick(pointer.x, pointer.y)) is not None:
            self._choose(index)

    def _grips(self, pointer: Pointer) -> bool:
        if self.position is None:
            return False
        x, y, _ = project(self.position, self._viewport.matrix(), self._viewport.view_size)
        return math.hypot(x[0] - pointer.x, y[0] - pointer.y) <= _GRIP
