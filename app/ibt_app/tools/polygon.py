"""An outline clicked corner by corner."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QPainter

from ibt_app.scene.tool import Pointer
from ibt_app.tools.label_tool import circles, path_through
from ibt_app.tools.lasso import LassoTool

_CLOSING_DISTANCE = 8.0


class PolygonTool(LassoTool):
    name = "Polygon"
    hint = "Click the corners. Enter, a double click or the first corner closes it; Backspace takes one back."

    _cursor = (0.0, 0.0)

    def press(self, pointer: Pointer) -> bool:
        self._cursor = pointer.x, pointer.y
        if len(self.outline) > 2 and math.dist(self.outline[0], self._cursor) <= _CLOSING_DISTANCE:
            self.finish()
        else:
            self.outline += (self._cursor,)
        return True

    def move(self, pointer: Pointer) -> None:
        self._cursor = pointer.x, pointer.y

    def release(self, pointer: Pointer) -> None:
        """The outline goes on after the button is up."""

    def double_click(self, pointer: Pointer) -> bool:
        self.finish()
        return True

    def key(self, event: QKeyEvent) -> bool:
        if self.outline and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.finish()
        elif self.outline and event.key() == Qt.Key.Key_Backspace:
            self.outline = self.outline[:-1]
        else:
            return False
        return True

    def paint(self, painter: QPainter) -> None:
        if self.outline:
            self.draw(painter, path_through((*self.outline, self._cursor)), filled=True)
            self.draw(painter, circles(self.outline, 3))
