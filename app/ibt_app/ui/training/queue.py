"""Runs training jobs one after another, each in a child of its own, and keeps the list of runs."""

from functools import partial
from pathlib import Path

from psygnal import Signal

from ibt_app.state.jobs import WORKING, Job
from ibt_app.ui.studio import Studio
from ibt_app.workers import training
from ibt_app.workers.worker import Call, Worker
from ibt_core.runs.events import Note, Preview, Record
from ibt_core.runs.folder import Run, Status
from ibt_core.runs.settings import Choices


class JobQueue:
    listed = Signal()
    """A job was added to `jobs` or taken from it."""
    changed = Signal(Job)
    ended = Signal(Job)
    """A job's process has ended, however it went."""

    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self.jobs: list[Job] = []
        """Newest first."""
        self.waiting: list[Job] = []
        self.current: Job | None = None
        self.worker: Worker | None = None
        self._call: Call | None = None
        studio.closing.connect(self.waiting.clear)

    def add(self, data: Path, folder: Path, choices: Choices) -> Job:
        self.jobs = [job for job in self.jobs if job.path != folder]
        self.jobs.insert(0, job := Job(folder, data, "queued"))
        self.listed.emit()
        self.enqueue(job, choices)
        return job

    def enqueue(self, job: Job, choices: Choices) -> None:
        job.state, job.message, job.choices = "queued", "", choices
        self.waiting.append(job)
        self.changed.emit(job)
        self._start_next()

    def pause(self, paused: bool) -> None:
        self._order("pause" if paused else "go", "paused" if paused else "training")

    def stop(self, job: Job) -> None:
        """A working job saves a checkpoint first. A waiting one leaves the queue."""
        if job is self.current:
            self._order("stop", "stopping")
        elif job in self.waiting:
            self.waiting.remove(job)
            self._put_back(job)

    def forget(self, job: Job) -> None:
        Run(job.path).forget()
        self.jobs.remove(job)
        self.listed.emit()

    def look_for_runs(self) -> Call:
        """Add the runs of earlier times and of the command line, and bring those up to date."""
        call = self._studio.opener.worker.call(training.list_runs)
        call.succeeded.connect(self._merge)
        return call

    def _merge(self, found: list[Job]) -> None:
        known = {job.path: job for job in self.jobs}
        for other in found:
            if (job := known.get(other.path)) is None:
                self.jobs.append(other)
            elif job.state not in (*WORKING, "queued", "failed"):
                vars(job).update(vars(other))
        self.listed.emit()

    def _order(self, order: str, state: str) -> None:
        if self._call is not None and self.current is not None and self.current.state != "stopping":
            self._call.tell(order)
            self.current.state = state
            self.changed.emit(self.current)

    def _start_next(self) -> None:
        if self.current is not None or not self.waiting:
            return
        job = self.current = self.waiting.pop(0)
        job.state = "starting"
        self.worker = self._studio.new_worker("training", niceness=10)
        call = self._call = self.worker.call(training.train, job.data, job.path, job.choices)
        call.progressed.connect(partial(self._progressed, job))
        call.reported.connect(partial(self._heard, job))
        call.succeeded.connect(partial(self._returned, job))
        call.failed.connect(partial(self._failed, job))
        self.changed.emit(job)

    def _progressed(self, job: Job, fraction: float, step: str) -> None:
        job.fraction, job.message = fraction, step
        self.changed.emit(job)

    def _heard(self, job: Job, event: object) -> None:
        if isinstance(event, Job):
            job.saved, job.fraction = event.saved, event.fraction
            job.state = "training" if job.state == "starting" else job.state
        assert job.saved is not None
        match event:
            case Record():
                job.saved.records.append(event)
            case Preview():
                job.saved.preview = event
            case Note():
                job.saved.log.append(event.line)
            case Status():
                job.saved.score = event.score
        self.changed.emit(job)

    def _returned(self, job: Job, final: Job | None) -> None:
        if final is None:
            self._put_back(job)
        else:
            vars(job).update(vars(final))
        self._end(job)

    def _failed(self, job: Job, message: str) -> None:
        job.state, job.message = "failed", message
        self._end(job)

    def _put_back(self, job: Job) -> None:
        """A job that never began is as it was before it was queued."""
        job.state, job.message = "stopped", ""
        if job.saved is None:
            self.jobs.remove(job)
            self.listed.emit()
        else:
            job.fraction = job.saved.records[-1].fraction if job.saved.records else 0.0
            self.changed.emit(job)

    def _end(self, job: Job) -> None:
        assert self.worker is not None
        # The child goes with its job, and so does all the memory that it held on the GPU.
        self.worker.stop()
        self.current = self.worker = self._call = None
        self.changed.emit(job)
        self._start_next()
        self.ended.emit(job)
