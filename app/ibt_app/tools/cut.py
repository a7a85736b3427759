"""A lasso that cuts one object out of a scene."""

import numpy as np
from PySide6.QtGui import QColor

from ibt_app.tools.lasso import LassoTool


class CutTool(LassoTool):
    name = "Cut out"
    hint = "Lasso an object to show it alone; repeat from another side. With Ctrl, what you lasso goes."

    def colour(self) -> QColor:
        return self.plain_colour()

    def enclose(self, outline: tuple[tuple[float, float], ...], control: bool) -> None:
        work, inside = self.work, self.screen().polygon(outline, through=True)
        if control and work.scope.cut is not None:
            kept = work.scope.cut.copy()
        else:
            kept = np.full(len(work.editor.state.labels), control)
        kept[inside] = not control
        if len(inside) and kept.any():
            work.scope.cut = kept
            work.narrow()
