"""The k nearest neighbours in xyz, found once for all layers."""

from typing import NamedTuple

import torch
from torch import Tensor

_ROWS_AT_A_TIME = 2048


class Neighbours(NamedTuple):
    rows: Tensor
    """(B, N, k) int64 rows of the batch flattened to (B * N, ...), the point itself included, in no order."""
    distance: Tensor
    """(B, N, k) float32."""


def find_neighbours(xyz: Tensor, k: int) -> Neighbours:
    """The `k` nearest of each of (B, N, 3) points, or all N if there are fewer."""
    batch, points, _ = xyz.shape
    xyz = xyz.detach().float()
    found = [_nearest(rows, xyz, min(k, points)) for rows in xyz.split(_ROWS_AT_A_TIME, dim=1)]
    index, distance = (torch.cat(parts, 1) for parts in zip(*found, strict=True))
    return Neighbours(index + torch.arange(batch, device=xyz.device)[:, None, None] * points, distance)


def _nearest(rows: Tensor, xyz: Tensor, k: int) -> tuple[Tensor, Tensor]:
    # The matrix-product form of the distance loses the digits that rank close neighbours.
    squares = rows.new_zeros(*rows.shape[:2], xyz.shape[1])
    for near, far in zip(rows.unbind(2), xyz.mT.contiguous().unbind(1), strict=True):
        difference = near[:, :, None] - far[:, None]
        squares.addcmul_(difference, difference)
    if xyz.is_cpu and not torch.compiler.is_compiling():
        # numpy selects with vector instructions, in half the time of `topk`.
        index = torch.from_numpy(squares.numpy().argpartition(k - 1)[..., :k])
    else:
        index = squares.topk(k, largest=False, sorted=False).indices
    return index, squares.gather(-1, index).sqrt_()
