"""Times the real window. `tests.benchmarks.features` runs each of these in a process of its own.

python -m tests.benchmarks.window launch | scan FILE | many FOLDER
"""

import gc
import json
import os
import sys
import time
from pathlib import Path

import psutil


class Bench:
    def __init__(self):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As `ibt-studio` does.
        from PySide6.QtCore import QTimer

        from ibt_app.ui.application import start

        self.application, self.window = start()
        self.studio, self.viewport = self.window.studio, self.window.studio.viewport
        self.longest = self.peak = 0.0
        self._process, self._last = psutil.Process(), time.perf_counter()
        self._pulse = QTimer(interval=2)
        self._pulse.timeout.connect(self._tick)
        self._pulse.start()

    def _tick(self):
        now = time.perf_counter()
        self.longest, self._last = max(self.longest, now - self._last), now
        self.peak = max(self.peak, self._process.memory_info().rss / 1e6)

    def until(self, condition):
        from PySide6.QtCore import QEventLoop

        while not condition():
            self.application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def time(self, action, condition=None):
        """Seconds until the condition holds; by default, until the window has nothing left to do."""
        start = time.perf_counter()
        action()
        self.until(condition or (lambda: self.window.settled))
        return time.perf_counter() - start

    def time_frame(self, action):
        """Seconds until the next frame has been drawn."""
        frames, canvas = [], self.viewport.picture.canvas
        connection = canvas.drawn.connect(lambda seconds: frames.append(seconds))
        seconds = self.time(action, lambda: frames)
        canvas.drawn.disconnect(connection)
        return seconds

    def pause(self):
        """The event loop's longest pause since this was last asked, in ms."""
        longest, self.longest, self._last = self.longest, 0.0, time.perf_counter()
        return 1000 * longest

    def warm(self):
        self.until(lambda: self.window.settled and not self.studio.predictor.worker.busy and gc.isenabled())
        self.pause()


def launch():
    """From the start of the process, which the caller gives as the time of day."""
    started = float(os.environ["IBT_STARTED"])
    bench = Bench()
    bench.until(bench.window.windowHandle().isExposed)
    bench.application.processEvents()
    results = {"start screen takes input (s)": time.time() - started}
    bench.until(lambda: bench.viewport.picture is not None)
    results["3D view ready (s)"] = time.time() - started
    return bench, results | {"longest pause meanwhile (ms)": bench.pause()}


def scan(path):
    import numpy as np
    from PySide6.QtCore import QPoint, Qt
    from PySide6.QtTest import QTest

    bench, results = Bench(), {}
    window, studio, viewport, session = bench.window, bench.studio, bench.viewport, bench.studio.session
    bench.warm()
    start = time.perf_counter()
    results["first picture (s)"] = bench.time(
        lambda: studio.opener.open_path(Path(path)), lambda: viewport.display
    )
    bench.until(lambda: session.document)
    results["read (s)"] = time.perf_counter() - start
    results["predict (s)"] = bench.time(lambda: None, lambda: session.prediction)
    bench.until(lambda: window.settled)
    results["longest pause, reading and predicting (ms)"] = bench.pause()

    def orbit():
        viewport.camera.orbit(4, 0)
        viewport.camera_moved()

    results["orbit (frames/s)"] = 40 / sum(bench.time_frame(orbit) for _ in range(40))
    bench.until(lambda: window.settled)
    results["longest pause, orbiting (ms)"] = bench.pause()
    results["compare (s)"] = bench.time(studio.actions["mode_compare"].trigger)
    results["longest pause, Compare (ms)"] = bench.pause()

    results["inspect (s)"] = bench.time(studio.actions["mode_inspect"].trigger)
    panel, centre = window.inspect.panel, viewport.rect().center()
    drawn = viewport.picture.layer.drawn
    spots = [_spot(viewport, point) for point in drawn.points[:: len(drawn.points) // 6][:6]]
    changes = [lambda s=spot: QTest.mouseClick(viewport, Qt.MouseButton.LeftButton, pos=s) for spot in spots]
    changes += [panel.layer.buttons[layer].click for layer in (1, 2, 0)] + [panel.group.buttons[2].click]
    changes += [panel.channel.stepUp] * 4
    results["inspect: recolour, median (ms)"] = 1000 * np.median([bench.time_frame(each) for each in changes])
    results["longest pause, Inspect (ms)"] = bench.pause()

    bench.time(studio.actions["mode_label"].trigger)
    studio.actions["from_prediction"].trigger()
    for name, tool, path_in_view in (("click", "spread", spots[:1]), ("brush", "brush", [spots[1], centre])):
        studio.actions[f"tool_{tool}"].trigger()
        studio.actions["part_2"].trigger()
        ready = time.perf_counter() + 1.5  # A user takes a moment to aim.
        bench.until(lambda ready=ready: time.perf_counter() > ready)

        def stroke(points=path_in_view):
            QTest.mousePress(viewport, Qt.MouseButton.LeftButton, pos=points[0])
            QTest.mouseMove(viewport, points[0] + QPoint(1, 0))
            QTest.mouseRelease(viewport, Qt.MouseButton.LeftButton, pos=points[0])

        results[f"{name}, drawn (ms)"] = 1000 * bench.time_frame(stroke)
    results["save labels (s)"] = bench.time(studio.actions["save"].trigger)
    results["longest pause, Label (ms)"] = bench.pause()
    target, options = Path(path).with_stem("window-out"), {"labels": session.prediction.labels}
    results["write (s)"] = bench.time(lambda: window.exporter.write(target, session.document.cloud, options))
    results["peak memory of the window (MB)"] = bench.peak
    assert not studio.banner.errors, studio.banner.errors
    return bench, results


def many(folder):
    """Each scan is shown, and every tenth also predicted."""
    bench, memory = Bench(), []
    studio = bench.studio
    bench.time(lambda: studio.opener.open_path(Path(folder)))
    for number in range(200):
        studio.opener.open_scan(studio.session.dataset.scans[number % len(studio.session.dataset.scans)])
        bench.until(lambda: not studio.opener.busy)
        bench.time_frame(bench.viewport.recolour)
        if number % 10 == 9:
            bench.until(lambda: bench.window.settled)
            memory.append(psutil.Process().memory_info().rss / 1e6)
    return bench, {f"memory after {10 * (n + 1)} scans (MB)": memory[n] for n in (1, 9, 19)}


def _spot(viewport, point):
    from PySide6.QtCore import QPoint

    from ibt_core.geometry.projection import project

    x, y, _ = project(point[None], viewport.matrix(), viewport.view_size)
    return QPoint(round(float(x[0])), round(float(y[0])))


if __name__ == "__main__":
    bench, results = {"launch": launch, "scan": scan, "many": many}[sys.argv[1]](*sys.argv[2:])
    bench.studio.close_guards.clear()
    bench.window.close()
    print(json.dumps(results))
