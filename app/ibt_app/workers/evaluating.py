"""Tasks that score a data set, compare labellings, and write reports and figures."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import ibt_core
from ibt_app.state.browsing import LabelProgress
from ibt_app.state.labelling import Labelling
from ibt_app.workers.child import Link
from ibt_app.workers.inference import ModelChoice, warm_model
from ibt_core.datasets import Dataset, Scan
from ibt_core.datasets.dataset import with_numbered_parts
from ibt_core.errors import IbtError
from ibt_core.evaluation.choices import Choices
from ibt_core.evaluation.evaluation import Evaluation
from ibt_core.evaluation.figure import Strip, write_figure
from ibt_core.evaluation.kept import KeptScores
from ibt_core.evaluation.report import write_report
from ibt_core.evaluation.scores import ScanScore, Scoring
from ibt_core.io import read_labels
from ibt_core.io.saved_labels import peek_labels, saved_labels_path
from ibt_core.models import model_fingerprint

_BATCH = 200


def report_kept(link: Link, model: str, dataset: Dataset, scoring: Scoring) -> None:
    """Reports lists of the scores that earlier runs left, those of `ibt evaluate` included."""
    _report_batches(link, KeptScores(model_fingerprint(model), dataset, scoring).all())


def score(link: Link, choice: ModelChoice, dataset: Dataset, scoring: Scoring) -> None:
    """Reports lists of scores as they come."""
    _report_batches(link, ibt_core.score_scans(warm_model(choice), dataset, scoring, progress=link.progress))


def report(
    link: Link,
    folder: Path,
    choice: ModelChoice,
    dataset: Dataset,
    scoring: Scoring,
    choices: Choices,
    failed: list[ScanScore],
) -> Path:
    """From the kept scores, which are quicker to read again than to send, and those that are never kept."""
    model = warm_model(choice)
    evaluation = Evaluation(dataset, model.card, scoring, choices)
    evaluation.add([*failed, *KeptScores(model.fingerprint, dataset, scoring).all()])
    return write_report(folder, evaluation, ibt_core.worst_strips(model, evaluation, progress=link.progress))


def figure(link: Link, path: Path, strips: Sequence[Strip]) -> Path:
    return write_figure(path, strips, progress=link.progress)


def compute(link: Link, function: Callable[..., Any], *arguments: object) -> Any:
    """For work that the window does itself on a small scan."""
    return function(*arguments)


def label_file(link: Link, path: Path, points: int) -> Labelling:
    labels, parts = read_labels(path, points)
    return Labelling(np.asarray(labels), with_numbered_parts(parts, labels))


def label_progress(link: Link, scans: list[Scan]) -> dict[str, LabelProgress]:
    """For each scan that has saved labels."""
    found = {}
    for scan in scans:
        link.progress(0, "")
        with suppress(IbtError):  # Opening the scan tells what is wrong with them.
            if saved := peek_labels(saved_labels_path(scan.path, scan.shape)):
                labelled = sum(count for label, count in saved.counts.items() if label >= 0)
                found[scan.name] = LabelProgress(
                    saved.reviewed / max(saved.points, 1),
                    labelled > saved.reviewed,
                    saved.done,
                    saved.confidence,
                )
    return found


def _report_batches(link: Link, scores: Iterable[ScanScore]) -> None:
    batch: list[ScanScore] = []
    sent = 0.0
    for each in scores:
        batch.append(each)
        if len(batch) == _BATCH or time.monotonic() - sent > 0.1:
            link.report(batch)
            batch, sent = [], time.monotonic()
    link.report(batch)
