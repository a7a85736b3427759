"""Ways to colour a scan's points."""

from collections.abc import Collection, Sequence

import numpy as np

from ibt_app.state.display import spread_sample
from ibt_app.state.views import Paint
from ibt_core.colour_scale import ColourScale
from ibt_core.parts import UNLABELLED_COLOUR, Part, colour_to_rgb, label_colours


def opaque(rgb: np.ndarray) -> np.ndarray:
    """(n, 3) uint8 colours as (n, 4) visible ones."""
    rgba = np.full((len(rgb), 4), 255, np.uint8)
    rgba[:, :3] = rgb
    return rgba


def paint_plain(colour: str = UNLABELLED_COLOUR) -> Paint:
    return lambda indices: opaque(np.broadcast_to(colour_to_rgb(colour), (len(indices), 3)))


def paint_rgb(rgb: np.ndarray) -> Paint:
    return lambda indices: opaque(rgb[indices])


def paint_labels(labels: np.ndarray, parts: Sequence[Part]) -> Paint:
    return lambda indices: opaque(label_colours(labels[indices], parts))


def paint_values(values: np.ndarray, scale: ColourScale) -> Paint:
    return lambda indices: opaque(scale.colours(values[indices]))


def hiding(paint: Paint, labels: np.ndarray, hidden: Collection[int]) -> Paint:
    """`paint` without the points whose label is in `hidden`."""
    if not hidden:
        return paint

    def without(indices: np.ndarray) -> np.ndarray:
        rgba = paint(indices)
        rgba[np.isin(labels[indices], list(hidden)), 3] = 0
        return rgba

    return without


def fit_scale(
    title: str, values: np.ndarray, colour_map: str = "viridis", trim: float = 0.005
) -> ColourScale:
    """A scale over the values, less the share `trim` at each end, so that outliers do not flatten it."""
    sample = values[spread_sample(len(values), 50_000)].astype(np.float64)
    sample = sample[np.isfinite(sample)]
    low, high = np.quantile(sample, [trim, 1 - trim]) if len(sample) else (0.0, 0.0)
    if low == high and len(sample):
        low, high = sample.min(), sample.max()
    return ColourScale(title, float(low), float(high), colour_map)
