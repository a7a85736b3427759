"""Eqs. 1 to 4 for training: the values and gradients of the direct form, a few thousand edges at a time.

Both linear maps are split into per-point terms, and BatchNorm is folded into them. Its batch statistics
are exact, yet come from sums over points, so no (B, N, k, C) tensor is ever made.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ibt_core.nn.maximum import largest
from ibt_core.nn.neighbours import Neighbours
from ibt_core.nn.unit import SLOPE, Unit

# A CPU's chunk stays in its cache. A GPU's is large enough to hide the cost of launching kernels.
_CPU_CHUNK_EDGES = 4096
_GPU_CHUNK_EDGES = 1 << 19
# This many edges of a layer are kept for the backward pass (1.25 kB each). The rest are computed again.
_KEPT_EDGES = 100_000

Moments = tuple[Tensor, Tensor]
"""(C,) mean and (C,) mean square over all edges."""


@dataclass(frozen=True)
class _Graph:
    """The edges of a batch, with its P = B * N points numbered in one run."""

    neighbours: Tensor
    """(P, k)"""
    distances: Tensor
    """(P, k)"""
    dtype: torch.dtype
    """The precision of per-edge work."""

    def chunks(self) -> Iterator[slice]:
        points, k = self.neighbours.shape
        size = max(1, (_CPU_CHUNK_EDGES if self.neighbours.is_cpu else _GPU_CHUNK_EDGES) // k)
        return (slice(start, start + size) for start in range(0, points, size))

    def gather(self, values: Tensor, rows: slice) -> Tensor:
        """(P, C) to (n * k, C): the value at the far end of each edge."""
        return values.index_select(0, self.neighbours[rows].flatten())

    def scatter(self, sums: Tensor, rows: slice, values: Tensor) -> None:
        """Add (n * k, C) values to the (P, C) sums at the far end of each edge."""
        sums.index_add_(0, self.neighbours[rows].flatten(), values.float())

    def encode(self, terms: Tensor, length: Tensor, rows: slice) -> Tensor:
        """(n * k, C): eq. 1, from the (2, P, C) terms of an edge's two ends and the weight of its length."""
        encoded = self.gather(terms[1], rows).view(*self.neighbours[rows].shape, -1)
        encoded.add_(terms[0, rows, None]).addcmul_(self.distances[rows, :, None], length)
        return functional.leaky_relu_(encoded, SLOPE).flatten(0, 1).to(self.dtype)

    def encode_backward(
        self, d_terms: Tensor, d_length: Tensor, rows: slice, encoded: Tensor, d_encoded: Tensor
    ) -> None:
        d_linear = _through_leaky_relu(d_encoded, encoded).float()
        d_terms[0, rows] = d_linear.view(*self.neighbours[rows].shape, -1).sum(1)
        self.scatter(d_terms[1], rows, d_linear)
        d_length.addmv_(d_linear.T, self.distances[rows].flatten())


def _through_leaky_relu(gradient: Tensor, output: Tensor) -> Tensor:
    return torch.ops.aten.leaky_relu_backward.grad_input(gradient, output, SLOPE, True, grad_input=gradient)


class _EncodingSums(torch.autograd.Function):
    """What eq. 2's batch statistics need of eq. 1: its Gram matrix, and its sum at each far end."""

    @staticmethod
    def forward(context: Any, graph: _Graph, terms: Tensor, length: Tensor) -> tuple[Tensor, Tensor]:
        context.graph = graph
        context.save_for_backward(terms, length)
        gram, received = terms.new_zeros(len(length), len(length)), torch.zeros_like(terms[0])
        for rows in graph.chunks():
            encoded = graph.encode(terms, length, rows).float()
            gram.addmm_(encoded.T, encoded)
            graph.scatter(received, rows, encoded)
        return gram, received

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor, Tensor]:
        graph, (terms, length), (d_gram, d_received) = context.graph, context.saved_tensors, gradients
        d_terms, d_length, symmetric = torch.zeros_like(terms), torch.zeros_like(length), d_gram + d_gram.T
        for rows in graph.chunks():
            encoded = graph.encode(terms, length, rows).float()
            d_encoded = graph.gather(d_received, rows).addmm_(encoded, symmetric)
            graph.encode_backward(d_terms, d_length, rows, encoded, d_encoded)
        return None, d_terms, d_length


class _Pooling(torch.autograd.Function):
    """Eqs. 1 to 3 and both poolings. `terms`, `length` and `mix` are None without position encoding."""

    @staticmethod
    def edges(graph: _Graph, rows: slice, *weights: Any) -> tuple[Any, Tensor, Any]:
        """p as (n * k, 64); h and its softmax weights before their division as (n, k, C)."""
        far, terms, length, mix, score = weights
        hidden = graph.gather(far, rows)
        encoded = attention = None
        if mix is not None:
            encoded = graph.encode(terms, length, rows)
            hidden.addmm_(encoded, mix.T)
        hidden = functional.leaky_relu_(hidden, SLOPE).view(*graph.neighbours[rows].shape, -1)
        if score is not None:
            # exp2 takes half the time of exp, and its factor is free here.
            attention = hidden @ (score.T * math.log2(math.e))
            attention.sub_(attention.amax(1, keepdim=True)).exp2_()
        return encoded, hidden, attention

    @staticmethod
    def forward(context: Any, graph: _Graph, max_pooling: bool, *weights: Any) -> Tensor:
        far, score = weights[0], weights[-1]
        k = graph.neighbours.shape[1]
        pooled = far.new_empty(len(far), (score is not None) + max_pooling, far.shape[1], dtype=torch.float32)
        context.graph, context.chunks = graph, []
        for rows in graph.chunks():
            _, hidden, attention = edges = _Pooling.edges(graph, rows, *weights)
            total = winners = None
            if score is not None:
                total = attention.sum(1)
                torch.div((attention * hidden).sum(1), total, out=pooled[rows, 0])
            if max_pooling:
                pooled[rows, -1], winners = largest(hidden)
            if any(context.needs_input_grad):
                context.chunks.append((rows, edges if rows.stop * k <= _KEPT_EDGES else None, total, winners))
        context.save_for_backward(pooled, *weights)
        return pooled

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        graph, (pooled, *weights) = context.graph, context.saved_tensors
        mix, score = weights[-2:]
        sums: list[Any] = [w if w is None else torch.zeros_like(w, dtype=torch.float32) for w in weights]
        d_far, d_terms, d_length, d_mix, d_score = sums
        d_pooled = gradients[0].to(graph.dtype)
        while context.chunks:
            rows, kept, total, winners = context.chunks.pop()
            encoded, hidden, attention = kept or _Pooling.edges(graph, rows, *weights)
            flat = hidden.flatten(0, 1)
            if score is None:
                d_hidden = torch.zeros_like(flat)
            else:
                direct = attention.mul_((d_pooled[rows, 0] / total)[:, None])
                d_scores = (hidden - pooled[rows, :1].to(graph.dtype)).mul_(direct).flatten(0, 1)
                d_score += d_scores.T @ flat
                d_hidden = direct.flatten(0, 1).addmm_(d_scores, score)
            if winners is not None:
                d_hidden.scatter_add_(0, winners, d_pooled[rows, -1])
            d_linear = _through_leaky_relu(d_hidden, flat)
            graph.scatter(d_far, rows, d_linear)
            if mix is not None:
                d_mix += d_linear.T @ encoded
                graph.encode_backward(d_terms, d_length, rows, encoded, d_linear @ mix)
        return None, None, *sums


def _position_moments(graph: _Graph, degree: Tensor, point: Tensor, length: Tensor) -> Moments:
    """The moments of `point_i - point_j + length * distance_ij`."""
    k, distances = graph.neighbours.shape[1], graph.distances
    # Only differences count, and centring keeps the squares below from cancelling.
    point = point - point.mean(0).detach()
    incoming = torch.zeros_like(degree).index_add_(0, graph.neighbours.flatten(), distances.flatten())
    around = functional.embedding_bag(graph.neighbours, point, mode="sum")
    total = (k - degree) @ point + length * distances.sum()
    squares = (
        (point * ((k + degree)[:, None] * point - 2 * around)).sum(0)
        + 2 * length * ((distances.sum(1) - incoming) @ point)
        + length.square() * distances.square().sum()
    )
    return total / distances.numel(), squares / distances.numel()


def _edge_moments(graph: _Graph, degree: Tensor, far: Tensor, *encoding: Any) -> Moments:
    """The moments of `mix p_ij + far_j`."""
    terms, length, mix = encoding
    total, squares = degree @ far, degree @ far.square()
    if mix is not None:
        gram, received = _EncodingSums.apply(graph, terms, length)
        total = total + mix @ received.sum(0)
        squares = squares + (mix * (mix @ gram + 2 * far.T @ received)).sum(1)
    return total / graph.neighbours.numel(), squares / graph.neighbours.numel()


def _folded(norm: Any, edges: int, moments: Callable[[], Moments]) -> tuple[Tensor, Tensor]:
    """BatchNorm as a (C,) scale and shift. In training this also updates its running statistics."""
    mean, variance = norm.running_mean, norm.running_var
    if norm.training:
        mean, square = moments()
        variance = (square - mean.square()).clamp(min=0)
        with torch.no_grad():
            norm.running_mean.lerp_(mean, norm.momentum)
            norm.running_var.lerp_(variance * edges / max(edges - 1, 1), norm.momentum)
    scale = norm.weight * (variance + norm.eps).rsqrt()
    return scale, norm.bias - mean * scale


def edge_stage(
    xyz: Tensor,
    features: Tensor,
    neighbours: Neighbours,
    position: Unit | None,
    edge: Unit,
    score: nn.Linear | None,
    max_pooling: bool,
) -> Tensor:
    """The (B, N, C or 2C) input of eq. 4, from (B, N, 3) points and their (B, N, C) features.

    `position` is None without position encoding, and `score` without attention pooling. No gradient
    reaches `xyz`.
    """
    batch, count, _ = xyz.shape
    kind = xyz.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32
    with torch.autocast(kind, enabled=False):
        xyz, features = xyz.detach().flatten(0, 1), features.flatten(0, 1).float()
        graph = _Graph(neighbours.rows.flatten(0, 1), neighbours.distance.flatten(0, 1), dtype)
        edges, width = graph.neighbours.numel(), features.shape[1]
        degree = xyz.new_zeros(len(xyz)).index_add_(0, graph.neighbours.flatten(), xyz.new_ones(edges))

        terms = length = mix = None
        if position is not None:
            of_xyz, of_length, of_features = position.linear.weight.split([3, 1, width], dim=1)
            point, of_length = xyz @ of_xyz.T + features @ of_features.T, of_length[:, 0]
            scale, shift = _folded(
                position.norm, edges, lambda: _position_moments(graph, degree, point, of_length)
            )
            terms, length = torch.stack([point * scale + shift, point * -scale]), of_length * scale
            mix = edge.linear.weight[:, :-width]

        far = features @ edge.linear.weight[:, -width:].T
        scale, shift = _folded(
            edge.norm, edges, lambda: _edge_moments(graph, degree, far, terms, length, mix)
        )
        pooled = _Pooling.apply(
            graph,
            max_pooling,
            (far * scale + shift).to(dtype),
            terms,
            length,
            None if mix is None else (mix * scale[:, None]).to(dtype),
            None if score is None else score.weight.to(dtype),
        )
    return pooled.view(batch, count, -1)
