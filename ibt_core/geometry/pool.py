"""Cutting a scan of any size down to a pool of points, the same ones whatever its order, pose and units."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ibt_core.errors import IbtError
from ibt_core.geometry.frame import Frame, chunks, principal_frame, snap
from ibt_core.geometry.strays import WILD_GAP, reach
from ibt_core.progress import Progress, no_progress

POOL_SIZE = 32768
# No plane or lattice that lies along the principal axes is square to this direction.
SKEW = np.array([0.7548776662466927, 0.5698402909980532, 0.3247179572447460])
_SLICES = 4001
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)


class Pool(NamedTuple):
    rows: np.ndarray
    """(m,) rows of the scan: distinct, finite points, none wildly far from the rest."""
    points: np.ndarray
    """(m, 3) those points in `frame`, snapped and sorted."""
    frame: Frame
    """The principal frame of the whole scan."""


def draw_pool(xyz: np.ndarray, progress: Progress = no_progress) -> Pool:
    """At most `POOL_SIZE` of (N, 3) points, each as likely as any other. Memory does not grow with N."""
    rows = _lowest_keys(xyz, _hash_of_bits)
    if not len(rows):
        raise IbtError("The scan has no point with finite coordinates.")
    centre = np.median(xyz[rows], axis=0)
    with np.errstate(over="ignore"):
        radii = np.hypot.reduce(xyz[rows] - centre, axis=1)
    ball = Frame(centre, np.eye(3), WILD_GAP * reach(radii, WILD_GAP) or 1.0)
    complete = len(rows) < POOL_SIZE
    source = xyz[rows] if complete else xyz

    def tame_blocks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        progress(0.05, "Finding the scan's axes")
        for chunk in chunks(len(source)):
            points = ball.columns(source[chunk])
            inside = _inside(points)
            points = points if inside.all() else points.compress(inside, axis=1)
            yield points, np.ones(points.shape[1])

    principal = principal_frame(tame_blocks)
    frame = ball.then(principal)
    across_slices = _SLICES * SKEW @ principal.axes / principal.scale

    def depth_in_slice(block: np.ndarray) -> np.ndarray:
        # The lowest keys are thousands of very thin slices through the scan, which move and turn with it.
        points = ball.columns(block)
        with np.errstate(invalid="ignore", over="ignore"):
            depth = np.einsum("a,an->n", across_slices, points) - across_slices @ principal.origin + 0.5
            return np.where(_inside(points), depth - np.floor(depth), np.nan)

    progress(0.08, "Sampling the scan")
    rows = rows[_inside(ball.columns(source))] if complete else _lowest_keys(xyz, depth_in_slice)
    points = snap(frame.apply(xyz[rows]))
    order = np.lexsort(points.T[::-1])
    return Pool(rows[order], points[order], frame)


def _inside(points: np.ndarray) -> np.ndarray:
    return np.einsum("an,an->n", points, points) <= 1


def _hash_of_bits(block: np.ndarray) -> np.ndarray:
    """(n,) keys from 0 to 1 from each point's own coordinates alone; NaN where those are not finite."""
    columns = np.add(block.T, 0.0, dtype=np.float64, order="C")
    mixed = np.zeros(len(block), np.uint64)
    for bits, mixer in zip(columns.view(np.uint64), _MIXERS, strict=True):
        mixed ^= bits
        mixed ^= mixed >> np.uint64(32)
        mixed *= mixer
    keys = (mixed >> np.uint64(11)).view(np.int64) * 2.0**-53
    return np.where(np.isfinite(columns).all(0), keys, np.nan)


def _lowest_keys(xyz: np.ndarray, key: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A row for each of the `POOL_SIZE` lowest distinct keys, in the order of the keys. NaN is no key."""
    keys: list[np.ndarray] = [np.empty(0)]
    rows: list[np.ndarray] = [np.empty(0, np.intp)]
    limit, waiting = np.inf, 0

    def cut() -> None:
        distinct, first = np.unique(np.concatenate(keys), return_index=True)
        keys[:], rows[:] = [distinct[:POOL_SIZE]], [np.concatenate(rows)[first[:POOL_SIZE]]]

    for chunk in chunks(len(xyz)):
        found = key(xyz[chunk])
        low = np.flatnonzero(found < limit)
        keys.append(found[low])
        rows.append(low + chunk.start)
        waiting += len(low)
        if waiting > 2 * POOL_SIZE:
            cut()
            limit, waiting = keys[0][-1] if len(keys[0]) == POOL_SIZE else np.inf, 0
    cut()
    return rows[0]
