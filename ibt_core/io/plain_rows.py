"""Long runs of plain numbers, parsed to the same values as `numpy.loadtxt` gives, several times faster.

Columns with a fixed number of decimals are read as integers and divided. Other numbers go through scipy's C++
reader of Matrix Market files. Neither way notices a malformed number, so we look for those first.
"""

import io
from functools import cache

import numpy as np

LONG_BYTES = 12_000_000
"""A shorter text is read sooner than scipy is imported."""
_DIGITS = b"0123456789"
_NEWLINE, _POINT, _MINUS, _EXPONENT = b"\n.-e"
_EXACT_POWERS_OF_TEN = 22


def parse_plain_rows(
    lines: bytes, width: int, separator: str | None = None, decimal: str = "."
) -> np.ndarray | None:
    """(n, width) float64 from n lines; None unless each of them is just `width` numbers."""
    lines = b"".join((b"\n", lines, b"" if lines.endswith(b"\n") else b"\n"))
    numbers = lines.translate(_one_a_line(separator, decimal))
    if b"\0" in numbers or _has_stray_sign(numbers):
        return None
    original, gap = np.frombuffer(lines, np.uint8), np.frombuffer(numbers, np.uint8) == _NEWLINE
    edges, line_ends = np.flatnonzero(gap[:-1] != gap[1:]), np.flatnonzero(original == _NEWLINE)
    count = len(line_ends) - 1
    if len(edges) != 2 * count * width:
        return None
    before, last = edges[0::2].reshape(count, width), edges[1::2].reshape(count, width)
    if (before[:, 0] < line_ends[:-1]).any() or (last[:, -1] >= line_ends[1:]).any():
        return None
    if separator and np.count_nonzero(original == ord(separator)) != count * (width - 1):
        return None
    rows = _fixed_point(numbers, before, last)
    return _floating_point(numbers, count, width) if rows is None else rows


@cache
def _one_a_line(separator: str | None, decimal: str) -> bytes:
    """A table for `bytes.translate`: gaps become line ends, and what no number has becomes 0."""
    table = {byte: byte for byte in _DIGITS + b"+-e"} | {ord("E"): _EXPONENT, ord(decimal): _POINT}
    table |= dict.fromkeys(f" \t\r\n{separator or ''}".encode(), _NEWLINE)
    return bytes(table.get(byte, 0) for byte in range(256))


def _has_stray_sign(numbers: bytes) -> bool:
    """As in `1-2`, or a lone `-`."""
    if b"-" not in numbers and b"+" not in numbers:
        return False
    text = np.frombuffer(numbers, np.uint8)
    before, this, after = text[:-2], text[1:-1], text[2:]
    misplaced = ((before != _NEWLINE) & (before != _EXPONENT)) | (after == _NEWLINE)
    return bool((((this == _MINUS) | (this == ord("+"))) & misplaced).any())


def _fixed_point(numbers: bytes, before: np.ndarray, last: np.ndarray) -> np.ndarray | None:
    """`before` and `last` (n, width) are the places of the byte before each number, and of its last byte."""
    if b"e" in numbers:
        return None
    text = np.frombuffer(numbers, np.uint8)
    first_row = numbers[: last[0, -1] + 1].split()
    decimals = [len(number.partition(b".")[2]) for number in first_row]
    if max(decimals) > _EXACT_POWERS_OF_TEN:
        return None
    if np.count_nonzero(text == _POINT) != len(last) * np.count_nonzero(decimals):
        return None
    for column in np.flatnonzero(decimals):
        points = last[:, column] - decimals[column]
        if (points <= before[:, column]).any() or (text[points] != _POINT).any():
            return None
    whole = np.fromstring(numbers.translate(None, b"."), np.int64, sep=" ").reshape(last.shape)
    # One division of two exact floats is rounded correctly.
    if whole.max() > 2**53 or whole.min() < -(2**53):
        return None
    rows = whole / np.array([float(10**places) for places in decimals])
    if b"-" in numbers:
        zeros = np.flatnonzero(whole == 0)
        rows.flat[zeros[text[before.flat[zeros] + 1] == _MINUS]] = -0.0
    return rows


def _floating_point(numbers: bytes, count: int, width: int) -> np.ndarray | None:
    from scipy.io import mmread

    text = np.frombuffer(numbers, np.uint8)
    marks = np.frombuffer(numbers.translate(None, _DIGITS + b"+-"), np.uint8)
    # Within a number, only a point may come before another mark, and only before an "e".
    first, second = marks[:-1], marks[1:]
    if ((second != _NEWLINE) & (first >= second)).any() or (
        (text[:-1] == _EXPONENT) & (text[1:] == _NEWLINE)
    ).any():
        return None
    header = b"%%%%MatrixMarket matrix array real general\n%d 1" % (count * width)
    try:
        return np.asarray(mmread(io.BytesIO(header + numbers))).reshape(count, width)
    except ValueError:
        return None
