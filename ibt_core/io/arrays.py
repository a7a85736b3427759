"""A scan among named arrays, as NPY, NPZ and HDF5 files hold them; one shape or many."""

import math
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ibt_core.cloud import Cloud, Source
from ibt_core.fields import free_name, plain_name
from ibt_core.io.checks import FormatError, check_array
from ibt_core.io.columns import (
    Columns,
    cloud_from_columns,
    exactly_as,
    matrix_columns,
    named_axes,
    ordered_columns,
    record_columns,
)
from ibt_core.io.formats import Request
from ibt_core.io.polygons import set_faces
from ibt_core.io.records import as_records

_POINT_NAMES = (
    "xyz", "points", "point", "coords", "coord", "coordinates", "pos", "positions", "position",
    "vertices", "verts", "pointcloud", "pointclouds", "pc", "pcd", "pts", "cloud", "data",
)  # fmt: skip
_FACE_NAMES = ("faces", "face", "triangles", "tris", "mesh")
_NOT_POINTS = re.compile(r".*(normal|colou?r|rgb|feat|face|triangle|label|image).*")
_WIDEST_ROW = 1024
_LARGEST_KEPT_BYTES = 1 << 26


class Array(Protocol):
    """An array that stays in its file until it is indexed."""

    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, index: Any) -> np.ndarray: ...


@dataclass(frozen=True)
class _Place:
    """Where the coordinates are."""

    names: tuple[str, ...]
    """One array of rows, or the three arrays x, y and z."""
    stacked: int | None
    """The length of the leading axis that counts shapes, if there is one."""
    alone: bool = True
    """No other shape's points lie in the same group."""

    @property
    def group(self) -> str:
        return posixpath.dirname(self.names[0])


def count_shapes(arrays: Mapping[str, Array]) -> int:
    return sum(1 if place.stacked is None else place.stacked for place in _places(arrays))


def read_shape(arrays: Mapping[str, Array], request: Request) -> Cloud:
    total, wanted = count_shapes(arrays), request.shape or 0
    if not 0 <= wanted < total:
        raise FormatError(f"holds {total:,} shapes, counted from 0, so it has no shape {wanted}")
    index = wanted
    for place in _places(arrays):
        if index < (size := 1 if place.stacked is None else place.stacked):
            break
        index -= size

    def load(name: str) -> np.ndarray:
        array = arrays[name]
        sliced = array.shape[:1] == (place.stacked,)
        check_array(name, array.shape[sliced:], array.dtype.itemsize)
        return np.asarray(array[index] if sliced else array[()])

    cloud = _points(place, [load(name) for name in place.names], request)
    own = cloud.source.own
    own |= {"stacked": place.stacked is not None, "only": total == 1, "shared": [], "upright": []}
    for name, array in arrays.items():
        inside = posixpath.dirname(name) == place.group and place.alone
        if name in place.names or not (inside or total == 1 or (place.stacked or 0) == total):
            continue
        per_shape = array.shape[:1] == (place.stacked,)
        per_point = array.shape[per_shape:][:1] == (len(cloud.xyz),) and per_shape == own["stacked"]
        large = (
            not per_point and math.prod(array.shape[per_shape:]) * array.dtype.itemsize > _LARGEST_KEPT_BYTES
        )
        if large or (array.dtype.hasobject and not array.dtype.metadata):
            cloud.notes += (
                f"The array {name} is not read: it is {'large' if large else 'pickled'} and not the points.",
            )
            continue
        _add(cloud, name, load(name), inside, per_point)
        if not per_shape:
            own["shared"].append(name)
    if total > 1:
        cloud.shape = wanted
        if request.shape is None:
            cloud.notes += (f"This is the first of the file's {total:,} shapes.",)
    return cloud


def _places(arrays: Mapping[str, Array]) -> list[_Place]:
    groups: dict[str, dict[str, str]] = {}
    for name in sorted(
        arrays, key=lambda name: [int(p) if p.isdecimal() else p for p in re.split(r"(\d+)", name)]
    ):
        groups.setdefault(posixpath.dirname(name), {})[posixpath.basename(name)] = name
    named: list[_Place] = []
    unnamed: list[_Place] = []
    for members in groups.values():
        rows = {plain_name(short): name for short, name in members.items() if _holds_rows(arrays[name])}
        axes = [members[short] for short in named_axes(members) if short]
        if (
            len(axes) == 3
            and len({arrays[name].shape for name in axes}) == 1
            and len(arrays[axes[0]].shape) == 1
        ):
            named.append(_Place(tuple(axes), None))
        elif known := next((rows[short] for short in _POINT_NAMES if short in rows), None):
            named.append(_Place((known,), _stacked(arrays[known])))
        else:
            likely = [name for short, name in rows.items() if not _NOT_POINTS.fullmatch(short)]
            likely = likely[:1] if "arr0" in rows else likely
            unnamed += [_Place((name,), _stacked(arrays[name]), len(likely) == 1) for name in likely]
    if named or unnamed:
        return named or unnamed
    for array in arrays.values():
        if array.dtype.hasobject and not array.dtype.metadata:
            array[()]  # Refuses the pickle, in its own words.
    found = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:8])
    raise FormatError(
        f"holds no array of points, such as one of shape (N, 3). It holds: {found or 'nothing'}"
    )


def _holds_rows(array: Array) -> bool:
    if array.dtype.names:
        return bool(array.shape) and not array.dtype.hasobject and all(named_axes(array.dtype.names))
    if array.dtype.kind not in "iuf" or len(array.shape) not in (2, 3):
        return False
    return _transposed(array.shape) or 3 <= array.shape[-1] <= _WIDEST_ROW


def _transposed(shape: tuple[int, ...]) -> bool:
    return 3 <= shape[-2] <= 16 and shape[-1] > max(16, 4 * shape[-2])


def _stacked(array: Array) -> int | None:
    return array.shape[0] if len(array.shape) == 3 and not array.dtype.names else None


def _points(place: _Place, loaded: list[np.ndarray], request: Request) -> Cloud:
    own: dict[str, Any] = {"group": place.group, "name": place.names[0]}
    first = loaded[0]
    if len(loaded) == 3:
        own["layout"], columns = (
            "columns",
            dict(zip(map(posixpath.basename, place.names), loaded, strict=True)),
        )
    elif first.dtype.names:
        own["layout"], columns = "records", record_columns(first.reshape(-1))
    else:
        own |= {"layout": "matrix", "transposed": _transposed(first.shape)}
        columns = matrix_columns(first.T if own["transposed"] else first)
    del first, loaded[:]
    own["packed"] = list(columns)
    source = Source(named=own["layout"] != "matrix", own=own)
    return cloud_from_columns(columns, request.xyz_columns, source, by_position=not source.named)


def _add(cloud: Cloud, name: str, values: np.ndarray, inside: bool, per_point: bool) -> None:
    short = posixpath.basename(name)
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if inside and plain_name(short) in _FACE_NAMES and cloud.faces is None:
        corners = structured_to_unstructured(values) if values.dtype.names else values
        if corners.ndim == 2 and corners.shape[1] in (3, 4) and corners.dtype.kind in "iu":
            set_faces(cloud, corners)
            cloud.source.own["faces"] = (name, values)
            return
    if not (inside and per_point) or values.dtype.names:
        cloud.source.arrays[name] = values
        return
    if values.shape[1:] == (1,):
        values = values[:, 0]
        cloud.source.own["upright"].append(short)
    if values.dtype.kind in "SO":
        values = np.char.decode(values.astype("S"), errors="backslashreplace")
    cloud.fields[free_name(short, cloud.source.columns) if short in cloud.source.columns else short] = values


def to_arrays(clouds: Sequence[Cloud]) -> Columns:
    """The arrays of a file of these shapes, laid out as the file that they came from was."""
    shapes = [_shape_arrays(cloud) for cloud in clouds]
    own = clouds[0].source.own
    if len(shapes) == 1 and not (own.get("stacked") and own["only"]):
        return shapes[0]
    if not own.get("stacked", True):
        if len({cloud.source.own["group"] for cloud in clouds}) == len(clouds):
            return {name: values for arrays in shapes for name, values in arrays.items()}
    elif all(_same_layout(arrays, shapes[0]) for arrays in shapes):
        shared = own.get("shared") or [
            n for n in clouds[0].source.arrays if not own and _all_equal(shapes, n)
        ]
        return {
            n: v if n in shared else np.stack([arrays[n] for arrays in shapes]) for n, v in shapes[0].items()
        }
    return {
        f"{number}/{'xyz' if name == cloud.source.own.get('name') else posixpath.basename(name)}": values
        for number, (cloud, arrays) in enumerate(zip(clouds, shapes, strict=True))
        for name, values in arrays.items()
    }


def _same_layout(arrays: Columns, other: Columns) -> bool:
    return arrays.keys() == other.keys() and all(arrays[name].shape == other[name].shape for name in other)


def _all_equal(shapes: list[Columns], name: str) -> bool:
    return shapes[0][name].size > 1 and all(
        np.array_equal(arrays[name], shapes[0][name]) for arrays in shapes
    )


def as_matrix(columns: Columns) -> np.ndarray:
    """(N, C) in the type of the first column, or in float64 if that cannot hold the others."""
    first = next(iter(columns.values())).dtype
    fits = all(exactly_as(values, [first]) is not None for values in columns.values())
    return np.stack(list(columns.values()), axis=1, dtype=first if fits else np.float64, casting="unsafe")


def _shape_arrays(cloud: Cloud) -> Columns:
    own, columns = cloud.source.own, ordered_columns(cloud)
    group, layout = own.get("group", ""), own.get("layout", "matrix")
    packed = {name: columns.pop(name) for name in own.get("packed", cloud.source.axes) if name in columns}
    arrays: Columns = {}
    if layout == "columns":
        columns = packed | columns
    elif layout == "records":
        arrays[own["name"]] = as_records(packed)
    else:
        matrix = as_matrix(packed)
        arrays[own.get("name", "xyz")] = matrix.T if own.get("transposed") else matrix
    for name, values in columns.items():
        arrays[posixpath.join(group, name)] = values[:, None] if name in own.get("upright", ()) else values
    if cloud.faces is not None:
        name, values = own.get("faces", (posixpath.join(group, "faces"), cloud.faces))
        unchanged = cloud.source.polygons is not None or len(values) == len(cloud.faces)
        arrays[name] = values if unchanged else cloud.faces
    return arrays | {name: values for name, values in cloud.source.arrays.items() if name not in arrays}
