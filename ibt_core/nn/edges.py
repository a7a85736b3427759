"""Eqs. 1 to 4 for inference, a few centre points at a time, so that no (N, k, C) tensor is ever whole."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu_

from ibt_core.config import SLOPE
from ibt_core.nn.neighbours import Neighbours

# A CPU wants its chunk to stay in cache; a GPU wants few launches.
_CPU_EDGES = 5120
_GPU_EDGES = 1 << 19
_SAFE_TOTAL = 2.0**100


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
    """The `EdgeKernel` in plain torch. It multiplies in the type of `terms.feature`."""
    # Trained scores are far from float32's limits, so the softmax can usually skip its shift by the maximum.
    if terms.feature.is_cpu and terms.feature.dtype != torch.float16:
        pooled, totals = _pool(terms, neighbours, shift=False)
        lowest, highest = totals.aminmax()
        if lowest > 1 / _SAFE_TOTAL and highest < _SAFE_TOTAL:
            return pooled
    return _pool(terms, neighbours, shift=True)[0]


def _pool(terms: EdgeTerms, neighbours: Neighbours, *, shift: bool) -> tuple[Tensor, Tensor]:
    """The pooled features, and the (R, C) denominators of the softmax."""
    index, distance = neighbours.rows.flatten(0, 1), neighbours.distance.flatten(0, 1)
    rows, k = index.shape
    step = min(rows, max(1, (_CPU_EDGES if index.is_cpu else _GPU_EDGES) // k))
    score = (terms.score.float() * math.log2(math.e)).to(
        terms.score.dtype
    )  # exp2 takes half the time of exp.
    weighted, totals, largest = terms.feature.new_empty(3, rows, len(score))
    # Fresh tensors of this size cost more in page faults than the arithmetic on them.
    p_space = terms.neighbour.new_empty(step * k, len(terms.mix))
    h_space, s_space = terms.feature.new_empty(2, step * k, len(score))
    for start in range(0, rows, step):
        chunk = slice(start, start + step)
        j = index[chunk].flatten()
        p = torch.index_select(terms.neighbour, 0, j, out=p_space[: len(j)])
        p.unflatten(0, (-1, k)).add_(terms.centre[chunk, None]).addcmul_(
            distance[chunk, :, None], terms.distance
        )
        h = torch.index_select(terms.feature, 0, j, out=h_space[: len(j)])
        leaky_relu_(h.addmm_(leaky_relu_(p, SLOPE).to(h.dtype), terms.mix), SLOPE)
        s = torch.mm(h, score, out=s_space[: len(j)]).unflatten(0, (-1, k))
        h = h.unflatten(0, (-1, k))
        if shift:
            s.sub_(s.amax(1, keepdim=True))
        torch.sum(s.exp2_(), 1, out=totals[chunk])
        torch.sum(s.mul_(h), 1, out=weighted[chunk])
        torch.amax(h, 1, out=largest[chunk])
    return torch.cat([weighted / totals, largest], 1), totals
