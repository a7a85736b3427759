"""The body of a PLY file: elements whose properties are numbers or lists of numbers."""

import struct
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from ibt_core.cloud import Lists
from ibt_core.io.checks import FormatError, check_room
from ibt_core.io.columns import Columns
from ibt_core.io.polygons import as_lists, each_list
from ibt_core.io.records import (
    blocks,
    bytes_left,
    read_binary,
    read_text,
    take_lines,
    write_binary,
    write_text,
)
from ibt_core.progress import Progress


@dataclass(eq=False)
class Element:
    name: str
    count: int
    types: dict[str, str] = field(default_factory=dict)
    """The numpy type of each property, or of its items."""
    count_types: dict[str, str] = field(default_factory=dict)
    """For each property that is a list, the type of its length."""
    values: dict[str, np.ndarray | Lists] = field(default_factory=dict)
    """(count,) for a number; (count, width) for lists of one length."""

    @property
    def what(self) -> str:
        return {"vertex": "points", "face": "faces"}.get(self.name, f"{self.name} elements")


def read_element(stream: IO[bytes], element: Element, order: str | None, progress: Progress) -> None:
    """Fill in `element.values`. `order` is the byte order, or None for text."""
    if not element.types:
        return
    start = stream.tell()
    widths = dict.fromkeys(element.count_types, 3)
    if element.count and widths:
        first = _read_rows(stream, element, order, 1, progress)
        widths = {name: int(as_lists(first[name]).counts[0]) for name in widths}
        stream.seek(start)
    # Nearly always, every row's lists are as long as the first row's, and the rows are plain records.
    row: list[tuple[str, str, tuple[int, ...]]] = []
    for name, kind in element.types.items():
        if name in widths:
            row.append((f"{name} count", (order or "=") + element.count_types[name], ()))
        row.append((name, (order or "=") + kind, (widths[name],) if name in widths else ()))
    try:
        columns = (read_binary if order else read_text)(
            stream, np.dtype(row), element.count, progress, element.what
        )
        if 0 not in widths.values() and all(
            (columns.pop(f"{name} count") == width).all() for name, width in widths.items()
        ):
            element.values = dict(columns)
            return
    except FormatError:
        if not widths:
            raise
    stream.seek(start)
    element.values = _read_rows(stream, element, order, element.count, progress)


def _read_rows(
    stream: IO[bytes], element: Element, order: str | None, count: int, progress: Progress
) -> dict[str, np.ndarray | Lists]:
    check_room(count, bytes_left(stream), element.what)
    items: dict[str, list[float]] = {name: [] for name in element.types}
    lengths: dict[str, list[int]] = {name: [] for name in element.count_types}
    layout = [
        (items[name], np.dtype(kind), lengths.get(name), np.dtype(element.count_types.get(name, "u1")))
        for name, kind in element.types.items()
    ]
    words: list[bytes] = []
    size = bytes_left(stream)

    def take(kind: np.dtype, number: int) -> tuple[float, ...]:
        if not 0 <= number <= size:
            raise EOFError
        if order:
            return struct.unpack(f"{order}{number}{kind.char}", stream.read(number * kind.itemsize))
        if number > len(words):
            raise EOFError
        taken = tuple(map(float, words[:number]))
        del words[:number]
        return taken

    try:
        for rows in blocks(count, progress, "Reading"):
            for _ in range(rows.stop - rows.start):
                if not order:
                    words[:] = b"".join(take_lines(stream, 1)).split()
                for values, kind, counts, count_kind in layout:
                    if counts is not None:
                        counts.append(int(take(count_kind, 1)[0]))
                    values += take(kind, 1 if counts is None else counts[-1])
    except (EOFError, struct.error) as error:
        raise FormatError(
            f"is cut off or damaged: its {element.count:,} {element.what} are not all there"
        ) from error
    with np.errstate(invalid="ignore", over="ignore"):
        arrays = {name: np.array(items[name]).astype(kind) for name, kind in element.types.items()}
    return {
        n: Lists(np.array(lengths[n]), values) if n in lengths else values for n, values in arrays.items()
    }


def write_element(stream: IO[bytes], element: Element, order: str | None, progress: Progress) -> None:
    if not element.count or not element.values:
        return
    columns: Columns = {}
    for name, values in element.values.items():
        if isinstance(values, Lists):
            _write_ragged(stream, element, order)
            return
        if name in element.count_types:
            columns[f"{name} count"] = np.full(element.count, values.shape[1], element.count_types[name])
        columns[name] = values
    if order:
        write_binary(stream, columns, progress, order)
    else:
        write_text(stream, columns.values(), progress)


def _write_ragged(stream: IO[bytes], element: Element, order: str | None) -> None:
    properties = [
        as_lists(values if isinstance(values, Lists) else values.reshape(element.count, -1))
        for values in element.values.values()
    ]
    codes = [
        (
            np.dtype(element.count_types[name]).char if name in element.count_types else "",
            lists.values.dtype.char,
        )
        for name, lists in zip(element.values, properties, strict=True)
    ]
    for row in zip(*map(each_list, properties), strict=True):
        layout = ""
        numbers: list[float] = []
        for (count_code, code), items in zip(codes, row, strict=True):
            layout += f"{count_code}{len(items)}{code}"
            numbers += [len(items), *items] if count_code else items
        stream.write(
            struct.pack(order + layout, *numbers) if order else f"{' '.join(map(repr, numbers))}\n".encode()
        )
