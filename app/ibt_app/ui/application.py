"""Runs the window until it closes."""

import atexit
import gc
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from ibt_app.state.log import start_log
from ibt_app.ui.exporting import save_png
from ibt_app.ui.main_window import MainWindow
from ibt_core.errors import IbtError


def start(model: str | None = None) -> tuple[QApplication, MainWindow]:
    gc.disable()
    application = QApplication(sys.argv[:1])
    application.setApplicationName("IBT Studio")
    # The window's thread gets the interpreter back sooner from threads that import or receive.
    sys.setswitchinterval(0.001)
    start_log()
    window = MainWindow()
    sys.excepthook = window.report_exception
    if model is not None:
        window.studio.predictor.use_model(model)
    atexit.register(window.studio.stop_workers)  # A thread that still runs at exit aborts the process.
    window.loaded.connect(_resume_collecting)
    window.launch()
    return application, window


def _resume_collecting() -> None:
    """What start-up made lives to the end, and a collection that walks it pauses the window for 100 ms."""
    gc.freeze()
    gc.enable()


def run(path: Path | None, model: str | None, screenshot: Path | None) -> int:
    application, window = start(model)
    if path is not None:
        window.studio.opener.open_path(path)
    # Python handles a signal only while it runs, so this timer wakes it inside Qt's loop.
    pulse = QTimer(interval=100)
    pulse.timeout.connect(lambda: None)
    pulse.start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    if screenshot is None:
        return application.exec()

    loop = QEventLoop()
    pulse.timeout.connect(lambda: loop.quit() if window.settled or not window.isVisible() else None)
    loop.exec()
    problems = window.studio.banner.errors
    try:
        save_png(window.grab(), screenshot)
    except IbtError as error:
        problems.append(str(error))
    window.close()
    sys.stderr.writelines(f"ibt-studio: {problem}\n" for problem in problems)
    return 1 if problems else 0
