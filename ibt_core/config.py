"""What describes a model: the network's shape, how scans are prepared for it, and its card."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ibt_core.errors import IbtError
from ibt_core.parts import Category

UP_AXES = ("x", "y", "z", "-x", "-y", "-z")
MOST_VOTES = 64
MOST_POINTS_IN_A_PASS = 8192
LAYERS = 3
WIDTH = 128
"""Channels of each layer."""
SLOPE = 0.2
"""Of every LeakyReLU."""


@dataclass(frozen=True)
class NetworkConfig:
    """The network's heads, and every switch of the paper's Tables IV and V."""

    classes: int = 16
    """Outputs of the `classes` head: a classifier's classes, or a segmentation model's categories."""
    parts: int = 50
    """Outputs of the `parts` head, over all categories. 0 makes a classifier."""
    k: int = 80
    """Neighbours of each point, itself included, in a pass of `Preparation.points` points."""
    up_head: bool = False
    dropout: float = 0.3

    position_encoding: bool = True
    """Eq. 1. Off in models B and C."""
    pooling: bool = True
    """Eqs. 2 to 4. Off in model C, which has no neighbours at all."""
    transformer: bool = True
    """Eqs. 5 to 11. Off in model A."""
    max_pooling: bool = True
    attention_pooling: bool = True
    gates: bool = True
    """W of eq. 7."""
    position_embedding: bool = True
    """Eq. 5."""

    def __post_init__(self) -> None:
        if self.classes < 1 or self.parts < 0 or self.k < 1:
            raise IbtError("A network needs at least one class and one neighbour.")
        if self.pooling and not (self.max_pooling or self.attention_pooling):
            raise IbtError("Pooling needs max pooling, attention pooling or both.")


@dataclass(frozen=True)
class Preparation:
    """How a scan becomes the network's input."""

    pose: Literal["pca", "upright"] = "pca"
    """"pca" turns any pose onto its principal axes. "upright" only turns the scan's up axis onto `up`."""
    up: str = "y"
    """The axis that pointed up in upright training shapes: one of `UP_AXES`."""
    points: int = 1024
    """Points in one pass."""
    votes: int = 2
    """Passes over different samples of a scan, by default."""

    def __post_init__(self) -> None:
        if self.pose not in ("pca", "upright") or self.up not in UP_AXES:
            raise IbtError(f"Unknown pose {self.pose!r} or up axis {self.up!r}.")
        if not (1 <= self.points <= MOST_POINTS_IN_A_PASS and 1 <= self.votes <= MOST_VOTES):
            raise IbtError(
                f"A model takes 1 to {MOST_POINTS_IN_A_PASS:,} points and 1 to {MOST_VOTES} votes."
            )


@dataclass(frozen=True)
class ModelCard:
    """Everything in a model file except its tensors."""

    name: str
    categories: tuple[Category, ...]
    """In the order of the class logits. Their parts, end to end, are the order of the part logits."""
    config: NetworkConfig
    preparation: Preparation = Preparation()
    description: str = ""
    trained_on: str = ""
    """The data set and its splits."""
    training: dict[str, Any] = field(default_factory=dict, hash=False)
    """How it was trained. Any values that JSON can hold."""
    terms: str = ""
    """Conditions that come with the training data."""

    def __post_init__(self) -> None:
        parts = sum(len(category.parts) for category in self.categories)
        if (len(self.categories), parts) != (self.config.classes, self.config.parts):
            raise IbtError(
                f"The card names {len(self.categories)} categories and {parts} parts, "
                f"but the network has {self.config.classes} and {self.config.parts}."
            )

    @property
    def task(self) -> Literal["parts", "classes"]:
        return "parts" if self.config.parts else "classes"

    def category_index(self, name: str) -> int:
        """The place of a category, whatever its letter case."""
        names = [category.name for category in self.categories]
        if name in names:
            return names.index(name)
        for index, known in enumerate(names):
            if known.casefold() == name.strip().casefold():
                return index
        raise IbtError(f"{self.name} has no category {name!r}. It knows: {', '.join(names)}.")

    def part_slice(self, category: int) -> slice:
        """Which of the part logits belong to a category."""
        first = sum(len(earlier.parts) for earlier in self.categories[:category])
        return slice(first, first + len(self.categories[category].parts))

    def neighbour_count(self, points: int) -> int:
        """k for a pass of this many points, so that a neighbourhood covers as much surface as in training."""
        return min(
            points, max(round(self.config.k * points / self.preparation.points), min(self.config.k, 4))
        )
