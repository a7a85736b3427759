import numpy as np
import psutil
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QLabel
from scipy.spatial.transform import Rotation

from ibt_app.ui.dialogs.export import ExportDialog
from ibt_app.ui.dialogs.read_as import ReadAsDialog
from ibt_app.ui.theme import theme
from ibt_core import read_cloud
from ibt_core.parts import colour_to_rgb, label_colours
from ibt_core.synthetic import make_shape
from tests.app.driver import LEFT, NO_KEY

UTM = np.array([500_000.0, 5_400_000.0, 300.0])


def save(path, *columns, header=""):
    np.savetxt(path, np.column_stack(columns), fmt="%.6f", header=header, comments="")
    return path


@pytest.fixture
def chair():
    return make_shape("chair", seed=2)


def pixels_like(pixels, colour):
    """Shading darkens a colour but keeps its hue."""
    rgb, wanted = pixels.reshape(-1, 3).astype(float), colour_to_rgb(colour).astype(float)
    length = np.linalg.norm(rgb, axis=1)
    return (length > 90) & (rgb @ wanted > 0.998 * length * np.linalg.norm(wanted))


def test_a_dropped_scan_in_any_pose_is_shown_upright_in_its_parts(app, chair, tmp_path):
    turn = Rotation.from_euler("xyz", [50, 110, -35], degrees=True)
    xyz = np.vstack([turn.apply(chair.xyz) + UTM, [[np.nan] * 3]])
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(save(tmp_path / "scan.xyz", xyz))])
    app.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, mime, LEFT, NO_KEY))
    app.settle()

    prediction, panel = app.session.prediction, app.window.parts.panel
    assert (panel.verdict.text(), app.studio.status.points.text()) == ("Chair", f"{len(xyz):,} points")
    assert (prediction.labels[:-1] == chair.labels).mean() > 0.85
    indices, colours = app.drawn()
    assert len(indices) == len(xyz) - 1
    assert (colours == label_colours(prediction.labels[indices], prediction.parts)).all()

    pixels = app.pixels()
    rows = {
        p.name: np.flatnonzero(pixels_like(pixels, p.colour)) // pixels.shape[1] for p in prediction.parts
    }
    assert min(len(rows[name]) for name in ("back", "seat", "leg")) > 1000
    assert rows["back"].mean() < rows["seat"].mean() < rows["leg"].mean()
    assert rows["leg"].max() - rows["back"].min() > 0.75 * len(pixels)

    # The legend counts, hides and isolates.
    legend, seat = panel.legend, prediction.part_names.index("seat")
    assert legend.topLevelItem(seat).text(1) == f"{(prediction.labels == seat).sum():,}"
    eye = legend.visualRect(legend.model().index(seat, legend.columnCount() - 1)).center()
    app.qtbot.mouseClick(legend.viewport(), LEFT, pos=eye)
    assert pixels_like(app.pixels(), prediction.parts[seat].colour).sum() == 0
    app.key(Qt.Key.Key_H)
    point = app.front_point(np.flatnonzero(prediction.labels == seat))
    app.qtbot.mouseMove(app.viewport, app.where(point))
    app.wait(lambda: app.studio.status.under_cursor.text().startswith("seat, "), 20)
    app.key(Qt.Key.Key_H)
    assert set(app.drawn()[0]) == set(np.flatnonzero(prediction.labels == seat))

    # Another category gives that category's parts.
    app.choose(app.window.model_bar.category, "table")
    app.settle()
    assert [legend.topLevelItem(row).text(0) for row in range(3)] == ["top", "leg", "other"]

    # A killed child costs a message, and the next prediction works.
    app.studio.predictor.choose_category(None)
    child = psutil.Process(app.studio.predictor.worker.pid)
    app.settle()
    child.suspend()
    app.do("predict")
    app.qtbot.wait(200)
    child.kill()
    app.settle()
    assert "stopped unexpectedly" in app.studio.banner.errors[0]
    app.do("predict")
    app.settle()
    assert not app.studio.banner.errors
    assert (app.session.prediction.labels == prediction.labels).all()


def test_fields_columns_and_export(app, chair, tmp_path):
    heat = np.linspace(10, 20, len(chair.xyz))
    source = save(tmp_path / "<b>x&y.txt", chair.xyz, heat, chair.labels, header="x y z heat label")
    app.open(source)
    panel = app.window.parts.panel
    assert "<b>x&y.txt" in panel.file_facts.text()
    for label in app.window.findChildren(QLabel):
        assert "<b>" not in label.text() or label.textFormat() == Qt.TextFormat.PlainText

    app.choose(panel.colour_by, "Field: heat")
    scale, (indices, colours) = app.viewport.views[0].scale, app.drawn()
    assert (scale.low, scale.high) == pytest.approx((10, 20), abs=0.1)
    assert (colours == scale.colours(app.session.document.cloud.fields["heat"][indices])).all()

    app.do("export")
    dialog = app.window.findChild(ExportDialog)
    dialog.path.setText(str(source))
    assert not dialog.export.isEnabled(), "the scan's own file is replaced only on request"
    dialog.path.setText("out.ply")
    dialog.confidence.setChecked(True)
    dialog.export.click()
    app.settle()
    written = read_cloud(tmp_path / "out.ply")
    predicted = next(name for name, legend in written.legends.items() if legend.predicted)
    assert (written.fields[predicted] == app.session.prediction.labels).all()
    assert (written.truth() == chair.labels).all()

    app.window.exporter.save_picture(tmp_path / "view.png")
    assert (tmp_path / "view.png").read_bytes().startswith(b"\x89PNG")

    app.do("read_as")
    dialog = app.window.findChild(ReadAsDialog)
    app.choose(dialog.labels, "No labels")
    app.choose(dialog.axes[2], "heat")
    dialog.accept()
    app.settle()
    assert app.session.document.cloud.labels is None
    assert app.session.document.cloud.xyz[:, 2] == pytest.approx(heat)

    # A bad file says why, and what was open stays open.
    before = app.session.document
    (tmp_path / "empty.ply").touch()
    app.open(tmp_path / "empty.ply")
    assert "empty.ply" in app.studio.banner.errors[0]
    assert app.session.document is before


def test_samples_an_unfamiliar_scan_and_a_classifier(app):
    panel = app.window.parts.panel
    app.window.start.samples["airplane"].click()
    app.settle()
    assert panel.verdict.text() == "Airplane"
    assert app.viewport.picture.layer.drawn.faces is not None
    assert pixels_like(app.pixels(), app.session.prediction.parts[1].colour).sum() > 3000

    app.do("close")
    app.window.start.samples["plant"].click()
    app.settle()
    assert panel.verdict.text() == "Unfamiliar scan"
    assert panel.colour_by.currentText() != "Predicted parts"
    panel.guess_button.click()
    assert panel.colour_by.currentText() == "Predicted parts"

    app.choose(app.window.model_bar.model, "modelnet40")
    app.studio.opener.open_sample("chair")
    app.settle()
    top = list(app.session.prediction.category_scores)[:5]
    assert top[0] == "chair"
    assert [name.text() for name, _, _ in panel.classes.rows if name.isVisible()] == top


def test_the_camera_follows_the_mouse_and_a_big_scan_stays_within_its_budget(app, tmp_path):
    xyz = np.random.default_rng(0).uniform(0, [1000, 1000, 5], (4_000_000, 3)) + UTM
    np.save(tmp_path / "tile.npy", xyz)
    app.open(tmp_path / "tile.npy", predicted=False)
    app.key(Qt.Key.Key_Escape)
    app.settle()
    assert app.session.prediction is None
    far = app.viewport.picture.layer.drawn
    assert 0 < len(far.indices) < len(xyz)

    app.do("view_top")
    centre = app.viewport.rect().center()
    app.viewport.zoom(30)
    app.settle()
    assert app.viewport.picture.layer.drawn.share > min(10 * far.share, 0.99)

    app.do("parallel")
    app.settle()
    point = app.front_point(app.drawn()[0][::50])
    spot = app.where(point)
    assert (app.pixels()[spot.y(), spot.x()] != colour_to_rgb(theme().canvas)).any()
    before = app.where(point)
    app.drag([centre, centre + QPoint(30, 0), centre + QPoint(60, 20)], Qt.MouseButton.RightButton)
    assert (app.where(point) - before - QPoint(60, 20)).manhattanLength() < 10
    azimuth = app.viewport.camera.azimuth
    app.drag([centre, centre + QPoint(50, 0)])
    assert app.viewport.camera.azimuth == pytest.approx(azimuth - 20)


def test_recent_files_and_the_theme_are_remembered(launch, chair, tmp_path):
    first = launch()
    first.open(save(tmp_path / "a&b.xyz", chair.xyz), predicted=False)
    first.do("light_theme")
    assert first.pixels()[0, 0].min() > 240
    first.window.close()

    second = launch()
    assert second.studio.actions["light_theme"].isChecked()
    entry = second.studio.actions.menus["File/Open Recent"].actions()[0]
    assert entry.text() == "a&&b.xyz"
    entry.trigger()
    second.wait(lambda: second.session.document)
    second.do("light_theme")
    assert second.session.document.source.name == "a&b.xyz"
