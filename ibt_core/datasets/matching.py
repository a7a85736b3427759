"""Lining up a scan's labels with a model's parts or classes, and telling whether that is certain."""

import re
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass

import numpy as np

from ibt_core.datasets.benchmarks import SHAPENET_FIRST_ID, SHAPENET_PARTS
from ibt_core.datasets.dataset import number_in
from ibt_core.errors import IbtError

Chosen = Mapping[str, str | None]
"""The user's word on some labels: the name of the part that each stands for, or None to leave it out."""

MOST_PARTS = 256
# Bare ids fit a numbering by chance too often, so the prediction must bear the numbering out on this share.
_CONVINCING_AGREEMENT = 0.6
# Equal ids on both sides are believed unless another pairing is right on this much more of the points.
_SUSPICIOUS_GAIN = 0.3


@dataclass(frozen=True)
class Matching:
    targets: dict[str, str | None]
    """The part that each label stands for; None where its points do not count."""
    certain: bool
    """False when `targets` is only a suggestion, from which no score may be shown."""
    basis: str
    """How the labels were matched, or why they were not, as a phrase."""

    def places(self, labels: Sequence[str], parts: Sequence[str]) -> np.ndarray:
        """(labels,) the index into `parts` of each label; -1 where it does not count."""
        place = {name: index for index, name in enumerate(parts)}
        return np.array([place.get(self.targets.get(label) or "", -1) for label in labels], np.intp)


def check_part_count(parts: Sized) -> None:
    if len(parts) > MOST_PARTS:
        raise IbtError(
            f"{len(parts):,} different labels are too many to be parts: at most {MOST_PARTS} are compared."
        )


def plain(name: str) -> str:
    """A name without its letter case, spacing and plural: "Night stands" equals "night_stand"."""
    word = re.sub(r"[\s_-]+", "", name.casefold())
    return re.sub(r"(?<=[a-z]{3})(?<!s)s$", "", re.sub(r"(?<=[a-z]{2}[al])ves$", "f", word))


def find_name(name: str, among: Sequence[str]) -> str | None:
    """The one entry of `among` that means `name`."""
    if name in among:
        return name
    alike = [candidate for candidate in among if plain(candidate) == plain(name)]
    return alike[0] if len(alike) == 1 else None


def match_by_name(labels: Sequence[str], parts: Sequence[str], chosen: Chosen) -> Matching | None:
    """The matching, if names and the user's choices settle every label. Bare ids are no names."""
    targets = _settled(labels, parts, chosen)
    if len(targets) < len(labels):
        return None
    return Matching(targets, True, "as you chose" if chosen.keys() & set(labels) else "by name")


def match_labels(
    labels: Sequence[str],
    parts: Sequence[str],
    overlap: np.ndarray,
    *,
    category: str | None = None,
    familiar: bool = True,
    chosen: Chosen | None = None,
) -> Matching:
    """Match the labels that occur to `parts`, given their (labels, parts) counts of shared points."""
    if by_name := match_by_name(labels, parts, chosen or {}):
        return by_name
    settled = _settled(labels, parts, chosen or {})
    ids = [label for label in map(number_in, labels) if label is not None]
    if len(ids) == len(labels) and not settled:
        for basis, places in _certain_numberings(np.array(ids), labels, parts, overlap, category, familiar):
            return Matching(
                {label: parts[place] for label, place in zip(labels, places, strict=True)}, True, basis
            )

    open_rows = [row for row, label in enumerate(labels) if label not in settled]
    free = [column for column, part in enumerate(parts) if part not in settled.values()]
    suggested = {row: int(overlap[row].argmax()) for row in open_rows}
    for row, column in zip(*_best_pairs(overlap[np.ix_(open_rows, free)]), strict=True):
        suggested[open_rows[row]] = free[column]
    targets = {
        label: settled[label] if label in settled else parts[suggested[row]]
        for row, label in enumerate(labels)
    }
    unknown = ", ".join(labels[row] for row in open_rows[:6]) + ("…" if len(open_rows) > 6 else "")
    return Matching(targets, False, f"nothing tells what these stand for: {unknown}")


def _settled(labels: Sequence[str], parts: Sequence[str], chosen: Chosen) -> dict[str, str | None]:
    targets: dict[str, str | None] = {}
    for label in labels:
        if label in chosen and chosen[label] is None:
            targets[label] = None
        elif (label in chosen or number_in(label) is None) and (
            found := find_name(chosen.get(label) or label, parts)
        ):
            targets[label] = found
    return targets


def _certain_numberings(
    ids: np.ndarray,
    labels: Sequence[str],
    parts: Sequence[str],
    overlap: np.ndarray,
    category: str | None,
    familiar: bool,
) -> Iterator[tuple[str, np.ndarray]]:
    """Each usual way to number the parts that these ids leave no doubt about, with the place of each id."""

    def agreement(places: np.ndarray) -> float:
        return float(overlap[np.arange(len(ids)), places].sum() / max(overlap.sum(), 1))

    best = float(overlap[_best_pairs(overlap)].sum() / max(overlap.sum(), 1))
    if set(labels) <= set(parts):
        places = np.array([parts.index(label) for label in labels])
        if best - agreement(places) < _SUSPICIOUS_GAIN:
            yield "by equal ids", places
    if not familiar:
        return
    numberings = {0: "as ids counted from 0", 1: "as ids counted from 1"}
    if category and SHAPENET_PARTS.get(category) == tuple(parts):
        numberings[SHAPENET_FIRST_ID[category]] = "as ShapeNet's ids 0..49"
    for first_id, basis in numberings.items():
        places = ids - first_id
        if places.min() < 0 or places.max() >= len(parts):
            continue
        # No other numbering comes near ShapeNet's higher ids, so they need no support from the prediction.
        if first_id > len(parts) or (len(ids) > 1 and agreement(places) >= max(best, _CONVINCING_AGREEMENT)):
            yield basis, places


def _best_pairs(overlap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns, each used once, taken in order of their shared points."""
    rows: list[int] = []
    columns: list[int] = []
    left = overlap.astype(np.int64)
    for _ in range(min(left.shape)):
        row, column = divmod(int(left.argmax()), left.shape[1])
        rows.append(row)
        columns.append(column)
        left[row], left[:, column] = -1, -1
    return np.array(rows, np.intp), np.array(columns, np.intp)
