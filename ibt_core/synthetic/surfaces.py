"""Simple surfaces as (rows, columns, 3) grids of points, and points spread evenly over them. Y is up."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

_AROUND = np.linspace(0, 2 * np.pi, 33)


def slab(centre: ArrayLike, size: ArrayLike, *, corners: float = 0.15, lean: float = 0.0) -> np.ndarray:
    """A box with soft edges. `corners` 1 makes it round from above; `lean` (radians) tips it toward -X."""

    def squarish(values: np.ndarray, exponent: float) -> np.ndarray:
        return np.sign(values) * np.abs(values.round(12)) ** exponent

    latitude = np.linspace(-np.pi / 2, np.pi / 2, 25)[:, None]
    ring, height = squarish(np.cos(latitude), 0.15), squarish(np.sin(latitude), 0.15)
    x, z = ring * squarish(np.cos(_AROUND), corners), ring * squarish(np.sin(_AROUND), corners)
    box = np.stack(np.broadcast_arrays(x, height, z), -1) * np.asarray(size) / 2
    cos, sin = np.cos(lean), np.sin(lean)
    return box @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + centre


def lathe(profile: ArrayLike) -> np.ndarray:
    """The surface that (radius, height) pairs sweep around the Y axis."""
    radius, height = np.asarray(profile, float).T[:, :, None]
    return np.stack(np.broadcast_arrays(radius * np.cos(_AROUND), height, radius * np.sin(_AROUND)), -1)


def curve(*controls: ArrayLike) -> np.ndarray:
    """(24, dimensions) points along the Bézier curve of these control points."""
    along = np.linspace(0, 1, 24)[:, None]
    points = np.array(controls, float)[:, None]
    while len(points) > 1:
        points = points[:-1] * (1 - along) + points[1:] * along
    return points[0]


def tube(path: np.ndarray, radius: float, end_radius: float | None = None) -> np.ndarray:
    """A round rod along an (n, 3) path that lies roughly in a plane."""
    tangent = _unit(np.gradient(path, axis=0))
    across = np.linalg.svd(tangent)[2][-1]
    first = _unit(np.cross(tangent, across))[:, None]
    second = np.cross(tangent[:, None], first)
    radii = np.linspace(radius, radius if end_radius is None else end_radius, len(path))[:, None, None]
    return path[:, None] + radii * (first * np.cos(_AROUND)[:, None] + second * np.sin(_AROUND)[:, None])


def blade(path: np.ndarray, width: float) -> np.ndarray:
    """A pointed leaf, folded along its (n, 3) midrib, which lies in an upright plane."""
    side = _unit(np.cross(path[-1] - path[0], [0, 1, 0]))
    widths = width * np.sin(np.linspace(0.25, np.pi, len(path)))[:, None, None] ** 0.7 / 2
    across = np.linspace(-1, 1, 9)[:, None]
    return path[:, None] + widths * (across * side + 0.4 * across**2 * np.array([0, 1, 0]))


def scatter(
    grids: Sequence[np.ndarray], count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(count, 3) points spread evenly over the grids, and (count,) which grid each lies on."""
    corners = [np.stack([g[:-1, :-1], g[1:, :-1], g[:-1, 1:], g[1:, 1:]]).reshape(4, -1, 3) for g in grids]
    owner = np.repeat(np.arange(len(grids)), [quads.shape[1] for quads in corners])
    a, b, c, d = np.concatenate(corners, axis=1)
    triangles = np.concatenate([np.stack([a, b, c], 1), np.stack([d, c, b], 1)])
    edges = triangles[:, 1:] - triangles[:, :1]
    area = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)

    # Random points clump. One point from each cell of a grid of about `count` filled cells does not.
    chosen = rng.choice(len(area), 6 * count, p=area / area.sum())
    xyz = np.einsum("nk,nkd->nd", rng.dirichlet(np.ones(3), len(chosen)), triangles[chosen])
    place = (xyz - xyz.min(0)) / np.sqrt(area.sum() / 2 / count)
    order = np.argsort(((place % 1 - 0.5) ** 2).sum(1))
    _, firsts = np.unique(place[order].astype(np.int64) @ [1, 2**20, 2**40], return_index=True)
    rank = rng.random(len(xyz))
    rank[order[firsts]] -= 1
    kept = rng.permutation(np.argsort(rank)[:count])
    return xyz[kept], np.tile(owner, 2)[chosen[kept]]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
