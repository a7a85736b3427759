"""From any scan to what the network was trained on: an even, centred, framed surface without strays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from ibt_core.config import Preparation
from ibt_core.errors import IbtError
from ibt_core.geometry.frame import Frame, principal_frame, snap, upright_axes
from ibt_core.geometry.pool import draw_pool
from ibt_core.geometry.sampling import area_weights, even_sample, sample_surface
from ibt_core.geometry.strays import find_strays
from ibt_core.progress import Progress, no_progress

_MESH_SAMPLES = 16384
_DENSITY_NEIGHBOURS = 13
_FEWEST_TO_JUDGE = 64


@dataclass(frozen=True, eq=False)
class Prepared:
    """Up to 32,768 points of a scan's surface. Points that are near in the list are near in space."""

    points: np.ndarray
    """(m, 3) float32 in `frame`: centred, the farthest at distance 1."""
    weights: np.ndarray
    """(m,) the share of the surface that each point stands for."""
    rows: np.ndarray | None
    """(m,) their rows in the scan. None for a mesh, whose points lie between its vertices."""
    frame: Frame

    def sample(self, count: int, vote: int = 0, votes: int = 1) -> np.ndarray:
        """Places in `points` of an even sample of at most `count`. Votes share few points."""
        return even_sample(self.weights, count, (vote + 0.5) / votes)


def as_xyz(xyz: ArrayLike) -> np.ndarray:
    """Coordinates as an (N, 3) array of floats, with no copy if they are one."""
    try:
        points = np.asarray(xyz)
        points = points if points.dtype in (np.float32, np.float64) else points.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise IbtError(f"Coordinates must be an (N, 3) array of numbers: {error}") from error
    if points.ndim != 2 or points.shape[1] != 3:
        raise IbtError(f"Coordinates must have the shape (N, 3), not {points.shape}.")
    return points


def prepare_scan(
    xyz: np.ndarray,
    preparation: Preparation,
    *,
    faces: np.ndarray | None = None,
    up: str | None = None,
    thin: bool = True,
    progress: Progress = no_progress,
) -> Prepared:
    """Prepare (N, 3) points, or the mesh of (F, 3) `faces`. `up` is the scan's up axis, if known.

    Without `thin`, points are only framed: none counts as a stray, and all weigh the same.
    """
    pool = draw_pool(xyz, progress)
    if len(pool.rows) < 2:
        raise IbtError("All of the scan's points are in one place, so it has no shape.")
    surface = None if faces is None else sample_surface(xyz, np.asarray(faces), pool.frame, _MESH_SAMPLES)
    if surface is not None:
        xyz, pool = surface, draw_pool(surface)
    tree = cKDTree(pool.points, leafsize=2)
    kept, weights = tree.indices, np.ones(len(pool.rows))
    if thin and len(kept) >= _FEWEST_TO_JUDGE:
        distances, neighbours = tree.query(pool.points, _DENSITY_NEIGHBOURS)
        stray = find_strays(pool.points, distances, neighbours)
        if stray.any():
            # Measured again without them, so that strays leave no trace in the result.
            xyz_rows = pool.rows[~stray]
            pool = draw_pool(xyz[xyz_rows])
            pool = pool._replace(rows=xyz_rows[pool.rows])
            tree = cKDTree(pool.points, leafsize=2)
            distances, neighbours = tree.query(pool.points, _DENSITY_NEIGHBOURS)
        kept = tree.indices
        weights = area_weights(distances[:, -1], neighbours)[kept]
    rows = pool.rows[kept]
    inner = principal_frame(lambda: [(pool.frame.columns(xyz[rows]), weights)])
    frame = pool.frame.then(inner)
    if preparation.pose == "upright":
        frame = Frame(frame.origin, upright_axes(up or preparation.up, preparation.up), frame.scale)
    farthest = float(np.linalg.norm(frame.columns(xyz[rows]), axis=0).max())
    frame = Frame(frame.origin, frame.axes, frame.scale * (farthest or 1.0))
    points = snap(frame.apply(xyz[rows])).astype(np.float32)
    return Prepared(points, weights / weights.sum(), rows if surface is None else None, frame)
