"""Label, train, stop, resume and predict, through the real window."""

import shlex

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QDialog

from ibt_app.ui.training.curves import ticks
from ibt_core import read_cloud
from ibt_core.io.saved_labels import saved_labels_path
from ibt_core.parts import Origin, colour_to_rgb
from ibt_core.runs.folder import Run
from ibt_core.synthetic import write_shapes
from tests.app.training_steps import LEFT, answer, open_dialog, press, start_small_job, type_in


def label_scan(app, place):
    """All of it as the second part, then the left of the view as the first."""
    app.studio.opener.open_scan(app.session.dataset.scans[place])
    app.wait(lambda: not app.studio.opener.busy)
    app.settle()
    app.do("tool_box")
    if not app.studio.actions["through"].isChecked():
        app.do("through")
    for part, right in (("part_2", app.viewport.width() - 5), ("part_1", app.viewport.width() // 2)):
        app.do(part)
        app.drag([QPoint(5, 5), QPoint(right, app.viewport.height() - 5)])


def losses(job):
    return [record for record in job.saved.records if record.loss is not None] if job.saved else []


def test_label_train_stop_resume_predict_and_prelabel(app, tmp_path):
    folder = (
        write_shapes(tmp_path / "mes plantes é", ["plant"], {"": 5}, points=400, labelled=False) / "plant"
    )
    (folder / "classes.txt").write_text("stem\nleaf\n")
    (folder / "torn.ply").write_bytes(b"ply\n")
    app.open(folder)
    dock = app.window.training
    label_scan(app, 0)
    dialog = open_dialog(app)
    assert not dialog.start.isEnabled() and "no labelled scans" in dialog.verdict.text()
    app.qtbot.mouseClick(dialog.unsaved, LEFT)
    app.wait(lambda: not dialog.busy)
    assert dialog.start.isEnabled() and not dialog.unsaved.isVisible()
    dialog.reject()
    for place in (1, 2):
        label_scan(app, place)
        app.do("save")
    by_hand = {path: path.read_bytes() for path in folder.glob("*.labels.npz")}

    dialog = open_dialog(app)
    assert "2 to train on, 1 to validate on" in dialog.findings.details.text()
    assert dialog.findings.problems.toPlainText().startswith("torn.ply: ")
    assert [name for name, _, _ in dialog.findings.balance.rows] == ["stem", "leaf"]
    assert shlex.split(dialog.command.toPlainText())[:3] == ["ibt", "train", str(folder)]
    job = start_small_job(app, dialog, epochs=60)
    assert dock.isVisible() and dock.minimumSizeHint().width() <= 1280 - 320

    app.wait(lambda: len(losses(job)) >= 2)
    early = app.pixels(dock.view.loss)
    app.wait(lambda: len(losses(job)) >= 5)
    press(app, dock, "Pause")
    assert (early != app.pixels(dock.view.loss)).any()
    assert (app.pixels(dock.view.loss) == colour_to_rgb(dock.runs.colour(job))).all(2).any()
    assert len(np.unique(app.pixels(dock.view.preview).reshape(-1, 3), axis=0)) > 100
    held = len(losses(job))
    label_scan(app, 3)
    app.do("save")
    by_hand[saved_labels_path(folder / "plant-03.txt")] = saved_labels_path(
        folder / "plant-03.txt"
    ).read_bytes()
    assert dock.header.status.text().startswith("Paused") and len(losses(job)) <= held + 2

    child = psutil.Process(dock.queue.worker.pid)
    press(app, dock, "Stop")
    app.wait(lambda: job.state == "stopped")
    assert not child.is_running() and 0 < job.fraction < 1
    press(app, dock, "Resume")
    app.wait(lambda: dock.queue.current is None)
    assert job.state == "finished", job.message
    assert [record.step for record in losses(job)] == list(range(1, 41))
    assert "Resuming on 2 scans" in dock.view.log.toPlainText()

    press(app, app.studio.banner, "Pre-label the Rest")
    app.wait(lambda: "Pre-labelled" in app.studio.banner.messages.get("training", ""))
    app.settle()
    assert app.session.prediction.part_names == ("stem", "leaf")
    assert "Pre-labelled 1 scan." in app.studio.banner.messages["training"]
    assert all(path.read_bytes() == content for path, content in by_hand.items())
    press(app, app.studio.banner, "Review")
    app.wait(lambda: not app.studio.opener.busy)
    app.settle()
    assert app.session.document.source.path.name == "plant-04.txt" and not dock.isVisible()
    rest = read_cloud(folder / "plant-04.txt")
    assert (rest.origins == Origin.PREDICTED).all() and rest.truth() is None
    assert np.array_equal(rest.labels, app.session.prediction.labels)


def test_the_queue_a_killed_child_and_closing(launch, tmp_path):
    folder = write_shapes(tmp_path, ["mug"], {"": 3}, points=200) / "mug"
    app = launch()
    app.studio.predictor.worker.stop()
    dock, jobs = app.window.training, []
    for ablation in ("Full model", "Without W"):
        dialog = open_dialog(app)
        type_in(app, dialog.folder, str(folder))
        app.wait(lambda dialog=dialog: not dialog.busy)
        app.choose(dialog.advanced.ablation, ablation)
        jobs.append(start_small_job(app, dialog, epochs=5000))
    full, ablated = jobs
    assert (ablated.name, ablated.state, ablated.choices["gates"]) == ("mug-no-gates", "queued", False)

    app.wait(lambda: full.has_model)
    psutil.Process(dock.queue.worker.pid).kill()
    app.wait(lambda: ablated.has_model)
    assert full.state == "failed" and "stopped unexpectedly" in app.studio.banner.errors[0]
    assert [curve.name for curve in dock.view.score.curves] == ["mug", "mug-no-gates"]
    press(app, app.studio.banner, "Resume…")
    press(app, next(each for each in app.window.findChildren(QDialog) if each.isVisible()), "Resume")
    assert full.state == "queued"

    answer(app, "Keep Working")
    assert not app.window.close() and dock.queue.current is ablated
    child = psutil.Process(dock.queue.worker.pid)
    answer(app, "Stop and Close")
    assert app.window.close() and not child.is_running()
    assert Run(ablated.path).status().state == "stopped"

    again = launch()
    again.studio.predictor.worker.stop()
    again.window.training.toggleViewAction().trigger()
    again.wait(lambda: again.window.training.queue.jobs)
    listed = {job.name: job.state for job in again.window.training.queue.jobs}
    assert listed == {"mug": "interrupted", "mug-no-gates": "stopped"}
    again.wait(lambda: "mug was interrupted" in again.studio.banner.messages.get("training", ""), 20)


@pytest.mark.parametrize(
    ("low", "high"), [(0, 0), (0.31, 1.42), (88.2, 88.2), (0, 250), (4.4, 100), (0, 0.003)]
)
def test_an_axis_encloses_its_values_in_few_steps(low, high):
    marks = ticks(low, high, 4)
    assert marks[0] <= low <= high <= marks[-1] and 2 <= len(marks) <= 5
