"""A scan in memory."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ibt_core.parts import Part


@dataclass(eq=False)
class Cloud:
    """Every row of a scan, in the file's order and units. Plain data: it can be pickled to another process."""

    xyz: np.ndarray
    """(N, 3) float64. Rows that the file marks as invalid are not finite."""
    fields: dict[str, np.ndarray] = field(default_factory=dict)
    """The file's other per-point values, with their own names and types: (N,) or (N, width)."""
    labels: np.ndarray | None = None
    """(N,) int32 in the file's own ids; -1 where a point has no label."""
    label_field: str | None = None
    """The field, or the file beside the scan, that `labels` came from."""
    parts: tuple[Part, ...] = ()
    """Names and colours of the label ids, where the file or its data set gives them."""
    origins: np.ndarray | None = None
    """(N,) uint8 `Origin` of each label, where that is known. Without it, all labels are ground truth."""
    category: str | None = None
    """The scan's class, where it is known."""
    done: bool = False
    """The user marked the labelling of this scan as finished."""
    faces: np.ndarray | None = None
    """(F, 3) vertex indices of a mesh's triangles."""
    up: str | None = None
    """The axis that points up ("y", "z"...), where the format or the data set says so."""
    path: Path | None = None
    shape: int | None = None
    """Which shape of a file of many this is."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the file was read."""

    def rgb(self) -> np.ndarray | None:
        """(N, 3) uint8 colours from whichever fields hold them, or None."""
        raise NotImplementedError

    def truth(self) -> np.ndarray | None:
        """`labels` with unreviewed predictions set to -1, or None when nothing is left."""
        raise NotImplementedError
