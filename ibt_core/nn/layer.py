"""The IBT layer: local attentive pooling whose result gates a global transformer."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ibt_core.config import NetworkConfig
from ibt_core.nn.attention import attend
from ibt_core.nn.edge_training import edge_stage
from ibt_core.nn.edges import EdgeKernel, EdgeTerms, pool_in_chunks
from ibt_core.nn.neighbours import Neighbours, find_neighbours
from ibt_core.nn.unit import Unit

_PAPER = NetworkConfig()


class Internals(NamedTuple):
    """What one layer computed on the way. A part that the config switches off is None."""

    edges: EdgeTerms | None
    gates: Tensor | None
    query: Tensor | None
    key: Tensor | None


class IBTLayer(nn.Module):
    """Eqs. 1 to 11, for use in any network: `IBTLayer(width)(xyz, features)`.

    Of `config` it reads `k` and the switches.
    """

    def __init__(self, width: int = 128, config: NetworkConfig = _PAPER) -> None:
        super().__init__()
        self.config = config
        self.edge_kernel: EdgeKernel = pool_in_chunks
        if not config.pooling:
            self.pool = Unit(width, width)
        else:
            if config.position_encoding:
                self.position = Unit(4 + width, width // 2)
            self.edge = Unit(width // 2 * config.position_encoding + width, width)
            if config.attention_pooling:
                self.score = nn.Linear(width, width, bias=False)
            self.pool = Unit(width * (config.attention_pooling + config.max_pooling), width)
        if config.transformer:
            if config.position_embedding:
                self.delta = nn.Linear(3, width)
            self.query = nn.Linear(width, width // 4, bias=False)
            self.key = nn.Linear(width, width // 4, bias=False)
            self.value = nn.Linear(width, width, bias=False)
            self.offset = Unit(width, width, slope=0.0)

    def forward(
        self,
        xyz: Tensor,
        f: Tensor,
        neighbours: Neighbours | None = None,
        *,
        forced_gates: Tensor | None = None,
        watch: Callable[[Internals], None] | None = None,
    ) -> Tensor:
        """(B, N, 3) points and their (B, N, width) features to new features of the same shape.

        `forced_gates` is (width,): the value that each channel's gate takes, or NaN to leave it alone.
        """
        config = self.config
        terms = gates = query = key = None
        if not config.pooling:
            local = self.pool(f)
        else:
            neighbours = neighbours or find_neighbours(xyz, config.k)
            if self.training or torch.is_grad_enabled():
                local = self.pool(self._pool_with_gradients(xyz, f, neighbours))
            else:
                terms = self._edge_terms(xyz, f)
                local = self.pool(self._pool_folded(terms, neighbours).unflatten(0, f.shape[:2]))
        out = local
        if config.transformer:
            d = self.delta(xyz) if config.position_embedding else 0  # eq. 5
            f_in = f + d  # eq. 6
            query, key = self.query(f_in), self.key(f_in)  # eq. 8
            value = self.value(f_in) + d
            if config.gates:
                gates = local.sigmoid()  # eq. 7
                if forced_gates is not None:
                    gates = torch.where(forced_gates.isnan(), gates, forced_gates.to(gates.dtype))
                value = value * gates  # eq. 9
            out = local + self.offset(f_in - attend(query, key, value)) + f_in  # eqs. 10 and 11
        if watch:
            watch(Internals(terms, gates, query, key))
        return out

    def _pool_with_gradients(self, xyz: Tensor, f: Tensor, neighbours: Neighbours) -> Tensor:
        config = self.config
        position = self.position if config.position_encoding else None
        score = self.score if config.attention_pooling else None
        return edge_stage(xyz, f, neighbours, position, self.edge, score, config.max_pooling)

    def _edge_terms(self, xyz: Tensor, f: Tensor) -> EdgeTerms:
        """A part that is switched off gets zero weights, so that one kernel serves every variant."""
        xyz, f = xyz.flatten(0, 1), f.flatten(0, 1)
        width = f.shape[1]
        edge, edge_bias = self.edge.folded()
        feature = functional.linear(f, edge[:, -width:], edge_bias)
        if self.config.position_encoding:
            (position, position_bias), mix = self.position.folded(), edge[:, :-width]
        else:
            position, position_bias = edge.new_zeros(16, 4 + width), edge.new_zeros(16)
            mix = edge.new_zeros(width, 16)
        score = self.score.weight if self.config.attention_pooling else edge.new_zeros(width, width)
        # Eq. 1 splits into a_i - a_j + w |x_i - x_j|. Neighbours nearly cancel, so `a` keeps full precision.
        with torch.autocast(xyz.device.type, enabled=False):
            a = functional.linear(xyz, position[:, :3]) + functional.linear(f.float(), position[:, 4:])
        mix, score = (matrix.T.to(feature.dtype).contiguous() for matrix in (mix, score))
        return EdgeTerms(a + position_bias, -a, position[:, 3].contiguous(), mix, feature, score)

    def _pool_folded(self, terms: EdgeTerms, neighbours: Neighbours) -> Tensor:
        with torch.autocast(terms.feature.device.type, enabled=False):
            pooled = self.edge_kernel(terms, neighbours)
        if self.config.attention_pooling and self.config.max_pooling:
            return pooled
        return pooled.chunk(2, dim=1)[self.config.max_pooling]
