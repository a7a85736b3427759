"""How Label mode draws the scan."""

from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np

from ibt_app.state.colouring import opaque
from ibt_app.state.label_options import ORIGINS, UNCERTAINTY
from ibt_app.state.views import Marks, View
from ibt_core.colour_scale import ColourScale
from ibt_core.parts import UNLABELLED, Origin, Part, label_colours, part_colour

if TYPE_CHECKING:
    from ibt_app.state.label_work import LabelWork

ORIGIN_PARTS = (
    Part(Origin.HAND, "set by hand", part_colour(2)),
    Part(Origin.ACCEPTED, "accepted", part_colour(0)),
    Part(Origin.PREDICTED, "predicted", part_colour(1)),
)
_DOUBT = ColourScale(UNCERTAINTY, 0, 1, "plasma")
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_EDGES = np.array([pair for pair in combinations(_CORNERS, 2) if np.abs(pair[0] - pair[1]).sum() == 1])


def label_view(work: "LabelWork") -> View:
    state, options, rgb = work.editor.state, work.options, work.document.display.rgb
    doubt = work.doubt() if options.colour_by == UNCERTAINTY else None

    def colours(indices: np.ndarray) -> np.ndarray:
        if doubt is not None:
            owner = doubt[0].owner[indices]
            values = doubt[1][owner] * (state.origins[indices] < Origin.ACCEPTED.value)
            return _DOUBT.colours(np.where(owner < 0, np.nan, values))
        if options.colour_by == ORIGINS:
            return label_colours(state.origins[indices], ORIGIN_PARTS)
        labels = state.labels[indices]
        painted = label_colours(labels, state.facts.parts)
        if rgb is None:
            return painted
        share = ((labels != UNLABELLED) * np.uint16(options.opacity))[:, None]
        return ((painted * share + rgb[indices] * (100 - share)) // 100).astype(np.uint8)

    def paint(indices: np.ndarray) -> np.ndarray:
        rgba = opaque(colours(indices))
        if (shown := work.scope.shows(state.labels, indices)) is not None:
            rgba[:, 3] *= shown
        return rgba

    marks: tuple[Marks, ...] = () if work.scope.box is None else (box_marks(work.scope.box),)
    if work.spot is not None:
        marks += (Marks(rings=work.spot[None], ring_radius=46),)
    title = "Green: set by hand. Blue: accepted. Orange: predicted." * (options.colour_by == ORIGINS)
    return View(paint, title, scale=None if doubt is None else _DOUBT, marks=marks)


def box_marks(box: np.ndarray) -> Marks:
    """The twelve edges of a box with (2, 3) low and high corners."""
    return Marks(lines=box[_EDGES, np.arange(3)])
