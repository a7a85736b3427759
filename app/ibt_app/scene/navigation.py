"""Turns the mouse and keys over the 3D view into camera moves, or hands them to the tool."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit

from ibt_app.scene.crosshair import ARROWS, Crosshair
from ibt_app.scene.tool import Pointer

if TYPE_CHECKING:
    from ibt_app.scene.viewport import Viewport

_Button, _Key, _Modifier, _Type = Qt.MouseButton, Qt.Key, Qt.KeyboardModifier, QEvent.Type
_ARROW_PIXELS = 25
_ZOOM_KEYS = {_Key.Key_Plus: 1.25, _Key.Key_Equal: 1.25, _Key.Key_Minus: 0.8}


def _typing() -> bool:
    return isinstance(QApplication.focusWidget(), QLineEdit | QAbstractSpinBox)


class Navigation(QObject):
    def __init__(self, viewport: "Viewport") -> None:
        super().__init__(viewport)
        self._viewport = viewport
        self._drag: str | None = None
        """"orbit", "pan" or "tool"."""
        self._button = _Button.NoButton
        self._pressed_at = self._last = QPointF()
        self._left_edge = 0
        self._travelled = False
        self._space = False
        self.crosshair = Crosshair(viewport)
        viewport.installEventFilter(self)

    def end_drag(self) -> None:
        self._drag, self.crosshair.held = None, False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if isinstance(event, QMouseEvent) and self._viewport.display is not None:
            if event.spontaneous() and not self.crosshair.held:
                self.crosshair.hide()
            if kind == _Type.MouseMove:
                self._move(event)
            elif kind == _Type.MouseButtonRelease:
                self._release(event)
            elif kind == _Type.MouseButtonPress:
                self._press(event)
            else:
                self._double_click(event)
            return True
        if isinstance(event, QWheelEvent):
            pointer = self._pointer(event)
            self._zoom(1.18 ** (event.angleDelta().y() / 120), pointer.x, pointer.y)
            return True
        if isinstance(event, QKeyEvent) and kind in (_Type.KeyPress, _Type.KeyRelease):
            return self._key(event)
        if kind == _Type.FocusOut:
            self._space = False
        elif kind == _Type.Leave:
            self._viewport.hover(None)
        elif kind == _Type.Enter and self._viewport.tool is not None and not _typing():
            # So that Space steers the camera, and does not press the button that was last clicked.
            self._viewport.setFocus()
        return False

    def _pointer(self, event: QMouseEvent | QWheelEvent) -> Pointer:
        if self._drag is None:
            self._left_edge = self._viewport.view_at(event.position().x()) * self._viewport.view_size[0]
        return Pointer(
            event.position().x() - self._left_edge,
            event.position().y(),
            bool(event.modifiers() & _Modifier.ShiftModifier),
            bool(event.modifiers() & _Modifier.ControlModifier),
            self._drag == "tool",
        )

    def _press(self, event: QMouseEvent) -> None:
        if self._drag is not None:
            return
        pointer, tool = self._pointer(event), self._viewport.tool
        self._viewport.setFocus()
        self._button, self._travelled = event.button(), self._space
        self._pressed_at = self._last = event.position()
        if (
            self._button == _Button.LeftButton
            and tool is not None
            and not self._space
            and tool.press(pointer)
        ):
            self._drag = "tool"
        else:
            self._drag = "pan" if self._button == _Button.RightButton or pointer.shift else "orbit"
        self._viewport.update_overlay()

    def _move(self, event: QMouseEvent) -> None:
        viewport, pointer = self._viewport, self._pointer(event)
        if self._drag in (None, "tool"):
            if viewport.tool is not None:
                viewport.tool.move(pointer)
                viewport.update_overlay()
            viewport.hover(None if self._drag else event.position())
            return
        self._travelled |= (event.position() - self._pressed_at).manhattanLength() > 3
        if self._travelled:
            step, self._last = event.position() - self._last, event.position()
            if self._drag == "orbit":
                viewport.camera.orbit(step.x(), step.y())
            else:
                viewport.camera.pan(step.x(), step.y(), viewport.height())
            viewport.camera_moved()

    def _release(self, event: QMouseEvent) -> None:
        if event.button() != self._button or self._drag is None:
            return
        viewport, pointer = self._viewport, self._pointer(event)
        drag, self._drag = self._drag, None
        if drag == "tool" and viewport.tool is not None:
            viewport.tool.release(pointer)
        elif viewport.tool is not None and self._button == _Button.LeftButton and not self._travelled:
            viewport.tool.click(pointer)
        viewport.update_overlay()

    def _double_click(self, event: QMouseEvent) -> None:
        viewport, pointer = self._viewport, self._pointer(event)
        if event.button() != _Button.LeftButton:
            self._press(event)
        elif viewport.tool is not None and not self._space and viewport.tool.double_click(pointer):
            viewport.update_overlay()
        elif viewport.display is not None and (index := viewport.pick(pointer.x, pointer.y)) is not None:
            viewport.fly_to(viewport.display.points[index])

    def _zoom(self, factor: float, x: float, y: float) -> None:
        width, height = self._viewport.view_size
        self._viewport.zoom(factor, x - width / 2, y - height / 2)

    def _key(self, event: QKeyEvent) -> bool:
        viewport, key = self._viewport, _Key(event.key())
        pressed = event.type() == _Type.KeyPress
        if key == _Key.Key_Space:
            if not event.isAutoRepeat():
                self._space = pressed
            return True
        if not pressed:
            return False
        if self.crosshair.aimed and self.crosshair.key(event):
            return True
        if viewport.tool is not None and viewport.tool.key(event):
            viewport.update_overlay()
        elif key in _ZOOM_KEYS:
            viewport.zoom(_ZOOM_KEYS[key])
        elif self.crosshair.key(event):
            return True
        elif key not in ARROWS:
            return False
        else:
            dx, dy = (_ARROW_PIXELS * way for way in ARROWS[key])
            if event.modifiers() & _Modifier.ShiftModifier:
                viewport.camera.pan(dx, dy, viewport.height())
            else:
                viewport.camera.orbit(dx, dy)
            viewport.camera_moved()
        return True
