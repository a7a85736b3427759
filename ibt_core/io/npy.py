"""NPY (one matrix or structured array) and NPZ (named arrays)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.io import arrays
from ibt_core.io.columns import ordered_columns
from ibt_core.io.formats import Request, Stored
from ibt_core.io.npz import open_arrays, write_arrays
from ibt_core.io.records import as_records
from ibt_core.progress import Progress

_COMMENTS = "ibt-comments"


def count(path: Path) -> int:
    with open_arrays(path) as stored:
        return arrays.count_shapes(stored)


def read(path: Path, request: Request) -> Cloud:
    with open_arrays(path) as stored:
        comments = stored.pop(_COMMENTS, None)
        cloud = arrays.read_shape(stored, request)
        if comments is not None:
            cloud.source.comments = tuple(comments[()].item().decode().split("\n"))
    return cloud


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    if path.suffix.lower() == ".npz":
        write_shapes(path, [cloud], cloud.source.comments)
        return Stored(cloud.fields, comments=True, faces=True, arrays=True)
    columns = ordered_columns(cloud)
    plain = not cloud.source.named and all(v.ndim == 1 and v.dtype.kind in "iufb" for v in columns.values())
    if plain:
        array = arrays.as_matrix(columns)
        array = array.T if cloud.source.own.get("transposed") else array
    else:
        axes = {} if cloud.source.named else dict(zip(cloud.source.axes, "xyz", strict=True))
        array = as_records({axes.get(name, name): values for name, values in columns.items()})
    with path.open("wb") as stream:
        np.lib.format.write_array(stream, array, allow_pickle=False)
    return Stored([name for name in columns if name in cloud.fields], names=not plain)


def write_shapes(path: Path, clouds: Sequence[Cloud], comments: Sequence[str]) -> None:
    named = {
        name: values.astype("S") if values.dtype.hasobject else values
        for name, values in arrays.to_arrays(clouds).items()
    }
    write_arrays(path, named | ({_COMMENTS: np.array("\n".join(comments).encode())} if comments else {}))
