"""An engineer's whole job: one object is cut out of a georeferenced LAZ, segmented, mended and exported."""

import json

import laspy
import numpy as np
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from ibt_app.ui.dialogs.export import ExportDialog
from ibt_core import Cloud, read_cloud, write_cloud
from ibt_core.cli.main import main
from ibt_core.geometry.projection import project
from ibt_core.synthetic import make_shape
from tests.app.driver import LEFT, NO_KEY

UTM = np.array([665_000.0, 5_648_000.0, 240.0])
WKT = 'PROJCS["ETRS89 / UTM zone 32N",AUTHORITY["EPSG","25832"]]'
Key = Qt.Key


def make_chair(seed, points):
    """A chair 1 m tall that stands on z = 0."""
    chair = make_shape("chair", seed, points)
    chair.xyz = chair.xyz[:, [2, 0, 1]] / np.ptp(chair.xyz[:, 1])
    chair.xyz[:, 2] -= chair.xyz[:, 2].min()
    return chair


def write_yard(path, chair, points):
    """A LAZ file of the chair's points, and then those of a yard with trees."""
    rng = np.random.default_rng(0)
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.offsets, header.scales = UTM, [0.001] * 3
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(WKT))
    rest = points - len(chair.xyz)
    with laspy.open(path, "w", header=header) as writer:
        for count in (0, *np.diff(np.linspace(0, rest, rest // 500_000 + 2).astype(int))):
            xyz = rng.uniform([-8, -8, -0.004], [8, 8, 0], (count, 3)) if count else chair.xyz
            tree = np.arange(len(xyz)) < count // 4
            crowns = np.array([[-6, 3, 4], [-3.5, 5, 6], [-5, 6, 2.5], [3, 6, 3]])[
                rng.integers(0, 4, tree.sum())
            ]
            xyz[tree] = crowns + rng.normal(0, [0.6, 0.6, 0.7], crowns.shape)
            block = laspy.ScaleAwarePointRecord.zeros(len(xyz), header=header)
            block.x, block.y, block.z = (xyz + UTM).T
            block.classification = np.where(tree, 5, 2 if count else 1)
            block.intensity, block.gps_time = rng.integers(0, 4096, len(xyz)), rng.random(len(xyz))
            block.red, block.green, block.blue = rng.integers(20_000, 40_000, (3, len(xyz)))
            writer.write_points(block)


def label_the_chair(app, path, chair, after=lambda step: None):
    """The part of the job that is done in the window. `after` is called with the name of each step."""
    label, count = app.window.label, len(chair.xyz)

    def finish(step):
        app.settle()
        after(step)

    def parts():
        return label.keeper.work.editor.state.facts.parts

    def outline():
        x, y, _ = project(app.viewport.display.points[:count], app.viewport.matrix(), app.viewport.view_size)
        left, right, top, bottom = int(x.min()) - 6, int(x.max()) + 6, int(y.min()) - 6, int(y.max()) + 6
        return [QPoint(left, top), QPoint(right, top), QPoint(right, bottom), QPoint(left, bottom)]

    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(path)])
    app.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, mime, LEFT, NO_KEY))
    finish("open")

    app.do("mode_label")
    finish("label mode")
    app.key(Key.Key_C)
    app.do("view_top")
    finish("top view")
    app.drag(outline())
    finish("cut")
    table = label.panel.table
    eye = table.visualRect(table.model().index([part.name for part in parts()].index("ground"), 4)).center()
    app.qtbot.mouseClick(table.viewport(), LEFT, NO_KEY, eye)
    app.do("view_three_quarter")
    app.key(Key.Key_F)
    finish("hide ground")
    shown = label.keeper.work.shown()
    assert shown[:count].all() and not shown[count:].any()

    app.key(Key.Key_K)
    finish("segment")
    state = label.keeper.work.editor.state
    ids = {part.name: part.id for part in parts()}
    truth = np.array([ids[part.name] for part in chair.parts])[chair.labels]
    assert (state.labels[:count] == truth).mean() > 0.8

    # A hidden point can show through a gap in the drawn sample, and the brush rightly spares it.
    screen = label.keeper.work.screen(app.viewport.matrix(), app.viewport.view_size).result()
    visible = screen.polygon([(corner.x(), corner.y()) for corner in outline()], through=False)
    wrong = visible[state.labels[visible] != truth[visible]]
    del screen
    point = app.front_point(wrong[truth[wrong] == np.bincount(truth[wrong]).argmax()])
    app.key(Key.Key_B)
    app.do(f"part_{list(ids.values()).index(truth[point]) + 1}")
    app.click(app.where(point))
    finish("mend")
    assert label.keeper.work.editor.state.labels[point] == truth[point]

    app.key(Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    app.wait(path.with_name(f"{path.name}.labels.npz").exists)
    finish("save")
    app.do("export")
    after("export dialog")
    app.window.findChild(ExportDialog).export.click()
    finish("export")
    return label.keeper.work.editor.state


def check_export(path, state):
    exported = path.with_name(f"{path.stem}-parts.laz")
    old, new = laspy.read(path), laspy.read(exported)
    for field in old.points.array.dtype.names:
        assert np.array_equal(new.points.array[field], old.points.array[field]), field
    assert new.vlrs.get("WktCoordinateSystemVlr")[0].string == WKT
    assert np.array_equal(new["label"], state.labels)
    del old, new
    for again in (read_cloud(exported), read_cloud(path)):
        assert np.array_equal(again.labels, state.labels) and np.array_equal(again.origins, state.origins)
        assert again.parts == state.facts.parts


def predict_a_folder(folder, capsys):
    chairs = [make_chair(seed, 3000) for seed in (3, 4)]
    for number, chair in enumerate(chairs):
        write_cloud(folder / "objects" / f"{number}.laz", Cloud(chair.xyz + UTM))
    (folder / "objects" / "broken.laz").write_bytes(b"LASF")
    capsys.readouterr()
    code = main(["predict", str(folder / "objects"), "-o", str(folder / "parts"), "--confidence", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert (code, result["written"], result["failed"]) == (1, 2, 1)
    for number, chair in enumerate(chairs):
        assert (laspy.read(folder / "parts" / f"{number}.laz")["model_label"] == chair.labels).mean() > 0.8


def test_the_engineers_job(app, tmp_path, capsys):
    chair, path = make_chair(2, 6000), tmp_path / "yard.laz"
    write_yard(path, chair, 60_000)
    check_export(path, label_the_chair(app, path, chair))
    predict_a_folder(tmp_path, capsys)
