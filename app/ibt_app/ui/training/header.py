"""The Training dock's title bar: how the chosen run is doing, and what can be done with it."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget

from ibt_app.state.jobs import WORKING, Job
from ibt_app.ui.actions import Actions
from ibt_app.ui.widgets.basics import ElidedLabel, button, icon_button, label, tooltip
from ibt_app.ui.widgets.segments import Segments

_BUTTONS = ("pause_run", "resume_run", "stop_run", "use_run", "prelabel")


class RunHeader(QWidget):
    def __init__(self, actions: Actions, hide: Callable[[], object]) -> None:
        super().__init__()
        self._actions = actions
        self.status, self._progress, self.pages = ElidedLabel(), QProgressBar(), Segments(["Curves", "Log"])
        self._buttons = {name: _button(actions[name]) for name in _BUTTONS}
        self._progress.setFixedWidth(110)
        self.pages.setFixedWidth(116)
        self.pages.setStyleSheet("padding: 3px")
        heading = label("Training")
        heading.setStyleSheet("font-weight: 600; margin-right: 6px")
        close = icon_button("close", "Hide", "Hide the panel. Jobs carry on", hide)
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 5, 6, 5)
        row.addWidget(heading)
        row.addWidget(self._progress)
        row.addWidget(self.status, 1)
        for widget in self._buttons.values():
            row.addWidget(widget)
        row.addSpacing(10)
        row.addWidget(self.pages)
        row.addWidget(close)

    def minimumSizeHint(self) -> QSize:
        """The buttons are never all shown at once, and must not widen the window as if they were."""
        return QSize(700, super().minimumSizeHint().height())

    def show_job(self, job: Job | None) -> None:
        """A button is shown while its action is enabled."""
        working = job is not None and job.state in WORKING
        for name, widget in self._buttons.items():
            widget.setVisible(self._actions[name].isEnabled() and not (working and name == "use_run"))
        self._progress.setVisible(working)
        self._progress.setValue(round(100 * job.fraction) if job else 0)
        self.status.setText(_status_text(job) if job else "No runs yet. Start one with Model > Train.")
        self.status.setToolTip(tooltip(self.status.text()))


def _button(action: QAction) -> QPushButton:
    widget = button(action.text(), action.trigger, glyph=action.property("glyph"))
    widget.setToolTip(action.toolTip())
    widget.setStyleSheet("padding: 3px 9px")
    return widget


def _status_text(job: Job) -> str:
    share, score = f"{job.fraction:.0%}", job.score_text or "no model yet"
    return {
        "queued": "Waiting for the job before it",
        "paused": f"Paused at {share}",
        "stopping": "Saving a checkpoint…",
        "running": f"At {share} in another process: {score}",
        "stopped": f"Stopped at {share}: {score}",
        "interrupted": f"Interrupted at {share}: {score}",
        "finished": f"Finished: {score}",
    }.get(job.state, job.message or "Starting")
