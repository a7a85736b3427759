"""Keeps the current model's results on the open data set: kept ones at once, new ones as they are made."""

import os
from collections import deque
from contextlib import suppress
from pathlib import Path

from psygnal import Signal
from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog

from ibt_app.state.document import Source
from ibt_app.ui.studio import Studio
from ibt_app.workers import evaluating
from ibt_app.workers.worker import Call
from ibt_core.datasets import Scan
from ibt_core.datasets.matching import Chosen
from ibt_core.errors import IbtError
from ibt_core.evaluation.choices import Choices, load_choices, save_choices
from ibt_core.evaluation.evaluation import Evaluation
from ibt_core.evaluation.kept import stamp_of
from ibt_core.evaluation.scores import ScanScore, Scoring, bundled_model_for
from ibt_core.models import model_path

_SCORES_AT_A_TIME = 60


class Evaluator:
    changed = Signal()
    """The results, the scope or `running` changed. At most a few times a second."""
    started = Signal()
    scans_wanted = Signal(object)
    """The results ask the scan list to show a `Query`."""

    def __init__(self, studio: Studio) -> None:
        self._studio, self._session = studio, studio.session
        # One core stays free for the scan that the user is looking at.
        threads = {
            "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS") or str(max((os.cpu_count() or 1) - 1, 1))
        }
        self._scorer = studio.new_worker("evaluation", niceness=10, environment=threads)
        self._writer = studio.new_worker("report", patience=60)
        self.helper = studio.new_worker("comparison")
        """For quick tasks without a model."""
        self.evaluation: Evaluation | None = None
        """On every scan of the data set."""
        self.split: str | None = None
        self.category: str | None = None
        self.scoring = Scoring()
        self._scored_model_time = self._model_time()
        self._run: Call | None = None
        self._lookup: Call | None = None
        self._arrived: deque[ScanScore] = deque()
        self._intake = QTimer(studio.window, interval=1)
        self._intake.timeout.connect(self._take_in)
        self._announcement = QTimer(studio.window, singleShot=True, interval=400)
        self._announcement.timeout.connect(self._announce)
        self._session.dataset_changed.connect(self._open)
        self._session.model_changed.connect(self._reset)
        self._session.document_changed.connect(self._drop_if_changed)
        self._session.labels_saved.connect(self._labels_saved)
        studio.closing.connect(self._halt)
        studio.actions.bind("evaluate", self.start)
        studio.actions.bind("stop_evaluating", self.stop)
        studio.actions.bind("export_report", self._ask_where)
        self._announce()

    @property
    def running(self) -> bool:
        return self._run is not None and self._run.active

    @property
    def settled(self) -> bool:
        """No score is on its way."""
        looking = self._lookup is not None and self._lookup.active
        return not (self.running or looking or self._arrived or self._announcement.isActive())

    def scope(self) -> list[Scan]:
        """The scans that Evaluate All scores."""
        scans = self._session.dataset.scans if self._session.dataset else []
        return [s for s in scans if self.split in (None, s.split) and self.category in (None, s.category)]

    def set_scope(self, split: str | None, category: str | None, scoring: Scoring) -> None:
        self.stop()
        self.split, self.category = split, category
        if scoring != self.scoring:
            self.scoring = scoring
            self._reset()
        self._announce()

    def start(self) -> None:
        if self._session.dataset is None or self.running:
            return
        self._drop_if_changed()
        dataset = self._session.dataset.only(self.scope())
        self._studio.banner.dismiss("evaluation")
        if (dataset.task, self._session.card.task) == ("classes", "parts"):
            self._offer_classifier(bundled_model_for(dataset))
            if dataset.benchmark:
                return
        self._run = self._scorer.call(evaluating.score, self._studio.predictor.choice, dataset, self.scoring)
        self._run.reported.connect(self._receive)
        self._run.failed.connect(self._failed)
        self._run.ended.connect(self._announce)
        self._announce()
        self.started.emit()

    def stop(self) -> None:
        if self._run is not None:
            self._run.cancel()

    def choices(self, path: Path) -> Choices:
        """The user's matchings for a data set or a lone file."""
        try:
            return load_choices(path)
        except IbtError as error:
            self._failed(str(error))
            return {}

    def choose(self, path: Path, category: str, chosen: Chosen | None) -> None:
        """Remember a matching, or with None forget it, and score by it."""
        try:
            choices = load_choices(path)
            choices[category] = {} if chosen is None else {**choices.get(category, {}), **chosen}
            save_choices(path, choices)
        except IbtError as error:
            self._failed(str(error))
            return
        if (old := self.evaluation) is not None and old.dataset.path == path:
            self.evaluation = Evaluation(old.dataset, old.card, old.scoring, choices)
            self._arrived.extendleft(result.score for result in old.results.values())
            self._receive([])

    def export_report(self, folder: Path) -> None:
        assert self.evaluation is not None
        part, studio = self.evaluation.only(self.scope()), self._studio
        failed = [result.score for result in part.having("unreadable")]
        call = self._writer.call(
            evaluating.report,
            folder,
            studio.predictor.choice,
            part.dataset,
            part.scoring,
            part.choices,
            failed,
        )
        announce_written(studio, call, "Writing the report")

    def _offer_classifier(self, classifier: str) -> None:
        def switch() -> None:
            if self._studio.predictor.use_model(classifier):
                self.start()

        text = f"These scans are sorted into classes, but {self._session.card.name} predicts parts."
        self._studio.banner.post("evaluation", text, "warning", {f"Evaluate {classifier}": switch})

    def _model_time(self) -> int | None:
        """A running job's checkpoint changes under the same name."""
        with suppress(IbtError, OSError):
            return model_path(self._session.model).stat().st_mtime_ns
        return None

    def _open(self) -> None:
        dataset = self._session.dataset
        self.split = dataset.held_out if dataset and dataset.held_out != "all" else None
        self.category = None
        self._reset()

    def _reset(self) -> None:
        self._halt()
        dataset, self.evaluation = self._session.dataset, None
        self._scored_model_time = self._model_time()
        self._studio.banner.dismiss("evaluation")
        if dataset is not None:
            self.evaluation = Evaluation(
                dataset, self._session.card, self.scoring, self.choices(dataset.path)
            )
            self._lookup = self.helper.call(
                evaluating.report_kept, self._session.model, dataset, self.scoring
            )
            self._lookup.reported.connect(self._receive)
        self._announce()

    def _halt(self) -> None:
        for call in (self._run, self._lookup):
            if call is not None:
                call.cancel()
        self._arrived.clear()
        self._announcement.stop()

    def _receive(self, scores: list[ScanScore]) -> None:
        self._arrived.extend(scores)
        self._intake.start()

    def _take_in(self) -> None:
        """A few at a time, so that thousands of kept scores do not hold the window up."""
        if self.evaluation is None or not self._arrived:
            self._intake.stop()
            return
        self.evaluation.add(
            [self._arrived.popleft() for _ in range(min(len(self._arrived), _SCORES_AT_A_TIME))]
        )
        if not self._announcement.isActive():
            self._announcement.start()

    def _drop_if_changed(self) -> None:
        if self._scored_model_time != self._model_time() and not self.running:
            self._reset()
        elif self._session.document is not None:
            self._drop_stale(self._session.document.source.scan)

    def _labels_saved(self, source: Source | None) -> None:
        if source is None and not self.running:
            self._reset()
        elif source is not None:
            self._drop_stale(source.scan)

    def _drop_stale(self, scan: Scan) -> None:
        if self.evaluation is None or (result := self.evaluation.results.get(scan.name)) is None:
            return
        if result.score.stamp != stamp_of(self.evaluation.dataset, result.scan):
            self.evaluation.discard(scan.name)
            self._announce()

    def _failed(self, cause: str) -> None:
        self._studio.banner.post("evaluation", cause, "error")

    def _announce(self) -> None:
        actions, evaluation = self._studio.actions, self.evaluation
        scope = self.scope()
        results = evaluation.results if evaluation else {}
        actions.enable(bool(scope) and not self.running, "evaluate")
        actions.enable(self.running, "stop_evaluating")
        actions.enable(
            any(s.name in results and results[s.name].status == "scored" for s in scope), "export_report"
        )
        self.changed.emit()

    def _ask_where(self) -> None:
        assert self._session.dataset is not None
        name = f"{self._session.card.name} on {self._session.dataset.name}"
        suggestion = str(self._session.dataset.path.parent / name)
        folder, _ = QFileDialog.getSaveFileName(self._studio.window, "Export Report as a Folder", suggestion)
        if folder:
            self.export_report(Path(folder))


def announce_written(studio: Studio, call: Call, doing: str) -> None:
    """Show the progress of a task that returns the path it wrote, then offer to open that."""

    def written(path: Path) -> None:
        show = {"Open": lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path))}
        studio.banner.post("export", f"Wrote {path}.", "info", show, fades=True)

    studio.banner.dismiss("export")
    studio.status.track(call, doing)
    call.succeeded.connect(written)
    call.failed.connect(lambda cause: studio.banner.post("export", cause, "error"))
