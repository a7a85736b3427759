"""From points in the scene to pixels in the view, and back to the point under the cursor.

`matrix` is 4x4 and takes a column (x, y, z, 1) to OpenGL's clip space, in perspective or parallel.
`size` is the view's (width, height). Pixels count from the top left, as mouse events do.
"""

import numpy as np

from ibt_core.geometry.frame import chunks


def project(
    points: np.ndarray, matrix: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(n,) float32 x, y and depth of (n, 3) points.

    Depth grows away from the camera, in the points' units. x and y are NaN behind the camera.
    """
    matrix = np.asarray(matrix, np.float64)
    rows = np.stack(
        [
            (matrix[3] + matrix[0]) * size[0] / 2,
            (matrix[3] - matrix[1]) * size[1] / 2,
            _depth_row(matrix),
            matrix[3],
        ]
    ).astype(np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        clip = rows[:, :3] @ points.astype(np.float32, copy=False).T
        clip += rows[:, 3:]
        clip[3, clip[3] <= 0] = np.nan
        clip[:2] /= clip[3]
    return clip[0], clip[1], clip[2]


def pixel_size(depth: np.ndarray | float, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The height that one pixel covers at each depth, in the points' units."""
    matrix = np.asarray(matrix, np.float64)
    w = np.linalg.norm(matrix[3, :3]) * (np.asarray(depth) - _depth_row(matrix)[3]) + matrix[3, 3]
    return w / (np.linalg.norm(matrix[1, :3]) * size[1] / 2)


def pick(
    points: np.ndarray,
    matrix: np.ndarray,
    size: tuple[int, int],
    x: float,
    y: float,
    *,
    radius: float = 8.0,
    shown: np.ndarray | None = None,
) -> int | None:
    """The point of the front surface that is nearest to pixel (x, y), or None with none within `radius`.

    `shown` is an (N,) mask of the points that may be picked.
    """
    near = [np.empty(0, np.intp)]
    for rows in chunks(len(points)):
        px, py, _ = project(points[rows], matrix, size)
        near.append(rows.start + np.flatnonzero((np.abs(px - x) <= radius) & (np.abs(py - y) <= radius)))
    indices = np.concatenate(near)
    if shown is not None:
        indices = indices[shown[indices]]
    if not len(indices):
        return None
    px, py, depth = project(points[indices], matrix, size)
    away = np.hypot(px - x, py - y)
    # A pixel aside costs as much as two pixels' worth of depth: on a slope the point under the cursor
    # wins, and through a gap between sparse points the surface behind does not.
    cost = depth + 2 * away * pixel_size(depth.min(), matrix, size)
    return int(indices[cost.argmin()])


def inside_box(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(N,) bool: the points within a box along the axes."""
    inside = np.ones(len(points), bool)
    for rows in chunks(len(points)):
        for values, least, most in zip(points[rows].T, low.tolist(), high.tolist(), strict=True):
            inside[rows] &= (values >= least) & (values <= most)
    return inside


def _depth_row(matrix: np.ndarray) -> np.ndarray:
    return matrix[2] / np.linalg.norm(matrix[2, :3])
