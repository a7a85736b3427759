"""Telling stray points from the object, by distances between points alone."""

import numpy as np

WILD_GAP = 4.0
"""What lies this many times further out than the object reaches is no part of it."""
_MOST_THAT_STRAY = 0.2
# In units of the usual distance to a point's last neighbour.
_SPARSE, _APART = 2.5, 1.75
_LONELY = 2.0
_FEWEST_IN_A_REGION = 32
# Shares of a neighbourhood's variance. Points that fill a volume have about 0.18 in their thinnest direction.
_FLAT, _STRAIGHT = 0.11, 0.95


def reach(radii: np.ndarray, gap: float) -> float:
    """How far the object reaches: the last of (n,) radii before the outer few jump by a factor of `gap`."""
    outer = np.sort(radii)[int(len(radii) * (1 - _MOST_THAT_STRAY)) :]
    jumps = np.flatnonzero((outer[1:] / gap > outer[:-1]) & (outer[:-1] > 0))
    return float(outer[jumps[0] if len(jumps) else -1])


def find_strays(points: np.ndarray, distances: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(n,) True for points that float alone, and for small clumps far from the rest.

    `distances` and `neighbours` are (n, k), nearest first, the point itself included.
    """
    spacing = distances[:, -1]
    usual = np.quantile(spacing, 0.75)
    # A cord or a thin leg has few points too, but those have a few close neighbours, or lie in a row.
    stray = (spacing > _SPARSE * usual) & (distances[:, 3] > _APART * usual)
    suspects = np.flatnonzero(stray)
    in_a_row = _variance_shares(points[neighbours[suspects, :5]])[:, 2] > _STRAIGHT
    stray[suspects[in_a_row & (distances[suspects, 4] > 2 * distances[suspects, 1])]] = False
    # So has a thinly scanned region, but unlike dust it is flat.
    region = suspects[spacing[suspects] < _LONELY * np.median(spacing[neighbours[suspects]], axis=1)]
    if (
        len(region) >= _FEWEST_IN_A_REGION
        and np.median(_variance_shares(points[neighbours[region]])[:, 0]) < _FLAT
    ):
        stray[region] &= spacing[region] > _LONELY * np.median(spacing[region])
    radii = np.linalg.norm(points - np.median(points[~stray], axis=0), axis=1)
    # Even strays show that something leads to a distant clump, as its cord leads to a lamp's canopy.
    return stray | (radii > min(reach(radii, WILD_GAP / 2), reach(radii[~stray], WILD_GAP)))


def _variance_shares(groups: np.ndarray) -> np.ndarray:
    """(m, 3) the share of each of (m, k, 3) groups' variance along its principal axes, smallest first."""
    centred = groups - groups.mean(1, keepdims=True)
    variances = np.linalg.eigvalsh(centred.transpose(0, 2, 1) @ centred)
    return variances / variances.sum(1, keepdims=True)
