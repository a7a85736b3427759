"""The engineer's job at full size in the real window: each step's time, longest pause and peak memory.

POINTS=10000000 PICTURES=FOLDER pytest -s tests/benchmarks/files_engineer.py
"""

import os
import resource
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer

from tests.app.conftest import app, launch  # noqa: F401
from tests.app.test_job_engineer import check_export, label_the_chair, make_chair, write_yard


def test_at_full_size(app, tmp_path):  # noqa: F811
    points = int(os.environ.get("POINTS", 10_000_000))
    chair, path = make_chair(2, max(points // 100, 6000)), tmp_path / "yard.laz"
    write_yard(path, chair, points)
    app.settle()
    ticks, timer = [time.perf_counter()], QTimer(interval=2)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    steps = []

    def report(step):
        ticks.append(time.perf_counter())
        steps.append(step)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        seconds, pause = ticks[-1] - ticks[0], 1000 * np.diff(ticks).max()
        print(f"{step:<14}{seconds:6.1f} s, pause {pause:5.0f} ms, peak {peak:.2f} GB")
        if folder := os.environ.get("PICTURES"):
            app.screenshot(Path(folder) / f"{len(steps):02} {step}.png")
        ticks[:] = [time.perf_counter()]

    state = label_the_chair(app, path, chair, report)
    timer.stop()
    check_export(path, state)
