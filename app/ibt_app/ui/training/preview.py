"""A validation scan's labels beside the model's latest prediction for it."""

import math

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ibt_app.ui.theme import theme
from ibt_app.ui.widgets.basics import tooltip
from ibt_core.parts import Part, label_colours
from ibt_core.runs.events import Preview

_Align = Qt.AlignmentFlag


class PreviewPair(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Validation scan")
        self.setMinimumWidth(150)
        self.preview: Preview | None = None
        self._turn, self._pressed_at = 0.35, 0.0
        font = self.font()
        font.setPixelSize(11)
        self.setFont(font)

    def set_preview(self, preview: Preview | None) -> None:
        if preview is not self.preview:
            self.preview = preview
            self.setToolTip(tooltip(f"{preview.scan}\nDrag to turn it") if preview else "")
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().x()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._turn += (event.position().x() - self._pressed_at) / 60
        self._pressed_at = event.position().x()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        preview, half = self.preview, self.width() / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme().line))
            painter.setBrush(QColor(theme().base))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            painter.setPen(QColor(theme().muted))
            title = self._fitted(preview.scan if preview else "Validation scan", self.width() - 18)
            painter.drawText(QRectF(9, 4, self.width(), 18), _Align.AlignVCenter, title)
            if preview is None:
                return
            sides = (("Labels", preview.truth), (preview.caption, preview.predicted))
            for side, (caption, labels) in enumerate(sides):
                area = QRectF(side * half + 4, 24, half - 8, self.height() - 46)
                size = (area.size() * self.devicePixelRatioF()).toSize()
                pixels = self._picture(preview, labels, max(size.width(), 8), max(size.height(), 8))
                height, width, _ = pixels.shape
                painter.drawImage(area, QImage(pixels.data, width, height, QImage.Format.Format_RGBA8888))
                below = QRectF(area.x(), area.bottom(), area.width(), 20)
                painter.drawText(below, _Align.AlignCenter, self._fitted(caption, area.width()))

    def _fitted(self, text: str, width: float) -> str:
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(width))

    def _picture(self, preview: Preview, labels: np.ndarray, width: int, height: int) -> np.ndarray:
        """(height, width, 4) uint8, seen from a little above, and darker towards the back."""
        x, y, z = preview.xyz.T
        cosine, sine = math.cos(self._turn), math.sin(self._turn)
        across, ahead = cosine * x + sine * z, cosine * z - sine * x
        upward, depth = 0.96 * y - 0.28 * ahead, 0.28 * y + 0.96 * ahead
        dot = max(round(2 * self.devicePixelRatioF()), 2)
        scale = min(
            (width - 2 * dot) / max(np.ptp(across), 1e-6), (height - 2 * dot) / max(np.ptp(upward), 1e-6)
        )
        order = depth.argsort()
        columns, rows = (
            ((size - dot) / 2 + scale * (along - (along.max() + along.min()) / 2)).astype(int)[order]
            for size, along in ((width, across), (height, -upward))
        )
        parts = [
            Part(place, *about)
            for place, about in enumerate(zip(preview.names, preview.colours, strict=True))
        ]
        light = 0.62 + 0.38 * (depth - depth.min()) / max(np.ptp(depth), 1e-6)
        colours = np.c_[label_colours(labels, parts) * light[:, None], np.full(len(labels), 255)][order]
        pixels, (down, right) = np.zeros((height, width, 4), np.uint8), np.indices((dot, dot)).reshape(2, -1)
        pixels[rows[:, None] + down, columns[:, None] + right] = colours[:, None]
        return pixels
