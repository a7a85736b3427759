"""What a scan's fields mean: which hold colours or normals, and which may hold labels."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

Fields = Mapping[str, np.ndarray]

_COLOUR_NAMES = (
    ("red", "green", "blue"), ("r", "g", "b"), ("colorred", "colorgreen", "colorblue"),
    ("diffusered", "diffusegreen", "diffuseblue"), ("rf", "gf", "bf"), ("colorr", "colorg", "colorb"),
    ("rgb0", "rgb1", "rgb2"), ("rgb",), ("rgba",), ("color",), ("colors",), ("colour",), ("colours",),
    ("color0",), ("vertexcolors",), ("fdc0", "fdc1", "fdc2"),
)  # fmt: skip
_NORMAL_NAMES = (
    ("nx", "ny", "nz"), ("normalx", "normaly", "normalz"), ("nornormalx", "nornormaly", "nornormalz"),
    ("normals0", "normals1", "normals2"), ("normal",), ("normals",), ("vertexnormals",),
)  # fmt: skip
_FEW_VALUES = 64
_SAMPLE_ROWS = 20_000
_SPHERICAL_HARMONIC_0 = 0.28209479177387814


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A name without case, units, punctuation or CloudCompare's prefix: `scalar_Part ID` gives `partid`."""
    bare = re.sub(r"(?<=.)[(\[].*[)\]]\s*$", "", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"[\W_]+", "", re.sub(r"^(scalar_)+", "", bare))


def column_name(index: int) -> str:
    """The name of a column that the file does not name, counted from 0."""
    return f"column_{index}"


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"column_\d+", name) is not None


def free_name(name: str, taken: Fields | Sequence[str]) -> str:
    """`name`, or the first of `name_2`, `name_3`... that no other name equals in any letter case."""
    used = {other.casefold() for other in taken}
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(used) + 3)))
    return next(candidate for candidate in candidates if candidate.casefold() not in used)


def is_whole(values: np.ndarray) -> bool:
    """Whether every value but NaN is a whole number."""
    if values.dtype.kind != "f":
        return values.dtype.kind in "iub"
    for part in (values[:64], values):  # Most float fields give themselves away at once.
        with np.errstate(invalid="ignore"):
            if np.any(np.abs(part - np.rint(part)) > 0) or np.isinf(part).any():
                return False
    return True


def looks_like_labels(values: np.ndarray) -> bool:
    """Whether a column with no telling name holds a few ids, and not a measure such as intensity."""
    sample = _sample(values)
    if values.ndim != 1:
        return False
    if values.dtype.kind == "U":
        return len(np.unique(sample)) <= min(_FEW_VALUES, max(len(sample) // 2, 2))
    if not is_whole(sample):
        return False
    ids = np.unique(sample[np.isfinite(sample)])
    if not 0 < len(ids) <= _FEW_VALUES or (len(ids) > 1 and ids[1] < 0) or ids[0] < -100:
        return False
    return bool(ids[-1] < _FEW_VALUES or (1 < len(ids) <= len(sample) // 10 and ids[-1] < 10_000))


def colour_fields(fields: Fields) -> tuple[str, ...]:
    """The three fields, or the one wide or packed field, that hold colours; none if there are none."""
    return _named(fields, _COLOUR_NAMES, packed=True) or _unnamed_roles(fields)[0]


def normal_fields(fields: Fields) -> tuple[str, ...]:
    """The three fields, or the one wide field, that hold normals; none if there are none."""
    return _named(fields, _NORMAL_NAMES, packed=False) or _unnamed_roles(fields)[1]


def channels(fields: Fields, names: Sequence[str]) -> list[np.ndarray]:
    """The (N,) components of what `colour_fields` or `normal_fields` found, alpha included."""
    if len(names) != 1:
        return [fields[name] for name in names]
    values = fields[names[0]]
    if values.ndim == 2:
        return list(values.T)
    blue, green, red, alpha = np.ascontiguousarray(values).view(np.uint8).reshape(-1, 4).T
    return [red, green, blue, alpha] if plain_name(names[0]) == "rgba" else [red, green, blue]


def colours(fields: Fields) -> np.ndarray | None:
    """(N, 3) uint8 from 8-bit, 16-bit, 0-to-1, packed or Gaussian-splat colours."""
    names = colour_fields(fields)
    if not names:
        return None
    red_green_blue = channels(fields, names)[:3]
    if plain_name(names[0]) == "fdc0":
        red_green_blue = [np.clip(0.5 + _SPHERICAL_HARMONIC_0 * values, 0, 1) for values in red_green_blue]
    top = max(float(np.fmax.reduce(values)) for values in red_green_blue)
    scale = 1 / 256 if top > 255 else 255 if top <= 1.001 and red_green_blue[0].dtype.kind == "f" else 1
    rgb = np.empty((len(red_green_blue[0]), 3), np.uint8)
    for axis, values in enumerate(red_green_blue):
        if values.dtype.itemsize == 1:
            rgb[:, axis] = values
        else:
            rgb[:, axis] = np.nan_to_num(values.astype(np.float32) * scale + (scale >= 1) / 2).clip(0, 255)
    return rgb


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // _SAMPLE_ROWS + 1]


def _named(fields: Fields, choices: Sequence[tuple[str, ...]], packed: bool) -> tuple[str, ...]:
    by_plain_name = {plain_name(name): name for name in reversed(list(fields))}
    for choice in choices:
        names = tuple(by_plain_name.get(name, "") for name in choice)
        if not all(names) or any(fields[name].dtype.kind not in "iuf" for name in names):
            continue
        first = fields[names[0]]
        if len(names) == 3:
            fits = all(fields[name].ndim == 1 for name in names)
        elif first.ndim == 1:
            fits = packed and choice[0] in ("rgb", "rgba") and first.dtype.itemsize == 4
        else:
            fits = first.shape[1:] in ((3,), (4,))
        if fits:
            return names
    return ()


def _unnamed_roles(fields: Fields) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The colours and the normals among the columns of a table with no header, told by their values."""
    names = [name for name, values in fields.items() if is_unnamed(name) and values.dtype.kind in "iuf"]
    if len(names) < 3:
        return (), ()
    sample = {name: np.nan_to_num(_sample(fields[name]).astype(np.float64)) for name in names}
    triples = [tuple(names[start : start + 3]) for start in range(len(names) - 2)]
    normals = next((t for t in triples if _are_normals(np.stack([sample[name] for name in t]))), ())
    possible = [
        triple
        for triple in triples
        if not set(triple) & set(normals) and _are_colours(np.stack([sample[name] for name in triple]))
    ]
    if len(possible) > 1 and possible[0][1:] == possible[1][:2]:
        # "r g b label" or "intensity r g b": the third channel is the end that resembles the middle two.
        first, second, third, last = (_spread(sample[name]) for name in (*possible[0], possible[1][2]))
        middle = (second + third) / 2
        if np.abs(last - middle).sum() < np.abs(first - middle).sum():
            return possible[1], normals
    return (possible[0] if possible else ()), normals


def _are_normals(triple: np.ndarray) -> bool:
    length = np.linalg.norm(triple.clip(-2, 2), axis=0)
    unit = np.abs(length - 1) < 0.02
    return bool(unit.mean() > 0.5 and (unit | (length == 0)).mean() > 0.98)


def _are_colours(triple: np.ndarray) -> bool:
    low, high = triple.min(), triple.max()
    if low < 0 or high > 65535:
        return False
    if high <= 1:
        return len({is_whole(channel) for channel in triple if channel.min() < channel.max()}) < 2
    tops = triple.max(axis=1)
    return is_whole(triple) and high >= 32 and (high <= 255 or tops[tops > 0].min() > 255)


def _spread(values: np.ndarray) -> np.ndarray:
    return np.log1p([len(np.unique(values)), values.max(), values.std()])
