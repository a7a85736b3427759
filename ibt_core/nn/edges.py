"""Eqs. 1 to 4 for inference, a few centre points at a time, so that no (N, k, C) tensor is ever whole."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu_

from ibt_core.nn.neighbours import Neighbours
from ibt_core.nn.unit import SLOPE

# A CPU wants its chunk to stay in cache; a GPU wants few launches.
_EDGES_AT_A_TIME = {"cpu": 2560}
_EDGES_AT_A_TIME_ON_A_GPU = 1 << 19


class EdgeTerms(NamedTuple):
    """The edge stage with BatchNorm folded in and all that can be computed per point, for R = B * N points.

    p_ij = LeakyReLU(centre_i + neighbour_j + distance * |x_i - x_j|)      eq. 1
    h_ij = LeakyReLU(p_ij @ mix + feature_j)                               eq. 2
    s_ij = softmax over j of h_ij @ score                                  eq. 3
    """

    centre: Tensor
    """(R, 64) float32."""
    neighbour: Tensor
    """(R, 64) float32."""
    distance: Tensor
    """(64,) float32."""
    mix: Tensor
    """(64, C)."""
    feature: Tensor
    """(R, C)."""
    score: Tensor
    """(C, C)."""


EdgeKernel = Callable[[EdgeTerms, Neighbours], Tensor]
"""Gives (R, 2 C): the attention-weighted sum of h_ij over j, then its maximum."""


def pool_in_chunks(terms: EdgeTerms, neighbours: Neighbours) -> Tensor:
    """The `EdgeKernel` in plain torch. It computes in the type of `terms.feature`."""
    index, distance = neighbours.index.flatten(0, 1), neighbours.distance.flatten(0, 1)
    rows, k = index.shape
    width = terms.feature.shape[1]
    step = max(1, _EDGES_AT_A_TIME.get(index.device.type, _EDGES_AT_A_TIME_ON_A_GPU) // k)
    pooled = terms.feature.new_empty(rows, 2 * width)
    for start in range(0, rows, step):
        chunk = slice(start, start + step)
        j = index[chunk].flatten()
        p = terms.neighbour.index_select(0, j).addr_(distance[chunk].flatten(), terms.distance)
        p.view(-1, k, p.shape[1]).add_(terms.centre[chunk, None])
        h = terms.feature.index_select(0, j).addmm_(leaky_relu_(p, SLOPE).to(terms.mix.dtype), terms.mix)
        h = leaky_relu_(h, SLOPE).view(-1, k, width)
        pooled[chunk, :width] = (h @ terms.score).softmax(1).mul_(h).sum(1)
        pooled[chunk, width:] = h.amax(1)
    return pooled
