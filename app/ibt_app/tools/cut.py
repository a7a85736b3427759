"""A lasso that cuts one object out of a scene."""

import numpy as np
from PySide6.QtGui import QColor

from ibt_app.scene.tool import Pointer
from ibt_app.tools.lasso import LassoTool


class CutTool(LassoTool):
    name = "Cut out"
    hint = "Lasso an object to show it alone; repeat from another side. With Ctrl, what you lasso goes."

    def prepare(self) -> None:
        """A scene is cut once or twice, so its projection is not kept."""

    def press(self, pointer: Pointer) -> bool:
        # The projection is made while the lasso is drawn, rather than when it is let go.
        super().prepare()
        return super().press(pointer)

    def colour(self) -> QColor:
        return self.plain_colour()

    def enclose(self, outline: tuple[tuple[float, float], ...], control: bool) -> None:
        work, inside = self.work, self.screen().polygon(outline, through=True)
        work.rest()
        if control and work.scope.cut is not None:
            kept = work.scope.cut.copy()
        else:
            kept = np.full(len(work.editor.state.labels), control)
        kept[inside] = not control
        if len(inside) and kept.any():
            work.scope.cut = kept
            work.narrow()
            if not control:
                self.viewport.frame(work.document.display.points[inside[:: len(inside) // 50_000 + 1]])
