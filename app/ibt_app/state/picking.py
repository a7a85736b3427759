"""Which of the drawn points or triangles is under the cursor."""

import numpy as np

from ibt_app.state.detail import Drawn
from ibt_core.geometry.projection import pick, project


def pick_drawn(
    drawn: Drawn,
    shown: np.ndarray,
    matrix: np.ndarray,
    size: tuple[int, int],
    x: float,
    y: float,
    radius: float,
) -> int | None:
    """An index into the scan. `shown` is an (n,) mask of the drawn points that are not hidden."""
    found = (
        None if drawn.faces is None else _pick_corner(drawn.points, drawn.faces, shown, matrix, size, x, y)
    )
    if found is None:
        found = pick(drawn.points, matrix, size, x, y, radius=radius, shown=shown)
    return None if found is None else int(drawn.indices[found])


def _pick_corner(
    points: np.ndarray,
    faces: np.ndarray,
    shown: np.ndarray,
    matrix: np.ndarray,
    size: tuple[int, int],
    x: float,
    y: float,
) -> int | None:
    px, py, depth = project(points, matrix, size)
    px, py = px - x, py - y
    # A triangle around the cursor has corners on both sides of it, in x and in y.
    sides = (1 << (px > 0) | 4 << (py > 0)).astype(np.uint8)
    faces = faces[sides[faces[:, 0]] | sides[faces[:, 1]] | sides[faces[:, 2]] == 15]
    one, other = np.roll(faces, -1, axis=1), np.roll(faces, -2, axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = px[one] * py[other] - px[other] * py[one]
        weights /= weights.sum(axis=1, keepdims=True)
        corners = faces[np.arange(len(faces)), weights.argmax(axis=1)]
        hit = (weights >= 0).all(axis=1) & shown[corners]
        nearness = (weights / depth[faces]).sum(axis=1)
    return int(corners[hit][nearness[hit].argmax()]) if hit.any() else None
