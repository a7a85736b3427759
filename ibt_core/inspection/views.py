"""The ways to colour a scan by what the network did: one table for window, command line and scripts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ibt_core.colour_scale import ColourScale
from ibt_core.errors import IbtError
from ibt_core.inspection.result import Inspection


@dataclass(frozen=True)
class View:
    title: str
    group: Literal["Global attention", "Local attention", "Gates"]
    reading: str
    """One sentence on how to read the picture."""
    unit: str
    """What the colour bar measures."""
    values: Callable[[Inspection, int, int, int | None], np.ndarray]
    """From (inspection, layer, point, channel): (n,) with NaN where the view says nothing, or (n, 3)."""
    uses_point: bool = False
    uses_channel: bool = False


def _on_neighbours(seen: Inspection, point: int, values: np.ndarray) -> np.ndarray:
    everywhere = np.full(len(seen.xyz), np.nan, np.float32)
    everywhere[seen.neighbours[point]] = values
    return everywhere


VIEWS = {
    "attention": View(
        "What the point attends to",
        "Global attention",
        "Brighter points are those from which the chosen point takes the most.",
        "attention from the point",
        lambda seen, layer, point, _: seen.attention(layer, point),
        uses_point=True,
    ),
    "attention-to": View(
        "Who attends to the point",
        "Global attention",
        "Brighter points take more from the chosen point.",
        "attention to the point",
        lambda seen, layer, point, _: seen.attention_to(layer, point),
        uses_point=True,
    ),
    "received": View(
        "Attention received",
        "Global attention",
        "Brighter points are those that the whole shape attends to; the average point has 1.",
        "attention received",
        lambda seen, layer, *_: seen.attention_received(layer),
    ),
    "entropy": View(
        "Attention entropy",
        "Global attention",
        "Bright points spread their attention over the shape, and dark ones fix on a few places.",
        "entropy (bits)",
        lambda seen, layer, *_: seen.attention_entropy(layer),
    ),
    "pooling": View(
        "Pooling scores",
        "Local attention",
        "Brighter neighbours weigh more in the point's local feature; grey points are not neighbours.",
        "pooling score",
        lambda seen, layer, point, channel: _on_neighbours(
            seen, point, seen.pooling_scores(layer, point, channel)
        ),
        uses_point=True,
        uses_channel=True,
    ),
    "max-pool": View(
        "Max-pool winners",
        "Local attention",
        "Brighter neighbours give the largest value in more channels; grey points are not neighbours.",
        "share of channels won",
        lambda seen, layer, point, channel: _on_neighbours(seen, point, seen.max_wins(layer, point, channel)),
        uses_point=True,
        uses_channel=True,
    ),
    "gates": View(
        "Gates",
        "Gates",
        "Bright points let their features through to global attention, and dark ones hold them back.",
        "gate W",
        lambda seen, layer, _, channel: seen.gate(layer, channel),
        uses_channel=True,
    ),
    "gate-components": View(
        "Gate components",
        "Gates",
        "Like colours mean like gates: red, green and blue are the first three principal components.",
        "",
        lambda seen, layer, *_: seen.gate_components(layer)[0],
    ),
}


class Shown(NamedTuple):
    values: np.ndarray
    """(n,) or (n, 3), as `View.values` gives them."""
    colours: np.ndarray
    """(n, 3) uint8. `Inspection.spread(colours, 0)` colours the whole scan."""
    scale: ColourScale | None
    """None for a view in red, green and blue."""

    @property
    def limits(self) -> tuple[float, float] | None:
        return (self.scale.low, self.scale.high) if self.scale else None


def find_view(name: str) -> View:
    try:
        return VIEWS[name.strip().lower().replace("_", "-")]
    except KeyError:
        raise IbtError(f"There is no view {name!r}. Choose from: {', '.join(VIEWS)}.") from None


def show(seen: Inspection, view: str, layer: int, point: int = 0, channel: int | None = None) -> Shown:
    """One of `VIEWS` with its colours, over a range fitted to the values."""
    kind = find_view(view)
    values = kind.values(seen, layer, point, channel)
    if values.ndim == 2:
        channels = [ColourScale("", *_fit(column)).position(column) for column in values.T]
        return Shown(values, np.rint(255 * np.stack(channels, 1)).astype(np.uint8), None)
    low, high = _fit(values[~np.isnan(values)])
    # Attention often spans many powers of ten, and a linear scale would leave all but its peak dark.
    peaked = 0 < low < high / 1000
    scale = ColourScale(kind.unit, max(low, high / 1e5) if peaked else low, high, logarithmic=peaked)
    return Shown(values, scale.colours(values), scale)


def _fit(values: np.ndarray) -> tuple[float, float]:
    """The range less the outer 1% at each end, so that a few peaks do not leave the rest dark."""
    ordered = np.sort(values).tolist()
    outer = len(ordered) // 100
    for low, high in (ordered[outer], ordered[-1 - outer]), (ordered[0], ordered[-1]):
        if high > low:
            return low, high
    return min(low, 0.0), max(high, 1.0)
