"""Listing, scrolling and stepping through a large data set in the real window, in Compare mode.

xvfb-run -a python tests/benchmarks/evaluation_browsing.py DATA
"""

import os
import sys
import time
from pathlib import Path

import numpy as np


def main(data):
    from PySide6.QtCore import QEventLoop, QTimer
    from PySide6.QtWidgets import QApplication

    from ibt_app.scene.viewport import request_opengl
    from ibt_app.ui.main_window import MainWindow
    from ibt_app.ui.theme import apply_theme

    request_opengl()
    application = QApplication([])
    apply_theme("dark")
    window = MainWindow()
    studio, scans, evaluator = window.studio, window.scans, window.compare.evaluator
    ticks, timer = [], QTimer(interval=2)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()

    def timed(action, done=lambda: True):
        start = time.perf_counter()
        action()
        while not done():
            application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        return 1000 * (time.perf_counter() - start)

    def longest_pause(during):
        print(f"longest pause of the event loop {during}: {1000 * np.diff(ticks).max():.0f} ms")
        ticks.clear()

    def is_shown():
        document = studio.session.document
        return document and document.source is studio.opener.wanted and studio.viewport.picture.settled

    try:
        timed(window.launch, lambda: window.settled and not studio.predictor.worker.busy)
        walk = timed(lambda: list(os.walk(data)))
        ticks.clear()
        listing = timed(lambda: studio.opener.open_path(Path(data)), lambda: scans.scans)
        count = len(studio.session.dataset.scans)
        print(f"{count:,} scans listed in {listing:.0f} ms, {listing / walk:.0f} times a bare os.walk")
        timed(studio.actions["mode_compare"].trigger, lambda: window.settled and evaluator.settled)
        longest_pause(f"while opening and taking in {len(evaluator.evaluation.results):,} kept scores")

        scans.split.setCurrentIndex(0)
        print(f"showing every split: {timed(lambda: scans.split.activated.emit(0)):.0f} ms")
        print(f"the results page: {timed(window.compare.pages.buttons[1].click):.0f} ms")
        bar, table = scans.table.verticalScrollBar(), scans.table.viewport()
        frames = [
            timed(lambda at=at: (bar.setValue(at), table.repaint()))
            for at in range(0, count, count // 40 + 1)
        ]
        print(f"a scroll to a new page: median {np.median(frames):.1f} ms, worst {max(frames):.1f} ms")
        ticks.clear()
        steps = [timed(studio.actions["next_scan"].trigger, is_shown) for _ in range(20)]
        print(f"the next scan on screen: median {np.median(steps):.0f} ms, worst {max(steps):.0f} ms")
        longest_pause("while stepping")
    finally:
        window.close()


if __name__ == "__main__":
    main(sys.argv[1])
