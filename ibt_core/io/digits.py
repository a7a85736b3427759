"""Numbers as text that reads back to the same values, made for whole columns at once."""

import re
from collections.abc import Sequence

import numpy as np

FORMULA = re.compile(r"[=@]|[-+](?![\d.]*$)")
_MOST_DECIMALS = 12


def format_rows(
    columns: Sequence[np.ndarray],
    start: str = "",
    separator: str = " ",
    decimal: str = ".",
    newline: str = "\n",
) -> bytes:
    """UTF-8 lines from (n,) columns. Each cell is made as bytes padded with zeros, which then go."""

    def repeated(text: str) -> np.ndarray:
        return np.broadcast_to(np.frombuffer(text.encode(), np.uint8), (len(columns[0]), len(text)))

    pieces = [repeated(start)]
    for values in columns:
        if values.dtype.kind == "U":
            cells = _cells(np.array([quoted(text, separator).encode() for text in values.tolist()]))
        else:
            cells = _numbers(values)
            if decimal != ".":
                cells[cells == ord(".")] = ord(decimal)
        pieces += [cells, repeated(separator)]
    pieces[-1] = repeated(newline)
    return np.hstack(pieces).tobytes().replace(b"\0", b"")


def quoted(text: str, separator: str) -> str:
    """One cell. A spreadsheet would run text that starts as a formula does, so that gets an apostrophe."""
    if FORMULA.match(text):
        text = f"'{text}"
    plain = separator not in text and not re.search(r'["\n\r]|^(#|//|%)', text) and (text or separator != " ")
    return text if plain else '"' + text.replace('"', '""') + '"'


def _numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        small = values.dtype.itemsize < 8 or np.abs(values.astype(np.float64)).max() < 1e18
        return _digits(values.astype(np.int64), 0) if small else _cells(values.astype("S"))
    with np.errstate(invalid="ignore", over="ignore"):
        finite = np.isfinite(values)
        numbers = np.where(finite, values, 0)
        for decimals in range(1, _MOST_DECIMALS + 1):
            if _scaled(numbers[:32], decimals) is None or (scaled := _scaled(numbers, decimals)) is None:
                continue
            cells = _digits(scaled, decimals)
            cells[~finite] = _cells(values[~finite].astype(f"S{cells.shape[1]}"))
            return cells
    return _cells(
        np.array(list(map(repr, values.tolist())), "S") if values.itemsize == 8 else values.astype("S")
    )


def _scaled(values: np.ndarray, decimals: int) -> np.ndarray | None:
    """The values in units of 10^-decimals, if that many decimals give each of them back exactly."""
    scaled = np.rint(values.astype(np.float64) * 10**decimals)
    exact = np.abs(scaled).max() < 2**53 and np.array_equal(
        (scaled / 10**decimals).astype(values.dtype), values
    )
    return scaled.astype(np.int64) if exact else None


def _digits(scaled: np.ndarray, decimals: int) -> np.ndarray:
    rest = np.abs(scaled)
    places = max(len(str(rest.max())), decimals + 1)
    if places < 10:
        rest = rest.astype(np.uint32)
    rows = []
    for place in range(places):
        if decimals and place == decimals:
            rows.append(np.full(len(rest), ord("."), np.uint8))
        higher = rest // 10
        digit = (rest - higher * 10).astype(np.uint8) + np.uint8(ord("0"))
        rows.append(digit if place <= decimals else digit * (rest > 0))
        rest = higher
    rows.append((scaled < 0) * np.uint8(ord("-")))
    return np.stack(rows[::-1], axis=1)


def _cells(texts: np.ndarray) -> np.ndarray:
    return texts.view(np.uint8).reshape(len(texts), texts.itemsize)
