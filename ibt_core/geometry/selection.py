"""Selecting points by shapes drawn on the view. Every selection is an ascending array of point indices."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw

from ibt_core.geometry.frame import chunks
from ibt_core.geometry.projection import pixel_size, project
from ibt_core.geometry.visibility import continues_surface, depth_limits

Pixel = tuple[float, float]
_MOST_DOUBTFUL = 8_000


class Screen:
    """A scan's (N, 3) points as one camera sees them. Keep it for as long as the camera rests.

    `spacing` is the side of the square of surface that one point stands for. Points outside the (N,) mask
    `shown` are never selected, and hide nothing. With `through`, a selection also takes the points behind
    the visible surface.
    """

    def __init__(
        self,
        points: np.ndarray,
        matrix: np.ndarray,
        size: tuple[int, int],
        spacing: float,
        shown: np.ndarray | None = None,
    ) -> None:
        # An object that is cut out of a scene costs only its own points.
        self._rows = None
        if shown is not None and 4 * np.count_nonzero(shown) < len(shown):
            self._rows = np.flatnonzero(shown)
            points, shown = points.take(self._rows, axis=0), None
        self.points, self.matrix, self.size, self._spacing = points, matrix, size, spacing
        width, height = size
        # Pixels are numbered in an image with a border of one, which takes every point that is out of view.
        self._pixel = np.empty(len(points), np.int32)
        self._depth = np.empty(len(points), np.float32)
        for rows in chunks(len(points)):
            x, y, self._depth[rows] = project(points[rows], matrix, size)
            pixel = np.fmin(np.fmax(y + 1, 0), height + 1).astype(np.int32)
            pixel *= width + 2
            pixel += np.fmin(np.fmax(x + 1, 0), width + 1).astype(np.int32)
            self._pixel[rows] = pixel if shown is None else pixel * shown[rows]

    def polygon(self, corners: Sequence[Pixel], *, through: bool) -> np.ndarray:
        """The points inside a lasso, a polygon or a box."""
        image, pen = self._canvas()
        if len(corners) > 2:
            pen.polygon([(x + 1, y + 1) for x, y in corners], fill=1)
        return self._in_scan(self._under(image, through))

    def brush(self, way: Sequence[Pixel], radius: float, *, through: bool) -> np.ndarray:
        """The points that a brush of `radius` pixels meets on its `way`.

        Unless `through`, the brush is a ball that rolls on the visible surface: it does not spill over an
        edge onto whatever lies far behind.
        """
        image, pen = self._canvas()
        pen.line([(x + 1, y + 1) for x, y in way], fill=1, width=round(2 * radius))
        for x, y in way:
            pen.circle((x + 1, y + 1), radius, fill=1)
        under = self._under(image, through)
        if through or not len(under):
            return self._in_scan(under)
        pixel, depth = self._pixel[under], self._depth[under]
        y, x = np.divmod(pixel, self.size[0] + 2)
        x, y = x.astype(np.float32) - 0.5, y.astype(np.float32) - 0.5
        met = np.zeros(len(under), bool)
        for at_x, at_y in _steps(way, radius):
            away = (x - at_x) ** 2 + (y - at_y) ** 2
            centre = depth[away.argmin()]
            reach = 2 * radius * float(pixel_size(centre, self.matrix, self.size))
            met |= (away <= 1.3 * (radius + 1) ** 2) & (np.abs(depth - centre) <= reach)
        return self._in_scan(under[met])

    def prepare(self) -> "Screen":
        """Do now what the first selection of visible points would have to do."""
        _ = self._limits
        return self

    def _in_scan(self, places: np.ndarray) -> np.ndarray:
        return places if self._rows is None else self._rows[places]

    def _canvas(self) -> tuple[Image.Image, ImageDraw.ImageDraw]:
        image = Image.new("L", (self.size[0] + 2, self.size[1] + 2))
        return image, ImageDraw.Draw(image)

    def _under(self, image: Image.Image, through: bool) -> np.ndarray:
        drawn = np.array(image).view(bool)
        drawn[[0, -1]] = drawn[:, [0, -1]] = False
        chosen = np.empty(len(self._pixel), bool)
        if through:
            for rows in chunks(len(chosen)):
                chosen[rows] = drawn.take(self._pixel[rows])
            return np.flatnonzero(chosen)
        limits, rescued = self._limits
        limits = np.where(drawn, limits, np.float32(-np.inf))
        for rows in chunks(len(chosen)):
            np.less_equal(self._depth[rows], limits.take(self._pixel[rows]), out=chosen[rows])
        chosen[rescued] = drawn.take(self._pixel[rescued])
        return np.flatnonzero(chosen)

    @cached_property
    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The greatest visible depth in each pixel, and the points in creases that are visible beyond it."""
        nearest = np.full((self.size[1] + 2, self.size[0] + 2), np.inf, np.float32)
        with np.errstate(invalid="ignore"):
            for rows in chunks(len(self._pixel)):
                np.minimum.at(nearest.reshape(-1), self._pixel[rows], self._depth[rows])
        limits, crease = depth_limits(nearest[1:-1, 1:-1], self._spacing, self.matrix)
        limits = np.pad(limits, 1, constant_values=np.nan)
        rescued = np.empty(0, np.intp)
        if crease:
            seen, just_behind = np.empty((2, len(self._pixel)), bool)
            for rows in chunks(len(seen)):
                beyond = self._depth[rows] - limits.take(self._pixel[rows])
                seen[rows], just_behind[rows] = beyond <= 0, (beyond > 0) & (beyond < crease)
            if 0 < np.count_nonzero(just_behind) <= _MOST_DOUBTFUL:
                doubtful = np.flatnonzero(just_behind)
                rescued = doubtful[continues_surface(self.points[seen], self.points[doubtful], self._spacing)]
        return limits, rescued


def _steps(way: Sequence[Pixel], step: float) -> list[Pixel]:
    """Pixels along a line, from end to end, at most `step` apart."""
    corners = np.array(way)
    travelled = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
    stops = np.linspace(0, travelled[-1], 1 + int(np.ceil(travelled[-1] / step)))
    return list(zip(*(np.interp(stops, travelled, values).tolist() for values in corners.T), strict=True))
