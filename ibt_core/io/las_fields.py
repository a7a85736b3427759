"""The fields that every LAS point has, and which of a cloud's fields can go in them."""

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.fields import is_whole, plain_name

_BIT, _BYTE, _WORD = (0, 1), (0, 255), (0, 65535)
_COMMON = {
    "intensity": _WORD, "scan_direction_flag": _BIT, "edge_of_flight_line": _BIT, "synthetic": _BIT,
    "key_point": _BIT, "withheld": _BIT, "user_data": _BYTE, "point_source_id": _WORD, "gps_time": None,
    "red": _WORD, "green": _WORD, "blue": _WORD,
}  # fmt: skip
_LEGACY = _COMMON | {
    "return_number": (0, 7), "number_of_returns": (0, 7), "classification": (0, 31),
    "scan_angle_rank": (-128, 127),
}  # fmt: skip
_MODERN = _COMMON | {
    "return_number": (0, 15), "number_of_returns": (0, 15), "classification": _BYTE, "overlap": _BIT,
    "scanner_channel": (0, 3), "scan_angle": (-32768, 32767), "nir": _WORD,
}  # fmt: skip


def is_legacy(cloud: Cloud) -> bool:
    """Whether a cloud is written in the point formats 0 to 5, which alone take a CRS as an EPSG code."""
    if "point_format" in cloud.source.own:
        return bool(cloud.source.own["point_format"] < 6)
    return (cloud.source.crs or "").startswith("EPSG:")


def fits(name: str, values: np.ndarray, legacy: bool) -> bool:
    """False for a standard field that would wrap or round these values."""
    ranges = _LEGACY if legacy else _MODERN
    if name not in ranges:
        return True
    if values.ndim != 1 or values.dtype.kind not in "iufb":
        return False
    limits = ranges[name]
    return limits is None or bool(
        limits[0] <= values.min() and values.max() <= limits[1] and is_whole(values)
    )


def las_name(name: str, values: np.ndarray, legacy: bool) -> str:
    """The standard field that a field belongs in, or else a name for its extra bytes."""
    for standard in _LEGACY if legacy else _MODERN:
        if plain_name(standard) == plain_name(name) and fits(standard, values, legacy):
            return standard
    name = (
        name.replace(":", "_").encode()[:28].decode(errors="ignore")
    )  # Of 32 bytes, some are left to tell like names apart.
    taken = name in _LEGACY or name in _MODERN or name in ("bit_fields", "raw_classification")
    return name.capitalize() if taken else name
