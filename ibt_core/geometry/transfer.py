"""Carrying values from the few points that the network saw to every point of a scan."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

from ibt_core.geometry.frame import Frame, chunks

_MOST_SITES = 1 << 17
_GRID = 256
# In the network's frame. Strays further out take the values of the place where they cross this box.
_BOX = 1.25
_SOFTENING = 0.01
_WORTH_THREADS = 20_000


class Sites(NamedTuple):
    """Where values are computed: a small scan's own points, or the occupied cells of a fine grid."""

    points: np.ndarray
    """(s, 3) in the frame."""
    of_row: np.ndarray
    """(N,) int32 site of each point of the scan; -1 where xyz is not finite."""

    def spread(self, values: np.ndarray, missing: float) -> np.ndarray:
        """(s,) values as (N,), with `missing` where xyz is not finite."""
        table = np.append(values, np.array([missing], values.dtype))
        spread = np.empty(len(self.of_row), values.dtype)
        for chunk in chunks(len(spread)):
            table.take(self.of_row[chunk], out=spread[chunk], mode="wrap")
        return spread


def find_sites(xyz: np.ndarray, frame: Frame) -> Sites:
    """Sites for (N, 3) points. There are at most 131,072, so later work does not grow with N."""
    if len(xyz) <= _MOST_SITES:
        finite = np.isfinite(xyz).all(1)
        points = np.nan_to_num(frame.apply(xyz[finite])).clip(-_BOX, _BOX)
        return Sites(points, np.where(finite, np.cumsum(finite) - 1, -1).astype(np.int32))
    cell_of_row, cells = _occupy_grid(xyz, frame)
    # A cell is a quarter of the gap between seen points. Scans that occupy too many get larger cells.
    corners = np.stack(np.unravel_index(cells, (_GRID,) * 3), 1)
    site_of_cell, side = np.arange(len(cells)), 1
    while len(corners) > _MOST_SITES:
        merged, parent = np.unique(np.ravel_multi_index(corners.T // 2, (_GRID,) * 3), return_inverse=True)
        corners = np.stack(np.unravel_index(merged, (_GRID,) * 3), 1)
        site_of_cell, side = parent[site_of_cell], 2 * side
    table = np.zeros(_GRID**3 + 1, np.int32)
    table[cells], table[-1] = site_of_cell, -1
    for chunk in chunks(len(xyz)):
        cell_of_row[chunk] = table[cell_of_row[chunk]]
    return Sites((corners + 0.5) * (2 * _BOX * side / _GRID) - _BOX, cell_of_row)


def nearest(seen: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n,) int32 row of the nearest of (m, 3) `seen` to each of (n, 3) `points`."""
    return _query(seen, points, 1)[1][:, 0].astype(np.int32)


def blend(seen: np.ndarray, points: np.ndarray, count: int) -> csr_array:
    """The (n, m) matrix that gives each of (n, 3) `points` a mean of its `count` nearest of (m, 3) `seen`."""
    count = min(count, len(seen))
    distances, rows = _query(seen, points, count)
    weights = 1 / np.square(distances.astype(np.float32) + _SOFTENING)
    weights /= weights.sum(1, keepdims=True)
    starts = np.arange(len(points) + 1) * count
    return csr_array((weights.ravel(), rows.ravel(), starts), shape=(len(points), len(seen)))


def _query(seen: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    workers = -1 if len(points) > _WORTH_THREADS else 1
    return cKDTree(seen).query(points, range(1, count + 1), workers=workers)


def _occupy_grid(xyz: np.ndarray, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """(N,) int32 cell of each point, `_GRID ** 3` where it is not finite; and the occupied cells."""
    grid = frame.then(Frame(np.full(3, -_BOX), np.eye(3), 2 * _BOX / _GRID))
    cell_of_row = np.empty(len(xyz), np.int32)
    occupied = np.zeros(_GRID**3 + 1, bool)
    for chunk in chunks(len(xyz)):
        points = grid.columns(xyz[chunk])
        suspect = np.flatnonzero(~np.isfinite(points).all(0))
        points[:, suspect] = 0
        x, y, z = points.clip(0, _GRID - 1, out=points).astype(np.int32)
        cells = (x * _GRID + y) * _GRID + z
        cells[suspect[~np.isfinite(xyz[chunk][suspect]).all(1)]] = _GRID**3
        cell_of_row[chunk] = cells
        occupied[cells] = True
    return cell_of_row, np.flatnonzero(occupied[:-1])
