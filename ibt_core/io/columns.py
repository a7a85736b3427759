"""From a file's named columns to a cloud and back."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ibt_core.cloud import Cloud, Source
from ibt_core.fields import column_name, is_unnamed, is_whole, looks_like_labels, plain_name
from ibt_core.io.checks import FormatError

Columns = dict[str, np.ndarray]

_AXIS = re.compile(
    r"(?:pos|position|coord|coords|coordinate|points?|cartesian|vertex|location|world|local|global|utm|p)?"
    r"([xyz])(?:coord|coordinate|pos|position|axis|value|utm|m|mm|cm|um|μm|ft|px)?"
)
_OTHER_AXES = (
    ("easting", "east", "e", "longitude", "lon", "long", "lng", "points0", "rechtswert"),
    ("northing", "north", "n", "latitude", "lat", "points1", "hochwert"),
    ("elevation", "elev", "height", "altitude", "alt", "h", "depth", "points2", "höhe"),
)


def named_axes(names: Iterable[str]) -> list[str | None]:
    """The names that stand for x, y and z; None for each that is not there."""
    plain = {name: plain_name(name) for name in names}
    found = []
    for letter, others in zip("xyz", _OTHER_AXES, strict=True):
        choices = [name for name, bare in plain.items() if bare == letter]
        choices = choices or [
            n for n, bare in plain.items() if (m := _AXIS.fullmatch(bare)) and m[1] == letter
        ]
        choices = choices or [name for other in others for name, bare in plain.items() if bare == other]
        found.append(choices[0] if choices else None)
    return found


def cloud_from_columns(
    columns: Columns, chosen: Sequence[str | int] | None, source: Source, *, by_position: bool = False
) -> Cloud:
    """A cloud whose fields are what is left of `columns` once x, y and z are taken out of it.

    With `by_position`, the first three numeric columns stand in where no name says which they are.
    """
    source.columns = tuple(columns)
    source.axes_chosen = chosen is not None
    notes: list[str] = []
    source.axes = (
        _chosen_axes(columns, chosen) if chosen is not None else _found_axes(columns, by_position, notes)
    )
    for axis in source.axes:
        if columns[axis].dtype.kind not in "iuf" or columns[axis].ndim != 1:
            raise FormatError(f"the column {axis!r} does not hold one number for each point")
    source.xyz_type = np.result_type(*(columns[axis].dtype for axis in source.axes)).name
    xyz = np.empty((len(columns[source.axes[0]]), 3))
    axes = [columns.pop(axis) for axis in source.axes]
    with np.errstate(invalid="ignore"):
        for start in range(0, len(xyz), 1 << 14):  # In blocks that stay in the cache.
            for place, values in enumerate(axes):
                xyz[start : start + (1 << 14), place] = values[start : start + (1 << 14)]
    return Cloud(xyz, columns, source=source, notes=tuple(notes))


def matrix_columns(matrix: np.ndarray) -> Columns:
    """The columns of a (N, C) array."""
    native = matrix.dtype.newbyteorder("=")
    return {column_name(index): matrix[:, index].astype(native) for index in range(matrix.shape[1])}


def record_columns(records: np.ndarray) -> Columns:
    """The fields of a (N,) structured array, each contiguous and in this machine's byte order."""
    return {
        name: records[name].astype(records[name].dtype.newbyteorder("="))
        for name in records.dtype.names or ()
    }


def ordered_columns(cloud: Cloud) -> Columns:
    """Coordinates, in the file's own type if it holds them exactly, and fields, in the file's order."""
    xyz = exactly_as(cloud.xyz, [cloud.source.xyz_type, "float64"])
    assert xyz is not None
    columns = dict(zip(cloud.source.axes, xyz.T, strict=True)) | cloud.fields
    return {name: columns[name] for name in cloud.source.columns if name in columns} | columns


def exactly_as(values: np.ndarray, types: Iterable[str | np.dtype]) -> np.ndarray | None:
    """`values` in the first of `types` that changes none of them, or None."""
    if values.dtype.kind not in "iufb":
        return None
    with np.errstate(invalid="ignore", over="ignore"):
        for candidate in (np.dtype(name) for name in types):
            if candidate == values.dtype:
                return values
            cast = values.astype(candidate, copy=False)
            signs_agree = candidate.kind == values.dtype.kind or np.array_equal(cast < 0, values < 0)
            if signs_agree and np.array_equal(cast.astype(values.dtype, copy=False), values, equal_nan=True):
                return cast
    return None


def storable(values: np.ndarray, types: Sequence[str]) -> np.ndarray | None:
    """`values` as they are if a format has their type, or else in a type of the same kind that holds them."""
    if values.dtype in map(np.dtype, types):
        return values
    kinds = {"f": "f", "b": "u"}.get(values.dtype.kind, "iuf")
    wide_enough = (
        np.dtype(name) for name in types if np.dtype(name).itemsize >= min(values.dtype.itemsize, 4)
    )
    return exactly_as(values, (candidate for candidate in wide_enough if candidate.kind in kinds))


def _chosen_axes(columns: Columns, chosen: Sequence[str | int]) -> tuple[str, ...]:
    names = list(columns)
    axes = []
    for choice in chosen:
        text = str(choice).strip()
        matches = [name for name in names if name == text]
        if not matches and text.isdecimal():
            matches = names[int(text) : int(text) + 1]
        matches = matches or [name for name in names if plain_name(name) == plain_name(text)]
        if not matches:
            raise FormatError(f"has no column {text!r}. Its columns, counted from 0, are: {', '.join(names)}")
        axes.append(matches[0])
    if len(set(axes)) != 3 or len(axes) != 3:
        raise FormatError("x, y and z need three different columns")
    return tuple(axes)


def _found_axes(columns: Columns, by_position: bool, notes: list[str]) -> tuple[str, ...]:
    named = named_axes(columns)
    found = tuple(name for name in named if name)
    if len(found) == 3:
        return found
    numeric = [name for name, values in columns.items() if values.dtype.kind in "iuf" and values.ndim == 1]
    if len(found) == 2 or len(numeric) < 3 or not by_position:
        missing = ", ".join(letter for letter, name in zip("xyz", named, strict=True) if not name)
        raise FormatError(
            f"has no column for {missing} among {', '.join(list(columns)[:20])}. "
            "If it has another name, choose the x, y and z columns"
        )
    if len(numeric) > 3 and _is_leading_id(*(columns[name][:5000] for name in numeric[:4])):
        notes.append(f"The first column holds whole numbers, so x, y and z are {', '.join(numeric[1:4])}.")
        return tuple(numeric[1:4])
    if not all(map(is_unnamed, numeric[:3])):
        notes.append(f"No columns are named x, y and z, so {', '.join(numeric[:3])} stand for them.")
    return tuple(numeric[:3])


def _is_leading_id(first: np.ndarray, *next_three: np.ndarray) -> bool:
    """Whether a table starts with a point number or a label, and x, y and z follow."""
    if len(first) < 2 or not is_whole(first):
        return False
    numbered = np.array_equal(first, first[0] + np.arange(len(first)))
    labelled = first.dtype.kind == "i" and first.min() < first.max() and looks_like_labels(first)
    return (numbered or labelled) and not any(map(is_whole, next_three))
