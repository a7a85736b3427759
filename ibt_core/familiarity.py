"""Telling whether a scan is like the shapes that a model was trained on."""

from dataclasses import dataclass, field

import numpy as np

FALSE_ALARMS = 0.03


@dataclass(frozen=True, eq=False)
class Bank:
    """Training shapes' global features `g`, centred and kept as directions."""

    centre: np.ndarray
    """(1024,) float32."""
    directions: np.ndarray
    """(m, 1024) int8, each row scaled to fill the type."""
    threshold: np.ndarray
    """() float32: the least similarity of a familiar shape."""
    strangers: np.ndarray = field(default_factory=lambda: np.empty((0, 1024), np.int8))
    """(s, 1024) int8 directions of what is no object yet resembles one, as a landscape does a table's top."""

    def similarity(self, shapes: np.ndarray) -> np.ndarray:
        """(n,) cosine between each of (n, 1024) features and the nearest shape in the bank."""
        return _cosines(shapes - self.centre, self.directions).max(1)

    def judge(self, votes: np.ndarray) -> tuple[bool, float]:
        """Whether the scan whose passes gave these (V, 1024) features is familiar, and its similarity."""
        similarity = self.similarity(votes).mean()
        to_strangers = _cosines(votes - self.centre, self.strangers).max(1, initial=-1).mean()
        return bool(similarity >= max(self.threshold, to_strangers)), float(similarity)


def build_bank(
    known: np.ndarray,
    held_out: np.ndarray,
    centre: np.ndarray | None = None,
    strangers: np.ndarray | None = None,
) -> Bank:
    """A bank of (m, 1024) training features that calls 3% of the (n, 1024) held-out ones unfamiliar.

    Where too few are held out to tell, each training shape's likeness to the others counts as well.
    `centre` is their mean unless given. Shapes of one kind need a centre outside that kind to stand out from.
    A scan that is nearest to one of the (s, 1024) `strangers` is unfamiliar, and counts toward the 3%.
    """
    centre = (known.mean(0) if centre is None else centre).astype(np.float32)
    directions, others = (
        _directions(g - centre) for g in (known, known[:0] if strangers is None else strangers)
    )
    similarity = _cosines(held_out - centre, directions).max(1)
    similarity[similarity < _cosines(held_out - centre, others).max(1, initial=-1)] = -1
    if len(held_out) * FALSE_ALARMS < 1:
        to_others = np.where(np.eye(len(known), dtype=bool), -1, _cosines(known - centre, directions))
        similarity = np.append(similarity, to_others.max(1))
    threshold = np.quantile(similarity, FALSE_ALARMS, method="lower")
    return Bank(centre, directions, np.array(threshold, np.float32), others)


def _directions(rows: np.ndarray) -> np.ndarray:
    return np.rint(127 * rows / np.abs(rows).max(1, keepdims=True).clip(min=1e-12)).astype(np.int8)


def _cosines(rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # einsum, because a BLAS call would leave threads spinning on the cores that torch needs next.
    return np.einsum("nc,mc->nm", _unit(rows), _unit(directions.astype(np.float32)))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.einsum("nc,nc->n", rows, rows)).clip(min=1e-12)[:, None]
