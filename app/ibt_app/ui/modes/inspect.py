"""Inspect mode."""

from PySide6.QtWidgets import QWidget

from ibt_app.state.colouring import paint_plain
from ibt_app.state.views import View
from ibt_app.ui.modes.mode import Mode
from ibt_app.ui.studio import Studio


class InspectMode(Mode):
    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self.panel = QWidget()

    def refresh(self) -> None:
        self.viewport.show_views([View(paint_plain())])
