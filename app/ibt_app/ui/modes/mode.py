"""What the window expects of a mode."""

from collections.abc import Sequence

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from ibt_app.ui.studio import Studio
from ibt_core.parts import Part


class Mode(QObject):
    """Only the active mode may give the viewport views or a tool."""

    panel: QWidget
    """Shown at the right, about 320 pixels wide, in a scroll area."""

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio.window)
        self.studio, self.session, self.viewport = studio, studio.session, studio.viewport
        self.active = False

    def tools(self) -> Sequence[QAction]:
        """For the toolbar, while this mode is active."""
        return ()

    def enter(self) -> None:
        """The mode has become active; `refresh` follows."""

    def leave(self) -> None:
        """Another mode takes over. The window clears the tool."""

    def refresh(self) -> None:
        """Fill the panel and call `viewport.show_views`.

        Called only while active: on entering, and when the scan or its prediction changes, or a
        prediction starts or ends. `session.document` may be None.
        """
        raise NotImplementedError

    def describe(self, index: int) -> str:
        """For the status bar: the point under the cursor."""
        return ""

    def isolate(self, index: int | None) -> None:
        """H was pressed, with the cursor over this point if any."""

    def cancel(self) -> bool:
        """Esc was pressed, with no gesture in progress. Return True if the mode had a use for it."""
        return False

    def picture_legend(self) -> Sequence[Part]:
        """The parts to name in an exported picture."""
        return ()
