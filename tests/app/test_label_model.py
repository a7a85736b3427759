"""Where the model helps in Label mode: clicks that spread, doubt, and one object cut out of a scene."""

import numpy as np
from PySide6.QtCore import QPoint, Qt

from ibt_core import Cloud, read_cloud, write_cloud
from ibt_core.geometry.projection import project
from ibt_core.parts import Origin
from ibt_core.synthetic import make_shape

Key = Qt.Key


def test_clicks_doubt_and_a_cut_out_object(app, tmp_path):
    panel, keeper = app.window.label.panel, app.window.label.keeper

    def state():
        return keeper.work.editor.state

    def names():
        return [part.name for part in state().facts.parts]

    # An object that the model does not know, in the user's own parts.
    plant = make_shape("plant", 3, 3000)
    (tmp_path / "plants").mkdir()
    write_cloud(tmp_path / "plants" / "plant.ply", Cloud(plant.xyz[:, [2, 0, 1]]))
    app.open(tmp_path / "plants" / "plant.ply")
    app.do("mode_label")
    app.do("from_nothing")
    app.qtbot.keyClicks(panel.new_part, "stem\rleaf\r")
    assert names() == ["stem", "leaf"]
    app.click(app.where(app.front_point(np.flatnonzero(plant.labels == 1))))
    assert (state().labels == 1).all()
    app.key(Key.Key_1)
    stem = np.flatnonzero(plant.labels == 0)
    stem = stem[np.argsort(plant.xyz[stem, 1])]
    app.drag([app.where(app.front_point(stem[len(stem) // tenth :])) for tenth in (10, 5)])
    assert 1 < (state().origins == Origin.HAND).sum() < len(stem) / 2
    # The stroke covers a tenth of the stem.
    assert (state().labels[stem] == 0).mean() > 0.3 and (plant.labels[state().labels == 0] == 0).mean() > 0.9

    # Another prediction never costs an edit.
    before = state().labels.copy()
    app.studio.predictor.use_model("modelnet40-aligned")
    app.settle()
    app.studio.predictor.use_model("shapenetpart")
    app.settle()
    assert np.array_equal(state().labels, before)

    app.key(Key.Key_U)
    app.wait(lambda: app.viewport.views[0].scale is not None, 5)
    app.key(Key.Key_N)
    app.wait(lambda: np.allclose(app.viewport.camera.focus, keeper.work.spot), 5)
    first = keeper.work.spot
    app.key(Key.Key_N)
    assert keeper.work.spot is None or not np.allclose(keeper.work.spot, first)
    app.key(Key.Key_U)
    app.key(Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    assert np.array_equal(read_cloud(tmp_path / "plants" / "plant.ply").truth(), before)

    # A chair on a wide floor, far from the origin.
    chair = make_shape("chair", 2, 6000)
    upright = chair.xyz[:, [2, 0, 1]]
    floor = np.random.default_rng(0).uniform(-4, 4, (14_000, 3)) * [1, 1, 0] + [
        0,
        0,
        upright[:, 2].min() - 0.2,
    ]
    write_cloud(tmp_path / "room.ply", Cloud(np.concatenate([upright, floor]) + np.array([5e5, 4e6, 100])))
    app.open(tmp_path / "room.ply")
    app.do("from_nothing")
    app.key(Key.Key_C)
    app.do("parallel")
    for view, slack in (("view_top", 25), ("view_front", 2)):
        app.do(view)
        x, y, _ = project(app.viewport.display.points[:6000], app.viewport.matrix(), app.viewport.view_size)
        left, right, top, bottom = (
            int(x.min()) - 25,
            int(x.max()) + 25,
            int(y.min()) - 25,
            int(y.max()) + slack,
        )
        app.drag([QPoint(left, top), QPoint(right, top), QPoint(right, bottom), QPoint(left, bottom)])
    shown = keeper.work.shown()
    assert shown[:6000].all() and shown[6000:].sum() < 100
    app.wait(panel.segment_button.isVisible, 5)
    app.qtbot.mouseClick(panel.segment_button, Qt.MouseButton.LeftButton)
    app.settle()
    assert names() == [part.name for part in chair.parts]
    assert (state().labels[:6000] == chair.labels).mean() > 0.85 and (state().labels[~shown] == -1).all()

    app.do("view_three_quarter")
    app.do("show_all")
    app.settle()
    app.key(Key.Key_4)
    app.click(app.where(app.front_point(np.flatnonzero((chair.labels == 0) & (state().labels[:6000] == 0)))))
    assert keeper.work.editor.history.undo_name == "spread" and (state().labels[~shown] == -1).all()
