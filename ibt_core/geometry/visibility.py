"""Which points a camera sees, when the surface that hides the others is itself only points.

A point is visible if some window of the view holds it and nothing much nearer. The window is a few point
spacings wide, so gaps between sparse points hide what is behind them. On a slope the window can slide
until the point is its nearest, so slopes do not hide themselves; nor does a surface hide beyond its outline.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ibt_core.geometry.patches import patch_planes
from ibt_core.geometry.projection import pixel_size

_WINDOW = 4.5  # spacings: randomly scattered points leave hardly any gap this wide
_TOLERANCE = 0.5  # spacings
_TOLERANCE_PIXELS = 4.0
_STEEPEST = 30.0  # pixels of depth across a cell; more is a step from one surface to another
_CELL = 2  # pixels
_FAR = np.float32(1e30)


def depth_limits(nearest: np.ndarray, spacing: float, matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The (height, width) greatest visible depth in each pixel, from the least depth of the points in it.

    Also how far beyond that limit the floor of a crease may lie, since a window bridges it.
    """
    height, width = nearest.shape
    padded = np.pad(np.minimum(nearest, _FAR), ((0, -height % _CELL), (0, -width % _CELL)), mode="edge")
    cells = np.minimum.reduce([padded[i::_CELL, j::_CELL] for i in range(_CELL) for j in range(_CELL)])
    filled = cells[cells < _FAR]
    if not len(filled):
        return nearest, 0.0
    pixel = float(pixel_size(np.quantile(filled[::4], 0.2), matrix, (width, height)))
    window = int(np.clip(_WINDOW * spacing / pixel / _CELL, 1, max(cells.shape) / 2)) | 1
    front = ndimage.minimum_filter(cells, window, mode="nearest")
    front = ndimage.maximum_filter(front, window, mode="nearest")
    pixels = pixel_size(front, matrix, (width, height)).astype(np.float32)
    slope = _slope(front) + _slope(front.T).T
    front += np.maximum(
        _TOLERANCE * spacing, _TOLERANCE_PIXELS * pixels + 1.5 * slope * (slope < _STEEPEST * pixels)
    )
    crease = _WINDOW * spacing if spacing > 1.5 * pixel else 0.0
    return front.repeat(_CELL, axis=0).repeat(_CELL, axis=1)[:height, :width], crease


def _slope(depths: np.ndarray) -> np.ndarray:
    """The change of depth across each cell, down the rows: that of its flatter side, so a step is none."""
    steps = np.abs(np.diff(depths, axis=0, prepend=_FAR, append=_FAR))
    return np.minimum(steps[:-1], steps[1:])


def continues_surface(visible: np.ndarray, doubtful: np.ndarray, spacing: float) -> np.ndarray:
    """(d,) whether each of the (d, 3) points lies in the plane of the (v, 3) visible points beside it.

    The floor of a crease does; a second sheet just behind the first does not.
    """
    if len(visible) < 6:
        return np.zeros(len(doubtful), bool)
    tree = KDTree(visible, balanced_tree=False)
    away, beside = tree.query(doubtful)
    used, beside = np.unique(beside, return_inverse=True)
    normals = patch_planes(visible[tree.query(visible[used], 6)[1]])[0]
    off_plane = np.abs(np.einsum("ij,ij->i", doubtful - visible[used[beside]], normals[beside]))
    return (away < 3 * spacing) & (off_plane < 0.35 * spacing)
