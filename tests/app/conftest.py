import os
import threading

import psutil
import pytest

os.environ["QT_QPA_PLATFORM"] = "xcb"  # The offscreen platform draws no 3D, and fails no test.

from ibt_app.ui.main_window import MainWindow
from tests.app.driver import Driver


def _children():
    return {p.pid for p in psutil.Process().children(recursive=True) if _is_worker(p)}


def _is_worker(process):
    try:
        return "spawn_main" in " ".join(process.cmdline())
    except psutil.Error:
        return False


@pytest.fixture
def launch(qtbot):
    """Opens real windows, and checks at the end that they leave no thread and no process behind."""
    threads, children, drivers = set(threading.enumerate()), _children(), []

    def open_window():
        window = MainWindow()
        window.launch()
        qtbot.waitExposed(window)
        drivers.append(Driver(qtbot, window))
        return drivers[-1]

    yield open_window
    for driver in drivers:
        driver.studio.close_guards.clear()
        driver.window.close()
        driver.window.deleteLater()
    qtbot.wait(1)
    assert _children() <= children
    assert not [t for t in set(threading.enumerate()) - threads if not t.daemon]


@pytest.fixture
def app(launch):
    return launch()
