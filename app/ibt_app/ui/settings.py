"""What the window remembers between launches."""

from PySide6.QtCore import QSettings

from ibt_core.folders import data_folder


class Settings(QSettings):
    def __init__(self) -> None:
        super().__init__(str(data_folder("settings") / "window.ini"), QSettings.Format.IniFormat)

    def names(self, key: str) -> list[str]:
        """A stored list of texts."""
        stored = self.value(key, [], list)
        return [name for name in stored if isinstance(name, str)] if isinstance(stored, list) else []
