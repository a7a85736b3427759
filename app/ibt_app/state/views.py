"""What a mode asks the 3D view to show."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ibt_core.colour_scale import ColourScale

Paint = Callable[[np.ndarray], np.ndarray]
"""From (n,) point indices to (n, 4) uint8 RGBA; alpha 0 hides a point.

It is called for the drawn points alone, so a recolour costs the same on any size of scan.
"""


@dataclass(frozen=True, eq=False)
class Marks:
    """Drawn over the points, in the coordinates of `DisplayPoints.points`."""

    colour: str | None = None
    """By default the theme's text colour."""
    rings: np.ndarray | None = None
    """(n, 3) centres."""
    ring_radius: float = 7.0
    """In pixels."""
    lines: np.ndarray | None = None
    """(n, 2, 3) ends."""


@dataclass(frozen=True, eq=False)
class View:
    """One of up to three pictures of the scan, side by side under one camera and one cursor."""

    paint: Paint
    title: str = ""
    scale: ColourScale | None = None
    marks: tuple[Marks, ...] = ()
