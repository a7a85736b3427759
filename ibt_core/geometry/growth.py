"""Growing a selection from one point, along the surface, up to its creases and gaps."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ibt_core.geometry.frame import Frame
from ibt_core.geometry.patches import nearest_points, neighbour_links, patch_planes
from ibt_core.geometry.transfer import find_sites

_NEIGHBOURS = 11
_GAP = 1.5  # times the reach of a typical point's neighbours


class Growth:
    """The surface through (N, 3) points, or through those in the (N,) mask `shown`. Slow to make."""

    def __init__(self, points: np.ndarray, shown: np.ndarray | None = None) -> None:
        if shown is not None:
            points = np.where(shown[:, None], points, np.float32(np.nan))
        sample = points[:: len(points) // 200_000 + 1]
        sample = sample[np.isfinite(sample).all(axis=1)]
        low, high = (sample.min(axis=0), sample.max(axis=0)) if len(sample) else (np.zeros(3), np.ones(3))
        self._scale = float((high - low).max()) / 2.4 or 1.0
        self._sites = find_sites(points, Frame((low + high) / 2, np.eye(3), self._scale))
        sites = self._sites.points
        if not len(sites):
            return
        near = nearest_points(sites, _NEIGHBOURS)
        normals = patch_planes(sites[near])[0]
        links = neighbour_links(near)
        self._start, end = np.repeat(np.arange(len(sites)), np.diff(links.indptr)), links.indices
        links.data = np.linalg.norm(sites[self._start] - sites[end], axis=1) + 1e-12
        reach = np.linalg.norm(sites[near[:, -1]] - sites, axis=1)
        usual = np.median(reach[near], axis=1)
        links.data[links.data > _GAP * np.minimum(usual[self._start], usual[end])] = np.inf
        self._links = links
        agreement = np.abs(np.einsum("nka,na->nk", normals[near], normals)).min(axis=1)
        self._bend = np.degrees(np.arccos(agreement.clip(max=1)))

    def distances(self, seed: int, crease: float) -> np.ndarray:
        """(N,) float32: how far along the surface each point is from `seed`, in the points' units.

        Infinite beyond a gap, or where the surface turns by more than `crease` degrees between neighbours.
        """
        site = self._sites.of_row[seed]
        if site < 0:
            return np.full(len(self._sites.of_row), np.inf, np.float32)
        links = self._links.copy()
        smooth = self._bend <= crease
        # A path may enter a crease, so that the region reaches its edge, but not go on from there.
        links.data[~smooth[self._start] & (self._start != site)] = np.inf
        along = dijkstra(links, indices=site, limit=1e9) * self._scale
        return self._sites.spread(along.astype(np.float32), np.inf)
