"""A turntable camera that orbits a focus point about the scan's up direction."""

import math
from dataclasses import dataclass, field

import numpy as np

FIELD_OF_VIEW = 28.0
"""Vertical, in degrees."""
_TAN_HALF_VIEW = math.tan(math.radians(FIELD_OF_VIEW / 2))

STANDARD_VIEWS = {
    "three_quarter": (38.0, 24.0),
    "front": (0.0, 0.0),
    "back": (180.0, 0.0),
    "left": (-90.0, 0.0),
    "right": (90.0, 0.0),
    "top": (0.0, 90.0),
    "bottom": (0.0, -90.0),
}
"""Azimuth and elevation in degrees."""


@dataclass(eq=False)
class Camera:
    """All lengths are in the units of `DisplayPoints.points`."""

    pose: np.ndarray = field(default_factory=lambda: np.eye(3))
    """(3, 3) rows: the object's front, its side and its up direction."""
    focus: np.ndarray = field(default_factory=lambda: np.zeros(3))
    distance: float = 4.0
    azimuth: float = 38.0
    elevation: float = 24.0
    reach: float = 1.0
    """No point of the scene is farther than this from the origin."""
    parallel: bool = False
    """Without perspective. The view then shows as much at every depth as it otherwise does at the focus."""

    def axes(self) -> np.ndarray:
        """(3, 3) rows: the screen's right, the screen's up, and the direction toward the viewer."""
        turn, tilt = math.radians(self.azimuth), math.radians(self.elevation)
        front, side, up = self.pose
        level = math.cos(turn) * front + math.sin(turn) * side
        toward = math.cos(tilt) * level + math.sin(tilt) * up
        right = np.cross(up, level)
        return np.stack([right, np.cross(toward, right), toward])

    def position(self) -> np.ndarray:
        # A parallel view looks the same from any distance, so it stays outside the scene and clips nothing.
        away = self.distance + self.parallel * (2 * self.reach + np.linalg.norm(self.focus))
        return self.focus + away * self.axes()[2]

    def depth_range(self) -> tuple[float, float]:
        to_origin = float(self.position() @ self.axes()[2])
        near = max(to_origin - self.reach * 1.05, self.distance / 50)
        return near, max(to_origin + self.reach * 1.05, 2 * near)

    def matrix(self, size: tuple[int, int]) -> np.ndarray:
        """4x4, from a column (x, y, z, 1) to OpenGL's clip space, for a view of `size` pixels."""
        axes = self.axes()
        view = np.eye(4)
        view[:3] = np.column_stack([axes, -axes @ self.position()])
        near, far = self.depth_range()
        if self.parallel:
            half = self.distance * _TAN_HALF_VIEW
            lens = np.diag([size[1] / size[0] / half, 1 / half, 2 / (near - far), 1])
            lens[2, 3] = (near + far) / (near - far)
            return lens @ view
        lens = np.zeros((4, 4))
        lens[0, 0] = size[1] / size[0] / _TAN_HALF_VIEW
        lens[1, 1] = 1 / _TAN_HALF_VIEW
        lens[2, 2:] = (near + far) / (near - far), 2 * near * far / (near - far)
        lens[3, 2] = -1
        return lens @ view

    def units_per_pixel(self, height: int) -> float:
        """At the depth of the focus."""
        return 2 * self.distance * _TAN_HALF_VIEW / height

    def orbit(self, dx: float, dy: float) -> None:
        """Turn the object as a drag of (dx, dy) pixels would."""
        upside_down = math.cos(math.radians(self.elevation)) < -1e-6
        self.azimuth -= 0.4 * dx * (-1 if upside_down else 1)
        self.elevation += 0.4 * dy

    def pan(self, dx: float, dy: float, height: int) -> None:
        right, up, _ = self.axes()
        self.focus = self.focus + (up * dy - right * dx) * self.units_per_pixel(height)

    def focus_at_depth_of(self, point: np.ndarray) -> None:
        """Slide the focus along the line of sight; the picture stays. Zooming then reaches that surface."""
        position, toward = self.position(), self.axes()[2]
        self.distance = max(float((position - point) @ toward), self.reach * 1e-6)
        self.focus = position - self.distance * toward

    def zoom(self, factor: float, dx: float, dy: float, height: int) -> None:
        """Magnify, keeping still the spot that is (dx, dy) pixels from the view's centre."""
        distance = min(max(self.distance / factor, self.reach * 1e-6), self.reach * 60)
        share = 1 - distance / self.distance
        self.pan(-dx * share, -dy * share, height)
        self.distance = distance

    def fit(self, points: np.ndarray, size: tuple[int, int], fill: float = 0.8) -> None:
        """Move so that (n, 3) finite `points` take up `fill` of the view."""
        axes = self.axes()
        seen = points @ axes.T
        centre = (seen.min(axis=0) + seen.max(axis=0)) / 2
        seen = np.abs(seen[:, :2] - centre[:2]), seen[:, 2] - centre[2]
        slopes = _TAN_HALF_VIEW * fill * np.array([size[0] / size[1], 1])
        self.focus = centre @ axes
        self.distance = max(float(((seen[0] / slopes).max(axis=1) + seen[1]).max()), self.reach * 1e-5)


def upright_pose(points: np.ndarray, up: np.ndarray) -> np.ndarray:
    """A `Camera.pose` for (n, 3) points, with the tall end behind: a chair's back, a plane's tail."""
    up = up / np.linalg.norm(up)
    nearest_axis = np.abs(up).argmax()
    # Most scans are stored along an axis, and the network's estimate is a few degrees off.
    if abs(up[nearest_axis]) > math.cos(math.radians(18)):
        up = np.eye(3)[nearest_axis] * np.sign(up[nearest_axis])
    centred = points - points.mean(axis=0)
    heights = centred @ up
    ground = np.linalg.svd(up[None])[2][1:]
    plan = centred @ ground.T
    directions = np.linalg.eigh(plan.T @ plan)[1].T
    lean = directions @ plan[heights >= np.quantile(heights, 0.92)].mean(axis=0)
    along = np.abs(lean).argmax() if np.abs(lean).max() > 0.2 * plan.std() else 0
    front = directions[along] @ ground * (-1 if lean[along] > 0 else 1)
    return np.stack([front, np.cross(up, front), up])
