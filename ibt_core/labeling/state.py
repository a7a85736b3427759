"""A scan's labels, and the patch: the one way in which they change."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ibt_core.parts import Part

_NOWHERE = np.empty(0, np.uint32)


@dataclass(frozen=True)
class Facts:
    """What is said of a scan as a whole."""

    parts: tuple[Part, ...] = ()
    category: str | None = None
    done: bool = False


@dataclass(frozen=True, eq=False)
class Patch:
    """New values for some points, and perhaps new facts. It is small, since history and journal hold many."""

    where: np.ndarray = field(default_factory=_NOWHERE.copy)
    """uint32 indices; or uint8, a bit for each point of the scan, where that is shorter."""
    labels: np.ndarray = field(default_factory=_NOWHERE.copy)
    """A value for each of those points, or one for all."""
    origins: np.ndarray = field(default_factory=_NOWHERE.copy)
    facts: Facts | None = None

    @property
    def nbytes(self) -> int:
        parts = 0 if self.facts is None else len(self.facts.parts)
        return self.where.nbytes + self.labels.nbytes + self.origins.nbytes + 500 + 8 * parts

    def indices(self) -> np.ndarray:
        if self.where.dtype == np.uint8:
            return np.flatnonzero(np.unpackbits(self.where).view(bool))
        return self.where.astype(np.intp)


@dataclass(eq=False)
class LabelState:
    labels: np.ndarray
    """(N,) int32 part ids; -1 where a point has none."""
    origins: np.ndarray
    """(N,) uint8 `Origin`. A point erased by hand has no label and the origin HAND."""
    facts: Facts

    def change(
        self,
        indices: np.ndarray,
        labels: np.ndarray | int,
        origins: np.ndarray | int,
        facts: Facts | None = None,
    ) -> tuple[Patch, Patch]:
        """Give the ascending `indices` new values. Returns the patches that redo and undo this."""
        where = self._packed(indices)
        redo = Patch(where, narrowed(labels), narrowed(origins), facts)
        before = narrowed(self.labels.take(indices)), narrowed(self.origins.take(indices))
        undo = Patch(where, *before, None if facts is None else self.facts)
        self._write(indices, redo)
        return redo, undo

    def apply(self, patches: Sequence[Patch]) -> np.ndarray:
        """Apply the patches in turn. Returns the indices that they touch."""
        touched = [patch.indices() for patch in patches]
        for indices, patch in zip(touched, patches, strict=True):
            self._write(indices, patch)
        return touched[0] if len(touched) == 1 else np.concatenate([_NOWHERE.astype(np.intp), *touched])

    def copy(self) -> "LabelState":
        return LabelState(self.labels.copy(), self.origins.copy(), self.facts)

    def _write(self, indices: np.ndarray, patch: Patch) -> None:
        for array, values in ((self.labels, patch.labels), (self.origins, patch.origins)):
            array[indices] = values[0] if len(values) == 1 else values.astype(array.dtype)
        self.facts = patch.facts or self.facts

    def _packed(self, indices: np.ndarray) -> np.ndarray:
        if 32 * len(indices) <= len(self.labels):
            return indices.astype(np.uint32)
        mask = np.zeros(len(self.labels), bool)
        mask[indices] = True
        return np.packbits(mask)


def narrowed(values: np.ndarray | int) -> np.ndarray:
    """Whole numbers in the smallest type that holds them, and as a single value if all are the same."""
    values = np.atleast_1d(values)
    least, most = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    return (values[:1] if least == most else values).astype(np.min_scalar_type(min(least, -most - 1)))
