"""Works out, from a table's first lines, how it was saved: separator, decimal mark, header and first row."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from ibt_core.fields import column_name, free_name
from ibt_core.io.checks import FormatError
from ibt_core.io.columns import named_axes

COMMENT = re.compile(r'\s*"?(?:#(?!N/A|[A-Z/0]+[!?])|//|%)+ ?')
_MISSING = re.compile(
    r"|na|n/a|null|none|-|--|\?|#n/a|#[a-z/0]+[!?]|<na>|-?nan\(\w*\)|-?1\.#\w+", re.IGNORECASE
)
_WORD = re.compile(r'"((?:[^"]|"")*)"|(\S+)')
_GROUPED = {
    ".": re.compile(r"[-+]?\d{1,3}([, ']\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?\d{1,3}([. ']\d{3})+(,\d*)?"),
}
_ROWS_TO_JUDGE = 40


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    """None for runs of spaces and tabs."""
    decimal: str = "."

    def split(self, line: str) -> list[str]:
        if self.separator is None:
            line = line.partition(" # ")[0]
            if '"' not in line:
                return line.split()
            return [bare or text.replace('""', '"') for text, bare in _WORD.findall(line)]
        if '"' in line:
            cells = next(
                csv.reader([line.replace("\0", "")], delimiter=self.separator, skipinitialspace=True)
            )
            return [cell.strip() for cell in cells]
        return [cell.strip() for cell in line.split(self.separator)]

    def plain_number(self, cell: str) -> float | None:
        if self.decimal == ",":
            if "." in cell or cell.endswith(","):
                return None
            cell = cell.replace(",", ".")
        try:
            return None if "_" in cell else float(cell)
        except ValueError:
            return None

    def number(self, cell: str) -> float | None:
        """A cell's value, also with a typographic minus or grouped thousands; None if it is no number."""
        if (value := self.plain_number(cell)) is not None:
            return value
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
        if grouped := _GROUPED[self.decimal].fullmatch(cell):
            cell = cell.replace(grouped[1][0], "")
        return self.plain_number(cell)


@dataclass
class Layout:
    dialect: Dialect
    start: int
    """The index of the first line of data."""
    names: list[str]
    kinds: list[str]
    """For each column: "float", "whole", "long" (too many digits for a float) or "text"."""
    header: str | None = None
    """What stands before the names in the header line, such as "//"; None if there is no header."""
    preamble: list[str] = field(default_factory=list)
    """Title and comment lines, as they are."""
    skipped: list[str] = field(default_factory=list)
    """Lines that might have been rows, and are taken for words: a footer, a repeated header."""
    promised: int | None = None
    """The number on a count line."""


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def is_count(cells: Sequence[str]) -> bool:
    return bool(cells) and cells[0].isdecimal() and not any(cells[1:])


def find_layout(lines: Sequence[str], least: int = 3) -> Layout:
    """The layout of a table whose rows hold at least `least` numbers."""
    filled = [(index, line) for index, line in enumerate(lines) if line.strip(' \t,;|"`\x1a')]
    body = [(index, line) for index, line in filled if not COMMENT.match(line)]
    if not body:
        raise FormatError("holds no points")
    judged = [line for _, line in body[-_ROWS_TO_JUDGE:]]
    dialect, rows = _best_dialect(judged, least)
    if not rows:
        if all(named_axes(re.split(r"[\s,;|]+", judged[-1]))):
            raise FormatError("holds no points, only a header")
        index, line = body[min(1, len(body) - 1)]
        raise FormatError(f"is not a table of x, y and z: line {index + 1} is {line.strip()[:60]!r}")
    width = len(rows[0])
    kinds = [_kind(cells, dialect) for cells in zip(*rows, strict=True)]
    start = _first_row(body, dialect, kinds, least)
    layout = Layout(dialect, start, [column_name(index) for index in range(width)], kinds)
    _read_preamble(layout, [(index, line) for index, line in filled if index < start], least)
    return layout


def _best_dialect(lines: list[str], least: int) -> tuple[Dialect, list[list[str]]]:
    """The dialect that gives the most rows of one width, the fewest other cells and the plainest numbers."""
    text = "\n".join(lines)
    separators = [*(mark for mark in ";\t|," if mark in text), None]
    best: tuple[tuple[int, ...], Dialect, list[list[str]]] = ((), Dialect(None), [])
    for dialect in (
        Dialect(mark, decimal) for mark in separators for decimal in (".," if "," in text else ".")
    ):
        by_width: dict[int, list[tuple[list[str], int, int]]] = {}
        for cells in map(dialect.split, lines):
            odd = [cell for cell in cells if dialect.plain_number(cell) is None]
            others = [cell for cell in odd if dialect.number(cell) is None]
            if len(cells) - len(others) >= least:
                unread = sum(len(re.findall(r"\d+", cell)) for cell in others)
                by_width.setdefault(len(cells), []).append((cells, unread, len(odd) - len(others)))
        for rows in by_width.values():
            score = (len(rows), -sum(row[1] for row in rows), -sum(row[2] for row in rows))
            if score > best[0]:
                best = (score, dialect, [row[0] for row in rows])
    return best[1], best[2]


def _kind(cells: Sequence[str], dialect: Dialect) -> str:
    given = [cell for cell in cells if not is_missing(cell)]
    numbers = [cell for cell in given if dialect.number(cell) is not None]
    if len(numbers) * 2 <= len(given):
        return "text"
    if not all(cell.lstrip("+-").isdecimal() or cell.lower() == "nan" for cell in numbers):
        return "float"
    return "long" if 15 < max(map(len, numbers)) < 20 else "whole"


def _first_row(body: list[tuple[int, str]], dialect: Dialect, kinds: list[str], least: int) -> int:
    """The line after a header that names x, y and z; or else the first that fits the columns."""
    first = None
    for place, (index, line) in enumerate(body):
        cells = dialect.split(line)
        numbers = [dialect.number(cell) for cell in cells]
        if least > 1 and sum(number is None for number in numbers) >= 3 and all(named_axes(cells)):
            first = None
        elif first is None and len(cells) == len(kinds):
            if _is_numbered_header(cells, dialect, kinds):
                continue
            read = [n is not None for n, kind in zip(numbers, kinds, strict=True) if kind != "text"]
            gaps = all(n is not None or is_missing(cell) for cell, n in zip(cells, numbers, strict=True))
            if all(read) or (gaps and not is_count(cells) and any(n is not None for n in numbers)):
                first = (place, index)
        if first is not None and place > first[0] + 8:
            break
    if first is None:
        raise FormatError("holds no row with a number in each of its numeric columns")
    return first[1]


def _is_numbered_header(cells: list[str], dialect: Dialect, kinds: list[str]) -> bool:
    """pandas heads columns that have no names with 0, 1, 2..."""
    given = [cell for cell in cells if cell]
    in_order = given == [str(number) for number in range(len(given))]
    return in_order and dialect.separator is not None and kinds.count("float") >= 3


def _read_preamble(layout: Layout, lines: list[tuple[int, str]], least: int) -> None:
    headers: list[tuple[tuple[int, int], int, list[str], str]] = []
    for index, line in lines:
        mark = COMMENT.match(line)
        text = (
            line[mark.end() :]
            if mark and not line.startswith("#" + (layout.dialect.separator or "\0"))
            else line
        )
        if not mark and is_count(cells := layout.dialect.split(line)):
            layout.promised = int(cells[0])
        elif names := _header_names(text, layout):
            axes = sum(map(bool, named_axes(names)))
            # With no x, y and z in it, only a plain line just above the data is taken for a header.
            if axes == 3 or not mark:
                headers.append(
                    ((axes, -len(headers) if axes else index), index, names, line[: len(line) - len(text)])
                )
    header_index = None
    if headers:
        _, header_index, names, layout.header = max(headers)
        layout.names = []
        for place, name in enumerate(names):
            name = name or column_name(place)
            layout.names.append(free_name(name, layout.names) if name in layout.names else name)
    for index, line in lines:
        cells = layout.dialect.split(line)
        if index == header_index or is_count(cells) or line.lower().startswith("sep="):
            continue
        numbers = sum(layout.dialect.number(cell) is not None for cell in cells)
        past_header = header_index is None or index > header_index
        if _is_numbered_header(cells, layout.dialect, layout.kinds):
            layout.skipped.append(line.strip())
            continue
        if past_header and not COMMENT.match(line) and numbers >= max(least - 1, 1):
            first = next(cell for cell in cells if cell)
            like_a_row = len(cells) == len(layout.kinds) and numbers >= len(cells) - 1
            starts_as_one = re.match(r"[-+.,\d]+$|[-+]?\d*[.,]\d", first)
            if header_index is not None or starts_as_one or (like_a_row and re.search(r"\d", first)):
                layout.start = index  # A damaged row of data, which the reader of rows will report.
                return
            if like_a_row:
                layout.skipped.append(line.strip())
        layout.preamble.append(line)


def _header_names(text: str, layout: Layout) -> list[str] | None:
    """One name for each column, if that is what this line holds."""
    width = len(layout.kinds)
    # numpy.savetxt leaves the header's separator to the user, so it may not be that of the rows.
    for dialect in (layout.dialect, *map(Dialect, (",", ";", "\t", None))):
        names = dialect.split(text)
        if dialect.separator is None and len(names) != width:
            names = re.findall(r"\S+(?: +[(\[][^)\]]*[)\]])?", re.sub(r"^\w+: ", "", text))
            names = names if len(names) == width else re.split(r"\s{2,}", text.strip())
        if dialect.separator is not None and layout.dialect != dialect and len(names) < 3:
            continue
        named = all(named_axes(names))
        while len(names) > width and not names[-1]:
            names.pop()
        if named and len(names) < width:
            names = _short_header(names, layout, text)
        filled = [name for name in names if name]
        if len(names) != width or len(filled) < min(width, 3):
            continue
        if named or all(layout.dialect.number(name) is None for name in filled):
            return names
    return None


def _short_header(names: list[str], layout: Layout, text: str) -> list[str]:
    """R leaves the column of row numbers out of its header; other writers leave out the last columns."""
    missing = [""] * (len(layout.kinds) - len(names))
    if len(missing) >= 3 and layout.dialect.separator == "," and "float" not in layout.kinds:
        raise FormatError("has commas both between its columns and in its numbers. Save it with semicolons")
    row_numbers = len(missing) == 1 and layout.kinds[0] != "float" and (
        text.startswith('"') or layout.kinds[1:4].count("float") == 3
    )  # fmt: skip
    return missing + names if row_numbers else names + missing
