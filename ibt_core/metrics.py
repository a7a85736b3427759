"""Scores from confusion matrices, as the benchmarks define them. All are shares from 0 to 1."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TypeVar

import numpy as np

Key = TypeVar("Key", bound=Hashable)


def confusion_matrix(
    truth: np.ndarray, predicted: np.ndarray, rows: int, columns: int | None = None
) -> np.ndarray:
    """(rows, columns) counts of (N,) true against predicted indices; square unless `columns` is given.

    A point with either index out of range, such as an unlabelled one, is not counted.
    """
    columns = rows if columns is None else columns
    counted = (truth >= 0) & (truth < rows) & (predicted >= 0) & (predicted < columns)
    cells = truth[counted].astype(np.int64) * columns + predicted[counted]
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)


def part_ious(confusion: np.ndarray) -> np.ndarray:
    """(parts,) intersection over union. A part absent from both truth and prediction scores 1."""
    intersection = np.diag(confusion)
    union = confusion.sum(0) + confusion.sum(1) - intersection
    return np.where(union > 0, intersection / np.maximum(union, 1), 1.0)


def shape_miou(confusion: np.ndarray) -> float:
    """The mean IoU of one shape, over all the parts of its category."""
    return float(part_ious(confusion).mean())


def accuracy(confusion: np.ndarray) -> float:
    """The share of points, or of scans (OA), that are right."""
    return float(np.trace(confusion) / max(confusion.sum(), 1))


def row_shares(confusion: np.ndarray) -> np.ndarray:
    """Each cell as a share of its true part or class."""
    return confusion / np.maximum(confusion.sum(1, keepdims=True), 1)


def category_means(scores: Iterable[tuple[Key, float]]) -> dict[Key, float]:
    """The mean of (category, shape mIoU) pairs within each category."""
    grouped = defaultdict(list)
    for category, score in scores:
        grouped[category].append(score)
    return {category: float(np.mean(values)) for category, values in grouped.items()}


def instance_miou(scores: Iterable[tuple[Key, float]]) -> float:
    """The mean of (category, shape mIoU) pairs, every shape counting alike."""
    return float(np.mean([score for _, score in scores]))


def class_miou(scores: Iterable[tuple[Key, float]]) -> float:
    """The mean of (category, shape mIoU) pairs, every category counting alike."""
    return float(np.mean(list(category_means(scores).values())))
