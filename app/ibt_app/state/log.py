"""The log that a user can attach to a bug report."""

import faulthandler
import logging
import platform
from importlib.metadata import version
from logging.handlers import RotatingFileHandler
from pathlib import Path

from ibt_core.folders import data_folder


def log_path() -> Path:
    return data_folder("logs") / "ibt-studio.log"


def start_log() -> None:
    handler = RotatingFileHandler(
        log_path(), maxBytes=2_000_000, backupCount=1, encoding="utf-8", errors="replace"
    )
    logging.basicConfig(
        handlers=[handler], level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s"
    )
    logging.captureWarnings(True)
    faulthandler.enable(log_path().open("a"))  # A crash inside Qt or VTK still leaves a trace.
    libraries = ", ".join(f"{name} {version(name)}" for name in ("ibt-studio", "torch", "shiboken6", "vtk"))
    logging.info("%s; Python %s on %s", libraries, platform.python_version(), platform.release())
