"""What is recorded about one scan. Its labels are left unmatched, so a new matching needs no new run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.config import ModelCard
from ibt_core.datasets import Dataset
from ibt_core.datasets.matching import check_part_count, find_name
from ibt_core.metrics import confusion_matrix
from ibt_core.models import DEFAULT_MODEL
from ibt_core.parts import part_positions
from ibt_core.results import Prediction

# The models are trained with smoothed labels, so even their surest answers stay well below 1.
SURE_OF_PART = 0.9
SURE_OF_CLASS = 0.7


@dataclass(frozen=True)
class Scoring:
    """How the scans are put to the model."""

    points: int | None = None
    """Score as the paper does: one pass, on this many points of each scan. None scores every point."""
    votes: int | None = None
    """Passes over each scan; None for the model's default."""
    variant: str = ""
    """Names a change made to each scan first, such as a rotation."""

    def __str__(self) -> str:
        method = f"one pass on {self.points:,} points" if self.points else "all points"
        return ", ".join(filter(None, (method, f"{self.votes} votes" if self.votes else "", self.variant)))


@dataclass(frozen=True, eq=False)
class ScanScore:
    name: str
    labels: tuple[str, ...] = ()
    """Names of the true labels that occur: parts, or the scan's one class. Empty for a scan without any."""
    counts: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.int64))
    """(labels, the model's parts or classes): points, or the scan itself, by truth and prediction."""
    sure: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.int64))
    """Likewise, where the model was sure."""
    category: str = ""
    """The model's category whose parts were predicted. Empty for a classifier."""
    category_given: bool = False
    detected: str = ""
    familiar: bool = True
    seen: bool = False
    """The scan was in the model's training data."""
    error: str = ""
    """Why the scan could not be read or predicted."""
    stamp: str = ""
    """Of the scan's files, when they were read."""


def bundled_model_for(dataset: Dataset) -> str:
    """The default model for parts. For classes, the aligned one where the data says which way is up."""
    if dataset.task == "parts":
        return DEFAULT_MODEL
    return "modelnet40-aligned" if dataset.up else "modelnet40"


def known_category(card: ModelCard, cloud: Cloud) -> str | None:
    """The model's category that the scan is known to be: by its class, or else by the names of its parts."""
    if card.task == "classes":
        return None
    if cloud.category and (
        found := find_name(cloud.category, [category.name for category in card.categories])
    ):
        return found
    names = [part.name for part in cloud.parts]
    fitting = [
        c.name for c in card.categories if len(names) > 1 and all(find_name(n, c.parts) for n in names)
    ]
    return fitting[0] if len(fitting) == 1 else None


def predicted_names(card: ModelCard, category: str) -> Sequence[str]:
    """What the columns of a score's `counts` stand for."""
    if card.task == "classes":
        return [known.name for known in card.categories]
    return card.categories[card.category_index(category)].parts


def has_truth(card: ModelCard, cloud: Cloud) -> bool:
    return cloud.category is not None if card.task == "classes" else cloud.truth() is not None


def score_scan(name: str, cloud: Cloud, prediction: Prediction, card: ModelCard, *, seen: bool) -> ScanScore:
    """Count a prediction against the scan's truth, which it must have."""
    detected, probability = next(iter(prediction.category_scores.items()))
    category = prediction.category if card.task == "parts" else ""
    if card.task == "classes":
        labels = [cloud.category or ""]
        counts = np.array([[known == detected for known in predicted_names(card, category)]], np.int64)
        sure = counts * (probability >= SURE_OF_CLASS)
    else:
        check_part_count(cloud.parts)
        truth = cloud.truth()
        assert truth is not None
        rows, size = part_positions(truth, cloud.parts), (len(cloud.parts), len(prediction.part_names))
        counts = confusion_matrix(rows, prediction.labels, *size)
        sure = confusion_matrix(
            rows, np.where(prediction.confidence >= SURE_OF_PART, prediction.labels, -1), *size
        )
        occurs = counts.sum(1) > 0
        labels = [part.name for part, present in zip(cloud.parts, occurs, strict=True) if present]
        counts, sure = counts[occurs], sure[occurs]
    given = known_category(card, cloud) is not None
    return ScanScore(
        name, tuple(labels), counts, sure, category, given, detected, bool(prediction.familiar), seen
    )
