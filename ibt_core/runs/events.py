"""What a running job tells whoever listens. Plain data, so that it can cross to the window's process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from ibt_core.errors import IbtError


class Stopped(IbtError):
    """The user stopped a job while it was still reading its scans."""


@dataclass(frozen=True)
class Note:
    """A line of the log."""

    text: str
    warning: bool = False
    time: datetime = field(default_factory=datetime.now)

    @property
    def line(self) -> str:
        return f"{self.time:%H:%M:%S}  {self.text}"


@dataclass(frozen=True)
class Record:
    """One row of a run's metrics: either the mean loss since the last such row, or a validation."""

    step: int
    epoch: float
    seconds: float
    """Spent training, without pauses."""
    fraction: float
    """Of the budget."""
    loss: float | None = None
    learning_rate: float | None = None
    score: float | None = None
    """Instance mIoU, or accuracy, in percent."""
    class_score: float | None = None
    """The same, with every category or class counting alike."""


@dataclass(frozen=True, eq=False)
class Preview:
    """One validation scan as the model sees it now."""

    scan: str
    xyz: np.ndarray
    """(n, 3) float32 in the unit ball; the object's height along the second axis."""
    truth: np.ndarray
    """(n,) indices into `names`; -1 where a point has no label."""
    predicted: np.ndarray
    """(n,) indices into `names`."""
    names: tuple[str, ...]
    """The parts of the scan's category, or a classifier's classes."""
    colours: tuple[str, ...]
    caption: str


Event = Note | Record | Preview
Listener = Callable[[Event], None]
