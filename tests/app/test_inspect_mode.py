import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt

from ibt_app.state.inspecting import parse_channels
from ibt_core import IbtError, read_cloud, write_cloud
from ibt_core.synthetic import make_shape
from tests.app.driver import LEFT


def assert_coloured_by(app, seen, values, view=0):
    indices, colours = app.drawn(view)
    scale = app.viewport.views[view].scale
    assert np.nanmin(values) <= scale.low < scale.high <= np.nanmax(values)
    assert (colours == scale.colours(values[seen.seen_of_row[indices]])).all()


def test_a_click_shows_what_each_layer_does_with_the_point(app, tmp_path):
    write_cloud(tmp_path / "chair.ply", make_shape("chair", seed=2, points=5000))
    document = app.open(tmp_path / "chair.ply")
    labels = document.prediction.labels.copy()
    app.key(Qt.Key.Key_3, Qt.KeyboardModifier.ControlModifier)
    app.settle()
    mode, panel = app.window.inspect, app.window.inspect.panel
    seen = mode.probed.seen

    # A click on a point that the network did not see snaps to the nearest one that it did.
    unseen = np.setdiff1d(np.flatnonzero(document.cloud.labels == 1), seen.row_of_seen)
    row = app.front_point(unseen)
    app.click(app.where(row))
    point = int(np.linalg.norm(seen.scan_xyz - document.cloud.xyz[row], axis=1).argmin())
    assert mode.choices.point == point
    assert not app.studio.predictor.worker.busy, "choosing a point needs no new pass"

    scores = seen.queries[0] @ seen.keys[0].T / np.sqrt(32)
    attention = np.exp(scores - scores.max(axis=1, keepdims=True))
    attention /= attention.sum(axis=1, keepdims=True)
    assert seen.attention(0, point) == pytest.approx(attention[point], abs=1e-5)
    assert_coloured_by(app, seen, seen.attention(0, point))
    assert "attends to" in app.viewport.views[0].title
    indices, colours = app.drawn()
    bright = app.front_point(indices[np.argsort(-colours[:, 1].astype(int))])
    spot = app.where(bright)
    assert app.pixels()[spot.y(), spot.x()] == pytest.approx(colours[indices == bright][0], rel=0.35, abs=12)

    app.choose(panel.view, "Who attends")
    assert_coloured_by(app, seen, seen.attention_matrix(0)[:, point])

    # Dragging the ring moves the point, and not the camera.
    azimuth, target = app.viewport.camera.azimuth, app.front_point(np.flatnonzero(document.cloud.labels == 0))
    app.drag([app.where(seen.row_of_seen[point]), app.where(target)])
    point = seen.seen_of_row[target]
    assert (mode.choices.point, app.viewport.camera.azimuth) == (point, azimuth)

    panel.group.buttons[1].click()
    pooled = np.full(len(seen.xyz), np.nan)
    pooled[seen.neighbours[point]] = seen.pooling(0, point).mean(axis=1)
    assert_coloured_by(app, seen, pooled)

    panel.group.buttons[2].click()
    panel.layer.buttons[3].click()
    heat_map = panel.charts.heat_map
    app.qtbot.wait(10)
    app.qtbot.mouseClick(heat_map, LEFT, pos=heat_map.cell(0, 0).center().toPoint())
    best = seen.part_gates(0, document.cloud.labels[seen.row_of_seen], 4).order[0]
    assert panel.channel.value() == best
    for layer in range(3):
        assert_coloured_by(app, seen, seen.gates[layer][:, best], view=layer)
    assert (panel.charts.gates.values[0] == seen.gates[0][point]).all()

    mode.export(tmp_path / "seen.ply")
    app.settle()
    assert len(read_cloud(tmp_path / "seen.ply").fields) > 6

    # A what-if changes labels in its own views only.
    panel.group.buttons[3].click()
    panel.open.click()
    app.settle()
    changed = mode.probed.altered.labels != seen.labels
    indices, colours = app.drawn(2)
    assert changed.any()
    assert ((colours[:, 0] > 200) == changed[seen.seen_of_row[indices]]).all()
    assert panel.outcome.text().startswith(f"{changed.sum():,} of")
    assert "mIoU goes from" in panel.outcome.text()
    panel.reset.click()
    assert (len(app.viewport.views), mode.probed.altered) == (1, None)
    panel.shut.click()
    app.settle()
    app.studio.opener.reload()
    app.settle()
    assert (app.session.prediction.labels == labels).all()
    assert mode.choices.forced == {}

    app.choose(app.window.model_bar.model, "modelnet40")
    app.settle()
    panel.shut.click()
    app.settle()
    assert panel.outcome.text().startswith("The class ")
    panel.group.buttons[0].click()
    assert_coloured_by(app, mode.probed.altered, mode.probed.altered.attention(2, mode.choices.point), view=2)


def test_channels_as_people_type_them():
    assert parse_channels(" 3;17 , 22 - 20") == [3, 17, 20, 21, 22]
    assert parse_channels("ALL") == parse_channels("") == list(range(128))


@given(st.text("0123456789-, ;x²", max_size=12))
def test_typed_channels_are_real_ones_or_refused(text):
    try:
        assert set(parse_channels(text)) <= set(range(128))
    except IbtError as error:
        assert "0 to 127" in str(error)
