"""The Scans dock."""

from PySide6.QtWidgets import QDockWidget

from ibt_app.ui.studio import Studio


class ScanListDock(QDockWidget):
    def __init__(self, studio: Studio) -> None:
        super().__init__("Scans", objectName="scan_list")
        self.hide()
