"""The poses and transforms that files put on their points."""

import numpy as np


def rotation_matrix(w: float, x: float, y: float, z: float) -> np.ndarray:
    """(3, 3) from a quaternion of any length. One of length 0, which some writers leave, turns nothing."""
    scale = 2 / (w * w + x * x + y * y + z * z or 1)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], np.float64)
    return np.eye(3) + scale * (w * cross + moved(cross.T, cross, np.zeros(3)).T)


def moved(xyz: np.ndarray, matrix: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """(N, 3) `matrix @ point + shift`.

    Saved labels are tied to the exact coordinates, and BLAS rounds differently on each processor.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        return xyz[:, :1] * matrix[:, 0] + xyz[:, 1:2] * matrix[:, 1] + xyz[:, 2:] * matrix[:, 2] + shift


def fits_float32(xyz: np.ndarray) -> bool:
    """Whether float32 keeps (N, 3) coordinates to a millionth of the scan's size."""
    with np.errstate(invalid="ignore", over="ignore"):
        error = np.fmax.reduce(np.abs(xyz.astype(np.float32) - xyz), axis=None)
        return not error > 1e-6 * np.nanmax(np.fmax.reduce(xyz) - np.fmin.reduce(xyz))
