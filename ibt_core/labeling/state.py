"""A scan's labels, and the patch: the one way in which they change."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ibt_core.geometry.frame import chunks
from ibt_core.parts import Part


@dataclass(frozen=True)
class Facts:
    """What is said of a scan as a whole."""

    parts: tuple[Part, ...] = ()
    category: str | None = None
    done: bool = False


@dataclass(frozen=True, eq=False)
class Patch:
    """New values for some points, and perhaps new facts. It is small, since history and journal hold many."""

    where: np.ndarray
    """uint32 indices; or, for a large change, uint8 with a bit for each point of the scan."""
    labels: np.ndarray
    """One value for all; or one for each index, or for each point of the scan."""
    origins: np.ndarray
    facts: Facts | None = None

    @property
    def nbytes(self) -> int:
        parts = 0 if self.facts is None else len(self.facts.parts)
        return self.where.nbytes + self.labels.nbytes + self.origins.nbytes + 500 + 8 * parts


@dataclass(eq=False)
class LabelState:
    labels: np.ndarray
    """(N,) int32 part ids; -1 where a point has none."""
    origins: np.ndarray
    """(N,) uint8 `Origin`. A point erased by hand has no label and the origin HAND."""
    facts: Facts

    def change(
        self,
        where: np.ndarray,
        labels: np.ndarray | int,
        origins: np.ndarray | int,
        facts: Facts | None = None,
    ) -> tuple[Patch, Patch]:
        """Give new values to some points. Returns the patches that redo and undo this.

        `where` is (n,) distinct indices or an (N,) mask. Values are one for all, or as many as `where`.
        """
        if where.dtype == bool and not self.is_large(int(np.count_nonzero(where))):
            where = np.flatnonzero(where)
            labels, origins = (
                values[where] if isinstance(values, np.ndarray) else values for values in (labels, origins)
            )
        packed, rows = (
            (np.packbits(where), slice(None)) if where.dtype == bool else (where.astype(np.uint32), where)
        )
        redo = Patch(packed, narrowed(labels), narrowed(origins), facts)
        undo = Patch(packed, narrowed(self.labels[rows]), narrowed(self.origins[rows]), facts and self.facts)
        self.apply([redo])
        return redo, undo

    def is_large(self, count: int) -> bool:
        """Whether passes over the whole scan cost less than picking out this many of its points."""
        return 6 * count > len(self.labels)

    def apply(self, patches: Sequence[Patch]) -> None:
        for patch in patches:
            large = patch.where.dtype == np.uint8
            where = (
                np.unpackbits(patch.where, count=len(self.labels)) if large else patch.where.astype(np.intp)
            )
            for array, values in ((self.labels, patch.labels), (self.origins, patch.origins)):
                if large:
                    _blend(array, np.broadcast_to(values, array.shape), where)
                else:
                    array[where] = values
            self.facts = patch.facts or self.facts

    def copy(self) -> "LabelState":
        return LabelState(self.labels.copy(), self.origins.copy(), self.facts)


def _blend(array: np.ndarray, values: np.ndarray, mask: np.ndarray) -> None:
    """`array[mask] = values[mask]` with no branch for each point, which is slow on a scattered mask."""
    for rows in chunks(len(array)):
        array[rows] ^= (array[rows] ^ values[rows].astype(array.dtype)) * mask[rows]


def narrowed(values: np.ndarray | int) -> np.ndarray:
    """Whole numbers in the smallest type that holds them, and as a single value if all are the same."""
    values = np.atleast_1d(values)
    least, most = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    return (values[:1] if least == most else values).astype(np.min_scalar_type(min(least, -most - 1)))
