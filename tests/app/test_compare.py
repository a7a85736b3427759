import json

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument

from ibt_app.state.sides import Pick
from ibt_app.ui.modes import compare as compare_mode
from ibt_app.ui.widgets.scan_table import LABELS, NAME, SCORE
from ibt_core.cli.main import main
from ibt_core.evaluation.comparison import DIFFER
from ibt_core.io.saved_labels import SavedLabels, fingerprint, save_labels, saved_labels_path
from ibt_core.parts import Origin, colour_to_rgb
from ibt_core.synthetic import make_shape
from tests.app.driver import LEFT, NO_KEY
from tests.core.datasets.layouts import save, save_labelled, write_shapenet

POINTS = 900


def listed(app, column=NAME):
    rows = app.window.scans.table.rows
    return [rows.index(row, column).data() for row in range(rows.rowCount())]


def click_cell(app, matrix, *cell):
    app.qtbot.mouseClick(matrix, LEFT, NO_KEY, matrix.cell_area(*cell).center().toPoint())


def reds(app):
    red, green, blue = np.moveaxis(app.pixels().astype(int), -1, 0)
    return np.count_nonzero((red > 2.5 * green) & (red > 2.5 * blue) & (red > 100))


def test_from_a_data_set_to_the_points_of_its_worst_scan(app, tmp_path, capsys):
    root = write_shapenet(tmp_path / "data", points=POINTS)
    truth = make_shape("chair", 2, POINTS).labels
    truth[truth == 2] = 1  # A labelling mistake: its legs are called seat.
    save(root / "03001627/points_label/s2.seg", truth + 1, fmt="%d")
    (root / "03797390/points/s4.pts").write_text("not points")
    compare, scans = app.window.compare, app.window.scans

    app.open(root)
    assert listed(app) == ["chair/s1", "chair/s2", "mug/s4"]
    app.do("evaluate")
    app.do("stop_evaluating")
    assert not compare.evaluator.running and compare.active
    app.qtbot.mouseClick(compare.results.start, LEFT)
    app.wait(lambda: compare.evaluator.settled)
    assert listed(app) == ["chair/s2", "chair/s1", "mug/s4"] and listed(app, SCORE)[2] == "–"
    assert "1 scan that could not be read" in compare.results.notices.text()
    assert compare.results.table.topLevelItem(0).text(3) == "91.5"
    main(["evaluate", str(root), "--json", "--fresh"])
    result = json.loads(capsys.readouterr().out)
    assert compare.results.tiles[0].value.text() == f"{result['instance_miou']:.1f}"

    app.qtbot.mouseClick(compare.results.mistakes, LEFT)
    app.settle()
    assert listed(app) == ["chair/s2"] and app.session.document.source.scan.name == "chair/s2"
    app.qtbot.mouseClick(compare.pages.buttons[0], LEFT)
    panel, predicted = compare.scan_panel, app.session.prediction.labels
    assert [panel.miou.value.text()] == listed(app, SCORE)
    assert [view.title for view in app.viewport.views] == ["Truth", "shapenetpart", "Errors"]
    shown, colours = app.drawn(2)
    assert np.array_equal((colours == colour_to_rgb(DIFFER.colour)).all(1), (truth != predicted)[shown])
    assert reds(app) > 200

    click_cell(app, panel.matrix, 1, 2)
    app.settle()
    legs = np.flatnonzero((truth == 1) & (predicted == 2))
    assert len(legs) > 100 and all(sorted(app.drawn(view)[0]) == legs.tolist() for view in range(3))
    assert compare.describe(legs[0]) == "Truth: seat   ·   shapenetpart: leg"
    click_cell(app, panel.matrix, 0, 0)
    app.settle()
    assert reds(app) == 0
    app.key(Qt.Key.Key_Escape)
    app.key(Qt.Key.Key_O)
    app.settle()
    assert len(app.viewport.views) == 1 and len(app.drawn()[0]) == POINTS and reds(app) > 200

    app.do("pin_figure")
    app.choose(scans.kind, "All")
    app.key(Qt.Key.Key_PageDown)
    app.settle()
    app.do("pin_figure")
    compare.figure.export(tmp_path / "figure.png")
    compare.evaluator.export_report(tmp_path / "report")
    app.settle()
    assert Image.open(tmp_path / "figure.png").size == (2864, 1904)
    report = json.loads((tmp_path / "report/report.json").read_text())
    assert report["instance_miou"] == pytest.approx(result["instance_miou"], abs=0.05)
    assert list(report["unreadable"]) == ["mug/s4"]

    app.key(Qt.Key.Key_PageDown)
    app.wait(lambda: app.studio.banner.errors)
    assert app.session.document is None
    app.key(Qt.Key.Key_PageUp)
    app.settle()
    assert app.session.document.source.scan.name == "chair/s1"

    # Scores are kept, but not for a changed file or for another model.
    save(root / "03001627/points_label/s1.seg", np.ones(POINTS), fmt="%d")
    app.open(root)
    app.wait(lambda: compare.evaluator.settled)
    assert [bool(text) for text in listed(app, SCORE)] == [False, True, False]
    app.studio.predictor.use_model("shapenetpart-aligned")
    app.wait(lambda: compare.evaluator.settled)
    assert listed(app, SCORE) == ["", "", ""]
    app.choose(scans.split, "train")
    app.settle()
    assert "was in the training data" in panel.notice.text()


def test_own_labels_other_sides_and_names_that_stay_text(app, tmp_path, monkeypatch):
    folder, chair = tmp_path / "mes chaises é", make_shape("chair", 0, POINTS)
    save_labelled(folder / "=1+1 <b>x.txt", chair, np.array([2, 0, 1])[chair.labels])
    (folder / "classes.txt").write_text("=1+1\n<b>x</b>\nrest\n")
    bare = save(folder / "bare.xyz", chair.xyz)
    origins = np.where(np.arange(POINTS) < 300, Origin.HAND, Origin.PREDICTED)
    save_labels(
        saved_labels_path(bare),
        SavedLabels(chair.labels, origins, chair.parts, fingerprint(np.loadtxt(bare))),
    )
    save(folder / "none.xyz", chair.xyz)
    compare, panel = app.window.compare, app.window.compare.scan_panel

    app.open(folder)
    app.do("mode_compare")
    app.wait(lambda: listed(app, LABELS) == ["", "33%", ""])
    tip = QTextDocument()
    tip.setHtml(app.window.scans.table.rows.index(0, NAME).data(Qt.ItemDataRole.ToolTipRole))
    assert tip.toPlainText() == listed(app)[0] == "=1+1 <b>x.txt"
    assert panel.editor.isVisible() and not panel.miou.isVisible() and len(app.viewport.views) == 2
    guesses = {name: box.currentText() for name, box in panel.editor.boxes.items()}
    assert guesses == {"=1+1": "seat", "<b>x</b>": "leg", "rest": "back"}
    app.qtbot.mouseClick(panel.editor.accept, LEFT)
    accuracy = f"{100 * np.mean(chair.labels == app.session.prediction.labels):.1f}"
    assert panel.accuracy.isVisible() and panel.accuracy.value.text() == accuracy

    # From here on, as for a scan of millions of points, which is compared in another process.
    monkeypatch.setattr(compare_mode, "_QUICK_POINTS", 0)
    app.do("next_scan")
    app.settle()
    assert panel.matrix.counts.sum() == 300
    app.do("next_scan")
    app.settle()
    assert panel.headline.text() == "No ground truth" and not panel.miou.isVisible()
    compare.choices[0].choose(Pick(file=save(tmp_path / "short.seg", chair.labels[:9], fmt="%d")))
    app.settle()
    assert "holds 9 labels" in panel.message.text()
    compare.choices[0].choose(Pick(file=save(tmp_path / "theirs.seg", chair.labels + 12, fmt="%d")))
    app.settle()
    assert panel.accuracy.isVisible() and panel.accuracy.value.text() == accuracy
    app.choose(panel.sides[0], "shapenetpart-aligned")
    app.settle()
    assert [view.title for view in app.viewport.views] == [
        "shapenetpart-aligned",
        "shapenetpart",
        "Differences",
    ]

    app.do("find_scan")
    app.qtbot.keyClicks(app.window.scans.search, "BARE")
    assert listed(app) == ["bare.xyz"]


def test_classes_and_the_scans_behind_a_cell(app, tmp_path):
    for folder, kind in (("lamp", "lamp"), ("lamp", "table"), ("table", "table")):
        save(tmp_path / "data" / folder / f"{kind}.xyz", make_shape(kind, 1, 1024).xyz[:, [0, 2, 1]])
    compare, results = app.window.compare, app.window.compare.results
    app.open(tmp_path / "data", predicted=False)
    app.do("evaluate")
    assert "predicts parts" in app.studio.banner.messages["evaluation"]
    app.studio.predictor.use_model("modelnet40-aligned")
    app.do("evaluate")
    app.wait(lambda: compare.evaluator.settled)
    assert [tile.value.text() for tile in results.tiles] == ["66.7", "75.0"]
    click_cell(app, results.matrix, *map(results.matrix.names.index, ("lamp", "table")))
    app.settle()
    assert (listed(app), listed(app, SCORE)) == (["lamp/table.xyz"], ["wrong"])
    assert compare.scan_panel.headline.text() == "Wrong"
