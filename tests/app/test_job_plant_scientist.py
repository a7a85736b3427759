"""A plant scientist's whole job: click a few scans, train, survive a crash, pre-label, review and export."""

import numpy as np
import psutil
from PySide6.QtCore import Qt
from scipy.spatial import KDTree

from ibt_app.ui.dialogs.export_scans import ExportScansDialog
from ibt_core import read_cloud
from ibt_core.io.saved_labels import peek_labels, saved_labels_path
from ibt_core.parts import Origin
from ibt_core.synthetic import make_shape
from tests.app.training_steps import LEFT, open_dialog, press, start_small_job

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier


def labels(app):
    return app.window.label.keeper.work.editor.state.labels


def arrive(app):
    app.wait(lambda: not app.studio.opener.busy)
    app.settle()


def click_on_errors(app, truth, clicks):
    """Each click goes to the visible point that lies deepest inside an error."""
    xyz = app.session.document.cloud.xyz
    for _ in range(clicks):
        wrong = np.flatnonzero(labels(app) != truth)
        if 0 < len(wrong) < len(truth):
            wrong = wrong[np.argsort(-KDTree(np.delete(xyz, wrong, 0)).query(xyz[wrong])[0])]
        elif len(wrong):
            wrong = np.flatnonzero(truth == np.bincount(truth).argmax())
        else:
            return
        point = app.front_point(wrong)
        app.key((Key.Key_1, Key.Key_2)[truth[point]])
        app.click(app.where(point))


def until_the_crash(launch, folder, truths, *, by_hand, clicks, start, look=lambda app, step: None):
    """`truths` are the scans' right labels, in the list's order. Returns the window, in mid-training."""
    app = launch()
    app.open(folder)
    app.key(Key.Key_4, CONTROL)
    look(app, "opened")
    app.qtbot.keyClicks(app.window.label.panel.new_part, "stem\rleaf\r")
    for truth in truths[:by_hand]:
        assert [part.name for part in app.window.label.keeper.work.editor.state.facts.parts] == [
            "stem",
            "leaf",
        ]
        click_on_errors(app, truth, clicks)
        look(app, "clicked")
        app.key(Key.Key_Return, CONTROL)
        arrive(app)

    dialog = open_dialog(app)
    look(app, "dialog")
    assert f"{by_hand - 1} to train on, 1 to validate on" in dialog.findings.details.text()
    job = start(app, dialog)
    click_on_errors(app, truths[by_hand], clicks)
    app.wait(lambda: job.has_model and sum("validation scan" in line for line in job.saved.log) > 1)
    look(app, "training")
    return app


def after_the_crash(launch, folder, truths, unsaved, *, by_hand, look=lambda app, step: None):
    """`unsaved` are the labels that the open scan had. Returns the finished job."""
    app = launch()
    app.wait(lambda: {"training", "unsaved work"} <= app.studio.banner.messages.keys())
    look(app, "relaunched")
    press(app, app.studio.banner, "Resume")
    press(app, app.studio.banner, "Recover")
    app.wait(lambda: app.window.label.keeper.work)
    arrive(app)
    assert np.array_equal(labels(app), unsaved)
    look(app, "recovered")
    app.key(Key.Key_Return, CONTROL)
    arrive(app)
    (job,) = app.window.training.queue.jobs
    app.wait(lambda: app.window.training.queue.current is None)
    assert job.state == "finished", job.message
    look(app, "trained")

    press(app, app.studio.banner, "Pre-label the Rest")
    app.wait(lambda: "Pre-labelled" in app.studio.banner.messages.get("training", ""))
    assert f"Pre-labelled {len(truths) - by_hand - 1} scan" in app.studio.banner.messages["training"]
    look(app, "pre-labelled")
    press(app, app.studio.banner, "Review")
    arrive(app)
    source = app.session.document.source
    place = app.session.dataset.scans.index(source.scan)
    assert place > by_hand and (read_cloud(source.path).origins == Origin.PREDICTED).all()
    app.wait(lambda: app.window.scans.scans[0] == source.scan)
    waiting = app.window.scans.scans[: len(truths) - by_hand - 1]
    sure = [peek_labels(saved_labels_path(scan.path)).confidence for scan in waiting]
    assert sure == sorted(sure)
    app.key(Key.Key_N)
    look(app, "doubt")
    app.do("frame")
    app.settle()
    click_on_errors(app, truths[place], 2)
    mended = labels(app).copy()
    app.key(Key.Key_Return, CONTROL)
    arrive(app)
    assert app.session.document.source.scan == waiting[1]

    app.do("export_scans")
    export = app.window.findChild(ExportScansDialog)
    look(app, "export")
    app.qtbot.mouseClick(export.export, LEFT)
    app.wait(lambda: "export" in app.studio.banner.messages)
    look(app, "exported")
    assert app.studio.banner.messages["export"] == (
        f"Wrote {len(truths)} scans to {folder.name}-parts. Not yet reviewed: {len(waiting) - 1}."
    )
    written = [read_cloud(path) for path in sorted(folder.with_name(f"{folder.name}-parts").iterdir())]
    assert [len(each.labels) for each in written] == list(map(len, truths))
    assert np.array_equal(written[place].truth(), mended) and set(mended) == {0, 1}
    assert {tuple(part.name for part in each.parts) for each in written} == {("stem", "leaf")}
    return job


def test_the_whole_job(launch, tmp_path):
    folder = tmp_path / "maïs été 2"
    folder.mkdir()
    plants = [make_shape("plant", seed, 500) for seed in range(5)]
    for number, plant in enumerate(plants):
        np.savetxt(folder / f"plante n°{number}.txt", plant.xyz[:, [2, 0, 1]] * 900)

    def start(app, dialog):
        return start_small_job(app, dialog, epochs=60)

    truths = [plant.labels for plant in plants]
    app = until_the_crash(launch, folder, truths, by_hand=2, clicks=3, start=start)
    unsaved = labels(app).copy()
    # The job's process dies with the window, and nothing is asked or saved.
    psutil.Process(app.window.training.queue.worker.pid).kill()
    app.studio.close_guards.clear()
    app.window.close()
    after_the_crash(launch, folder, truths, unsaved, by_hand=2)
