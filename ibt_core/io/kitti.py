"""`.bin`: rows of float32 with no header. KITTI has four for each point and nuScenes five."""

from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud, Source
from ibt_core.fields import column_name, plain_name
from ibt_core.io.checks import FormatError, check_count
from ibt_core.io.columns import cloud_from_columns, exactly_as
from ibt_core.io.formats import Request, Stored
from ibt_core.io.poses import fits_float32
from ibt_core.io.records import read_binary, write_binary
from ibt_core.progress import Progress

_NAMES = {3: (), 4: ("intensity",), 5: ("intensity", "ring")}
_WIDTHS = (4, 5, 3, 6, 7)
_SAMPLE_FLOATS = 42_000


def _usual_width(path: Path) -> int:
    return 5 if path.name.lower().endswith(".pcd.bin") else 4


def read(path: Path, request: Request) -> Cloud:
    size = path.stat().st_size
    with path.open("rb") as stream:
        head = stream.read(4 * _SAMPLE_FLOATS)
        if head.startswith(b"CCB"):
            raise FormatError("is a CloudCompare project, not a KITTI scan. Export it as PLY or LAS")
        width = _width(head, size, _usual_width(path))
        check_count(count := size // (4 * width))
        names = ("x", "y", "z", *_NAMES.get(width, map(column_name, range(3, width))))
        stream.seek(0)
        columns = read_binary(stream, np.dtype([(name, "<f4") for name in names]), count, request.progress)
    cloud = cloud_from_columns(columns, request.xyz_columns, Source())
    cloud.up = "z"
    if width != _usual_width(path):
        cloud.notes += (f"It has no header. By its values, each point has {width} floats.",)
    return cloud


def _width(head: bytes, size: int, usual: int) -> int:
    """Floats a point. At the right width, each value is followed in its column by one much like it."""
    with np.errstate(invalid="ignore"):
        values = np.nan_to_num(
            np.frombuffer(head, "<f4", len(head) // 4).astype(np.float64), posinf=0, neginf=0
        )
    absurd = (np.abs(values) > 1e15) | ((values != 0) & (np.abs(values) < 1e-25))
    if not len(values) or absurd.mean() > 0.2 or not head.translate(None, bytes(range(9, 127))):
        raise FormatError("is not a KITTI or nuScenes scan: its bytes are not float32 coordinates")
    best = usual
    if len(values) >= 400:
        steps = {
            width: np.log1p(np.abs(values[width:] - values[:-width]) / (values.std() or 1) * 30).mean()
            for width in _WIDTHS
        }
        for width in _WIDTHS:
            best = width if steps[width] < 0.9 * steps[best] else best
        unclear = steps[best] > 0.9 * max(steps.values())
    else:
        unclear = True
    if unclear and size % (4 * best):
        best = next((width for width in (4, 5) if size % (4 * width) == 0 and len(values) >= 400), best)
    if size % (4 * best):
        raise FormatError(f"is cut off: its {size:,} bytes are not whole points of {best} floats")
    return best


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    if not fits_float32(cloud.xyz):
        raise FormatError("cannot be written: its float32 would collapse these coordinates. Use PLY or LAS")
    columns = dict(zip("xyz", cloud.xyz.astype(np.float32).T, strict=True))
    stored = []
    for name in _NAMES[_usual_width(path)]:
        like = (
            v
            for n, v in cloud.fields.items()
            if plain_name(n) == name and v.ndim == 1 and v.dtype.kind in "iuf"
        )
        values = next(like, np.zeros(len(cloud.xyz)))
        columns[name] = values.astype(np.float32)
        if cloud.fields.get(name) is values and exactly_as(values, ["f4"]) is not None:
            stored.append(name)
    with path.open("wb") as stream:
        write_binary(stream, columns, progress)
    return Stored(stored)
