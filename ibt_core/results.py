"""What a model says about a scan. Plain numpy, so that results can cross between processes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ibt_core.parts import Part, named_parts


@dataclass(frozen=True, eq=False)
class Anchors:
    """A few thousand points, spread evenly over a scan, that carry the network's features.

    In a scan of up to 8,192 distinct points, every point is an anchor.
    """

    xyz: np.ndarray
    """(m, 3) float32, in the network's frame: centred, in the unit ball."""
    features: np.ndarray
    """(m, 384) float16: [f1, f2, f3], averaged over the votes."""
    probabilities: np.ndarray
    """(m, parts) float32. No columns for a classification model."""
    owner: np.ndarray
    """(N,) the anchor nearest to each point of the scan; -1 where xyz is not finite."""


@dataclass(frozen=True, eq=False)
class Prediction:
    labels: np.ndarray
    """(N,) indices into `part_names`; -1 where xyz is not finite. A classifier has one part, its class."""
    confidence: np.ndarray
    """(N,) float32, 0 to 1."""
    part_names: tuple[str, ...]
    category: str
    """The category whose parts these are: the one given, or else the one detected."""
    category_scores: dict[str, float]
    """The probability of each of the model's categories, highest first."""
    familiar: bool
    """False when the scan is unlike the training data."""
    up: np.ndarray | None
    """(3,) the object's up direction in the scan's frame, where the model can tell."""
    anchors: Anchors
    device: str
    notes: tuple[str, ...] = ()
    """What the user should know, such as a fall back from the GPU to the CPU."""
    similarity: float | None = None
    """The cosine to the nearest training shape, on which `familiar` rests. None without a bank."""

    @property
    def parts(self) -> tuple[Part, ...]:
        return named_parts(self.part_names)

    @cached_property
    def mean_confidence(self) -> float:
        """The mean over the predicted parts of their points' confidence. Small parts count as in the mIoU."""
        places = np.asarray(self.labels) + 1
        counts, sums = np.bincount(places)[1:], np.bincount(places, self.confidence)[1:]
        return float((sums[counts > 0] / counts[counts > 0]).mean())

    def top_categories(self, count: int = 5) -> list[tuple[str, float]]:
        """The likeliest categories or classes, with their probabilities."""
        return list(self.category_scores.items())[:count]

    def correct(self, indices: ArrayLike, labels: ArrayLike) -> np.ndarray:
        """(N,) labels: this prediction, mended from the right `labels` of the points at `indices`."""
        from ibt_core.labeling.spread import correct

        return correct(self.anchors, self.labels, indices, labels)

    def spread(self, indices: ArrayLike, labels: ArrayLike) -> np.ndarray:
        """(N,) labels in the caller's own classes, from the `labels` of the points at `indices` alone."""
        from ibt_core.labeling.spread import spread

        return spread(self.anchors, indices, labels)


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)
