"""The hand tools, through the real window, on two close sheets of sparse points."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QColorDialog, QInputDialog

from ibt_core import Cloud, read_cloud, write_cloud
from ibt_core.geometry.projection import project
from ibt_core.parts import Origin, colour_to_rgb

Key = Qt.Key
SHEET = 900
FRONT = np.arange(2 * SHEET) < SHEET
RGB = (200, 40, 40)


@pytest.fixture
def sheets(app, tmp_path):
    """Seen from above, the lower sheet shows through the gaps of the upper. The parts are "a" and "b"."""
    grid = np.stack(np.meshgrid(np.arange(30.0), np.arange(30.0), [0.0]), -1).reshape(-1, 3)
    colours = {
        name: np.full(2 * SHEET, value, np.uint8)
        for name, value in zip(("red", "green", "blue"), RGB, strict=True)
    }
    write_cloud(tmp_path / "sheets.ply", Cloud(np.concatenate([grid, 0.93 * grid + [1, 1, -3]]), colours))
    app.studio.predictor.worker.stop()  # The hand tools need no model.
    app.open(tmp_path / "sheets.ply", predicted=False)
    app.do("view_top")
    app.key(Key.Key_B)
    app.click(QPoint(300, 300))
    assert "Add a part first" in app.studio.banner.messages["scan hint"]
    app.studio.banner.dismiss("scan hint")
    for name in "ba":
        app.qtbot.keyClicks(app.window.label.panel.new_part, name + "\r")
    app.viewport.setFocus()
    return app


def labels(app):
    return app.window.label.keeper.work.editor.state.labels


def pixels(app):
    x, y, _ = project(app.viewport.display.points, app.viewport.matrix(), app.viewport.view_size)
    return x - app.viewport.width() // 2, y - app.viewport.height() // 2


def spots(app, *offsets):
    return [QPoint(app.viewport.width() // 2 + x, app.viewport.height() // 2 + y) for x, y in offsets]


def assert_painted(app, margin, sheets=FRONT, label=1):
    """`margin` is how many pixels each point is inside the shape that was drawn."""
    painted = labels(app) == label
    assert (sheets & (margin > 2)).sum() > 15
    assert painted[sheets & (margin > 2)].all()
    assert not painted[~sheets | (margin < -2)].any()


def click_cell(app, row, column):
    table = app.window.label.panel.table
    app.qtbot.wait(60)
    centre = table.visualRect(table.model().index(row, column)).center()
    app.qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    app.viewport.setFocus()
    return centre


def test_the_keyboard_alone_works_the_tools(sheets):
    app, (x, y) = sheets, pixels(sheets)
    control, shift = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier

    def move(key, steps):
        for _ in range(steps):
            app.key(key, control)

    matrix, bare = app.viewport.matrix(), app.pixels()
    app.key(Key.Key_M)
    move(Key.Key_Left, 10)
    assert (app.pixels() != bare).any(), "the crosshair does not show"
    app.key(Key.Key_Return, shift)
    move(Key.Key_Right, 15)
    move(Key.Key_Down, 10)
    app.key(Key.Key_Return)
    assert_painted(app, np.minimum.reduce([x + 120, 60 - x, y, 120 - y]))

    app.key(Key.Key_Z, control)
    app.key(Key.Key_G)
    for key in (Key.Key_Up, Key.Key_Left, Key.Key_Down):
        move(key, 15)
        app.key(Key.Key_Return)
    assert (labels(app) == -1).all()
    app.key(Key.Key_Return)
    assert_painted(app, np.minimum.reduce([x + 120, y + 60, -(x + y) / 1.4]))
    assert np.array_equal(app.viewport.matrix(), matrix)


def test_each_tool_paints_the_visible_sheet_or_both(sheets):
    app, (x, y) = sheets, pixels(sheets)
    diamond = spots(app, (0, -130), (130, 0), (0, 130), (-130, 0))

    def polygon():
        for corner in [*diamond, diamond[0] + QPoint(60, 0)]:
            app.click(corner)
        app.key(Key.Key_Backspace)
        app.key(Key.Key_Return)

    app.window.label.panel.radius.setValue(40)
    gestures = {
        Key.Key_B: (
            lambda: app.drag(spots(app, (-60, 0), (0, 0), (60, 0))),
            40 - np.hypot((abs(x) - 60).clip(0), y),
        ),
        Key.Key_L: (lambda: app.drag(diamond), (130 - abs(x) - abs(y)) / 1.4),
        Key.Key_G: (polygon, (130 - abs(x) - abs(y)) / 1.4),
        Key.Key_M: (lambda: app.drag(spots(app, (-90, -60), (90, 60))), np.minimum(90 - abs(x), 60 - abs(y))),
    }
    for reached in (FRONT, FRONT | True):
        for key, (gesture, margin) in gestures.items():
            app.key(key)
            gesture()
            assert_painted(app, margin, reached)
            app.key(Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
            assert (labels(app) == -1).all()
        app.key(Key.Key_T)

    app.key(Key.Key_W)
    seed = 15 * 30 + 15
    app.drag([app.where(seed), app.where(seed) + QPoint(200, 0), app.where(seed) + QPoint(80, 0)])
    away = np.hypot(x - x[seed], y - y[seed])
    assert (labels(app)[FRONT & (away < 70)] == 1).all() and (labels(app)[~FRONT | (away > 82)] == -1).all()
    app.click(app.where(seed))
    assert np.array_equal(labels(app) == 1, FRONT)

    app.qtbot.wait(20)
    indices, colours = app.drawn()
    blend = 0.6 * colour_to_rgb(app.window.label.keeper.work.part.colour) + 0.4 * np.array(RGB)
    assert np.abs(colours[FRONT[indices]] - blend).max() <= 1 and (colours[~FRONT[indices]] == RGB).all()


def test_what_limits_a_tool(sheets):
    app, (x, y), panel = sheets, pixels(sheets), sheets.window.label.panel
    work, everything = app.window.label.keeper.work, spots(app, (-400, -280), (400, 280))

    app.qtbot.mousePress(app.viewport, Qt.MouseButton.LeftButton, pos=spots(app, (0, 0))[0])
    assert (labels(app) == 1).any()
    app.key(Key.Key_Escape)
    app.qtbot.mouseRelease(app.viewport, Qt.MouseButton.LeftButton)
    assert (labels(app) == -1).all() and work.editor.history.undo_name == "add part"

    app.qtbot.mousePress(app.viewport, Qt.MouseButton.LeftButton, pos=spots(app, (-80, 0))[0])
    app.do("save")  # In the middle of a stroke.
    app.qtbot.mouseRelease(app.viewport, Qt.MouseButton.LeftButton)
    assert (read_cloud(work.session.path).labels == 1).any() and not work.session.unsaved

    app.key(Key.Key_M)
    app.drag(spots(app, (-400, -280), (0, 280)))
    app.key(Key.Key_1)
    app.qtbot.wait(60)
    app.qtbot.keyClick(panel.over, Key.Key_End)  # Paint over "a".
    app.drag(spots(app, (-400, -280), (400, 0)))
    assert_painted(app, np.minimum(-x, -y), label=0)
    app.choose(panel.over, "Anything")

    click_cell(app, 0, 3)  # The lock.
    app.key(Key.Key_E)
    app.drag(everything)
    assert_painted(app, np.minimum(-x, -y), label=0)
    assert not (labels(app) == 1).any() and (work.editor.state.origins[FRONT] == Origin.HAND).all()

    click_cell(app, 0, 3)
    click_cell(app, 0, 4)  # The eye. What is hidden is safe, and uncovers the sheet below.
    app.key(Key.Key_2)
    app.drag(everything)
    assert_painted(app, np.minimum(-x, -y), label=0)
    assert (labels(app)[~FRONT & (np.maximum(x, y) < -30) & (np.minimum(x, y) > -150)] == 1).all()
    click_cell(app, 0, 4)

    app.do("from_nothing")
    app.do("view_front")
    app.key(Key.Key_X)
    top, middle = app.viewport.tool.handles()[5], app.viewport.tool.handles()[[2, 5]].mean(axis=0)
    app.drag([QPoint(*map(round, top)), QPoint(*map(round, middle))])
    app.do("view_top")
    app.key(Key.Key_M)
    app.drag(everything)
    assert np.array_equal(labels(app) == 1, ~FRONT)
    app.do("show_all")

    before, camera = labels(app).copy(), app.viewport.camera
    azimuth, focus = camera.azimuth, camera.focus.copy()
    app.qtbot.keyPress(app.viewport, Key.Key_Space)
    app.drag(spots(app, (0, 0), (80, 30)))
    app.qtbot.keyRelease(app.viewport, Key.Key_Space)
    app.drag(spots(app, (0, 0), (80, 30)), Qt.MouseButton.RightButton)
    assert camera.azimuth != azimuth and not np.allclose(camera.focus, focus)
    assert np.array_equal(labels(app), before)


def test_parts_are_renamed_recoloured_merged_and_deleted(sheets):
    app, table = sheets, sheets.window.label.panel.table
    editor = app.window.label.keeper.work.editor
    app.key(Key.Key_M)
    app.drag(spots(app, (-400, -280), (400, 280)))

    for name in ("<b>petiole</b> & co", "B"):
        app.qtbot.mouseDClick(table.viewport(), Qt.MouseButton.LeftButton, pos=click_cell(app, 1, 0))
        app.qtbot.keyClicks(table.focusWidget(), name + "\r")
        app.wait(lambda: table.topLevelItem(1).text(0) == "<b>petiole</b> & co", 5)
    app.wait(lambda: "already a part" in app.studio.banner.messages.get("scan hint", ""), 5)

    app.do("recolour_part")
    dialog = app.window.findChild(QColorDialog)
    dialog.setCurrentColor("#123456")
    dialog.accept()
    assert editor.parts[1].colour == "#123456"
    app.do("merge_part")
    app.window.findChild(QInputDialog).accept()
    assert np.array_equal(labels(app) == 0, FRONT) and len(editor.parts) == 1
    app.do("delete_part")
    assert (labels(app) == -1).all() and not editor.parts
    for _ in range(4):
        app.do("undo")
    assert [part.name for part in editor.parts] == ["b", "a"] and np.array_equal(labels(app) == 1, FRONT)
