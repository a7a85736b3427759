"""A rectangle dragged from corner to corner."""

from ibt_app.scene.tool import Pointer
from ibt_app.tools.lasso import LassoTool


class BoxTool(LassoTool):
    name = "Box"
    hint = "Drag a rectangle around the points to paint. Hold Space to turn the scan."

    def move(self, pointer: Pointer) -> None:
        if self.outline:
            x, y = self.outline[0]
            self.outline = (x, y), (pointer.x, y), (pointer.x, pointer.y), (x, pointer.y)
