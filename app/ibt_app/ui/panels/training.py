"""The Training dock."""

from PySide6.QtWidgets import QDockWidget

from ibt_app.ui.studio import Studio


class TrainingDock(QDockWidget):
    def __init__(self, studio: Studio) -> None:
        super().__init__("Training", objectName="training")
        self.hide()
