"""Which points of a big scan are drawn, within a budget that follows the measured frame time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ibt_app.state.display import DisplayPoints, sample_blocks, spread_sample
from ibt_app.state.views import Paint
from ibt_core.geometry.projection import project
from ibt_core.progress import Progress

DENSE = 10_000
"""Above this many points, each is too small for its own shading to show the shape."""
_LIGHTS = np.array([[0.35, 0.45, 0.82], [-0.6, 0.75, 0.28]])


@dataclass(frozen=True, eq=False)
class Drawn:
    indices: np.ndarray
    """(n,) into the scan."""
    points: np.ndarray
    """(n, 3) float32."""
    share: float = 1.0
    """Of the scan's points, in the region in view."""
    shade: np.ndarray | None = None
    """(n, 4) uint16 factors for RGBA, in 256ths."""
    gap: float | None = None
    """The usual distance between the points, where it has been measured."""
    faces: np.ndarray | None = None

    @property
    def cost(self) -> int:
        return len(self.indices if self.faces is None else self.faces)


NOTHING = Drawn(np.empty(0, np.intp), np.empty((0, 3), np.float32))


class PointBudget:
    """How many points, over all views, fit in a frame."""

    def __init__(self) -> None:
        self._per_second = 1.8e6  # Software rendering on two cores; a graphics card soon raises it.

    @property
    def moving(self) -> int:
        return int(np.clip(self._per_second * 0.016, DENSE, 2_000_000))

    @property
    def resting(self) -> int:
        """Still short enough a frame for the window to answer at once."""
        return int(np.clip(self._per_second * 0.034, 30_000, 3_000_000))

    def observe(self, points: int, seconds: float) -> None:
        # A frame of few points is all overhead, and says nothing of the cost of many.
        if points >= self.moving / 2:
            self._per_second *= float(np.clip(points / seconds / self._per_second, 0.4, 9)) ** 0.5


def overview(display: DisplayPoints, budget: int) -> Drawn:
    """An even sample of the whole scan."""
    indices = spread_sample(len(display.points), budget)
    points = display.points[indices]
    finite = ~np.isnan(points[:, 0])
    return Drawn(indices[finite], points[finite], min(1.0, budget / len(display.points)))


def surface(display: DisplayPoints) -> Drawn:
    assert display.faces is not None
    faces = display.faces[~np.isnan(display.points[:, 0])[display.faces].any(axis=1)]
    return Drawn(np.arange(len(display.points)), np.nan_to_num(display.points), faces=faces)


def shown_by(paints: Sequence[Paint], indices: np.ndarray) -> np.ndarray:
    """(n,) bool: which of these points some view shows."""
    return np.logical_or.reduce([paint(indices)[:, 3] > 0 for paint in paints])


def refine(
    display: DisplayPoints,
    matrix: np.ndarray,
    paints: Sequence[Paint],
    budgets: tuple[int, int],
    progress: Progress,
) -> tuple[Drawn, Drawn]:
    """What to draw while the camera moves and while it rests, within a budget for each.

    The budgets go to the points that are in view and, if `paints` are given, not hidden by them.
    """

    def wanted(indices: np.ndarray) -> np.ndarray:
        progress(0, "Refining")
        x, y, _ = project(display.points.take(indices, axis=0), matrix, (2, 2))
        mask = (np.abs(x - 1) < 1.1) & (np.abs(y - 1) < 1.1)
        if paints:
            mask[mask] = shown_by(paints, indices[mask])
        return mask

    (moving, resting), count = budgets, len(display.points)
    whole = overview(display, moving)
    visible = float(np.count_nonzero(wanted(whole.indices)) + 1) / (len(whole.indices) + 1)
    if count <= resting:
        detail, visible = overview(display, resting), 1
    else:
        share = min(1.0, resting / (count * visible))
        indices = np.concatenate([block[wanted(block)] for block in sample_blocks(count, share)])
        detail = Drawn(indices, display.points[indices], share)
    detail = _with_relief(detail, progress)
    if count <= moving:
        return detail, NOTHING
    if visible > 0.5:
        return _with_relief(whole, progress), detail
    # Close up, most of the budget stays on what the user looks at, the rest on what a turn would show.
    around = overview(display, moving // 3).indices
    outside = around[~wanted(around)]
    places = spread_sample(len(detail.indices), moving - len(outside))
    indices = np.concatenate([detail.indices[places], outside])
    shade = None
    if detail.shade is not None:
        shade = np.concatenate(
            [detail.shade[places], np.full((len(outside), 4), (220, 220, 220, 256), np.uint16)]
        )
    kept = (len(places) + 1) / (len(detail.indices) + 1)
    gap = detail.gap and detail.gap / np.sqrt(kept)
    return Drawn(indices, display.points[indices], detail.share * kept, shade, gap), detail


def _with_relief(drawn: Drawn, progress: Progress) -> Drawn:
    """Light each point by the slope of the surface around it, so that a dense cloud does not look flat."""
    from scipy.spatial import cKDTree

    if len(drawn.points) <= DENSE:
        return drawn
    patches = drawn.points[spread_sample(len(drawn.points), min(len(drawn.points) // 4, 80_000))]
    tree = cKDTree(patches, balanced_tree=False)
    distances, neighbours = tree.query(patches, 10)
    gap = float(np.median(distances[:, -1]) * np.sqrt(np.pi / 9 * len(patches) / len(drawn.points)))
    around = patches[neighbours]
    around -= around.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(around.transpose(0, 2, 1) @ around)[1][:, :, 0]
    light = (150 + np.abs(normals @ _LIGHTS.T) @ [92, 34]).clip(max=256)
    shade = np.full((len(drawn.points), 4), 256, np.uint16)
    for start in range(0, len(shade), 50_000):
        progress(0, "Refining")
        rows = slice(start, start + 50_000)
        shade[rows, :3] = light[tree.query(drawn.points[rows], eps=1)[1], None]
    return replace(drawn, shade=shade, gap=gap)
