"""Eq. 10."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# Trained attention is sharp, and its smallest weights would be subnormal numbers, on which a CPU is slow.
_NEGLIGIBLE = -40.0


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """softmax(Q K^T / sqrt(d)) V, for (B, N, d) queries and keys and (B, N, C) values."""
    if not query.is_cpu:
        return functional.scaled_dot_product_attention(query[:, None], key[:, None], value[:, None])[:, 0]
    with torch.autocast("cpu", enabled=False):
        return _CpuAttention.apply(query, key, value.to(query.dtype))


class _CpuAttention(torch.autograd.Function):
    """One cloud at a time, so that its weights stay in cache. Only the scores need float32.

    torch has no fast CPU kernel for values that are wider than their keys.
    """

    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        scaled = query.float() * (math.log2(math.e) / math.sqrt(query.shape[-1]))
        attended, kept = torch.empty_like(value), []
        for cloud in range(len(query)):
            scores = scaled[cloud] @ key[cloud].float().T
            weights = scores.sub_(scores.amax(1, keepdim=True)).clamp_(min=_NEGLIGIBLE).exp2_()
            weights = weights.div_(weights.sum(1, keepdim=True)).to(value.dtype)
            torch.mm(weights, value[cloud], out=attended[cloud])
            if any(context.needs_input_grad):
                kept.append(weights)
        context.save_for_backward(query, key, value, attended, *kept)
        return attended

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (query, key, value, attended, *kept), (d_attended,) = context.saved_tensors, gradients
        d_query, d_key, d_value = map(torch.empty_like, (query, key, value))
        expected = (d_attended * attended).sum(2, keepdim=True)
        for cloud, weights in enumerate(kept):
            torch.mm(weights.T, d_attended[cloud], out=d_value[cloud])
            d_scores = (d_attended[cloud] @ value[cloud].T).sub_(expected[cloud]).mul_(weights)
            torch.mm(d_scores, key[cloud], out=d_query[cloud])
            torch.mm(d_scores.T, query[cloud], out=d_key[cloud])
        scale = math.sqrt(query.shape[-1])
        return d_query / scale, d_key / scale, d_value
