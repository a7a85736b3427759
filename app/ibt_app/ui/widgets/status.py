"""The status bar: what is open, what is under the cursor, and what is running."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from ibt_app.ui.widgets.basics import ElidedLabel, icon_button, label
from ibt_app.workers.worker import Call


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self.points, self.under_cursor, self.device, self.saved = label(), ElidedLabel(), label(), label()
        self._task = ElidedLabel()
        self._task.setMaximumWidth(360)
        self._bar = QProgressBar()
        self._bar.setFixedWidth(120)
        self.cancel_button = icon_button("close-circle-outline", "Cancel", "Cancel (Esc)", self.cancel_latest)
        self.cancel_button.setFixedSize(20, 20)
        self.cancel_button.setStyleSheet("padding: 0")
        self._calls: dict[Call, tuple[str, float]] = {}
        # Work that ends at once should not flash a bar.
        self._delay = QTimer(self, singleShot=True, interval=120)
        self._delay.timeout.connect(self._refresh)
        self.setFixedHeight(29)  # A change of height would resize, and so redraw, the 3D view.
        self.setContentsMargins(0, 0, 6, 0)
        self.addWidget(self.points)
        self.addWidget(self.under_cursor, 1)
        for widget in (self._task, self._bar, self.cancel_button, self.device, self.saved):
            self.addPermanentWidget(widget)
        self._refresh()

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    def track(self, call: Call, text: str) -> Call:
        """Show the call's progress, with a button that cancels it, until it ends."""
        self._calls[call] = (text, 0.0)
        call.progressed.connect(lambda fraction, step: self._advance(call, fraction))
        call.ended.connect(lambda: self._forget(call))
        self._delay.start()
        return call

    def cancel_latest(self) -> None:
        if self._calls:
            next(reversed(self._calls)).cancel()

    def _advance(self, call: Call, fraction: float) -> None:
        self._calls[call] = (self._calls[call][0], fraction)
        if not self._delay.isActive():
            self._refresh()

    def _forget(self, call: Call) -> None:
        del self._calls[call]
        self._refresh()

    def _refresh(self) -> None:
        for widget in (self._task, self._bar, self.cancel_button):
            widget.setVisible(self.busy)
        if self._calls:
            text, fraction = next(reversed(self._calls.values()))
            self._task.setText(f"{text}…")
            # Otherwise the bar repaints at once, and with it the whole window and any frame that is due.
            self._bar.setUpdatesEnabled(False)
            self._bar.setValue(max(round(100 * fraction), 4))
            self._bar.setUpdatesEnabled(True)
