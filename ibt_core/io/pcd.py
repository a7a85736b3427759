"""PCL's PCD: text, binary or compressed. An organised cloud keeps its grid, NaN rows and viewpoint."""

import struct
from pathlib import Path
from typing import IO

import lzf
import numpy as np

from ibt_core.cloud import Cloud, Source
from ibt_core.fields import free_name
from ibt_core.io.checks import FormatError, check_count, check_room
from ibt_core.io.columns import Columns, cloud_from_columns, ordered_columns, storable
from ibt_core.io.formats import Request, Stored
from ibt_core.io.records import bytes_left, read_binary, read_text, write_binary, write_text
from ibt_core.progress import Progress

_TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")
_KEYS = (
    "VERSION",
    "FIELDS",
    "COLUMNS",
    "SIZE",
    "TYPE",
    "COUNT",
    "WIDTH",
    "HEIGHT",
    "VIEWPOINT",
    "POINTS",
    "DATA",
)
_FIRST_LINE = "# .PCD v0.7 - Point Cloud Data file format"
_BEST_LZF_RATIO = 88


def read(path: Path, request: Request) -> Cloud:
    source = Source()
    with path.open("rb") as stream:
        header = _read_header(stream, source)
        row = _row_type(header)
        width, height = (int(header.get(key, [1])[0]) for key in ("WIDTH", "HEIGHT"))
        check_count(count := int(header.get("POINTS", [width * height])[0]))
        encoding = header["DATA"][0].lower()
        if not count:
            raise FormatError("holds no points")
        if encoding == "binary_compressed":
            columns = _read_compressed(stream, row, count)
        elif encoding in ("ascii", "binary"):
            columns = (read_text if encoding == "ascii" else read_binary)(
                stream, row, count, request.progress
            )
        else:
            raise FormatError(f"has the unknown encoding {encoding!r}")
    source.own = {"encoding": encoding, "grid": (width, height), "viewpoint": header.get("VIEWPOINT")}
    columns = {name: values for name, values in columns.items() if not name.startswith(" ")}
    return cloud_from_columns(columns, request.xyz_columns, source)


def _read_header(stream: IO[bytes], source: Source) -> dict[str, list[str]]:
    header: dict[str, list[str]] = {}
    while "DATA" not in header:
        if not (raw := stream.readline(1 << 20)):
            raise FormatError("is cut off: its header has no DATA line")
        line = raw.decode("utf-8-sig", errors="backslashreplace").strip()
        key, *values = line.split() or ["#"]
        if key.upper() in _KEYS and values:
            header[key.upper().replace("COLUMNS", "FIELDS")] = values
        elif not key.startswith("#"):
            raise FormatError(f"has a line in its header that is not PCD: {line[:60]!r}")
        elif line and not line.startswith("# .PCD"):
            source.comments += (line[1:].removeprefix(" "),)
    return header


def _row_type(header: dict[str, list[str]]) -> np.dtype:
    """Padding, which PCL names `_`, gets names that start with a space."""
    names = header.get("FIELDS", [])
    sizes, kinds, widths = (
        header.get(k, [v] * len(names)) for k, v in (("SIZE", "4"), ("TYPE", "F"), ("COUNT", "1"))
    )
    if not names or not len(names) == len(sizes) == len(kinds) == len(widths):
        raise FormatError("is damaged: FIELDS, SIZE, TYPE and COUNT in its header do not agree")
    row: dict[str, tuple[str, tuple[int, ...]]] = {}
    for name, size, kind, width in zip(names, sizes, kinds, map(int, widths), strict=True):
        if f"{kind.lower()}{size}" not in _TYPES or width < 1:
            raise FormatError(f"is damaged: its field {name} has TYPE {kind}, SIZE {size} and COUNT {width}")
        name = f" {len(row)}" if name == "_" else free_name(name, list(row)) if name in row else name
        row[name] = (f"<{kind.lower()}{size}", (width,) if width > 1 else ())
    return np.dtype([(name, *kind) for name, kind in row.items()])


def _read_compressed(stream: IO[bytes], row: np.dtype, count: int) -> Columns:
    """The fields lie one after the other, with or without the padding."""
    packed_size, size = struct.unpack("<II", stream.read(8).ljust(8, b"\xff"))
    check_room(packed_size, bytes_left(stream), "bytes")
    names = [name for name in row.names or () if size == count * row.itemsize or not name.startswith(" ")]
    fitting = (
        size == count * sum(row[name].itemsize for name in names) and size <= _BEST_LZF_RATIO * packed_size
    )
    data = lzf.decompress(stream.read(packed_size), size) if fitting else None
    if data is None or len(data) != size:
        raise FormatError(f"is damaged: its compressed data does not unpack to {count:,} points")
    columns, offset = {}, 0
    for name in names:
        columns[name] = np.frombuffer(data, row[name], count, offset).copy()
        offset += columns[name].nbytes
    return columns


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    own, count = cloud.source.own, len(cloud.xyz)
    encoding = own.get("encoding", "binary")
    columns = {
        name: held
        for name, values in ordered_columns(cloud).items()
        if (held := storable(values, _TYPES)) is not None
    }
    width, height = own["grid"] if np.prod(own.get("grid", 0)) == count else (count, 1)
    header = [
        _FIRST_LINE,
        *(f"# {comment}" for comment in cloud.source.comments),
        "VERSION 0.7",
        "FIELDS " + " ".join(columns),
        "SIZE " + " ".join(str(values.itemsize) for values in columns.values()),
        "TYPE " + " ".join(values.dtype.kind.upper() for values in columns.values()),
        "COUNT " + " ".join(str(values[0].size) for values in columns.values()),
        f"WIDTH {width}",
        f"HEIGHT {height}",
        "VIEWPOINT " + " ".join(own.get("viewpoint") or "0001000"),
        f"POINTS {count}",
    ]
    if encoding == "binary_compressed" and sum(values.nbytes for values in columns.values()) >= 2**31:
        encoding = "binary"
    with path.open("wb") as stream:
        stream.write("\n".join([*header, f"DATA {encoding}", ""]).encode())
        if encoding == "ascii":
            write_text(stream, columns.values(), progress)
        elif encoding == "binary":
            write_binary(stream, columns, progress)
        else:
            data = b"".join(values.tobytes() for values in columns.values())
            packed = lzf.compress(data, len(data) + len(data) // 16 + 64)
            stream.write(struct.pack("<II", len(packed), len(data)) + packed)
    return Stored(columns, comments=True)
