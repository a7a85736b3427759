"""Listing, scrolling and stepping through a large data set in the real window, in Compare mode.

xvfb-run -a python tests/benchmarks/evaluation_browsing.py DATA
"""

import gc
import os
import sys
import time
from pathlib import Path

import numpy as np


def main(data):
    from PySide6.QtCore import QEventLoop, QTimer

    from ibt_app.ui.application import start

    application, window = start()
    studio, scans, evaluator = window.studio, window.scans, window.compare.evaluator
    ticks, timer = [], QTimer(interval=2)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()

    def timed(action, done=lambda: True):
        began = time.perf_counter()
        action()
        while not done():
            application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        return 1000 * (time.perf_counter() - began)

    def longest_pause(during):
        print(f"longest pause of the event loop {during}: {1000 * np.diff(ticks).max():.0f} ms")
        ticks.clear()

    drawn = []

    def note_frame():
        document = studio.session.document
        if document and len(studio.viewport.picture.layer.drawn.indices) == len(document.cloud.xyz):
            drawn[:] = [document.source]

    def step():
        """Until a frame with all its points is drawn. The user then looks at it while its prediction runs."""
        shown = timed(studio.actions["next_scan"].trigger, lambda: drawn == [studio.opener.wanted])
        timed(lambda: None, lambda: studio.viewport.picture.settled)
        return shown

    try:
        timed(lambda: None, lambda: window.settled and not studio.predictor.worker.busy and gc.isenabled())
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
        application.processEvents()
        bar, table = scans.table.verticalScrollBar(), scans.table.viewport()
        frames = [
            timed(lambda at=at: (bar.setValue(at), table.grab())) for at in range(0, count, count // 40 + 1)
        ]
        print(f"a scroll to a new page: median {np.median(frames):.1f} ms, worst {max(frames):.1f} ms")
        ticks.clear()
        studio.viewport.picture.canvas.drawn.connect(note_frame)
        steps = [step() for _ in range(20)]
        print(f"the next scan on screen: median {np.median(steps):.0f} ms, worst {max(steps):.0f} ms")
        longest_pause("while stepping")
    finally:
        window.close()


if __name__ == "__main__":
    main(sys.argv[1])
