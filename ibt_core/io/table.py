"""Reads the rows of a table of text: by numpy where a block is clean, and cell by cell where it is not."""

import copy
import io
import json
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from pathlib import Path
from typing import IO

import numpy as np

from ibt_core.fields import is_unnamed
from ibt_core.io.checks import FormatError, check_count, check_room
from ibt_core.io.columns import Columns, exactly_as
from ibt_core.io.digits import FORMULA
from ibt_core.io.plain_rows import LONG_BYTES, parse_plain_rows
from ibt_core.io.records import bytes_left, load_lines
from ibt_core.io.table_layout import COMMENT, Dialect, Layout, find_layout, is_count, is_missing
from ibt_core.progress import Progress

_BLOCK_CHARACTERS = 1 << 20
_THREADS = min(os.cpu_count() or 1, 4)
_HEAD_LINES = 60
_LONGEST_CELL = 1000
_SUMMARY = re.compile(r"(grand |sub)?total|sum|mean|average|count|min|max", re.IGNORECASE)
_TYPES = {"float": "f8", "whole": "f8", "long": "i8", "text": "O"}


@dataclass
class Table:
    layout: Layout
    newline: str = "\n"
    columns: Columns = field(default_factory=dict)


class _Column:
    """Gathers a column block by block. Numbers grow in place, so that they are never in memory twice."""

    def __init__(self, kind: str) -> None:
        self._kind, self._numbers = kind, bytearray()
        self._blocks: list[np.ndarray] = []

    def extend(self, values: np.ndarray) -> None:
        if _TYPES[self._kind] == "f8":
            self._numbers += np.ascontiguousarray(values).data
        else:
            self._blocks.append(values.copy())

    def finished(self, dialect: Dialect) -> np.ndarray:
        values = np.concatenate(self._blocks) if self._blocks else np.frombuffer(self._numbers)
        if self._kind == "whole":
            narrow = exactly_as(values, ["int32", "int64"])
            return values if narrow is None else narrow
        if self._kind != "text" or not values.any():
            return values
        # A column that was empty in the first rows may hold numbers further down.
        first = str(values[np.argmax(values != "")])
        if dialect.number(first) is None and not is_missing(first):
            return values
        distinct, inverse = np.unique(values, return_inverse=True)
        numbers = [np.nan if is_missing(cell) else dialect.number(cell) for cell in distinct.tolist()]
        return values if None in numbers else np.array(numbers)[inverse]


def read_table(
    path: Path, progress: Progress, least: int = 3, on_block: Callable[[Columns], None] | None = None
) -> Table:
    """Every column of a table whose rows hold at least `least` numbers. `on_block` sees them as they come."""
    size = path.stat().st_size
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.peek(4)[:4])
        stream = io.TextIOWrapper(raw, encoding, errors="backslashreplace")
        blocks = _blocks(stream)
        first = next(blocks, "")
        layout = _layout(first, least)
        table = Table(layout, "\r\n" if stream.newlines == "\r\n" else "\n")
        blocks = chain([first.split("\n", layout.start)[-1]], blocks)
        if size > LONG_BYTES and encoding.startswith("utf-8"):
            _check_last_line(path, layout, least)
        numeric = size > LONG_BYTES and not {"text", "long"} & set(layout.kinds)
        gathered, line_number, count = [_Column(kind) for kind in layout.kinds], 1 + layout.start, 0
        for block, plain in _with_plain_rows(blocks, layout) if numeric else zip(blocks, repeat(None)):
            columns = plain or _clean_rows(block, layout) or _careful_rows(block, line_number, layout, least)
            for column, values in zip(gathered, columns, strict=True):
                column.extend(values)
            if on_block:
                on_block(dict(zip(layout.names, columns, strict=True)))
            line_number += len(columns[0]) if plain else block.count("\n")
            check_count(count := count + len(columns[0]))
            progress(min(raw.tell() / size, 1), "Reading")
    check_room(layout.promised or 0, count, "rows")
    for name in layout.names:
        values = gathered.pop(0).finished(layout.dialect)
        if not (is_unnamed(name) and values.dtype.kind == "U" and not values.any()):
            table.columns[name] = values
    return table


def _check_last_line(path: Path, layout: Layout, least: int) -> None:
    """Tell that a long file is cut off at once, and not after reading all of it."""
    with path.open("rb") as stream:
        stream.seek(max(bytes_left(stream) - _LONGEST_CELL, 0))
        *before, last = stream.read().decode(errors="replace").splitlines()
    try:
        if before and '"' not in last and last.strip():
            _careful_rows(last, 0, copy.deepcopy(layout), least)
    except FormatError as error:
        raise FormatError(str(error).replace("line 0", "its last line", 1)) from error


def _blocks(stream: IO[str]) -> Iterator[str]:
    while block := stream.read(_BLOCK_CHARACTERS):
        rest = stream.readline(_BLOCK_CHARACTERS)
        if len(rest) == _BLOCK_CHARACTERS or block.count("\0", 0, 4096) > 8:
            raise FormatError("is not a table of text")
        yield block + rest


def _layout(block: str, least: int) -> Layout:
    """The layout by the first lines, or by more of them if those are all title or comment."""
    lines = block.split("\n", _HEAD_LINES)
    try:
        layout = find_layout(lines[:_HEAD_LINES], least)
        if layout.start < _HEAD_LINES // 2 or len(lines) <= _HEAD_LINES:
            return layout
    except FormatError:
        if len(lines) <= _HEAD_LINES:
            raise
    lines = block.split("\n")
    # An organised scan may begin with thousands of rows that hold no point.
    first = next((n for n, line in enumerate(lines) if re.match(r'[\s"+-]*[\d.]', line)), 0)
    return find_layout(lines[: max(first + _HEAD_LINES, 2000)], least)


def _with_plain_rows(blocks: Iterator[str], layout: Layout) -> Iterator[tuple[str, list[np.ndarray] | None]]:
    """Each block with its columns, if it is all plain numbers. Threads work a few blocks ahead."""

    def parse(block: str) -> tuple[str, list[np.ndarray] | None]:
        dialect = layout.dialect
        rows = parse_plain_rows(block.encode(), len(layout.kinds), dialect.separator, dialect.decimal)
        return block, None if rows is None else list(rows.T.copy())

    with ThreadPoolExecutor(_THREADS) as pool:
        ahead = deque(pool.submit(parse, block) for block in islice(blocks, _THREADS))
        while ahead:
            ahead.extend(pool.submit(parse, block) for block in islice(blocks, 1))
            yield ahead.popleft().result()


def _clean_rows(block: str, layout: Layout) -> list[np.ndarray] | None:
    dialect = layout.dialect
    if dialect.decimal == ",":
        if "." in block or dialect.separator == "," or "text" in layout.kinds:
            return None
        block = block.replace(",", ".")
    if layout.kinds[0] == "text" and re.search(rf"(?mi)^({COMMENT.pattern}|{_SUMMARY.pattern})", block):
        return None
    row = np.dtype([("", _TYPES[kind]) for kind in layout.kinds])
    try:
        quote = '"' if '"' in block else None
        records = load_lines(block.split("\n"), row, delimiter=dialect.separator, quotechar=quote, ndmin=1)
    except ValueError:
        return None
    columns = [records[name] for name in row.names or ()]
    return [_texts([cell.strip() for cell in v]) if v.dtype.hasobject else v for v in columns]


def _careful_rows(block: str, first_number: int, layout: Layout, least: int) -> list[np.ndarray]:
    width = len(layout.kinds)
    numeric = [place for place, kind in enumerate(layout.kinds) if kind != "text"]
    rows, numbers = [], []
    for number, line in _logical_lines(block, first_number):
        cells = layout.dialect.split(line)
        if (
            len(cells) != width
            or numeric[0]
            or layout.dialect.plain_number(cells[0]) is None
            or not cells[-1]
        ):
            if not _is_data(line, cells, layout, least):
                continue
            if any(cells[width:]) or (len(cells) < width and not _may_end_early(len(cells), layout)):
                raise FormatError(
                    f"line {number:,} has {len(cells)} values, but the other rows have {width}: "
                    f"{line.strip()[:60]!r}. The file may be cut off"
                )
            cells = (cells + [""] * width)[:width]
        rows.append(cells)
        numbers.append(number)
    columns = list(zip(*rows, strict=True)) or [()] * width
    return [_column(cells, numbers, layout, place) for place, cells in enumerate(columns)]


def _logical_lines(block: str, first_number: int) -> Iterator[tuple[int, str]]:
    """Numbered lines, joined where a quoted cell holds a line break."""
    lines = enumerate(block.split("\n"), first_number)
    for number, line in lines:
        while line.count('"') % 2 and re.search(r'(^|[,;\t| ])"[^"]*$', line) and not COMMENT.match(line):
            if len(line) > _LONGEST_CELL or (following := next(lines, None)) is None:
                raise FormatError(f"line {number:,} opens a quotation that does not end")
            line += "\n" + following[1]
        yield number, line


def _is_data(line: str, cells: list[str], layout: Layout, least: int) -> bool:
    """Whether a line that is not plainly a row is one. Comments, counts and footers are noted."""
    if not line.strip(' \t,;|"`\x1a'):
        return False
    if COMMENT.match(line):
        layout.preamble.append(line)
        return False
    if layout.promised is not None and least > 1 and is_count(cells):
        layout.promised += int(cells[0])  # Leica's files start each scan with its count.
        return False
    first = next((cell for cell in cells if cell), "")
    words_only = not any(layout.dialect.number(cell) is not None for cell in cells[1:]) and (
        layout.dialect.number(first) is None and not is_missing(first) and not re.match(r"[-+.]*\d", first)
    )
    if (words_only and least > 1) or _SUMMARY.fullmatch(first.rstrip(":")):
        layout.skipped.append(line.strip())
        return False
    return True


def _may_end_early(length: int, layout: Layout) -> bool:
    """A row may leave out columns with no name and nothing in them, which a trailing separator makes."""
    rest = zip(layout.names[length:], layout.kinds[length:], strict=True)
    return layout.dialect.separator is not None and all(is_unnamed(n) and kind == "text" for n, kind in rest)


def _column(cells: tuple[str, ...], numbers: list[int], layout: Layout, place: int) -> np.ndarray:
    kind = layout.kinds[place]
    if kind == "text":
        return _texts(list(cells))
    if kind == "long" and all(cell.lstrip("-").isdecimal() and abs(int(cell)) < 2**63 for cell in cells):
        return np.array(list(map(int, cells)), np.int64)
    values = list(map(layout.dialect.number, cells))
    for row in (row for row, value in enumerate(values) if value is None and not is_missing(cells[row])):
        raise FormatError(
            f"line {numbers[row]:,} has {cells[row][:40]!r} in the column {layout.names[place]}, "
            f"which holds numbers such as 1{layout.dialect.decimal}5"
        )
    return np.array(values, np.float64)


def _texts(cells: list[str]) -> np.ndarray:
    # Every cell of a numpy column takes the room of its longest.
    if max(map(len, cells), default=0) > _LONGEST_CELL:
        raise FormatError(f"has a cell of more than {_LONGEST_CELL:,} characters")
    # The apostrophe that keeps a spreadsheet from running a cell is no part of its text.
    return np.array([c[1:] if c[:1] == "'" and FORMULA.match(c, 1) else c for c in cells], str)
