"""Two labellings of one scan, set against each other."""

from dataclasses import dataclass, replace

import numpy as np

from ibt_core import metrics
from ibt_core.cloud import Cloud
from ibt_core.datasets.dataset import number_in, with_numbered_parts
from ibt_core.datasets.matching import Chosen, Matching, check_part_count, find_name, match_labels
from ibt_core.parts import UNLABELLED, Part, part_colour, part_positions
from ibt_core.results import Prediction

AGREE = Part(0, "right", "#aab2bd")
DIFFER = Part(1, "wrong", "#e5383b")

Points = np.ndarray | slice
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Side:
    title: str
    labels: np.ndarray
    """(N,) ids of `parts`; -1 where a point has no label."""
    parts: tuple[Part, ...]
    category: str | None = None
    """The category whose parts a model predicted; None for labels from a file."""
    familiar: bool = True

    @classmethod
    def truth_of(cls, cloud: Cloud) -> "Side":
        truth = cloud.truth()
        return cls.given(
            "Truth", np.full(len(cloud.xyz), UNLABELLED) if truth is None else truth, cloud.parts
        )

    @classmethod
    def given(cls, title: str, labels: np.ndarray, parts: tuple[Part, ...]) -> "Side":
        return cls(title, labels, with_numbered_parts(parts, labels))

    @classmethod
    def predicted(cls, title: str, prediction: Prediction) -> "Side":
        return cls(
            title, np.asarray(prediction.labels), prediction.parts, prediction.category, prediction.familiar
        )

    @property
    def is_numbered(self) -> bool:
        return all(number_in(part.name) is not None for part in self.parts)


@dataclass(frozen=True, eq=False)
class Comparison:
    """While the matching is not certain, each side keeps its own labels and there is no score."""

    first: Side
    second: Side
    """Once matched, both sides have the same parts, with ids 0, 1, 2..."""
    matching: Matching
    """From one side's labels to `targets`."""
    targets: tuple[str, ...]
    owner: str
    """The title of the side whose parts the targets are."""
    confusion: np.ndarray | None
    """(parts, parts) points by the first side's part (rows) and the second's (columns)."""

    @property
    def errors_title(self) -> str:
        """Against another model, a prediction is not wrong but different."""
        return "Differences" if self.first.category else "Errors"

    def errors(self, points: Points = _ALL) -> Side:
        """Where the sides agree and differ. A point that either leaves unlabelled does not count."""
        first, second = self.first.labels[points], self.second.labels[points]
        counted = (first >= 0) & (second >= 0) & (self.confusion is not None)
        return Side(
            self.errors_title,
            np.where(counted, (first != second).view(np.int8), np.int8(UNLABELLED)),
            (AGREE, DIFFER),
        )

    def cell(self, row: int, column: int, points: Points = _ALL) -> np.ndarray:
        """Whether each point is counted in this cell of the confusion matrix."""
        return (self.first.labels[points] == row) & (self.second.labels[points] == column)


def compare(first: Side, second: Side, *, chosen: Chosen | None = None) -> Comparison:
    """Match one side's labels to the other's parts, and count. A model's parts are the ones matched to."""
    check_part_count(first.parts)
    check_part_count(second.parts)
    is_first_fixed = not second.category and bool(
        first.category or (second.is_numbered and not first.is_numbered)
    )
    fixed, loose = (first, second) if is_first_fixed else (second, first)
    parts = fixed.parts
    columns, rows = part_positions(fixed.labels, parts), part_positions(loose.labels, loose.parts)
    columns[columns == len(parts)] = UNLABELLED
    if not fixed.category and fixed.is_numbered == loose.is_numbered:
        parts = _with_extra_parts(parts, loose.parts)
    names = tuple(part.name for part in parts)

    # Two ids of one side may share a name, once the user has merged their parts.
    counts = metrics.confusion_matrix(rows, columns, len(loose.parts), len(parts))
    overlap: dict[str, np.ndarray] = {}
    for part, row in zip(loose.parts, counts, strict=True):
        if row.any():
            overlap[part.name] = overlap.get(part.name, 0) + row
    table = np.array(list(overlap.values())).reshape(len(overlap), len(parts))
    familiar = fixed.familiar and loose.familiar
    matching = match_labels(
        list(overlap), names, table, category=fixed.category, familiar=familiar, chosen=chosen
    )
    if not matching.certain:
        return Comparison(first, second, matching, names, fixed.title, None)

    places = np.append(matching.places([part.name for part in loose.parts], names), UNLABELLED)
    rows = places.astype(np.int32)[rows]
    confusion = metrics.confusion_matrix(rows, columns, len(parts))
    if not confusion.any():
        return Comparison(first, second, replace(matching, certain=False), names, fixed.title, None)
    # A model's parts all count, as in the benchmark. Between two files, only those that occur mean anything.
    counted = (confusion.sum(0) + confusion.sum(1) > 0) | bool(fixed.category or not fixed.is_numbered)
    renumbered = np.append(np.where(counted, np.cumsum(counted) - 1, UNLABELLED), UNLABELLED).astype(np.int32)
    shared = tuple(Part(int(renumbered[n]), p.name, p.colour) for n, p in enumerate(parts) if counted[n])
    fixed = Side(fixed.title, renumbered[columns], shared, fixed.category, fixed.familiar)
    loose = Side(loose.title, renumbered[rows], shared, loose.category, loose.familiar)
    confusion = confusion[np.ix_(counted, counted)]
    if is_first_fixed:
        return Comparison(fixed, loose, matching, names, fixed.title, confusion.T)
    return Comparison(loose, fixed, matching, names, fixed.title, confusion)


def _with_extra_parts(parts: tuple[Part, ...], others: tuple[Part, ...]) -> tuple[Part, ...]:
    """A file need not use every part. Where two files share a name, the other's further parts are real."""
    names = [part.name for part in parts]
    extra = [part for part in others if find_name(part.name, names) is None]
    if len(extra) == len(others):
        return parts
    return parts + tuple(
        Part(part.id, part.name, part_colour(len(parts) + n)) for n, part in enumerate(extra)
    )
