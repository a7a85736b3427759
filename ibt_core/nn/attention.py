"""Eq. 10."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_NEGLIGIBLE = -60.0


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """softmax(Q K^T / sqrt(d)) V, for (B, N, d) queries and keys and (B, N, C) values."""
    if not query.is_cpu or torch.is_grad_enabled() or query.dtype != torch.float32:
        return functional.scaled_dot_product_attention(query[:, None], key[:, None], value[:, None])[:, 0]
    # Trained attention is sharp, and its smallest weights are subnormal numbers, on which a CPU is slow.
    scores = query * (math.log2(math.e) / math.sqrt(query.shape[-1])) @ key.mT
    weights = scores.sub_(scores.amax(-1, keepdim=True)).clamp_(min=_NEGLIGIBLE).exp2_()
    return (weights @ value).div_(weights.sum(-1, keepdim=True))
