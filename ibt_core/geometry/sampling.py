"""Even samples of a surface, from points of uneven density or from a mesh."""

import numpy as np

from ibt_core.errors import IbtError
from ibt_core.geometry.frame import Frame, chunks, snap
from ibt_core.geometry.pool import SKEW

# Standard deviations of the log of a point's area. Evenly sampled shapes stay under the first, by chance
# and through thin parts, and are left as they are. From the second on, density is evened out in full.
_EVEN, _UNEVEN = 0.45, 0.7
_FEWEST_IN_A_THIN_REGION = 128


def area_weights(spacing: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(n,) the share of the surface that each point stands for, from its (n, k) neighbours."""
    log_area = 2 * np.log(spacing.clip(min=2.0**-16))
    log_area = np.median(log_area[neighbours], axis=1)
    # The few sparsest points are more often a cord or a thin leg than a region that the scanner barely saw.
    log_area = log_area.clip(max=np.sort(log_area)[-min(_FEWEST_IN_A_THIN_REGION, len(log_area) // 2)])
    area = np.exp(log_area)
    spread = np.sqrt(np.cov(log_area, aweights=area, ddof=0))
    weights = area ** np.clip((spread - _EVEN) / (_UNEVEN - _EVEN), 0, 1)
    return weights / weights.sum()


def even_sample(weights: np.ndarray, count: int, phase: float = 0.5) -> np.ndarray:
    """`count` distinct places among (n,) weighted points, or all n if there are no more.

    The points are taken at equal steps of weight, which is even if near points are near in the list.
    Samples whose `phase` (0 to 1) differs share as few points as the weights allow.
    """
    if len(weights) <= count:
        return np.arange(len(weights))
    # Points that are due more than one draw get exactly one, and the others share what is left.
    heaviest = np.sort(weights)[::-1]
    rates = (count - np.arange(count)) / np.cumsum(heaviest[::-1])[::-1][:count]
    rate = rates[np.argmax(rates * heaviest[:count] <= 1)]
    ends = np.cumsum(np.minimum(rate * weights, 1))
    steps = np.arange(count)
    places = np.searchsorted(ends, steps + phase, side="right")
    # Rounding must not make two steps land on one point, nor the last one past the end.
    return np.maximum.accumulate(places - steps).clip(max=len(weights) - count) + steps


def sample_surface(xyz: np.ndarray, faces: np.ndarray, frame: Frame, count: int) -> np.ndarray | None:
    """(count, 3) points spread by area over (F, 3) triangles, in the scan's coordinates.

    `frame` is the scan's principal frame, in which faces and corners get an order of their own.
    None when the faces are not what the scan is made of: they have no area, or leave out most points.
    """
    if faces.ndim != 2 or faces.shape[1] != 3 or faces.dtype.kind not in "iu":
        raise IbtError(f"Faces must be an (F, 3) array of vertex numbers, not {faces.dtype} {faces.shape}.")
    if len(faces) and not 0 <= faces.min() <= faces.max() < len(xyz):
        raise IbtError(f"A face names a vertex that is not among the {len(xyz):,} points.")
    used = np.zeros(len(xyz), bool)
    used[faces] = True
    if used.mean() < 0.5:
        return None
    areas, depths = np.empty(len(faces)), np.empty(len(faces))
    with np.errstate(invalid="ignore", over="ignore"):
        for chunk in chunks(len(faces)):
            a, b, c = (snap(frame.columns(xyz[corner])) for corner in faces[chunk].T)
            areas[chunk] = np.linalg.norm(np.cross(b - a, c - a, axis=0), axis=0)
            depths[chunk] = np.einsum("a,an->n", SKEW, a + b + c)
    order = np.argsort(depths)
    ends = np.cumsum(np.nan_to_num(areas[order], posinf=0))
    if ends[-1] <= 0:
        return None
    corners = xyz[faces[order[np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])]]]
    corner_depths = (snap(frame.apply(corners.reshape(-1, 3))) @ SKEW).reshape(-1, 3)
    a, b, c = (
        np.take_along_axis(corners, corner_depths.argsort(1)[:, :, None], 1).astype(float).swapaxes(0, 1)
    )
    u, v = (np.arange(1, count + 1) * SKEW[:2, None] % 1)[:, :, None]
    return a + np.sqrt(u) * ((1 - v) * (b - a) + v * (c - a))
