"""Pictures of points as small shaded balls, drawn in numpy, so that they need no display."""

import numpy as np

from ibt_core.geometry.frame import axis_vector

_MOST_POINTS = 300_000
_SUPERSAMPLING = 2
_LIGHT = np.array([-0.35, 0.5, 0.79], np.float32)


def view_axes(up: str | np.ndarray | None, azimuth: float = 40, elevation: float = 22) -> np.ndarray:
    """(3, 3) rows: right, up and toward the eye, looking from `azimuth` degrees beside +X. None is Z up."""
    top = up / np.linalg.norm(up) if isinstance(up, np.ndarray) else axis_vector(up or "z")
    front = np.eye(3)[int(abs(top[0]) > 0.9)]
    front = front - top * (front @ top)
    front /= np.linalg.norm(front)
    around, above = np.radians([azimuth, elevation])
    level = np.cos(around) * front + np.sin(around) * np.cross(front, top)
    eye = np.cos(above) * level + np.sin(above) * top
    right = np.cross(top, level)
    return np.stack([right, np.cross(eye, right), eye])


class Picture:
    """Which point each pixel shows and how it is lit. Worked out once, then painted in any colours."""

    def __init__(self, xyz: np.ndarray, axes: np.ndarray, size: int = 480) -> None:
        """(N, 3) points in any units, seen along `view_axes`, filling a square of `size` pixels."""
        rows = np.flatnonzero(np.isfinite(xyz).all(1))
        if len(rows) > _MOST_POINTS:
            rows = rows[np.random.default_rng(0).choice(len(rows), _MOST_POINTS, replace=False)]
        self._size, side = size, size * _SUPERSAMPLING
        self._pixels, self._rows = np.empty(0, np.intp), np.empty(0, np.intp)
        self._shade = np.empty(0, np.float32)
        if not len(rows):
            return
        seen = (xyz[rows] - xyz[rows[0]]) @ axes.T * [1, -1, 1]
        low, high = _bounds(seen)
        inside = ((seen >= low) & (seen <= high)).all(1)
        rows, seen = (
            rows[inside],
            (seen[inside] - (low + high) / 2) * (0.92 * side / ((high - low)[:2].max() or 1)),
        )
        radius = float(np.clip(0.66 * _spacing(seen, side), 1.2, 0.02 * side))

        reach = np.arange(-int(radius), int(radius) + 1)
        dx, dy = (offsets.ravel() for offsets in np.meshgrid(reach, reach))
        bulge = radius**2 - dx**2 - dy**2
        normals = np.stack([dx, -dy, np.sqrt(bulge.clip(0))], 1)[bulge >= 0] / radius
        steps = (dy * side + dx)[bulge >= 0]
        centres = (seen[:, :2] + side / 2).astype(np.int64) @ [1, side]
        depth = seen[:, 2] - seen[:, 2].min()

        # One number orders the balls by depth and names the ball and the spot on it: the largest is in front.
        front = np.full(side * side, -1, np.int64)
        keys = (np.minimum(depth * 16, 2**26).astype(np.int64) << 36) + (np.arange(len(rows)) << 16)
        for spot, step in enumerate(steps):
            np.maximum.at(front, centres + step, keys + (int(normals[spot, 2] * radius * 16) << 36) + spot)
        self._pixels = np.flatnonzero(front >= 0)
        ball, spots = front[self._pixels] >> 16 & 0xFFFFF, front[self._pixels] & 0xFFFF
        lit = 0.62 + 0.46 * (normals @ _LIGHT).clip(0)
        near = 0.8 + 0.2 * depth / (depth.max() or 1)
        self._rows, self._shade = rows[ball], (lit[spots] * near[ball]).astype(np.float32)

    def paint(self, colours: np.ndarray) -> np.ndarray:
        """(size, size, 4) uint8 RGBA on a clear background, from the (N, 3) uint8 colour of each point."""
        from PIL import Image

        side = self._size * _SUPERSAMPLING
        image = np.zeros((side * side, 4), np.uint8)
        image[self._pixels, :3] = (colours[self._rows] * self._shade[:, None]).clip(0, 255)
        image[self._pixels, 3] = 255
        return np.asarray(Image.fromarray(image.reshape(side, side, 4)).reduce(_SUPERSAMPLING))


def _bounds(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The box around the points, less far strays, which would shrink the object to a dot."""
    low, high = np.quantile(points, [0.005, 0.995], axis=0)
    margin = (high - low).max() / 2
    near = points[((points >= low - margin) & (points <= high + margin)).all(1)]
    return (near.min(0), near.max(0)) if len(near) else (points.min(0), points.max(0))


def _spacing(points: np.ndarray, side: int) -> float:
    """The distance between neighbours on the surface, from how many coarse cells the points fill."""
    cell = side * 2.5 / np.sqrt(len(points))
    filled = len(np.unique(((points - points.min(0)) / cell).astype(np.int64) @ [1, 2**20, 2**40]))
    return float(cell * np.sqrt(filled / len(points)))
