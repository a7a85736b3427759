"""Remakes the manual's pictures from synthetic shapes, in the real window with the real model.

xvfb-run -a -s "-screen 0 1600x1000x24" .venv/bin/python docs/make_pictures.py
"""

import contextlib
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QEventLoop, QTimer

from ibt_app.ui.application import start
from ibt_core import write_cloud
from ibt_core.synthetic import make_shape

PICTURES = Path(__file__).resolve().parent / "pictures"


def write_samples(home):
    for folder, kinds, count in (
        ("furniture", ("chair", "table", "lamp", "mug"), 3),
        ("plants", ("plant",), 8),
    ):
        (home / folder).mkdir()
        for kind in kinds:
            for seed in range(count):
                shape = make_shape(kind, seed, 6000)
                shape.xyz, shape.up = shape.xyz[:, [2, 0, 1]], "z"
                write_cloud(home / folder / f"synthetic-{kind}-{seed}.ply", shape)


def main(home):
    _, window = start()
    studio = window.studio

    def until(condition):
        loop, poll = QEventLoop(), QTimer(interval=100)
        poll.timeout.connect(lambda: loop.quit() if condition() else None)
        poll.start()
        loop.exec()

    def do(*actions):
        for action in actions:
            studio.actions[action].trigger()
            until(lambda: window.settled)

    def shoot(name, widget=window):
        until(lambda: window.settled)
        assert not studio.banner.errors, studio.banner.errors
        path = PICTURES / f"{name}.png"
        widget.grab().save(str(path))
        Image.open(path).convert("RGB").save(path, optimize=True)

    studio.opener.open_path(home / "furniture" / "synthetic-chair-2.ply")
    shoot("parts")

    do("mode_inspect")
    inspect, panel = window.inspect, window.inspect.panel
    seen = inspect.probed.seen
    on_arm = np.flatnonzero(seen.labels == seen.part_names.index("arm"))
    towards_viewer = seen.scan_xyz[on_arm] @ studio.viewport.camera.axes()[2]
    inspect.choices.point = int(on_arm[towards_viewer.argmax()])
    panel.layer.buttons[1].click()
    panel.lines.click()
    shoot("inspect-global")
    panel.group.buttons[1].click()
    shoot("inspect-local")
    panel.group.buttons[2].click()
    panel.layer.buttons[3].click()
    panel.channel.setValue(int(seen.part_gates(1).order[0]))
    shoot("inspect-gates")
    panel.group.buttons[3].click()
    panel.layer.buttons[1].click()
    panel.open.click()
    shoot("inspect-what-if")

    studio.opener.open_path(home / "furniture")
    until(lambda: window.settled)
    do("mode_compare", "evaluate")
    until(lambda: window.compare.evaluator.settled)
    shoot("evaluate")
    window.compare.pages.buttons[0].click()
    shoot("compare")

    studio.opener.open_path(home / "plants")
    until(lambda: window.settled)
    do("mode_label")
    shoot("label")

    dialog = window.training.open_dialog()
    dialog.set_folder("plants")
    until(lambda: not dialog.busy)
    shoot("train-dialog", dialog)
    dialog.start.click()
    job = window.training.queue.jobs[0]
    until(lambda: job.state == "training" and job.saved and len(job.saved.records) > 25)
    shoot("train")
    studio.close_guards.clear()
    window.close()


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="ibt-") as scratch, contextlib.chdir(scratch):
        os.environ["IBT_HOME"] = scratch
        write_samples(Path(scratch))
        main(Path(scratch))
