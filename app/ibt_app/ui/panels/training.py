"""The Training dock: the jobs and earlier runs, with the chosen one's progress, curves, preview and log."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import QApplication, QDockWidget, QHBoxLayout, QWidget

from ibt_app.state.jobs import RESUMABLE_STATES, WORKING, Job
from ibt_app.ui.studio import Studio
from ibt_app.ui.training.closing import CloseGuard
from ibt_app.ui.training.header import RunHeader
from ibt_app.ui.training.outcomes import Outcomes
from ibt_app.ui.training.queue import JobQueue
from ibt_app.ui.training.run_list import RunList
from ibt_app.ui.training.run_view import RunView
from ibt_core.runs.settings import Choices

if TYPE_CHECKING:
    from ibt_app.ui.training.dialog import TrainDialog


class TrainingDock(QDockWidget):
    def __init__(self, studio: Studio) -> None:
        super().__init__("Training", features=QDockWidget.DockWidgetFeature.DockWidgetClosable)
        self.setObjectName("training")
        self._studio, self._has_gpu = studio, False
        self.queue = JobQueue(studio)
        self.outcomes, self._guard = Outcomes(studio, self.queue), CloseGuard(studio, self.queue)
        self.header, self.runs, self.view = RunHeader(studio.actions, self.hide), RunList(), RunView()
        self.runs.setFixedWidth(270)
        body = QWidget()
        row = QHBoxLayout(body)
        row.setContentsMargins(8, 0, 8, 8)
        row.addWidget(self.runs)
        row.addWidget(self.view, 1)
        self.setTitleBarWidget(self.header)
        self.setWidget(body)

        self._bind()
        self.header.pages.chosen.connect(self.view.setCurrentIndex)
        self.runs.choice_changed.connect(self._show_chosen)
        self.runs.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.runs.customContextMenuRequested.connect(self._show_menu)
        self.queue.listed.connect(self._list_jobs)
        self.queue.changed.connect(self._show_job)
        # Reviewing needs the room more than a finished run's curves do.
        self.outcomes.review_began.connect(lambda: self.setVisible(self.queue.current is not None))
        studio.predictor.devices_found.connect(self._note_devices)
        self._show_chosen()
        self.hide()
        # Not at once, since the first scan waits for the same child.
        first_look = QTimer(self, singleShot=True, interval=1500)
        first_look.timeout.connect(lambda: self.queue.look_for_runs().succeeded.connect(self._offer_resume))
        first_look.start()
        studio.closing.connect(lambda: first_look.stop())

    def open_dialog(self) -> "TrainDialog":
        from ibt_app.ui.training.dialog import TrainDialog

        dialog = TrainDialog(self._studio, self.queue.jobs, self._has_gpu)
        dialog.chosen.connect(self._start)
        dialog.open()
        return dialog

    def showEvent(self, event: QShowEvent) -> None:
        self.queue.look_for_runs()
        super().showEvent(event)

    def _bind(self) -> None:
        def on_chosen(handler: Callable[[Job], object]) -> None:
            if (job := self.runs.chosen) is not None:
                handler(job)

        clipboard = QApplication.clipboard()
        self._studio.actions.bind("train", self.open_dialog)
        handlers: dict[str, Callable[[Job], object]] = {
            "pause_run": lambda job: self.queue.pause(True),
            "resume_run": self._resume,
            "stop_run": self.queue.stop,
            "use_run": self.outcomes.use_model,
            "prelabel": self.outcomes.prelabel,
            "run_folder": lambda job: QDesktopServices.openUrl(QUrl.fromLocalFile(job.path)),
            "run_command": lambda job: clipboard.setText(job.saved.command if job.saved else ""),
            "forget_run": self.queue.forget,
        }
        for name, handler in handlers.items():
            self._studio.actions.bind(name, partial(on_chosen, handler))

    def _note_devices(self, devices: dict[str, str]) -> None:
        self._has_gpu = len(devices) > 1

    def _start(self, data: Path, folder: Path, choices: Choices) -> None:
        """The last run on the same data is the one that the user most likely wants to beat."""
        data = data.resolve()
        earlier = next((job for job in self.queue.jobs if job.data == data and job.path != folder), None)
        self.runs.choose(self.queue.add(data, folder, choices))
        if earlier is not None:
            self.runs.tick(earlier)
        self.show()

    def _resume(self, job: Job) -> None:
        if job not in self.queue.jobs:
            return
        if job.state == "paused":
            self.queue.pause(False)
        else:
            self.outcomes.resume(job)
        self.runs.choose(job)
        self.show()

    def _offer_resume(self) -> None:
        """Once for each interruption."""
        job = next((each for each in self.queue.jobs if each.state == "interrupted"), None)
        if job is not None and self._studio.settings.value("interrupted") != (
            mark := f"{job.path} {job.fraction}"
        ):
            self._studio.settings.setValue("interrupted", mark)
            text = f"The training of {job.name} was interrupted at {job.fraction:.0%}."
            self._studio.banner.post("training", text, "info", {"Resume": partial(self._resume, job)})

    def _show_menu(self, at: QPoint) -> None:
        self._studio.actions.menus["Model/Training Run"].popup(self.runs.viewport().mapToGlobal(at))

    def _list_jobs(self) -> None:
        self.runs.set_jobs(self.queue.jobs)

    def _show_job(self, job: Job) -> None:
        self.runs.show_job(job)
        self._show_chosen()

    def _show_chosen(self) -> None:
        job = self.runs.chosen
        state, saved, has_model = (job.state, job.saved, job.has_model) if job else ("", None, False)
        at_rest = state not in ("", "queued", *WORKING)
        possible = {
            "pause_run": state == "training",
            "resume_run": state in ("paused", *RESUMABLE_STATES),
            "stop_run": state in ("queued", "starting", "training", "paused"),
            "use_run": has_model,
            "prelabel": has_model and at_rest,
            "run_folder": saved is not None,
            "run_command": saved is not None,
            "forget_run": at_rest,
        }
        for name, enabled in possible.items():
            self._studio.actions.enable(enabled, name)
        self.header.show_job(job)
        shown = [other for other in self.runs.ticked if other is not job] + ([job] if job else [])
        self.view.show_jobs(job, {each: self.runs.colour(each) for each in shown})
