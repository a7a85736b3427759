"""Where IBT Studio keeps its own files. `IBT_HOME` moves all of them under one folder."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

_APP = "ibt-studio"


def data_folder(name: str) -> Path:
    """A folder, made if needed, for what cannot be made again: journals, runs, settings."""
    return _folder(user_data_path(_APP, appauthor=False), name)


def cache_folder(name: str) -> Path:
    """A folder, made if needed, for what may be deleted at any time: kept scores, samples."""
    return _folder(user_cache_path(_APP, appauthor=False), name)


def _folder(default_root: Path, name: str) -> Path:
    folder = Path(os.environ.get("IBT_HOME") or default_root) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
