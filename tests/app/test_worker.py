import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from ibt_app.workers.worker import Worker
from ibt_core import IbtError


def echo(link, value):
    return value


def refuse(link):
    raise IbtError("scan.ply: is empty")


def deaf(link, seconds):
    link.report("started")
    time.sleep(seconds)
    return "late"


def openmp_wait_policy(link):
    """OpenMP reads it once, when torch is first imported."""
    return os.environ.get("OMP_WAIT_POLICY"), "torch" in sys.modules


@pytest.fixture
def worker(qapp):
    worker = Worker("test", patience=0.1)
    yield worker
    worker.stop()


def outcome(qtbot, call):
    heard = []
    call.succeeded.connect(lambda result: heard.append(result))
    call.failed.connect(lambda message: heard.append(message))
    qtbot.waitUntil(lambda: not call.active, timeout=120_000)
    return heard


def test_arrays_and_messages_cross_whole(qtbot, worker):
    big = np.random.default_rng(0).random((300_001, 3))
    ((same, strided, empty),) = outcome(qtbot, worker.call(echo, (big, big[::2, 1], big[:0])))
    assert np.array_equal(same, big) and np.array_equal(strided, big[::2, 1]) and empty.shape == (0, 3)
    assert same.flags.writeable
    assert outcome(qtbot, worker.call(refuse)) == ["scan.ply: is empty"]


@pytest.mark.parametrize(("chosen", "expected"), [(None, "PASSIVE"), ("ACTIVE", "ACTIVE")])
def test_idle_threads_of_a_child_sleep_unless_the_user_chose_otherwise(
    qtbot, worker, monkeypatch, chosen, expected
):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    if chosen:
        monkeypatch.setenv("OMP_WAIT_POLICY", chosen)
    assert outcome(qtbot, worker.call(openmp_wait_policy)) == [(expected, False)]


@pytest.mark.parametrize("seconds", [0.13, 60])
def test_a_cancelled_task_delivers_nothing_and_spoils_no_other(qtbot, worker, seconds):
    """It ends about when its time is up, or never."""
    first = worker.call(deaf, seconds)
    first.reported.connect(lambda: first.cancel())
    second = worker.call(echo, 7)
    assert outcome(qtbot, first) == []
    assert outcome(qtbot, second) == [7]


def test_a_child_ends_when_its_window_is_killed():
    window = """
from PySide6.QtCore import QCoreApplication
from ibt_app.workers.worker import Worker
from tests.app.test_worker import deaf
application, worker = QCoreApplication(), Worker("test")
worker.call(deaf, 600).reported.connect(lambda: print(worker.pid, flush=True))
application.exec()
"""
    with subprocess.Popen([sys.executable, "-c", window], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 60
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if child.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(child.pid)
            time.sleep(0.05)
