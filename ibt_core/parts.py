"""Part ids, names and colours."""

import colorsys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

UNLABELLED = -1
UNLABELLED_COLOUR = "#8d939c"

# Okabe and Ito's colours, then Paul Tol's: neighbours stay apart under the common kinds of colour blindness.
_PALETTE = (
    "#3f9be0", "#f0a020", "#12b38a", "#d878b0", "#ede04a", "#d9540f",
    "#8f7be8", "#9adcf0", "#999933", "#aa3355", "#1f6f4a", "#c9b08c",
)  # fmt: skip


class Origin(IntEnum):
    """How a point came by its label. Only ACCEPTED and HAND count as truth."""

    NONE = 0
    PREDICTED = 1
    ACCEPTED = 2
    HAND = 3


@dataclass(frozen=True)
class Part:
    """One label value with its name and its colour as `#rrggbb`."""

    id: int
    name: str
    colour: str


@dataclass(frozen=True)
class Category:
    """A kind of object and the names of its parts. A class of a classifier has no parts."""

    name: str
    parts: tuple[str, ...] = ()


def part_colour(position: int) -> str:
    """The default colour of the part at this place in a list of parts."""
    if position < len(_PALETTE):
        return _PALETTE[position]
    golden_angle_hue = position * 0.381966 % 1
    rgb = colorsys.hls_to_rgb(golden_angle_hue, (0.45, 0.6, 0.72)[position % 3], 0.6)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


def named_parts(names: Iterable[str]) -> tuple[Part, ...]:
    """Parts with ids 0, 1, 2... and the default colours."""
    return tuple(Part(position, name, part_colour(position)) for position, name in enumerate(names))


def colour_to_rgb(colour: str) -> np.ndarray:
    """`#rrggbb` as (3,) uint8."""
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)


def part_positions(labels: np.ndarray, parts: Sequence[Part]) -> np.ndarray:
    """(N,) place in `parts` of each label; `len(parts)` for a label that is not among them."""
    if not parts:
        return np.zeros(len(labels), np.intp)
    ids = np.array([part.id for part in parts])
    order = np.argsort(ids)
    found = order[np.searchsorted(ids, labels, sorter=order).clip(max=len(ids) - 1)]
    return np.where(ids[found] == labels, found, len(ids))


def label_colours(labels: np.ndarray, parts: Sequence[Part]) -> np.ndarray:
    """(N, 3) uint8 colour of each label; grey where it names no part."""
    table = np.stack([colour_to_rgb(c) for c in (*(part.colour for part in parts), UNLABELLED_COLOUR)])
    return table[part_positions(labels, parts)]
