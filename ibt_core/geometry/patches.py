"""The shape of a surface around each of its points."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree


def nearest_points(points: np.ndarray, count: int) -> np.ndarray:
    """(n, count) each point's nearest, itself first. Narrower where there are fewer points."""
    return np.asarray(KDTree(points).query(points, range(1, min(count, len(points)) + 1))[1])


def neighbour_links(near: np.ndarray) -> sparse.csr_array:
    """(n, n) symmetric: positive where either point is among the other's (n, k) `near`."""
    count, width = near.shape
    starts = np.arange(count + 1, dtype=np.int32) * width
    links = sparse.csr_array(
        (np.ones(near.size, np.float32), near.ravel().astype(np.int32), starts), (count, count)
    )
    return links + links.T


def patch_planes(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (n, k, 3) patches: (n, 3) unit normals of either sign, and (n, 3) spreads, the thinnest first."""
    centred = patches - patches.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred / patches.shape[1])
    return axes[:, :, 0], np.sqrt(variances.clip(min=0))
