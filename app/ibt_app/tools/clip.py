"""The clipping box, sized by dragging its faces."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter

from ibt_app.scene.overlay import draw_marks
from ibt_app.scene.tool import Pointer
from ibt_app.state.label_view import box_marks
from ibt_app.tools.label_tool import LabelTool, circles
from ibt_core.geometry.projection import project

_GRIP = 14.0
_THINNEST = 1e-4


class ClipTool(LabelTool):
    name = "Clipping box"
    hint = "Drag the handle on a face. What falls outside the box is hidden, and safe from every tool."
    cursor = Qt.CursorShape.ArrowCursor

    _drag: tuple[int, np.ndarray, np.ndarray] | None = None
    """The face being dragged, where the drag began, and the box at that time."""
    _before: np.ndarray | None = None

    def begin(self) -> None:
        handles = self.handles()
        if self.work.scope.box is None and not ((handles > 0) & (handles < self.viewport.view_size)).all():
            self.viewport.frame(_face_centres(self._box()))

    def prepare(self) -> None:
        """It selects nothing."""

    def colour(self) -> QColor:
        return self.viewport.palette().accent().color()

    def handles(self) -> np.ndarray:
        """(6, 2) the pixels of the low x, y and z faces, then of the high ones."""
        return self._pixels(_face_centres(self._box()))

    def press(self, pointer: Pointer) -> bool:
        at = np.array([pointer.x, pointer.y])
        away = np.nan_to_num(np.linalg.norm(self.handles() - at, axis=1), nan=np.inf)
        if away.min() > _GRIP:
            return False
        self._drag, self._before = (int(away.argmin()), at, self._box()), self.work.scope.box
        return True

    def move(self, pointer: Pointer) -> None:
        if self._drag is None:
            return
        face, start, box = self._drag
        side, axis = divmod(face, 3)
        centre, step = _face_centres(box)[face], 0.01 * self.viewport.camera.distance
        along = np.diff(self._pixels(np.stack([centre, centre + step * np.eye(3)[axis]])), axis=0)[0]
        # An axis that points at the viewer has no direction on screen; the floor keeps its face from leaping.
        moved = step * (np.array([pointer.x, pointer.y]) - start) @ along / max(along @ along, 4)
        if np.isfinite(moved):
            box, limit = box.copy(), box[1 - side, axis] + (_THINNEST if side else -_THINNEST)
            box[side, axis] = (max if side else min)(box[side, axis] + moved, limit)
            self.work.scope.box = box
            self.work.narrow()

    def release(self, pointer: Pointer) -> None:
        self._drag = None

    def cancel(self) -> bool:
        drag, self._drag = self._drag, None
        if drag is not None:
            self.work.scope.box = self._before
            self.work.narrow()
        return drag is not None

    def paint(self, painter: QPainter) -> None:
        view = self.viewport
        if self.work.scope.box is None:
            draw_marks(painter, view.palette(), box_marks(self._box()), view.matrix(), view.view_size)
        handles = self.handles()
        self.draw(painter, circles(handles[np.isfinite(handles).all(axis=1)].tolist(), 2.5), width=6)

    def _box(self) -> np.ndarray:
        if self.work.scope.box is not None:
            return self.work.scope.box
        outline = self.work.document.display.outline
        return np.stack([outline.min(axis=0) - 0.02, outline.max(axis=0) + 0.02])

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack(project(points, self.viewport.matrix(), self.viewport.view_size)[:2])


def _face_centres(box: np.ndarray) -> np.ndarray:
    return np.where(np.tile(np.eye(3, dtype=bool), (2, 1)), box.repeat(3, axis=0), box.mean(axis=0))
