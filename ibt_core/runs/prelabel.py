"""Closing the loop: a model's predictions as the saved labels of the scans that nobody has labelled yet."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.datasets import Dataset, Scan
from ibt_core.errors import FileError, IbtError
from ibt_core.evaluation.scores import known_category
from ibt_core.io.saved_labels import SavedLabels, fingerprint, save_labels, saved_labels_path
from ibt_core.labeling.journal import has_journal
from ibt_core.labeling.part_list import matched_by_name, read_part_list
from ibt_core.parts import Origin
from ibt_core.progress import Progress, no_progress
from ibt_core.results import Prediction

if TYPE_CHECKING:
    from ibt_core.inference import Model


@dataclass
class Prelabelled:
    written: list[Scan] = field(default_factory=list)
    """The least sure first."""
    unfamiliar: int = 0
    """How many of `written` are unlike the model's training data."""
    kept: int = 0
    """Scans left as they were, because somebody has worked on them."""
    problems: list[str] = field(default_factory=list)


def prelabel(model: "Model", dataset: Dataset, progress: Progress = no_progress) -> Prelabelled:
    """Save predictions, marked as unreviewed, beside the scans. Only earlier predictions are replaced."""
    outcome, sureness = Prelabelled(), {}
    for place, scan in enumerate(dataset.scans):
        progress(place / len(dataset.scans), "Pre-labelling")
        try:
            prediction = _prelabel_scan(model, dataset, scan)
        except IbtError as error:
            outcome.problems.append(str(error if isinstance(error, FileError) else f"{scan.path}: {error}"))
            continue
        if prediction is None:
            outcome.kept += 1
        else:
            sureness[scan] = prediction.mean_confidence
            outcome.unfamiliar += not prediction.familiar
    outcome.written = sorted(sureness, key=sureness.__getitem__)
    return outcome


def _prelabel_scan(model: "Model", dataset: Dataset, scan: Scan) -> Prediction | None:
    """None if the scan was left alone."""
    path = saved_labels_path(scan.path, scan.shape)
    stamp, cloud = _stamp(path), dataset.read(scan)
    unapplied = stamp is not None and cloud.label_field != path.name
    if unapplied or _has_work(cloud, scan, model.card.task):
        return None
    prediction = model.predict(
        cloud.xyz, category=known_category(model.card, cloud), faces=cloud.faces, up=cloud.up
    )
    shared = read_part_list(scan.path.parent).parts or cloud.parts
    parts, labels = matched_by_name(shared, prediction.parts, np.asarray(prediction.labels))
    origins = np.where(labels >= 0, Origin.PREDICTED, Origin.NONE).astype(np.uint8)
    category = prediction.category if model.card.task == "classes" else cloud.category
    # The user may have begun on this very scan while the model ran.
    if _stamp(path) != stamp or has_journal(scan.path, scan.shape):
        return None
    saved = SavedLabels(
        labels, origins, parts, fingerprint(cloud.xyz), category, confidence=prediction.mean_confidence
    )
    save_labels(path, saved)
    return prediction


def _has_work(cloud: Cloud, scan: Scan, task: str) -> bool:
    # An origin without a label is a point that was erased by hand.
    by_hand = cloud.origins is not None and bool((cloud.origins >= Origin.ACCEPTED).any())
    has_class = task == "classes" and scan.category is not None
    return (
        cloud.done or by_hand or has_class or cloud.truth() is not None or has_journal(scan.path, scan.shape)
    )


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None
