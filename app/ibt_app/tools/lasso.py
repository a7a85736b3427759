"""An outline drawn freehand."""

from PySide6.QtGui import QPainter

from ibt_app.scene.tool import Pointer
from ibt_app.tools.label_tool import LabelTool, path_through


class LassoTool(LabelTool):
    name = "Lasso"
    hint = "Drag around the points to paint. Hold Space to turn the scan."

    outline: tuple[tuple[float, float], ...] = ()

    def press(self, pointer: Pointer) -> bool:
        self.prepare()
        self.outline = ((pointer.x, pointer.y),)
        return True

    def move(self, pointer: Pointer) -> None:
        if self.outline:
            self.outline += ((pointer.x, pointer.y),)

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        self.finish(pointer.control)

    def finish(self, control: bool = False) -> None:
        outline, self.outline = self.outline, ()
        if len(set(outline)) > 2:
            self.enclose(outline, control)

    def enclose(self, outline: tuple[tuple[float, float], ...], control: bool) -> None:
        self.work.paint(self.screen().polygon(outline, through=self.work.options.through), self.name.lower())

    def cancel(self) -> bool:
        outline, self.outline = self.outline, ()
        return bool(outline)

    def paint(self, painter: QPainter) -> None:
        self.draw(painter, path_through(self.outline + self.outline[:1]), filled=True)
