"""A pointer that the keyboard moves, so that every tool works without a mouse."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QLineF, QPointF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QApplication

if TYPE_CHECKING:
    from ibt_app.scene.viewport import Viewport

_Key, _Modifier, _Type, _Button = Qt.Key, Qt.KeyboardModifier, QEvent.Type, Qt.MouseButton
ARROWS = {_Key.Key_Left: (-1, 0), _Key.Key_Right: (1, 0), _Key.Key_Up: (0, -1), _Key.Key_Down: (0, 1)}
_STEP, _FINE_STEP, _ARM = 12, 2, 9


class Crosshair:
    """Ctrl+arrows move it, finely with Shift. Enter clicks, and Shift+Enter holds the button down."""

    def __init__(self, viewport: "Viewport") -> None:
        self._viewport = viewport
        self.position: QPointF | None = None
        """None until the keyboard needs it, and again once the mouse moves."""
        self.held = False
        self.aimed = False
        """It has moved since its last click, so Enter means a click there rather than a tool's own Enter."""

    def key(self, event: QKeyEvent) -> bool:
        key, shift = _Key(event.key()), bool(event.modifiers() & _Modifier.ShiftModifier)
        if key in ARROWS and event.modifiers() & _Modifier.ControlModifier:
            to = self._here() + QPointF(*ARROWS[key]) * (_FINE_STEP if shift else _STEP)
            if self._viewport.rect().contains(to.toPoint()):
                self.position = to
            self.aimed = True
            self._send(_Type.MouseMove)
        elif key in (_Key.Key_Return, _Key.Key_Enter):
            was_held, self.aimed = self.held, False
            if not was_held:
                self.held = True
                self._send(_Type.MouseButtonPress)
            if was_held or not shift:
                self.held = False
                self._send(_Type.MouseButtonRelease)
        else:
            return False
        self._viewport.update_overlay()
        return True

    def hide(self) -> None:
        if self.position is not None:
            self.position, self.held, self.aimed = None, False, False
            self._viewport.update_overlay()

    def paint(self, painter: QPainter) -> None:
        if (at := self.position) is not None:
            palette = self._viewport.palette()
            ways = [QPointF(*way) for way in ARROWS.values()]
            for pen in (QPen(palette.dark(), 4), QPen(palette.windowText(), 2)):
                painter.setPen(pen)
                painter.drawLines([QLineF(at + way * 4, at + way * (4 + _ARM)) for way in ways])

    def _here(self) -> QPointF:
        if self.position is None:
            width, height = self._viewport.view_size
            self.position = QPointF(width // 2, height // 2)
        return self.position

    def _send(self, kind: QEvent.Type) -> None:
        button = _Button.NoButton if kind == _Type.MouseMove else _Button.LeftButton
        held, at = _Button.LeftButton if self.held else _Button.NoButton, self._here()
        event = QMouseEvent(kind, at, self._viewport.mapToGlobal(at), button, held, _Modifier.NoModifier)
        QApplication.sendEvent(self._viewport, event)
