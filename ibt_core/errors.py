"""The errors whose text is written for the user."""

from os import PathLike


class IbtError(Exception):
    """A problem that the user can act on. Its text is shown as it is, with no traceback."""


class FileError(IbtError):
    """A file or folder that cannot be read or written, and why."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
