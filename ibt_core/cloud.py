"""A scan in memory."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ibt_core.fields import colours
from ibt_core.parts import UNLABELLED, Origin, Part


@dataclass(frozen=True)
class Legend:
    """What the ids in one field of labels mean."""

    parts: tuple[Part, ...] = ()
    predicted: bool = False
    """A model gave these labels, and nobody has reviewed them."""
    category: str | None = None
    origins: str | None = None
    """The field that holds each label's `Origin`, where some are reviewed and some are not."""
    confidence: str | None = None
    """The field that holds each label's confidence."""


class PredictedLabels(np.ndarray):
    """(N,) labels that know their part names, so that `write_cloud` can store them as a named prediction.

    Copies and slices remember; the results of arithmetic are plain arrays.
    """

    legend = Legend(predicted=True)

    @classmethod
    def of(cls, labels: np.ndarray, parts: tuple[Part, ...], category: str | None) -> "PredictedLabels":
        named = labels.view(cls)
        named.legend = Legend(parts, predicted=True, category=category)
        return named

    def __array_finalize__(self, parent: Any) -> None:
        self.legend = getattr(parent, "legend", self.legend)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.of, (self.view(np.ndarray), self.legend.parts, self.legend.category)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


@dataclass(eq=False)
class Lists:
    """One list of numbers for each row, such as the corners of each polygon."""

    counts: np.ndarray
    """(rows,) the length of each list."""
    values: np.ndarray
    """(counts.sum(),) the lists, end to end."""


@dataclass(eq=False)
class Source:
    """What a file holds besides its points, kept so that writing loses nothing."""

    format: str = ""
    """The name of its row in `io.FORMATS`; empty for a cloud made in memory."""
    columns: tuple[str, ...] = ()
    """The names of coordinates and fields, in the file's order."""
    axes: tuple[str, ...] = ("x", "y", "z")
    """The columns that hold x, y and z."""
    axes_chosen: bool = False
    """The user chose `axes`, so the file's own layout is not one to write again."""
    xyz_type: str = "float64"
    named: bool = True
    """False for a table or matrix whose columns have no names."""
    comments: tuple[str, ...] = ()
    crs: str | None = None
    """The coordinate reference system, as WKT or `EPSG:code`."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Arrays that are not per point, such as a shape's class id in an HDF5 file."""
    beside: dict[str, np.ndarray] = field(default_factory=dict)
    """(N,) arrays from a label file beside the scan, its labels first."""
    polygons: Lists | None = None
    """A mesh's faces, where they are not all triangles."""
    own: dict[str, Any] = field(default_factory=dict)
    """What only this format's writer understands, as plain data."""

    @property
    def in_degrees(self) -> bool:
        """Whether x and y are longitude and latitude."""
        return re.match(r"(COMP\w+\[\"[^\"]*\",\s*)?GEOG|EPSG:4\d{3}$", self.crs or "") is not None


@dataclass(eq=False)
class Cloud:
    """Every row of a scan, in the file's order and units. Plain data that pickles to another process."""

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
    legends: dict[str, Legend] = field(default_factory=dict)
    """The part names of each field of labels that has any, `label_field` or not."""
    source: Source = field(default_factory=Source, repr=False)

    def rgb(self) -> np.ndarray | None:
        """(N, 3) uint8 colours from whichever fields hold them, or None."""
        return colours(self.fields)

    def truth(self) -> np.ndarray | None:
        """`labels` with unreviewed predictions set to -1, or None when nothing is left."""
        if self.labels is None:
            return None
        labels = self.labels
        if self.origins is not None:
            labels = np.where(self.origins >= Origin.ACCEPTED, labels, UNLABELLED)
        return labels if labels.max(initial=UNLABELLED) > UNLABELLED else None
