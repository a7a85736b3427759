"""The event loop's longest pauses while a user trains, labels, stops, resumes and pre-labels.

pytest -s tests/benchmarks/training_window.py
"""

import time
from itertools import pairwise

from PySide6.QtCore import Qt, QTimer

from tests.app import test_training
from tests.app.conftest import app, launch  # noqa: F401


def test_pauses_from_the_jobs_start_to_the_review(app, tmp_path):  # noqa: F811
    queue, beats = app.window.training.queue, []

    def beat():
        if queue.jobs:
            beats.append((time.perf_counter(), queue.jobs[0].state))

    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start()
    test_training.test_label_train_stop_resume_predict_and_prelabel(app, tmp_path)
    timer.stop()
    pauses = sorted(((b[0] - a[0], a[1], b[1]) for a, b in pairwise(beats)), reverse=True)
    print(f"\nOver {beats[-1][0] - beats[0][0]:.0f} s, the longest pauses:")
    for seconds, before, after in pauses[:5]:
        print(f"  {1000 * seconds:4.0f} ms  ({before} to {after})")
    assert pauses[0][0] < 0.1
