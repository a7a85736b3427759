"""A ball that paints as it is dragged over the surface."""

from PySide6.QtGui import QPainter

from ibt_app.scene.tool import Pointer
from ibt_app.tools.label_tool import LabelTool, circles


class BrushTool(LabelTool):
    name = "Brush"
    hint = "Drag to paint. [ and ] change the size. Hold Space to turn the scan."

    _cursor: tuple[float, float] | None = None
    _last: tuple[float, float] | None = None

    def press(self, pointer: Pointer) -> bool:
        if self.work.paint_label() is None:
            return False
        self.work.editor.begin("erase" if self.work.options.erase else "brush")
        self._last = pointer.x, pointer.y
        self.move(pointer)
        return True

    def double_click(self, pointer: Pointer) -> bool:
        return True  # Two quick dabs must not move the camera.

    def move(self, pointer: Pointer) -> None:
        self._cursor = pointer.x, pointer.y
        if self._last is not None:
            options, way = self.work.options, (self._last, self._cursor)
            self._last = self._cursor
            self.work.paint(self.screen().brush(way, options.radius, through=options.through), "brush")

    def release(self, pointer: Pointer) -> None:
        if self._last not in (None, (pointer.x, pointer.y)):
            self.move(pointer)
        self._last = None
        self.work.editor.end()
        self.work.changed.emit()

    def cancel(self) -> bool:
        last, self._last = self._last, None
        if last is not None:
            self.work.editor.cancel()
            self.work.changed.emit()
        return last is not None

    def paint(self, painter: QPainter) -> None:
        if self._cursor is not None and self.viewport.pointed_at:
            self.draw(painter, circles([self._cursor], self.work.options.radius), filled=True, width=1.5)
