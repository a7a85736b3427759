"""The researcher's job at full size: the whole test split of ShapeNetPart, and two short runs on it.

SHAPENETPART=DATA PICTURES=FOLDER pytest -s tests/benchmarks/job_researcher.py
"""

import os
import time
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QFileDialog

from tests.app.conftest import app, launch  # noqa: F401
from tests.app.test_job_researcher import click_row
from tests.app.training_steps import LEFT, open_dialog, type_in
from tests.benchmarks.job_plant_scientist import look


def test_the_whole_job(app, tmp_path, monkeypatch):  # noqa: F811
    compare, inspect, training = app.window.compare, app.window.inspect, app.window.training
    app.open(Path(os.environ["SHAPENETPART"]))
    look(app, "1-opened")

    started = time.perf_counter()
    app.do("evaluate")
    app.wait(lambda: compare.evaluator.settled, 3600)
    results = compare.evaluator.evaluation.results
    print(f"\n{len(results):,} shapes scored in {time.perf_counter() - started:.0f} s")
    look(app, "2-evaluated")

    click_row(app, compare.results.table, "chair")
    app.settle()
    name = app.session.document.source.scan.name
    print(f"The worst chair is {name}: {results[name].confusion_text}")
    look(app, "3-worst")
    figure = tmp_path / "worst.png"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(figure), "PNG (*.png)"))
    app.do("export_figure")
    app.settle()
    assert figure.exists()

    errors = compare.comparison.confusion * ~np.eye(len(compare.comparison.confusion), dtype=bool)
    wrong = np.flatnonzero(compare.comparison.cell(*np.unravel_index(errors.argmax(), errors.shape)))
    app.do("mode_inspect")
    app.settle()
    app.click(app.where(app.front_point(wrong)))
    app.settle()
    look(app, "4-attention")
    app.qtbot.mouseClick(inspect.panel.group.buttons[2], LEFT)
    app.settle()
    look(app, "5-gates")

    for ablation in ("Full model", "Without W"):
        dialog = open_dialog(app)
        type_in(app, dialog.basics.budget, "1")
        app.choose(dialog.advanced.ablation, ablation)
        app.wait(lambda dialog=dialog: not dialog.busy)
        if folder := os.environ.get("PICTURES"):
            dialog.grab().save(f"{folder}/6-dialog.png")
        app.qtbot.mouseClick(dialog.start, LEFT)
    jobs = training.queue.jobs
    app.wait(lambda: all(job.state == "finished" for job in jobs) or app.studio.banner.errors, 1200)
    assert not app.studio.banner.errors
    look(app, "7-runs")

    app.do("mode_compare")
    without_w, full = jobs
    app.studio.predictor.use_model(str(full.path))
    app.choose(compare.scan_panel.sides[0], without_w.name)
    app.settle()
    assert [view.title for view in app.viewport.views] == [without_w.name, full.name, "Differences"]
    look(app, "8-compared")
