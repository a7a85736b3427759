"""The k nearest neighbours in xyz, found once for all layers."""

from typing import NamedTuple

import torch
from torch import Tensor

_ROWS_AT_A_TIME = 2048


class Neighbours(NamedTuple):
    index: Tensor
    """(B, N, k) int64 rows of the batch flattened to (B * N, ...), the point itself included, in no order."""
    distance: Tensor
    """(B, N, k) float32."""


def find_neighbours(xyz: Tensor, k: int) -> Neighbours:
    """The `k` nearest of each of (B, N, 3) points, or all N if there are fewer."""
    batch, points, _ = xyz.shape
    xyz = xyz.detach().float()
    # The matrix-product form of the distance loses the digits that rank close neighbours.
    found = [
        torch.cdist(rows, xyz, compute_mode="donot_use_mm_for_euclid_dist").topk(
            min(k, points), largest=False, sorted=False
        )
        for rows in xyz.split(_ROWS_AT_A_TIME, dim=1)
    ]
    first_row = torch.arange(batch, device=xyz.device)[:, None, None] * points
    return Neighbours(
        torch.cat([part.indices for part in found], 1) + first_row,
        torch.cat([part.values for part in found], 1),
    )
