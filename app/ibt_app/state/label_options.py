"""The user's choices in Label mode. They last from one scan to the next."""

from dataclasses import dataclass

PARTS, UNCERTAINTY, ORIGINS = "Parts", "Uncertainty", "Who set each label"
LEAST_RADIUS, MOST_RADIUS = 3, 150


@dataclass
class LabelOptions:
    erase: bool = False
    through: bool = False
    """Hand tools also take the points behind the visible surface."""
    radius: int = 22
    """The brush's, in pixels."""
    crease: int = 25
    """In degrees: growing stops where the surface turns by more."""
    colour_by: str = PARTS
    opacity: int = 60
    """In percent: of the labels over the scan's own colours."""
