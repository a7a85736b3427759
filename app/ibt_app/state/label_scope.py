"""Which points Label mode shows. The tools touch no others."""

from functools import reduce

import numpy as np

from ibt_core.geometry.projection import inside_box


class Scope:
    """A point is shown if its part is not hidden, it is in the clipping box, and it was not cut away."""

    def __init__(self, points: np.ndarray) -> None:
        self._points = points
        self.hidden: frozenset[int] = frozenset()
        self.box: np.ndarray | None = None
        """(2, 3) its low and high corners."""
        self.cut: np.ndarray | None = None
        """(N,) bool: the points that were kept."""

    @property
    def narrowed(self) -> bool:
        return self.box is not None or self.cut is not None

    def shows(self, labels: np.ndarray, indices: np.ndarray | slice) -> np.ndarray | None:
        """(n,) bool for these points of a scan with (N,) `labels`; None when everything is shown."""
        tests = (
            [labels[indices] != label for label in self.hidden]
            if len(self.hidden) < 8
            else [np.isin(labels[indices], list(self.hidden), invert=True)]
        )
        if self.box is not None:
            tests.append(inside_box(self._points[indices], *self.box))
        if self.cut is not None:
            tests.append(self.cut[indices])
        return reduce(np.logical_and, tests) if tests else None
