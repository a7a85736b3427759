"""The plant scientist's job at full size: 30 real maize scans, three minutes of training, and a real kill.

PICTURES=FOLDER pytest -s tests/benchmarks/job_plant_scientist.py

Clicks are simulated from the data set's labels. Five scans of `train` are clicked and trained on.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ibt_core import metrics, read_cloud
from tests.app.conftest import launch  # noqa: F401
from tests.app.test_job_plant_scientist import after_the_crash, labels, until_the_crash
from tests.app.training_steps import LEFT

BY_HAND, CLICKS = 5, 10


def maize(shared):
    folder = shared / "data" / "maize"
    return [read_cloud(path) for split in ("train", "test") for path in sorted((folder / split).iterdir())][
        :30
    ]


def look(app, step):
    if folder := os.environ.get("PICTURES"):
        app.screenshot(Path(folder) / f"{step}.png")


@pytest.mark.skipif("IBT_JOB" not in os.environ, reason="the test below runs it in a process of its own")
def test_until_killed(launch, shared, monkeypatch):  # noqa: F811
    def start(app, dialog):
        app.qtbot.mouseClick(dialog.start, LEFT)
        return app.window.training.queue.jobs[0]

    root = Path(os.environ["IBT_JOB"])
    monkeypatch.setenv("IBT_HOME", str(root / "home"))
    truths = [plant.labels for plant in maize(shared)]
    app = until_the_crash(
        launch, root / "maïs été 2", truths, by_hand=BY_HAND, clicks=CLICKS, start=start, look=look
    )
    np.save(root / "unsaved.npy", labels(app))
    os.kill(os.getpid(), signal.SIGKILL)


def test_the_whole_job(launch, shared, tmp_path, monkeypatch):  # noqa: F811
    (folder := tmp_path / "maïs été 2").mkdir()
    plants = maize(shared)
    paths = [folder / f"plante n°{number:02}.txt" for number in range(len(plants))]
    for path, plant in zip(paths, plants, strict=True):
        np.savetxt(path, plant.xyz)
    monkeypatch.setenv("IBT_JOB", str(tmp_path))
    monkeypatch.setenv("IBT_HOME", str(tmp_path / "home"))
    first_half = [sys.executable, "-m", "pytest", "--no-xvfb", f"{__file__}::test_until_killed"]
    assert subprocess.run(first_half, check=False).returncode == -signal.SIGKILL

    truths, unsaved = [plant.labels for plant in plants], np.load(tmp_path / "unsaved.npy")
    job = after_the_crash(launch, folder, truths, unsaved, by_hand=BY_HAND, look=look)
    scores = [
        100 * metrics.shape_miou(metrics.confusion_matrix(truth, read_cloud(path).labels, 2))
        for path, truth in zip(paths, truths, strict=True)
    ]
    untouched = [score for path, score in zip(paths, scores, strict=True) if not read_cloud(path).done]
    print(f"\nmIoU after {CLICKS} clicks on each of {BY_HAND} scans: {np.mean(scores[:BY_HAND]):.1f}")
    print(
        f"Of {len(untouched)} pre-labelled after {job.saved.records[-1].step} steps: {np.mean(untouched):.1f}"
    )
