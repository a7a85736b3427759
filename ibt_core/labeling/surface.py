"""A scan's anchors as a graph, with the ways of measuring nearness that a spreading click weighs."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import splu

from ibt_core.geometry.patches import nearest_points, neighbour_links, patch_planes
from ibt_core.results import Anchors

_LINKS = 8
_PATCH = 16
_LAYERS = 3
_WIDTH = 32
_UNREACHABLE = 8.0
_TINY = 1e-9


class Surface:
    """What is computed once for a scan of m anchors. Nothing here depends on a label."""

    def __init__(self, anchors: Anchors) -> None:
        self.xyz = xyz = anchors.xyz
        count = len(xyz)
        patch = nearest_points(xyz, _PATCH)
        self.normals, self.shape = _local_shape(xyz, patch)
        self.layers = np.stack([_principal(f) for f in np.split(anchors.features, _LAYERS, axis=1)])
        """(3, m, 32) each layer's features, centred and with a total variance of 1."""
        features = np.concatenate(self.layers, axis=1)
        self.whitened = _whiten(features)
        """(m, 96) the features, strongest direction last, with weak ones raised so that small parts show."""

        self._links = links = neighbour_links(patch[:, : _LINKS + 1])
        self.average = (sparse.diags_array(1 / links.sum(axis=1)) @ links).astype(np.float32)
        """(m, m) sparse: the mean over each anchor's neighbours."""

        start, end = np.repeat(np.arange(count), np.diff(links.indptr)), links.indices
        self._start = start
        length = _lengths(xyz[start] - xyz[end])
        self.spacing = float(np.median(length)) + 1e-6
        # The leading directions carry nearly all of the change along a link.
        leading = np.concatenate(self.layers[:, :, :8], axis=1)
        change = _lengths(leading[start] - leading[end])
        change /= change.mean() + _TINY
        bend = 1 - np.abs(np.einsum("ij,ij->i", self.normals[start], self.normals[end])).clip(max=1)
        self._paths = {
            "length": self._weighted(length + _TINY),
            "features": self._weighted(0.05 * length + 0.5 * self.spacing * change**2 + _TINY),
            "creases": self._weighted(0.1 * length + 4 * self.spacing * bend + _TINY),
        }
        flow = self._weighted(np.exp(-np.minimum(change**2 / 2 + 3 * bend, 7)))
        leak = 4 * self.spacing**2
        self._diffusion = splu(
            (sparse.diags_array(flow.sum(axis=1) + leak) - flow).tocsc(),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )

    def distance(self, sources: np.ndarray, along: str = "length") -> np.ndarray:
        """(m,) the cheapest path from any of `sources`, by "length", "features" or "creases"."""
        if not len(sources):
            return np.full(len(self.xyz), _UNREACHABLE)
        return np.minimum(dijkstra(self._paths[along], indices=sources, min_only=True), _UNREACHABLE)

    def islands(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(m,) a number for each connected region of one label; and the anchors that border another label."""
        links = self._links.copy()
        same = labels[self._start] == labels[links.indices]
        links.data *= same
        links.eliminate_zeros()
        return connected_components(links, connection="strong")[1], np.unique(self._start[~same])

    def diffuse(self, heat: np.ndarray) -> np.ndarray:
        """(m, c) the steady state of (m, c) heat that flows badly through necks and across edges."""
        return np.asarray(self._diffusion.solve(heat))

    def _weighted(self, weights: np.ndarray) -> sparse.csr_array:
        links = self._links
        return sparse.csr_array((weights.astype(np.float64), links.indices, links.indptr), links.shape)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def _local_shape(xyz: np.ndarray, patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(m, 3) normals, and (m, 4) how flat, wide, large and one-sided each patch is."""
    around = xyz[patch]
    normals, extent = patch_planes(around)
    extent += 1e-6
    size = extent[:, 2]
    shape = [extent[:, 0] / size, extent[:, 1] / size, np.log(size / np.median(size)).clip(-2, 2)]
    return normals, np.stack([*shape, _lengths(around.mean(axis=1) - xyz) / size], axis=1)


def _principal(features: np.ndarray) -> np.ndarray:
    features = features.astype(np.float32)
    features -= features.mean(axis=0)
    variances, axes = np.linalg.eigh(features.T @ features / len(features))
    return features @ (axes[:, ::-1][:, :_WIDTH] / np.sqrt(variances.sum() + _TINY))


def _whiten(features: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(features.T @ features / len(features))
    return features @ (axes / np.sqrt(variances.clip(min=0) + 0.01))
