"""Eqs. 1 to 4 as one Triton kernel, which stores nothing of size (N, k, C). Importing this needs Triton."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ibt_core.config import SLOPE
from ibt_core.nn.edges import EdgeTerms, pool_in_chunks
from ibt_core.nn.neighbours import Neighbours

# Centre points in one program. One scan needs small blocks to fill the GPU.
_SMALL_BLOCK, _LARGE_BLOCK = 16, 32
_ROWS_FOR_LARGE_BLOCKS = 8192


@triton.jit
def edge_kernel(
    centre: tl.tensor,
    neighbour: tl.tensor,
    distance_weight: tl.tensor,
    mix: tl.tensor,
    feature: tl.tensor,
    score: tl.tensor,
    index: tl.tensor,
    distance: tl.tensor,
    pooled: tl.tensor,
    rows: int,
    K: tl.constexpr,
    P: tl.constexpr,
    C: tl.constexpr,
    BLOCK: tl.constexpr,
    SLOPE: tl.constexpr,
) -> None:
    """Walk the K neighbours of BLOCK points, with a running softmax, weighted sum and maximum per channel."""
    wanted = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    i = tl.minimum(wanted, rows - 1)  # The last block repeats a row, so that no load needs a mask.
    p_at, c_at = tl.arange(0, P), tl.arange(0, C)
    own = tl.load(centre + i[:, None] * P + p_at[None, :])
    per_length = tl.load(distance_weight + p_at)
    mix_matrix = tl.load(mix + p_at[:, None] * C + c_at[None, :])
    score_matrix = tl.load(score + c_at[:, None] * C + c_at[None, :])
    peak = tl.full((BLOCK, C), float("-inf"), tl.float32)
    largest = tl.full((BLOCK, C), float("-inf"), tl.float32)
    total = tl.zeros((BLOCK, C), tl.float32)
    weighted = tl.zeros((BLOCK, C), tl.float32)
    for n in range(K):
        j = tl.load(index + i * K + n)
        length = tl.load(distance + i * K + n)
        p = own + tl.load(neighbour + j[:, None] * P + p_at[None, :]) + length[:, None] * per_length[None, :]
        p = tl.maximum(p, p * SLOPE)
        h = tl.dot(p.to(mix_matrix.dtype), mix_matrix)
        h += tl.load(feature + j[:, None] * C + c_at[None, :]).to(tl.float32)
        h = tl.maximum(h, h * SLOPE)
        s = tl.dot(h.to(score_matrix.dtype), score_matrix)
        # Of the old sums and the new term, the one under the lower peak shrinks, so one exp serves both.
        shrink = tl.exp(-tl.abs(s - peak))
        old, new = tl.where(s > peak, shrink, 1.0), tl.where(s > peak, 1.0, shrink)
        total = total * old + new
        weighted = weighted * old + new * h
        peak = tl.maximum(peak, s)
        largest = tl.maximum(largest, h)
    target, real = pooled + i[:, None] * (2 * C) + c_at[None, :], wanted[:, None] < rows
    tl.store(target, (weighted / total).to(pooled.dtype.element_ty), mask=real)
    tl.store(target + C, largest.to(pooled.dtype.element_ty), mask=real)


def pool_fused(terms: EdgeTerms, neighbours: Neighbours) -> Tensor:
    """The `EdgeKernel` in Triton. Widths must be powers of two, and at least 16."""
    rows, width = terms.feature.shape
    pooled = terms.feature.new_empty(rows, 2 * width)
    block = _LARGE_BLOCK if rows >= _ROWS_FOR_LARGE_BLOCKS else _SMALL_BLOCK
    inputs = (tensor.contiguous() for tensor in (*terms, *neighbours))
    edge_kernel[(triton.cdiv(rows, block),)](
        *inputs,
        pooled,
        rows,
        neighbours.rows.shape[-1],
        len(terms.mix),
        width,
        block,
        SLOPE,
        num_warps=8,
        num_stages=1,
    )
    return pooled


def pool_on_gpu(terms: EdgeTerms, neighbours: Neighbours) -> Tensor:
    """`pool_fused` in half precision on CUDA; plain torch for float32, and after a move to the CPU."""
    if terms.feature.is_cuda and terms.feature.dtype != torch.float32:
        return pool_fused(terms, neighbours)
    return pool_in_chunks(terms, neighbours)
