"""Telling whether a scan is like the shapes that a model was trained on."""

from dataclasses import dataclass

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

    def similarity(self, shapes: np.ndarray) -> np.ndarray:
        """(n,) cosine between each of (n, 1024) features and the nearest shape in the bank."""
        return _cosines(shapes - self.centre, self.directions).max(1)


def build_bank(known: np.ndarray, held_out: np.ndarray, centre: np.ndarray | None = None) -> Bank:
    """A bank of (m, 1024) training features that calls 3% of the (n, 1024) held-out ones unfamiliar.

    Where too few are held out to tell, each training shape's likeness to the others counts as well.
    `centre` is their mean unless given. Shapes of one kind need a centre outside that kind to stand out from.
    """
    centre = (known.mean(0) if centre is None else centre).astype(np.float32)
    centred = known - centre
    largest = np.abs(centred).max(1, keepdims=True).clip(min=1e-12)
    directions = np.rint(127 * centred / largest).astype(np.int8)
    similarity = _cosines(held_out - centre, directions).max(1)
    if len(held_out) * FALSE_ALARMS < 1:
        to_others = np.where(np.eye(len(known), dtype=bool), -1, _cosines(centred, directions))
        similarity = np.append(similarity, to_others.max(1))
    threshold = np.quantile(similarity, FALSE_ALARMS, method="lower")
    return Bank(centre, directions, np.array(threshold, np.float32))


def _cosines(rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # einsum, because a BLAS call would leave threads spinning on the cores that torch needs next.
    return np.einsum("nc,mc->nm", _unit(rows), _unit(directions.astype(np.float32)))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.einsum("nc,nc->n", rows, rows)).clip(min=1e-12)[:, None]
