"""What the viewport expects of a mouse tool."""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QPainter


@dataclass(frozen=True)
class Pointer:
    """The cursor, in pixels from the top left of the view that it is over."""

    x: float
    y: float
    shift: bool = False
    control: bool = False
    dragging: bool = False
    """The left button is down, and this tool took the press."""


class Tool:
    """It gets the left button. The other buttons, the wheel and Space keep steering the camera."""

    cursor = Qt.CursorShape.CrossCursor

    def press(self, pointer: Pointer) -> bool:
        """Return False to let this drag orbit instead."""
        return False

    def move(self, pointer: Pointer) -> None:
        """With or without the button."""

    def release(self, pointer: Pointer) -> None:
        """Only after a press that it took."""

    def click(self, pointer: Pointer) -> None:
        """After a press that it did not take, when the cursor did not travel."""

    def double_click(self, pointer: Pointer) -> bool:
        """Return False to let it set the pivot."""
        return False

    def key(self, event: QKeyEvent) -> bool:
        """A key that is no action's shortcut, such as Enter. Return True when it is used."""
        return False

    def cancel(self) -> bool:
        """Drop the gesture in progress (Esc, another tool, another scan). Return True if there was one."""
        return False

    def paint(self, painter: QPainter) -> None:
        """Draw over each view, in the pixels of `Pointer`."""
