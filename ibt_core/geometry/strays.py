"""Telling stray points from the object, by distances between points alone."""

import numpy as np

_MOST_THAT_STRAY = 0.2
_SPARSE = 3.0
_LONELY = 2.0
_FEWEST_ON_A_SURFACE = 48
# The smallest variance of a neighbourhood over their sum: near 0.18 for points that fill a volume.
_FLAT = 0.11
_DETACHED_GAP = 2.0


def reach(radii: np.ndarray, gap: float) -> float:
    """How far the object reaches: the last of (n,) radii before the outer few jump by a factor of `gap`."""
    outer = np.sort(radii)[int(len(radii) * (1 - _MOST_THAT_STRAY)) :]
    jumps = np.flatnonzero((outer[1:] / gap > outer[:-1]) & (outer[:-1] > 0))
    return float(outer[jumps[0] if len(jumps) else -1])


def find_strays(points: np.ndarray, spacing: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(n,) True for points that float alone, and for small clumps far from the rest.

    `neighbours` is (n, k) rows of each point's nearest, and `spacing` the (n,) distance to the last of them.
    """
    stray = spacing > _SPARSE * np.quantile(spacing, 0.75)
    sparse = np.flatnonzero(stray)
    # A thinly scanned region is sparse too, but unlike dust it is a surface, and so are its neighbours.
    among_equals = sparse[spacing[sparse] < _LONELY * np.median(spacing[neighbours[sparse]], axis=1)]
    if len(among_equals) >= _FEWEST_ON_A_SURFACE:
        around = points[neighbours[among_equals]]
        around -= around.mean(1, keepdims=True)
        variances = np.linalg.eigvalsh(around.transpose(0, 2, 1) @ around)
        if np.median(variances[:, 0] / variances.sum(1)) < _FLAT:
            stray[among_equals] = spacing[among_equals] > _LONELY * np.median(spacing[among_equals])
    radii = np.linalg.norm(points - np.median(points[~stray], axis=0), axis=1)
    return stray | (radii > reach(radii[~stray], _DETACHED_GAP))
