"""Kill the real window at random moments of edits and saves, and check what is left.

xvfb-run python -m tests.benchmarks.label_kills [--kills 50]

The window logs a digest of its labels when each gesture is about to reach the journal, and when it has.
After a kill, the recovered labels must be those of the last finished gesture or of the one in progress.
"""

import contextlib
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import cyclopts
import numpy as np
import psutil

from ibt_core import read_cloud, write_cloud
from ibt_core.io.saved_labels import load_labels
from ibt_core.labeling.session import LabelSession
from ibt_core.synthetic import make_shape

command = cyclopts.App()


def digest(labels: np.ndarray, origins: np.ndarray, parts: tuple) -> str:
    return hashlib.sha1(labels.tobytes() + origins.tobytes() + repr(parts).encode()).hexdigest()


def digest_of(state) -> str:
    return digest(state.labels, state.origins, state.facts.parts)


@command.command
def edit(scan: Path, seed: int) -> None:
    """Edit and save in the window until killed."""
    from PySide6.QtCore import QPoint, Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from ibt_app.ui.main_window import MainWindow

    application, rng = QApplication(), np.random.default_rng(seed)
    window = MainWindow()
    studio, left = window.studio, Qt.MouseButton.LeftButton
    # Neither the model nor drawing has a part in keeping labels, and kills would mostly land in them.
    studio.predictor.worker.stop()
    window.show()
    studio.opener.open_path(scan)
    while studio.session.document is None:
        QTest.qWait(10)
    studio.actions["mode_label"].trigger()
    editor = window.label.keeper.work.editor

    def log(event: str) -> None:
        os.write(1, f"{event} {digest_of(editor.state)}\n".encode())

    record = editor.on_step
    editor.on_step = lambda patches: (log("journalling"), record(patches))
    while True:
        log("editing")
        action = rng.choice(["tool_brush", "tool_lasso", "tool_box", "undo", "redo", "save", "save"])
        if action == "save":
            log("saving")
        studio.actions[action].trigger()
        if action.startswith("tool"):
            studio.actions[f"part_{rng.integers(1, 4)}"].trigger()
            spots = [
                QPoint(*map(int, rng.uniform(0.1, 0.9, 2) * studio.viewport.view_size)) for _ in range(4)
            ]
            QTest.mousePress(studio.viewport, left, pos=spots[0])
            for spot in spots[1:]:
                QTest.mouseMove(studio.viewport, spot)
            QTest.mouseRelease(studio.viewport, left, pos=spots[-1])
        application.processEvents()


def kill_repeatedly(folder: Path, kills: int, points: int) -> Counter:
    """How many kills came at each kind of moment. Raises AssertionError on any loss or damage."""
    scan, rng, moments = folder / "chair.ply", np.random.default_rng(0), Counter()
    shape = make_shape("chair", 2, points)
    write_cloud(scan, shape, labels=shape.labels, parts=shape.parts)
    original, saves, recovered = scan.read_bytes(), set(), None
    for seed in range(kills):
        arguments = [sys.executable, "-m", "tests.benchmarks.label_kills", "edit", str(scan), str(seed)]
        with subprocess.Popen(
            arguments, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[2]
        ) as app:
            lines = [app.stdout.readline() for _ in range(rng.integers(5, 25))]
            children = psutil.Process(app.pid).children(recursive=True)
            time.sleep(rng.uniform(0, 0.1))
            assert app.poll() is None, "the window ended by itself"
            app.kill()
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
            events = [line.split() for line in lines + app.stdout.readlines()]
        assert recovered in (None, events[0][1]), "the window did not start from the recovered labels"
        finished = max(place for place, (event, _) in enumerate(events) if event == "editing")
        session = LabelSession(read_cloud(scan))
        session.close()
        recovered = digest_of(session.state)
        assert recovered in {state for _, state in events[finished:]}, "a finished gesture was lost"
        assert scan.read_bytes() == original and not session.notes
        saves |= {state for event, state in events if event == "saving"}
        if session.saved_path.exists():
            saved = load_labels(session.saved_path)
            assert digest(saved.labels, saved.origins, saved.parts) in saves
        moments[events[-1][0]] += 1
    return moments


@command.default
def main(*, kills: int = 50, points: int = 200_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["IBT_HOME"] = str(Path(folder) / "home")
        moments = kill_repeatedly(Path(folder), kills, points)
    print(f"{kills} kills, nothing lost or damaged. Killed while: {dict(moments)}")


if __name__ == "__main__":
    command()
