"""What follows a job: the message when it ends, using its model, pre-labelling, and resuming it."""

from functools import partial
from pathlib import Path
from typing import Any

from psygnal import Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox

from ibt_app.state.jobs import RESUMABLE_STATES, Job
from ibt_app.ui.studio import Studio
from ibt_app.ui.training.fields import Fields
from ibt_app.ui.training.queue import JobQueue
from ibt_app.ui.widgets.basics import column, label
from ibt_app.workers import training
from ibt_app.workers.inference import ModelChoice
from ibt_app.workers.worker import Call
from ibt_core.runs.prelabel import Prelabelled

_Button = QDialogButtonBox.StandardButton


class Outcomes:
    review_began = Signal()
    review_listed = Signal()
    """The folder to review is open."""

    def __init__(self, studio: Studio, queue: JobQueue) -> None:
        self._studio, self._queue, self._banner = studio, queue, studio.banner
        self._prelabelling: Call | None = None
        self._to_review: dict[Path, str] = {}
        queue.ended.connect(self._announce)
        studio.opener.opened.connect(self._opened)

    def use_model(self, job: Job) -> bool:
        self._banner.dismiss("training")
        return self._studio.predictor.use_model(str(job.path))

    def prelabel(self, job: Job) -> None:
        # Reviewing a pre-labelled scan goes by the current model's doubts, so it must be this one.
        if not self.use_model(job):
            return
        if self._prelabelling is not None:
            self._prelabelling.cancel()
        worker = self._studio.new_worker("pre-labelling", niceness=10)
        call = worker.call(
            training.prelabel_folder, ModelChoice(str(job.path), self._studio.session.device), job.data
        )
        self._prelabelling = self._studio.status.track(call, "Pre-labelling")
        call.succeeded.connect(partial(self._prelabelled, job))
        call.failed.connect(lambda cause: self._banner.post("training", cause, "error"))
        call.ended.connect(lambda: worker.stop())
        # Also when it was cancelled half-way.
        call.ended.connect(lambda: self._studio.session.labels_saved.emit(None))

    def resume(self, job: Job) -> None:
        """After a failure, first ask for the changes that its message may call for."""
        self._banner.dismiss("training")
        if job not in self._queue.jobs or job.state not in RESUMABLE_STATES:
            return  # An old message's button.
        if job.state != "failed" or job.saved is None:
            self._queue.enqueue(job, {} if job.saved else job.choices)
            return
        dialog = QDialog(self._studio.window)
        dialog.setWindowTitle("Resume Training")
        dialog.setMinimumWidth(440)
        fields, buttons = Fields(dialog), QDialogButtonBox(_Button.Cancel)
        buttons.addButton("Resume", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        form = fields.form(["learning_rate", "batch_size", "device", "precision"])
        column(dialog, label(job.message, wrap=True), form, buttons, margin=16).setSpacing(14)
        fields.show(job.saved.settings)
        choices: dict[str, Any] = {}
        fields.edited.connect(lambda name, value: choices.update({name: value}))
        buttons.accepted.connect(dialog.accept)
        buttons.rejected.connect(dialog.reject)
        dialog.accepted.connect(lambda: self._queue.enqueue(job, choices))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _announce(self, job: Job) -> None:
        if job.state == "failed":
            buttons = {"Resume…" if job.saved else "Try Again": partial(self.resume, job)}
            self._banner.post("training", f"{job.name} has stopped. {job.message}", "error", buttons)
        elif job.state == "finished":
            text = f"{job.name} is trained: {job.score_text}."
            offers = {"Use This Model": self.use_model, "Pre-label the Rest": self.prelabel}
            self._banner.post(
                "training", text, "info", {name: partial(do, job) for name, do in offers.items()}
            )

    def _prelabelled(self, job: Job, outcome: Prelabelled) -> None:
        studio, count = self._studio, len(outcome.written)
        document = studio.session.document
        if document is not None and studio.edited_labels() is None and not studio.opener.busy:
            scan = document.source.scan
            if (scan.path, scan.shape) in {(each.path, each.shape) for each in outcome.written}:
                studio.opener.reload()
        text = (
            f"Pre-labelled {count:,} scan{'s' * (count != 1)}. They count as truth once you mark them done."
        )
        if not count:
            text = f"No scan in {job.data.name} is left to pre-label."
        if outcome.unfamiliar:
            text += f" Check the {outcome.unfamiliar:,} that the model finds unfamiliar."
        if outcome.problems:
            text += f" Failed: {len(outcome.problems):,}. {outcome.problems[0]}"
        offer = {"Review": partial(self._review, job.data, outcome.written[0].name)} if count else None
        self._banner.post("training", text, "warning" if outcome.problems else "info", offer)

    def _review(self, folder: Path, scan: str) -> None:
        """The folder is opened again, so that its list holds every scan that was pre-labelled."""
        self._to_review = {folder: scan}
        self.review_began.emit()
        self._studio.actions["mode_label"].trigger()
        self._studio.opener.open_path(folder)

    def _opened(self, path: Path) -> None:
        name, dataset = self._to_review.pop(path, None), self._studio.session.dataset
        if name and dataset and (scan := next((each for each in dataset.scans if each.name == name), None)):
            self.review_listed.emit()
            self._studio.opener.open_scan(scan)
