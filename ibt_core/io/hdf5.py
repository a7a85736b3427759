"""HDF5: one scan, or the many shapes of a data set. Attributes are kept."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.io import arrays
from ibt_core.io.checks import FormatError, check_array, first_line
from ibt_core.io.formats import Request, Stored
from ibt_core.progress import Progress

_COMMENTS = "ibt-comments"
_SMALL_BYTES = 1 << 26


@contextmanager
def _file(path: Path, mode: str) -> Iterator[Any]:
    try:
        with h5py.File(path, mode, locking=False) as file:
            yield file
    except RuntimeError as error:
        raise FormatError(
            f"{'is damaged' if mode == 'r' else 'cannot be written'} ({first_line(error)})"
        ) from error


def _members(file: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The datasets that lie in this very file, and the groups, by their paths."""
    members: dict[str, Any] = {"/": file}
    file.visititems(members.__setitem__)
    datasets = {
        name: member
        for name, member in members.items()
        if isinstance(member, h5py.Dataset)
        and member.shape is not None
        and not (member.external or member.is_virtual)
        and not (member.dtype.hasobject and h5py.check_string_dtype(member.dtype) is None)
    }
    for name, dataset in datasets.items():
        _check_filled(name, dataset)
    return datasets, {name: member for name, member in members.items() if isinstance(member, h5py.Group)}


def _check_filled(name: str, dataset: Any) -> None:
    """A dataset that was declared and never written takes no room in the file, and reads as zeros."""
    if dataset.nbytes > _SMALL_BYTES and not dataset.id.get_storage_size():
        check_array(name, dataset.shape, dataset.dtype.itemsize)
        raise FormatError(f"its dataset {name} promises {dataset.size:,} values, but holds none")


def count(path: Path) -> int:
    with _file(path, "r") as file:
        return arrays.count_shapes(_members(file)[0])


def read(path: Path, request: Request) -> Cloud:
    with _file(path, "r") as file:
        datasets, groups = _members(file)
        comments = datasets.pop(_COMMENTS, None)
        cloud = arrays.read_shape(datasets, request)
        if comments is not None:
            cloud.source.comments = tuple(comments[()].decode().split("\n"))
        own = cloud.source.own
        mine = own["only"] or own["stacked"]
        own["attributes"] = {
            name: _attributes(member)
            for name, member in (groups | datasets).items()
            if (mine or name == "/" or f"{name}/".startswith(f"{own['group']}/"))
            and (member.attrs or name in groups)
        }
        own["groups"] = [name for name in own["attributes"] if name in groups]
        own["compressed"] = datasets[own["name"]].compression is not None
    return cloud


def _attributes(member: Any) -> dict[str, Any]:
    """All but references, which mean nothing outside their file."""
    kinds = {name: member.attrs.get_id(name).dtype for name in member.attrs}
    plain = [name for name, kind in kinds.items() if not kind.hasobject or h5py.check_string_dtype(kind)]
    return {name: member.attrs[name] for name in plain if not isinstance(member.attrs[name], h5py.Empty)}


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    write_shapes(path, [cloud], cloud.source.comments)
    return Stored(cloud.fields, comments=True, faces=True, arrays=True)


def write_shapes(path: Path, clouds: Sequence[Cloud], comments: Sequence[str]) -> None:
    compressed = clouds[0].source.own.get("compressed")
    with _file(path, "w") as file:
        for name, values in arrays.to_arrays(clouds).items():
            if values.dtype.kind == "U":
                values = np.char.encode(values)
            elif values.dtype.hasobject:
                values = values.astype(h5py.string_dtype())
            file.create_dataset(
                name, data=values, compression="gzip" if compressed and values.size > 1 else None
            )
        for cloud in clouds[:1] if clouds[0].source.own.get("stacked") else clouds:
            for name in cloud.source.own.get("groups", ()):
                file.require_group(name)
            for name, attributes in cloud.source.own.get("attributes", {}).items():
                if name in file:
                    file[name].attrs.update(attributes)
        if comments:
            file[_COMMENTS] = "\n".join(comments)
