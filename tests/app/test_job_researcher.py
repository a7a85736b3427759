"""The researcher's job, as docs/job-researcher.md tells it, on five synthetic shapes."""

import numpy as np
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from ibt_core.models import read_card
from ibt_core.synthetic import make_shape
from tests.app.driver import LEFT, NO_KEY
from tests.app.test_training import open_dialog, start_small_job
from tests.core.datasets.layouts import save, write_shapenet


def click_row(app, table, text):
    (item,) = table.findItems(text, Qt.MatchFlag.MatchExactly)
    app.qtbot.mouseClick(table.viewport(), LEFT, NO_KEY, table.visualItemRect(item).center())


def test_from_the_worst_chair_to_an_ablation(app, tmp_path, monkeypatch):
    root = write_shapenet(tmp_path / "shapenet", points=600)
    labels = make_shape("chair", 2, 600).labels
    save(root / "03001627/points_label/s2.seg", np.where(labels == 3, 0, labels) + 1, fmt="%d")
    compare, training = app.window.compare, app.window.training

    app.open(root)
    app.do("evaluate")
    app.wait(lambda: compare.evaluator.settled)
    click_row(app, compare.results.table, "chair")
    app.settle()
    assert app.session.document.source.scan.name == "chair/s2"
    assert compare.evaluator.evaluation.results["chair/s2"].confusion_text == "back → arm"

    wrong = app.front_point(np.flatnonzero(compare.comparison.cell(0, 3)))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "worst"), "PNG (*.png)"))
    app.do("export_figure")
    app.settle()
    assert Image.open(tmp_path / "worst.png").width == 2864
    assert "worst.png" in app.studio.banner.messages["export"]

    app.do("mode_inspect")
    app.settle()
    inspect = app.window.inspect
    wrong = app.front_point([wrong, *np.flatnonzero(labels == 3)])
    app.click(app.where(wrong))
    assert inspect.choices.point == inspect.probed.seen.seen_of_row[wrong]
    app.qtbot.mouseClick(inspect.panel.group.buttons[2], LEFT)
    assert "gate" in app.viewport.views[0].title.lower()

    jobs = []
    for ablation in ("Full model", "Without W"):
        dialog = open_dialog(app)
        app.choose(dialog.advanced.ablation, ablation)
        jobs.append(start_small_job(app, dialog, epochs=3))
    app.wait(lambda: all(job.state == "finished" for job in jobs) or app.studio.banner.errors)
    assert [read_card(job.path).config.gates for job in jobs] == [True, False]
    assert {curve.name for curve in training.view.score.curves} == {job.name for job in jobs}

    app.do("mode_compare")
    app.studio.predictor.use_model(str(jobs[0].path))
    app.choose(compare.scan_panel.sides[0], jobs[1].name)
    app.settle()
    assert [view.title for view in app.viewport.views] == [jobs[1].name, jobs[0].name, "Differences"]
    assert compare.comparison.confusion.sum() == 600
    # Old news does not cover the scan for good.
    app.wait(lambda: "export" not in app.studio.banner.messages, 60)
