"""Seeded random use of the whole window. Set IBT_RANDOM_ACTIONS or IBT_RANDOM_SEED for another run."""

import os
import random
from collections import Counter

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QColor, QDesktopServices
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QColorDialog,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMessageBox,
)

from ibt_app.ui.actions import TABLE
from ibt_core import write_cloud
from ibt_core.synthetic import make_shape
from tests.app.driver import LEFT

ACTIONS = int(os.environ.get("IBT_RANDOM_ACTIONS", 250))
SEED = int(os.environ.get("IBT_RANDOM_SEED", 0))
TEXTS = ("leaf", "=1+1", "<b>x</b>", "", "7", "é & ü")


def write_scans(folder):
    """Each has its own number of points, so that a result for the wrong one shows."""
    folder.mkdir()
    for number, kind in enumerate(("chair", "table", "mug", "plant", "lamp", "chair")):
        shape = make_shape(kind, number, 200 + 11 * number)
        if number == 4:
            shape.xyz[::17] = np.nan
        if number == 5:
            np.save(folder / "bare.npy", shape.xyz)
        else:
            write_cloud(folder / f"{kind}.ply", shape)
    (folder / "torn.ply").write_bytes(b"ply\n")
    (folder / "one.xyz").write_text("1 2 3\n")
    (folder / "mesh.off").write_text("OFF\n4 2 0\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n3 0 1 2\n3 0 1 3\n")
    return sorted(folder.iterdir())


class Monkey:
    def __init__(self, launch, folder):
        self.launch, self.app, self.random = launch, launch(), random.Random(SEED)
        self.folder, self.scans = folder, write_scans(folder / "scans")
        self.done = Counter()
        self.answers = QTimer(interval=25)
        self.answers.timeout.connect(self.answer)
        self.answers.start()

    def answer(self):
        box = QApplication.activeModalWidget()
        if isinstance(box, QMessageBox):
            self.random.choice(box.buttons()).click()
        elif isinstance(box, QDialog):
            box.reject()
        elif popup := QApplication.activePopupWidget():
            popup.close()

    def pick(self, kind):
        usable = [w for w in self.app.window.findChildren(kind) if w.isVisible() and w.isEnabled()]
        return self.random.choice(usable) if usable else None

    def spot(self, widget):
        return QPoint(*(int(self.random.betavariate(3, 3) * side) for side in widget.size().toTuple()))

    def action(self):
        actions = self.app.studio.actions
        row = self.random.choice([row for row in TABLE if row.id != "quit" and actions[row.id].isEnabled()])
        actions[row.id].trigger()

    def mode(self):
        self.app.do("mode_" + self.random.choice(("parts", "compare", "inspect", "label", "label")))

    def open(self):
        self.app.studio.opener.open_path(self.random.choice([*self.scans, *[self.folder / "scans"] * 4]))

    def gesture(self):
        spots = [self.spot(self.app.viewport) for _ in range(self.random.choice((1, 1, 2, 5)))]
        self.app.drag(spots, self.random.choice((LEFT, LEFT, LEFT, Qt.MouseButton.RightButton)))

    def half_gesture(self):
        """The button stays down through whatever comes next."""
        self.app.qtbot.mousePress(self.app.viewport, LEFT, pos=self.spot(self.app.viewport))
        self.app.qtbot.mouseMove(self.app.viewport, self.spot(self.app.viewport))
        self.random.choice((self.action, self.mode, self.open, self.wait))()
        self.app.qtbot.mouseRelease(self.app.viewport, LEFT, pos=self.spot(self.app.viewport))

    def button(self):
        self.pick(QAbstractButton).click()

    def choice(self):
        if (box := self.pick(QComboBox)) is not None and box.count():
            box.setCurrentIndex(place := self.random.randrange(box.count()))
            box.activated.emit(place)

    def row(self):
        if (view := self.pick(QAbstractItemView)) is not None:
            self.app.qtbot.mouseClick(view.viewport(), LEFT, pos=self.spot(view.viewport()))

    def text(self):
        if (field := self.pick(QLineEdit)) is not None:
            field.setText(self.random.choice(TEXTS))
            self.app.qtbot.keyClick(field, Qt.Key.Key_Return)

    def job(self):
        queue = self.app.window.training.queue
        if queue.current is not None:
            queue.stop(queue.current)
        else:
            run = self.folder / f"run-{self.done['job']}"
            queue.add(self.folder / "scans", run, {"points": 32, "k": 4, "epochs": 30})

    def close(self):
        self.app.window.close()

    def wait(self):
        self.app.wait(lambda: not self.app.studio.opener.busy and not self.app.studio.predictor.busy)

    def step(self):
        weights = {self.action: 30, self.gesture: 16, self.button: 12, self.wait: 8, self.mode: 7}
        weights |= {self.choice: 5, self.row: 5, self.open: 4, self.text: 4, self.half_gesture: 3}
        weights |= {self.job: 0.6, self.close: 0.25}
        (act,) = self.random.choices(list(weights), list(weights.values()))
        self.done[act.__name__] += 1
        act()
        self.app.qtbot.wait(1)
        # Told to wait for its job, the window closes by itself some steps later.
        if not self.app.window.isVisible():
            self.app = self.launch()
        self.check()

    def check(self):
        window, session = self.app.window, self.app.session
        document, prediction = session.document, session.prediction
        assert not [text for text in self.app.studio.banner.errors if "Unexpected" in text]
        assert self.app.viewport.display is (document and document.display)
        if prediction is not None:
            assert len(prediction.labels) == len(document.cloud.xyz)
            assert set(prediction.category_scores) == {category.name for category in session.card.categories}
        if (probed := window.inspect.probed) is not None:
            assert probed.prediction is prediction and len(probed.seen.seen_of_row) == len(document.cloud.xyz)
        if (work := window.label.keeper.work) is not None:
            assert work.document is document and len(work.editor.state.labels) == len(document.cloud.xyz)


@pytest.mark.timeout(600 + 2 * ACTIONS)
def test_random_use_raises_nothing_leaks_nothing_and_shows_nothing_stale(
    launch, tmp_path, monkeypatch, caplog
):
    monkey = Monkey(launch, tmp_path)
    (out := tmp_path / "out").mkdir()
    choose = monkey.random.choice
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *a, **k: (str(choose(monkey.scans)), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *a, **k: str(out))

    def save_as(parent, title, start, filters=""):
        return str(out / "saved"), filters.split(";;")[0]

    monkeypatch.setattr(QFileDialog, "getSaveFileName", save_as)
    monkeypatch.setattr(QColorDialog, "getColor", lambda *a, **k: QColor("#123456"))
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: True)
    monkey.app.open(tmp_path / "scans")
    try:
        for _ in range(ACTIONS):
            monkey.step()
    finally:
        monkey.answers.stop()
    assert not [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]
