"""How readers and writers refuse what they cannot take."""

import csv
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ibt_core.errors import FileError

MAX_POINTS = 200_000_000
_MAX_ARRAY_BYTES = 64 * MAX_POINTS
_PARSE_ERRORS = (
    ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, EOFError, OSError,
    csv.Error, struct.error,
)  # fmt: skip


class FormatError(Exception):
    """Why a file cannot be read or written. `blaming` adds the file's name."""


def check_count(count: int, what: str = "points") -> None:
    """Refuse a count from a header before anything is allocated for it."""
    if count < 0:
        raise FormatError(f"is damaged: its header gives {count:,} {what}")
    if count > MAX_POINTS:
        raise FormatError(f"its header promises {count:,} {what}; the limit is {MAX_POINTS:,}")


def check_array(name: str, shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse an array, which may be compressed to nothing in the file, before it is unpacked."""
    check_count(max(shape, default=0), "rows")
    if math.prod(shape) * itemsize > _MAX_ARRAY_BYTES:
        raise FormatError(f"the array {name!r} of shape {shape} is over {_MAX_ARRAY_BYTES / 1e9:g} GB")


def check_room(promised: int, found: int, what: str = "points") -> None:
    if found < promised:
        raise FormatError(f"is cut off: its header promises {promised:,} {what}, but it holds {found:,}")


def check_version(version: object, newest: int) -> None:
    if not isinstance(version, int) or version > newest:
        raise FormatError(
            f"was written by a newer IBT Studio (format {version}; this one reads up to {newest}). "
            "Update IBT Studio to open it"
        )


@contextmanager
def blaming(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a damaged file makes a parser raise into one message that names the file."""
    try:
        yield
    except FormatError as error:
        raise FileError(path, str(error)) from error
    except MemoryError as error:
        raise FileError(path, "does not fit in this computer's free memory") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from error
    except _PARSE_ERRORS as error:
        raise FileError(path, f"is cut off, damaged or not {kind} ({first_line(error)})") from error


@contextmanager
def laspy_errors(problem: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in lazrs is no Exception, and its class cannot be imported.
        if not type(error).__module__.startswith(("laspy", "lazrs", "laszip", "pyo3_runtime")):
            raise
        raise FormatError(f"{problem} ({type(error).__name__}: {first_line(error)})") from error


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:160] or type(error).__name__
