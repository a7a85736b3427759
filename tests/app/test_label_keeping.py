"""No edit is dropped: on leaving a scan, after a crash, beside a second window, on a disk that refuses."""

import errno
import os

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox, QPushButton

from ibt_core import read_cloud
from ibt_core.io import saved_labels
from ibt_core.io.saved_labels import SavedLabels, fingerprint, save_labels, saved_labels_path
from ibt_core.labeling import journal
from ibt_core.parts import Origin, named_parts
from ibt_core.synthetic import write_shapes
from tests.benchmarks.label_kills import kill_repeatedly

Button = QMessageBox.StandardButton


@pytest.fixture
def scans(tmp_path):
    return sorted(
        write_shapes(tmp_path / "mes plantes é", ["plant"], {"": 3}, points=800).glob("plant/plant*")
    )


def labelling(app, path=None):
    app.studio.predictor.worker.stop()
    if path is not None:
        app.open(path, predicted=False)
    app.do("tool_box")
    return app


def paint(app, right=700):
    work = app.window.label.keeper.work
    before = work.editor.state.origins.copy()
    app.drag([QPoint(5, 5), QPoint(right * app.viewport.width() // 1000, 540)])
    assert (work.editor.state.origins != before).any()
    return work.editor.state.labels.copy()


def labels(app):
    return app.window.label.keeper.work.editor.state.labels


def answer(choice):
    """Press a button of the next question."""

    def press():
        box = QApplication.activeModalWidget()
        if box is None:
            answer(choice)
        else:
            box.button(choice).click()

    QTimer.singleShot(10, press)


def press(app, text):
    (button,) = (b for b in app.studio.banner.findChildren(QPushButton) if b.text() == text and b.isVisible())
    app.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def go_to(app, place):
    app.studio.opener.open_scan(app.session.dataset.scans[place])
    app.wait(lambda: not app.studio.opener.busy and QApplication.activeModalWidget() is None)


def test_leaving_asks_and_done_moves_on(app, scans):
    original = scans[0].read_bytes()
    painted = paint(labelling(app, scans[0].parent))
    assert app.studio.status.saved.text() == "Unsaved changes"
    assert np.array_equal(app.studio.edited_labels().labels, painted)
    answer(Button.Cancel)
    assert not app.window.close()
    answer(Button.Cancel)
    go_to(app, 1)
    assert app.session.document.source.path == scans[0] and np.array_equal(labels(app), painted)

    answer(Button.Save)
    go_to(app, 1)
    assert np.array_equal(read_cloud(scans[0]).labels, painted) and scans[0].read_bytes() == original
    paint(app)
    answer(Button.Discard)
    go_to(app, 0)
    assert not journal.journalled_scans() and not saved_labels_path(scans[1]).exists()

    app.do("from_nothing")
    app.do("from_file")
    app.wait(lambda: labels(app).min() >= 0)
    assert np.array_equal(labels(app), read_cloud(scans[0], saved=False).labels)
    app.qtbot.keyClicks(app.window.label.panel.category, "maize")
    for following in (*scans[1:], scans[2]):
        app.qtbot.mouseClick(app.window.label.panel.done_button, Qt.MouseButton.LeftButton)
        app.wait(lambda: not app.studio.opener.busy)
        assert app.session.document.source.path == following
    assert "Every scan" in app.studio.banner.messages["scan hint"]
    assert all(read_cloud(scan).done for scan in scans) and read_cloud(scans[0]).category.endswith("maize")


def test_a_second_window_waits_and_then_recovers_the_first_ones_work(launch, scans):
    first = labelling(launch(), scans[0].parent)
    painted = paint(first)
    second = labelling(launch(), scans[0])
    assert "another window" in second.window.label.panel.blocked.text() and second.viewport.tool is None
    first.studio.close_guards.clear()  # As if it had crashed.
    first.window.close()
    second.wait(lambda: second.window.label.keeper.work, 10)
    assert np.array_equal(labels(second), painted)
    second.studio.close_guards.clear()
    second.window.close()

    third = launch()
    third.studio.predictor.worker.stop()
    press(third, "Recover")
    third.wait(lambda: third.window.label.keeper.work)
    assert third.window.label.active and np.array_equal(labels(third), painted)
    assert len(third.session.dataset.scans) == 3
    press(third, "Discard")
    assert np.array_equal(labels(third), read_cloud(scans[0]).labels) and not journal.journalled_scans()
    third.do("undo")
    assert np.array_equal(labels(third), painted)


def test_a_disk_that_refuses_or_has_changed_costs_no_work(app, scans, monkeypatch):
    def refuse(number):
        def fail(*arguments):
            raise OSError(number, os.strerror(number))

        return fail

    keeper, banner = labelling(app, scans[0].parent).window.label.keeper, app.studio.banner
    with monkeypatch.context() as patch:
        patch.setattr(journal, "_write", refuse(errno.ENOSPC))
        paint(app, 500)
        assert "No space left" in banner.messages["scan journal"]
    painted = paint(app)
    assert "scan journal" not in banner.messages
    for number in (errno.ENOSPC, errno.EROFS, errno.EACCES):
        with monkeypatch.context() as patch:
            patch.setattr(saved_labels, "write_arrays", refuse(number))
            app.do("done_and_next")
        assert os.strerror(number) in banner.messages["scan save"] and not app.studio.opener.busy
    answer(Button.Ignore)
    go_to(app, 1)
    go_to(app, 0)
    assert np.array_equal(labels(app), painted)

    theirs = np.ones(800, np.int32), np.full(800, Origin.HAND, np.uint8), named_parts(["stem", "leaf"])
    save_labels(
        saved_labels_path(scans[0]), SavedLabels(*theirs, fingerprint(app.session.document.cloud.xyz))
    )
    app.wait(lambda: "Something else" in banner.messages.get("scan save", ""), 10)
    app.do("save")
    assert (read_cloud(scans[0]).labels == 1).all()
    press(app, "Save Mine Over It")
    assert np.array_equal(read_cloud(scans[0]).labels, painted)
    scans[0].write_bytes(scans[1].read_bytes())
    keeper.look_at_disk()
    assert "changed on disk" in banner.messages["scan changed"]


def test_killing_the_app_loses_at_most_the_gesture_in_progress(tmp_path):
    assert kill_repeatedly(tmp_path, kills=2, points=20_000).total() == 2
