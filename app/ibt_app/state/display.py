"""A scan's geometry in the form that is drawn and picked."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from ibt_core.cloud import Cloud

_OUTLINE_POINTS = 20_000
_BLOCK = 131_071  # A prime, so that the pattern does not line up with the rows of an organised scan.
_CHUNK = 1 << 16
_METRES_PER_DEGREE = 111_195


@dataclass(frozen=True, eq=False)
class DisplayPoints:
    points: np.ndarray
    """(N, 3) float32: `(xyz - origin) / scale`, so that UTM coordinates keep their precision."""
    origin: np.ndarray
    scale: np.ndarray
    """(3,) the scan's units in one unit of `points`, along each axis. The object's radius is about 1."""
    reach: float
    """The distance of the farthest point from the origin."""
    outline: np.ndarray
    """(n, 3) a sample without strays, for framing."""
    area: float
    """The sampled surface's area: n evenly drawn points lie about `sqrt(area / n)` apart."""
    faces: np.ndarray | None
    rgb: np.ndarray | None
    """(N, 3) uint8, the file's own colours."""


def prepare_display(cloud: Cloud) -> DisplayPoints:
    """Runs in the reader's process."""
    from scipy.spatial import cKDTree

    sample = cloud.xyz[spread_sample(len(cloud.xyz), _OUTLINE_POINTS)]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not len(sample):
        sample = cloud.xyz[np.isfinite(cloud.xyz).all(axis=1)][:_OUTLINE_POINTS]
    if not len(sample):
        sample = np.zeros((1, 3))
    origin = np.median(sample, axis=0)
    units = _axis_units(cloud, origin)
    radii = np.linalg.norm((sample - origin) / units, axis=1)
    kept = radii <= 2 * np.quantile(radii, 0.97, method="higher")
    scale = units * (radii[kept].max() or 1.0)

    points = np.empty(cloud.xyz.shape, np.float32)
    reach = 1.0
    for start in range(0, len(points), _CHUNK):
        chunk = points[start : start + _CHUNK]
        with np.errstate(invalid="ignore", over="ignore"):
            chunk[:] = (cloud.xyz[start : start + _CHUNK] - origin) / scale
            squared = np.einsum("ij,ij->i", chunk, chunk)
        chunk[~np.isfinite(squared)] = np.nan
        reach = max(reach, float(np.sqrt(squared.max(initial=0, where=np.isfinite(squared)))))

    outline = (sample[kept] - origin) / scale
    rank = min(6, len(outline) - 1)
    area = 0.0
    if rank:
        distances = cKDTree(outline).query(outline[:: len(outline) // 500 + 1], [rank + 1])[0]
        area = float(np.pi * np.median(distances) ** 2 / rank * len(outline))
    return DisplayPoints(points, origin, scale, reach, outline, area or 0.01, cloud.faces, cloud.rgb())


def _axis_units(cloud: Cloud, origin: np.ndarray) -> np.ndarray:
    """(3,) each axis's units in one unit of height. Drawn as they are, degrees would make a scan a line."""
    if not cloud.source.in_degrees or abs(origin[1]) >= 90:
        return np.ones(3)
    return np.array([1 / np.cos(np.radians(origin[1])), 1, _METRES_PER_DEGREE]) / _METRES_PER_DEGREE


def spread_sample(count: int, wanted: int) -> np.ndarray:
    """About `wanted` rising indices below `count`, as if at random. Larger samples hold smaller ones."""
    return np.concatenate([np.empty(0, np.intp), *sample_blocks(count, wanted / max(count, 1))])


def sample_blocks(count: int, share: float) -> Iterator[np.ndarray]:
    """The same sample by its share of `count`, in pieces, for work that is spread over several frames."""
    offsets = np.flatnonzero(_ranks() < share * _BLOCK)
    for start in range(0, count, _BLOCK):
        yield start + offsets[: np.searchsorted(offsets, count - start)]


@cache
def _ranks() -> np.ndarray:
    return np.random.default_rng(0).permutation(_BLOCK)
