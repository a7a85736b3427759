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
        # einsum, because a BLAS call would leave threads spinning on the cores that torch needs next.
        known = self.directions.astype(np.float32)
        return np.einsum("nc,mc->nm", _unit(shapes - self.centre), _unit(known)).max(1)


def build_bank(known: np.ndarray, held_out: np.ndarray) -> Bank:
    """A bank of (m, 1024) training features that calls 3% of the (n, 1024) held-out ones unfamiliar."""
    centre = known.mean(0, dtype=np.float32)
    centred = known - centre
    directions = np.rint(127 * centred / np.abs(centred).max(1, keepdims=True).clip(min=1e-12)).astype(
        np.int8
    )
    similarity = Bank(centre, directions, np.zeros(())).similarity(held_out)
    return Bank(centre, directions, np.array(np.quantile(similarity, FALSE_ALARMS), np.float32))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.einsum("nc,nc->n", rows, rows)).clip(min=1e-12)[:, None]
