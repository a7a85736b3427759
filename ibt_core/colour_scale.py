"""From numbers to colours, the same in the window, in figures and in scripts."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ibt_core.parts import UNLABELLED_COLOUR, colour_to_rgb


@dataclass(frozen=True, eq=False)
class ColourScale:
    """The values from `low` to `high` run through a matplotlib colour map."""

    title: str
    low: float
    high: float
    colour_map: str = "viridis"
    logarithmic: bool = False

    @property
    def table(self) -> np.ndarray:
        """(256, 3) uint8, from `low` to `high`."""
        return _table(self.colour_map)

    def position(self, values: np.ndarray) -> np.ndarray:
        """From 0 at `low` to 1 at `high`, and no further."""
        values, low, high = values.astype(np.float64), self.low, self.high
        if self.logarithmic:
            values, low, high = np.log(np.maximum(values, low)), np.log(low), np.log(high)
        return ((values - low) / ((high - low) or 1)).clip(0, 1)

    def colours(self, values: np.ndarray) -> np.ndarray:
        """(n, 3) uint8; grey for NaN."""
        position = self.position(values)
        colours = self.table.take(np.rint(np.nan_to_num(position) * 255).astype(np.intp), axis=0)
        colours[np.isnan(position)] = colour_to_rgb(UNLABELLED_COLOUR)
        return colours


@cache
def _table(name: str) -> np.ndarray:
    """Less the map's darkest end, which a dark background would hide."""
    from matplotlib import colormaps

    return np.ascontiguousarray(colormaps[name](np.linspace(0.1, 1, 256), bytes=True)[:, :3])
