"""`classes.txt`: one name a line, perhaps with its id and colour, as typed or as a spreadsheet saves it."""

import csv
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ibt_core.errors import FileError
from ibt_core.parts import Part, part_colour

_MAX_BYTES = 1_000_000
_HEADINGS = {
    "class",
    "classes",
    "label",
    "labels",
    "name",
    "names",
    "part",
    "parts",
    "category",
    "categories",
}
_ID = r"(?P<id>[+-]?\d{1,9})(?:[.,]0+)?"
_ID_FIRST = re.compile(rf"{_ID}(?:\s*(?:->|[:=\t])\s*|\s+-\s+|\s+)(?P<name>\S.*)")
_ID_LAST = re.compile(rf"(?P<name>.*?\S)(?:\s*(?:->|[:=\t])\s*|\s+-\s+|\s+){_ID}")
_COLOUR = re.compile(r"\s+(#[0-9a-fA-F]{6})$")
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")


@dataclass(frozen=True)
class ClassNames:
    path: Path
    listed: tuple[Part, ...]
    """Numbered from 0 where the file gives no ids."""
    has_ids: bool

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.listed)

    def settled_by(self, ids: np.ndarray) -> "ClassNames":
        """With ids, if these labels show whether a bare list counts from 0 or from 1."""
        if self.has_ids:
            return self
        has_zero, has_last = bool((ids == 0).any()), bool((ids == len(self.listed)).any())
        if has_zero and has_last:
            raise FileError(
                self.path,
                f"lists {len(self.listed)} names, but the labels run from 0 to {len(self.listed)}. "
                f"Write each name's id before it, as in '1 {self.listed[0].name}'",
            )
        listed = tuple(replace(part, id=part.id + has_last) for part in self.listed)
        return ClassNames(self.path, listed, has_zero or has_last)

    def parts(self, ids: np.ndarray) -> tuple[Part, ...]:
        """The parts, numbered to suit these labels. A guess could put every name on the wrong points."""
        settled = self.settled_by(ids)
        if not settled.has_ids and (ids > 0).any():
            raise FileError(
                self.path,
                f"may count from 0 or from 1. Write each id before its name: '1 {self.listed[0].name}'",
            )
        return settled.listed


def read_class_names(path: Path) -> ClassNames:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise FileError(path, "is too large to be a list of names")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise FileError(path, "is not UTF-8 text. Save it again as UTF-8") from error
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from error
    if "\0" in text:
        raise FileError(path, "is not UTF-8 text. Save it again as UTF-8")

    lines = [line for line in text.splitlines() if not line.lstrip().startswith("#")]
    separator = max("\t;|,", key=lambda mark: sum(mark in line.strip() for line in lines))
    lines = [_cells(line, separator) for line in lines]
    colours = [found[1].lower() if (found := _COLOUR.search(line)) else None for line in lines if line]
    rows = [_COLOUR.sub("", line) for line in lines if line]
    if len(rows) == 1 and not (
        _is_heading(rows[0]) or _ID_FIRST.fullmatch(rows[0]) or _ID_LAST.fullmatch(rows[0])
    ):
        rows = rows[0].split("\t")
        colours = [None] * len(rows)
    numbered = _with_ids(path, rows)
    entries = numbered or list(enumerate(_bare_names(path, rows, lines)))
    if not entries:
        raise FileError(path, "lists no names. Write one part or class on each line")
    for place, what in enumerate(("id", "name")):
        values = [entry[place] for entry in entries]
        if len(set(values)) < len(values):
            twice = next(value for value in values if values.count(value) > 1)
            raise FileError(path, f"gives the {what} {twice!r} twice")
    coloured = [(*entry, colour) for entry, colour in zip(entries, colours[-len(entries) :], strict=True)]
    parts = [
        Part(label, name, colour or part_colour(place))
        for place, (label, name, colour) in enumerate(entry for entry in coloured if entry[0] >= 0)
    ]
    return ClassNames(path, tuple(parts), bool(numbered))


def _cells(line: str, separator: str) -> str:
    """A line's cells, unquoted and trimmed, with a tab between them."""
    cells = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True), [])
    return "\t".join(filter(None, (" ".join(cell.split()) for cell in cells)))


def _with_ids(path: Path, rows: list[str]) -> list[tuple[int, str]]:
    """(id, name) of each row below any title and header; empty if the rows have no ids."""
    for pattern in (_ID_FIRST, _ID_LAST):
        found = [pattern.fullmatch(row) for row in rows]
        entries = [(int(match["id"]), match["name"].split("\t")[0].strip('"')) for match in found if match]
        has_columns = any("\t" in match[0] for match in found if match)
        # "leaf 1" and "leaf 2", or a lone "pipe 90", are names that happen to hold a number.
        are_names = len({name for _, name in entries}) < len(entries) or len(entries) < min(2, len(rows))
        if not entries or (are_names and not has_columns):
            continue
        first = next(place for place, match in enumerate(found) if match)
        # Above `0 stem` anything is a title, but `stem` above `leaf 1` is more likely a name.
        if (
            pattern is _ID_LAST
            and not has_columns
            and not (all(found[first:]) and all(map(_is_heading, rows[:first])))
        ):
            continue
        for place, (row, match) in enumerate(zip(rows, found, strict=True)):
            if not match and (place > first or row[0].isdecimal()):
                raise FileError(path, f"the line {row!r} needs an id and a name, as the other lines have")
        return entries
    return []


def _bare_names(path: Path, rows: list[str], lines: list[str]) -> list[str]:
    if rows and _is_heading(rows[0]):
        rows = rows[1:]
    elif len(rows) > 2 and _stands_apart(lines):
        raise FileError(
            path,
            f"does not tell whether {rows[0]!r} is a title or a name. Start a title with #, or give ids",
        )
    for row in rows:
        if "\t" in row:
            cells = row.replace("\t", ", ")
            raise FileError(
                path, f"the line {cells!r} has several cells but no id. Write one name on each line"
            )
    return [_BULLET.sub("", row) for row in rows]


def _is_heading(row: str) -> bool:
    return row.endswith(":") or set(re.split(r"[\s_]+", row.casefold())) <= {*_HEADINGS, "id"}


def _stands_apart(lines: list[str]) -> bool:
    """Whether an empty line follows the first row, and no other."""
    filled = "".join("x" if line else " " for line in lines).split()
    return len(filled) == 2 and filled[0] == "x"
