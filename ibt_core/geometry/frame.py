"""Frames that take a scan's pose, offset and units away."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ibt_core.config import UP_AXES
from ibt_core.errors import IbtError

# Rows at a time: few enough to stay in cache, which makes a pass several times faster than whole arrays.
CHUNK = 1 << 14


@dataclass(frozen=True, eq=False)
class Frame:
    """A point of the scan is at `axes @ (xyz - origin) / scale` in this frame."""

    origin: np.ndarray
    """(3,) float64, in the scan's units."""
    axes: np.ndarray
    """(3, 3) orthonormal rows. They may mirror."""
    scale: float

    def columns(self, xyz: np.ndarray) -> np.ndarray:
        """(n, 3) scan coordinates as (3, n) float64 in this frame, the layout in which numpy is fast."""
        with np.errstate(invalid="ignore", over="ignore"):
            return (self.axes / self.scale) @ np.subtract(xyz.T, self.origin[:, None], order="C")

    def apply(self, xyz: np.ndarray) -> np.ndarray:
        """(n, 3) scan coordinates in this frame."""
        return np.ascontiguousarray(self.columns(xyz).T)

    def undo(self, points: np.ndarray) -> np.ndarray:
        """(n, 3) points of this frame in the scan's coordinates."""
        return points @ self.axes * self.scale + self.origin

    def then(self, inner: "Frame") -> "Frame":
        """The frame that applies this one, then `inner`."""
        return Frame(self.undo(inner.origin), inner.axes @ self.axes, self.scale * inner.scale)


def chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK) for start in range(0, count, CHUNK))


def principal_frame(blocks: Callable[[], Iterable[tuple[np.ndarray, np.ndarray]]]) -> Frame:
    """The frame of the principal axes, largest variance first, whose unit is the root mean square radius.

    `blocks` yields (3, n) points near the origin with their (n,) weights, and is called twice.
    Each axis points to where the third moment is positive.
    """
    total, first, second = 0.0, np.zeros(3), np.zeros((3, 3))
    for points, weights in blocks():
        weighted = points * weights
        total += weights.sum()
        first += weighted.sum(1)
        second += [[np.einsum("n,n", a, b) for b in points] for a in weighted]
    mean = first / total
    variances, vectors = np.linalg.eigh(second / total - np.outer(mean, mean))
    axes = vectors.T[::-1]
    third = np.zeros(3)
    for points, weights in blocks():
        turned = axes @ (points - mean[:, None])
        third += np.einsum("an,an->a", turned * turned, turned * weights)
    radius = float(np.sqrt(max(variances.sum(), 0)))
    return Frame(mean, axes * np.where(third < 0, -1, 1)[:, None], radius or 1.0)


def axis_vector(name: str) -> np.ndarray:
    """The (3,) unit vector of an axis such as "z" or "-y"."""
    axis = name.strip().lower().removeprefix("+")
    if axis not in UP_AXES:
        raise IbtError(f"{name!r} is no up axis. Choose one of: {', '.join(UP_AXES)}.")
    return np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1)


def upright_axes(scan_up: str, model_up: str) -> np.ndarray:
    """The (3, 3) smallest rotation that turns one up axis onto the other. Between Y and Z it keeps X."""
    start, end = axis_vector(scan_up), axis_vector(model_up)
    cosine = start @ end
    if cosine < 0:
        return np.diag(np.where(np.arange(3) == np.argmin(np.abs(start)), 1.0, -1.0))
    turn = np.outer(end, start) - np.outer(start, end)
    return np.eye(3) + turn + turn @ turn / (1 + cosine)


def snap(points: np.ndarray) -> np.ndarray:
    """Framed points on a grid of 2^-16, which removes the rounding noise that a change of pose leaves."""
    return np.rint(points * 2.0**16) / 2.0**16 + 0.0  # Adding zero turns -0.0 into 0.0.
