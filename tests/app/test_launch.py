"""The `ibt-studio` command, a high-DPI screen, the keyboard's reach, and a fault in the app itself."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QApplication, QComboBox, QLineEdit, QSlider

from ibt_core import write_cloud
from ibt_core.synthetic import make_shape


@pytest.fixture
def chair(tmp_path):
    write_cloud(tmp_path / "chair.ply", make_shape("chair", 2, 3000))
    return tmp_path / "chair.ply"


def studio(scan, picture, scale=1):
    command = [sys.executable, "-m", "ibt_app.main", scan, "--screenshot", picture]
    environment = os.environ | {"QT_SCALE_FACTOR": str(scale), "IBT_HOME": f"{picture}-home"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_a_high_dpi_screen_shows_the_same_picture_with_twice_the_pixels(chair, tmp_path):
    masks = []
    for scale in (1, 2):
        path = tmp_path / f"{scale}.png"
        assert studio(chair, path, scale).returncode == 0
        picture = Image.open(path).convert("RGB")
        assert picture.size == (1280 * scale, 720 * scale)
        view = np.array(picture.reduce(8 * scale), int)[12:-5, :115]
        masks.append(np.ptp(view, axis=2) > 35)
    assert masks[0].mean() > 0.05
    assert (masks[0] & masks[1]).sum() > 0.85 * (masks[0] | masks[1]).sum()


def test_a_screenshot_of_a_bad_file_fails_with_its_cause(tmp_path):
    (tmp_path / "torn.ply").write_bytes(b"ply\n")
    result = studio(tmp_path / "torn.ply", tmp_path / "out.png")
    assert result.returncode == 1 and "torn.ply" in result.stderr and "Traceback" not in result.stderr


def test_tab_reaches_the_view_and_every_control_of_each_mode(app, chair):
    app.open(chair.parent)
    for key in (Qt.Key.Key_1, Qt.Key.Key_2, Qt.Key.Key_3, Qt.Key.Key_4):
        app.key(key, Qt.KeyboardModifier.ControlModifier)
        app.settle()
        reached = set()
        for _ in range(70):
            app.key(Qt.Key.Key_Tab)
            reached.add(QApplication.focusWidget())
        controls = [
            control
            for panel in (app.window.modes.current.panel, app.window.scans, app.window.model_bar)
            for kind in (QAbstractButton, QAbstractItemView, QComboBox, QLineEdit, QSlider)
            for control in panel.findChildren(kind)
            if control.isVisible() and control.isEnabled() and not control.inherits("QHeaderView")
        ]
        # The arrow keys move within a group of buttons.
        groups = {each.group() for each in reached if isinstance(each, QAbstractButton)} - {None}
        missed = [
            each
            for each in [app.viewport, *controls]
            if each not in reached and not (isinstance(each, QAbstractButton) and each.group() in groups)
        ]
        assert not missed, [(each, each.accessibleName(), each.property("text")) for each in missed]


def test_an_unexpected_exception_shows_a_message_and_keeps_the_work(app, chair, monkeypatch, caplog):
    app.open(chair)
    app.do("mode_label")
    app.do("from_nothing")
    monkeypatch.setattr(sys, "excepthook", app.window.report_exception)
    app.studio.actions.bind("frame", lambda: 1 / 0)
    app.key(Qt.Key.Key_F)
    app.wait(lambda: app.studio.banner.errors, 5)
    assert "ZeroDivisionError" in app.studio.banner.errors[0] and "Traceback" in caplog.text
    assert app.window.label.keeper.work.session.unsaved
    app.do("undo")
    assert (app.window.label.keeper.work.editor.state.labels >= 0).all()
