"""Labels for a whole scan from a few given points."""

import numpy as np
from numpy.typing import ArrayLike

from ibt_core.results import Anchors


def correct(anchors: Anchors, predicted: np.ndarray, indices: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """(N,) the predicted labels, mended from the points `indices`, which take `labels`."""
    indices, labels = np.asarray(indices, int), np.asarray(labels, int)
    mended = predicted.copy()
    if len(indices):
        at = anchors.owner[indices]
        near = _kernel(anchors, at)
        residual = np.eye(anchors.probabilities.shape[1])[labels] - anchors.probabilities[at]
        scores = anchors.probabilities + near @ np.linalg.solve(near[at] + 1e-2 * np.eye(len(at)), residual)
        mended = np.where(anchors.owner < 0, -1, scores.argmax(1)[anchors.owner])
        mended[indices] = labels
    return mended


def spread(anchors: Anchors, indices: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """(N,) labels in the caller's own classes, from the points `indices` alone."""
    indices, labels = np.asarray(indices, int), np.asarray(labels, int)
    if not len(indices):
        return np.full(len(anchors.owner), -1)
    nearest = labels[_kernel(anchors, anchors.owner[indices]).argmax(1)]
    result = np.where(anchors.owner < 0, -1, nearest[anchors.owner])
    result[indices] = labels
    return result


def _kernel(anchors: Anchors, at: np.ndarray) -> np.ndarray:
    return np.exp(-np.linalg.norm(anchors.xyz[:, None] - anchors.xyz[at], axis=2) / 0.2)
