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
            beats.append((time.perf_counter(), time.thread_time(), queue.jobs[0].state))

    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start()
    test_training.test_label_train_stop_resume_predict_and_prelabel(app, tmp_path)
    timer.stop()
    pauses = [(b[0] - a[0], b[1] - a[1], f"{a[2]} to {b[2]}") for a, b in pairwise(beats)]
    print(
        f"\nThe longest pause is {1000 * max(pauses)[0]:.0f} ms. Those with most work on the window's thread:"
    )
    for seconds, work, states in sorted(pauses, key=lambda pause: -pause[1])[:5]:
        print(f"  {1000 * seconds:4.0f} ms, of which {1000 * work:4.0f} ms of work ({states})")
    assert max(pauses)[0] < 0.1
