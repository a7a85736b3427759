"""Leica's PTX: gridded scans as text, each after ten lines that give its size and its transform."""

from pathlib import Path
from typing import IO

import numpy as np

from ibt_core.cloud import Cloud, Source
from ibt_core.fields import column_name
from ibt_core.io.checks import FormatError, check_count
from ibt_core.io.columns import Columns
from ibt_core.io.formats import Request, Stored
from ibt_core.io.poses import moved
from ibt_core.io.records import read_text, take_lines, write_text
from ibt_core.progress import Progress

_COLOURS = ("red", "green", "blue")
_NAMES = {
    4: ("intensity",), 5: ("intensity",), 6: _COLOURS, 7: ("intensity", *_COLOURS),
    8: ("intensity", *_COLOURS), 10: ("intensity", *_COLOURS, "nx", "ny", "nz"),
}  # fmt: skip
_NO_TRANSFORM = "0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n"


def read(path: Path, request: Request) -> Cloud:
    scans: list[Columns] = []
    with path.open("rb") as stream:
        while head := take_lines(stream, 10):
            scans.append(_read_scan(stream, head, request.progress))
    sizes = [len(scan["xyz"]) for scan in scans]
    if not sum(sizes):
        raise FormatError("holds no points")
    fields = {}
    for name in dict.fromkeys(name for scan in scans for name in scan):
        pieces = [scan.pop(name, np.zeros(size, np.uint8)) for scan, size in zip(scans, sizes, strict=True)]
        fields[name] = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
    xyz = fields.pop("xyz")
    return Cloud(xyz, fields, up="z", source=Source(columns=("x", "y", "z", *fields)))


def _read_scan(stream: IO[bytes], head: list[bytes], progress: Progress) -> Columns:
    try:
        columns, rows = (int(line.removeprefix(b"\xef\xbb\xbf")) for line in head[:2])
        transform = np.array([line.split() for line in head[6:]], float).reshape(4, 4)
    except ValueError as error:
        raise FormatError(
            "is cut off or is not PTX: a scan does not begin with its size and its transform"
        ) from error
    check_count(count := columns * rows)
    start = stream.tell()
    width = max(len(b"".join(take_lines(stream, 1)).split()), 3) if count else 3
    stream.seek(start)
    names = _NAMES.get(width, ())
    names += tuple(map(column_name, range(3 + len(names), width)))
    row = np.dtype([("xyz", "f8", (3,)), *((name, "u1" if name in _COLOURS else "f8") for name in names)])
    scan = read_text(stream, row, count, progress)
    xyz = scan["xyz"]
    xyz[~xyz.any(axis=1)] = np.nan  # A ray with no return.
    for at in range(0, count, 1 << 16):
        xyz[at : at + (1 << 16)] = moved(xyz[at : at + (1 << 16)], transform[:3, :3].T, transform[3, :3])
    return scan


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    """One scan of one row. PTX has room for an intensity from 0 to 1 and a colour, and nothing else."""
    finite = np.isfinite(cloud.xyz).all(axis=1)
    xyz = np.where(finite[:, None], cloud.xyz, 0)
    xyz[finite & ~xyz.any(axis=1), 0] = 1e-300  # A point at the very origin would read as no return.
    fields = {"intensity": np.full(len(xyz), 0.5)}
    stored = []
    intensity = cloud.fields.get("intensity", np.array(""))
    if intensity.ndim == 1 and intensity.dtype.kind == "f" and intensity.min() >= 0 and intensity.max() <= 1:
        fields["intensity"], stored = intensity, ["intensity"]
    if (rgb := cloud.rgb()) is not None:
        fields |= dict(zip(_COLOURS, rgb.T, strict=True))
        stored += [name for name in _COLOURS if np.array_equal(cloud.fields.get(name, ()), fields[name])]
    with path.open("wb") as stream:
        stream.write(f"{len(xyz)}\n1\n{_NO_TRANSFORM}".encode())
        write_text(stream, [xyz, *fields.values()], progress)
    return Stored(stored)
