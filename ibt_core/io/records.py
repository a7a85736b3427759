"""Runs of fixed-size rows, binary or text, read and written a block at a time."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any

import numpy as np

from ibt_core.io.checks import FormatError, check_room
from ibt_core.io.columns import Columns, exactly_as
from ibt_core.io.digits import format_rows
from ibt_core.io.plain_rows import LONG_BYTES, parse_plain_rows
from ibt_core.progress import Progress

_BLOCK_BYTES = 1 << 20
_BLOCK_ROWS = 1 << 16


def bytes_left(stream: IO[bytes]) -> int:
    here, end = stream.tell(), stream.seek(0, os.SEEK_END)
    stream.seek(here)
    return end - here


def blocks(count: int, progress: Progress, step: str, size: int = _BLOCK_ROWS) -> Iterator[slice]:
    """Slices that cover `count` rows, with a report of progress before each."""
    for start in range(0, count, size):
        progress(start / count, step)
        yield slice(start, min(start + size, count))


def read_binary(
    stream: IO[bytes], row: np.dtype, count: int, progress: Progress, what: str = "points"
) -> Columns:
    """One array for each field of the structured type `row`."""
    check_room(count, bytes_left(stream) // row.itemsize, what)
    columns = {
        name: np.empty((count, *row[name].shape), row[name].base.newbyteorder("="))
        for name in row.names or ()
    }
    for rows in blocks(count, progress, "Reading", _BLOCK_BYTES // row.itemsize + 1):
        records = np.frombuffer(stream.read((rows.stop - rows.start) * row.itemsize), row)
        for name, values in columns.items():
            values[rows] = records[name]
    return columns


def load_lines(lines: Sequence[str] | Sequence[bytes], dtype: Any, **options: Any) -> np.ndarray:
    """`numpy.loadtxt` on lines that may all be empty."""
    with warnings.catch_warnings(), np.errstate(over="ignore"):
        warnings.simplefilter("ignore", UserWarning)
        return np.loadtxt(lines, dtype, comments=None, **options)


def take_lines(stream: Iterable[bytes], count: int) -> list[bytes]:
    """The next `count` lines that are not blank, or as many as there are."""
    return list(islice(filter(bytes.strip, stream), count))


def read_text(
    stream: IO[bytes], row: np.dtype, count: int, progress: Progress, what: str = "points"
) -> Columns:
    """As `read_binary`, from one line a row. A field whose type cannot hold its values comes as float64."""
    names = row.names or ()
    width = sum(int(np.prod(row[name].shape)) for name in names)
    if count * width * 2 - 1 > bytes_left(stream):
        raise FormatError(f"is cut off: it is too short for the {count:,} {what} that its header promises")
    # Small integers are parsed as floats, since writers put "1.0" in them, and values that do not fit.
    small = [name for name in names if row[name].base.kind != "f" and row[name].base.itemsize < 8]
    parsed = np.dtype([(name, "f8" if name in small else row[name].base, row[name].shape) for name in names])
    long = count * width * 7 > LONG_BYTES and all(parsed[name].base.kind == "f" for name in names)
    columns = {name: np.empty((count, *row[name].shape), row[name].base) for name in names}
    for rows in blocks(count, progress, "Reading"):
        lines = take_lines(stream, rows.stop - rows.start)
        if len(lines) < rows.stop - rows.start:
            check_room(count, rows.start + len(lines), what)
        if not rows.start and sum(map(len, lines)) / len(lines) * (count - len(lines)) > 1.01 * bytes_left(
            stream
        ):
            check_room(count, len(lines) + _lines_left(stream), what)  # Sooner than by parsing them all.
        try:
            plain = parse_plain_rows(b"".join(lines), width) if long else None
            if plain is None:
                records = load_lines(lines, parsed, usecols=range(width), ndmin=1)
            else:
                records = plain.view([(name, "f8", row[name].shape) for name in names])[:, 0].astype(parsed)
        except ValueError as error:
            raise FormatError(_bad_row(lines, width, rows.start, what)) from error
        for name in names:
            if exactly_as(records[name], [columns[name].dtype]) is None:
                with np.errstate(invalid="ignore"):
                    columns[name] = columns[name].astype(np.float64)
            columns[name][rows] = records[name]
    return columns


def _lines_left(stream: IO[bytes]) -> int:
    here = stream.tell()
    count = 1 + sum(block.count(b"\n") for block in iter(lambda: stream.read(_BLOCK_BYTES), b""))
    stream.seek(here)
    return count


def _bad_row(lines: list[bytes], width: int, before: int, what: str) -> str:
    for number, line in enumerate(lines, before + 1):
        try:
            if len([float(word) for word in line.split()[:width]]) == width:
                continue
        except ValueError:
            pass
        shown = line.strip()[:60].decode(errors="replace")
        return f"is cut off or damaged: row {number:,} of its {what} is {shown!r}, not {width} numbers"
    return f"is damaged: its {what} hold a value that does not suit its type"


def as_records(columns: Columns, rows: slice = slice(None), order: str = "<") -> np.ndarray:
    """A packed structured array of those rows."""
    row = np.dtype([(name, v.dtype.newbyteorder(order), v.shape[1:]) for name, v in columns.items()])  # type: ignore[arg-type]
    records = np.empty(len(next(iter(columns.values()))[rows]), row)
    for name, values in columns.items():
        records[name] = values[rows]
    return records


def write_binary(stream: IO[bytes], columns: Columns, progress: Progress, order: str = "<") -> None:
    for rows in blocks(len(next(iter(columns.values()))), progress, "Writing"):
        stream.write(as_records(columns, rows, order).tobytes())


def write_text(
    stream: IO[bytes], columns: Iterable[np.ndarray], progress: Progress, start: str = "", **style: str
) -> None:
    """One line a row, after `start`. A wide column gives several values."""
    flat = [column for values in columns for column in (values.T if values.ndim > 1 else [values])]
    for rows in blocks(len(flat[0]), progress, "Writing"):
        stream.write(format_rows([column[rows] for column in flat], start, **style))
