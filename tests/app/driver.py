"""Works the real window as a user would."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from ibt_core.geometry.projection import project

LEFT, NO_KEY = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.studio = window.studio
        self.session, self.viewport = window.studio.session, window.studio.viewport

    def wait(self, condition, seconds=240):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=seconds * 1000)

    def settle(self):
        """Until reading, predicting and drawing are done."""
        self.wait(lambda: self.window.settled)

    def open(self, path, predicted=True):
        self.studio.opener.open_path(path)
        self.wait(lambda: not self.studio.opener.busy and self.viewport.picture is not None)
        if predicted:
            self.settle()
        return self.session.document

    def do(self, action_id):
        action = self.studio.actions[action_id]
        assert action.isEnabled(), f"{action_id} is disabled"
        action.trigger()

    def key(self, key, modifier=NO_KEY):
        """Through the window's shortcuts, as a real key press goes."""
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow, 10)
        self.qtbot.keyClick(QApplication.focusWidget() or self.window, key, modifier)

    def choose(self, box, text):
        """Pick the entry of a combo box that starts with `text`."""
        place = box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert place >= 0, [box.itemText(row) for row in range(box.count())]
        box.setCurrentIndex(place)
        box.activated.emit(place)

    def where(self, index, view=0):
        """The pixel at which a point of the scan is drawn."""
        size = self.viewport.view_size
        x, y, _ = project(self.viewport.display.points[[index]], self.viewport.matrix(), size)
        return QPoint(round(float(x[0])) + view * size[0], round(float(y[0])))

    def front_point(self, candidates):
        """One of these points that nothing covers. The scan is turned if they are all behind it."""
        for _ in range(6):
            for index in candidates:
                spot = self.where(index)
                if self.viewport.pick(spot.x(), spot.y()) == index:
                    return int(index)
            self.viewport.camera.orbit(150, 0)
            self.viewport.camera_moved()
            self.settle()
        raise AssertionError("all of the points are covered")

    def click(self, spot, button=LEFT, modifier=NO_KEY):
        self.qtbot.mouseClick(self.viewport, button, modifier, spot)

    def drag(self, spots, button=LEFT, modifier=NO_KEY):
        self.qtbot.mousePress(self.viewport, button, modifier, spots[0])
        for spot in spots[1:]:
            self.qtbot.mouseMove(self.viewport, spot)
        self.qtbot.mouseRelease(self.viewport, button, modifier, spots[-1])

    def drawn(self, view=0):
        """The indices of the points on screen, and their (n, 3) colours before shading."""
        layer = self.viewport.picture.layer
        shown = layer.colours[view][:, 3] > 0
        return layer.drawn.indices[shown], layer.colours[view][shown, :3]

    def pixels(self, widget=None):
        """(height, width, 3) of what the 3D view, or another widget, really shows."""
        image = (widget or self.viewport).grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].copy()

    def screenshot(self, path):
        QApplication.processEvents()
        assert self.window.grab().save(str(path))
