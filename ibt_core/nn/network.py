"""The whole network: a point embedding, three IBT layers, and heads for classes, parts and up."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ibt_core.config import LAYERS, SLOPE, WIDTH, NetworkConfig
from ibt_core.nn.layer import IBTLayer, Internals
from ibt_core.nn.maximum import largest
from ibt_core.nn.neighbours import Neighbours, find_neighbours
from ibt_core.nn.unit import Unit

SHAPE_WIDTH = 1024
_CATEGORY_WIDTH = 64


class Features(NamedTuple):
    points: Tensor
    """(B, N, 384): [f1, f2, f3]."""
    shape: Tensor
    """(B, 1024): g."""


class Outputs(NamedTuple):
    classes: Tensor
    """(B, classes) logits."""
    parts: Tensor | None
    """(B, N, parts) logits of all categories' parts; None for a classifier."""
    up: Tensor | None
    """(B, 3) in the input's frame, not normalised; None without an `up` head."""


class IBTNetwork(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.embed = nn.Sequential(Unit(3, 32), Unit(32, 64), Unit(64, WIDTH))
        self.layers = nn.ModuleList(IBTLayer(WIDTH, config) for _ in range(LAYERS))
        self.lift = Unit((1 + LAYERS) * WIDTH, SHAPE_WIDTH)
        self.dropout = nn.Dropout(config.dropout)
        self.classes = nn.ModuleList([Unit(SHAPE_WIDTH, 512), Unit(512, 256), nn.Linear(256, config.classes)])
        if config.parts:
            self.category = nn.Linear(config.classes, _CATEGORY_WIDTH, bias=False)
            inputs = SHAPE_WIDTH + _CATEGORY_WIDTH + LAYERS * WIDTH
            self.parts = nn.ModuleList(
                [Unit(inputs, 512), Unit(512, 256), Unit(256, 128), nn.Linear(128, config.parts)]
            )
        if config.up_head:
            self.up = nn.Sequential(Unit(SHAPE_WIDTH, 256), nn.Linear(256, 3))

    def forward(self, xyz: Tensor, category: Tensor | None = None, k: int | None = None) -> Outputs:
        """Every head on (B, N, 3) prepared points. `category` is (B,) indices, else detected."""
        features = self.features(xyz, k)
        classes = self.class_logits(features)
        parts = None
        if self.config.parts:
            parts = self.part_logits(features, classes.argmax(1) if category is None else category)
        return Outputs(classes, parts, self.up(features.shape) if self.config.up_head else None)

    def features(
        self,
        xyz: Tensor,
        k: int | None = None,
        *,
        neighbours: Neighbours | None = None,
        forced_gates: Tensor | None = None,
        watch: Callable[[Internals], None] | None = None,
    ) -> Features:
        """All that comes before the heads. `forced_gates` is (3, 128), a row for each `IBTLayer`."""
        if neighbours is None and self.config.pooling:
            neighbours = find_neighbours(xyz, k or self.config.k)
        f = self.embed(xyz)
        coarse = self._max_over_points(f)
        outputs = []
        for number, layer in enumerate(self.layers):
            forced = None if forced_gates is None else forced_gates[number]
            f = layer(xyz, f, neighbours, forced_gates=forced, watch=watch)
            outputs.append(f)
        points = torch.cat(outputs, -1)
        return Features(points, self._max_over_points(_on_joined(self.lift, coarse, points)))

    def class_logits(self, features: Features) -> Tensor:
        first, second, last = self.classes
        return last(self.dropout(second(self.dropout(first(features.shape)))))

    def part_logits(self, features: Features, category: Tensor) -> Tensor:
        """(B, N, parts) for (B,) category indices."""
        first, second, third, last = self.parts
        assert isinstance(first, Unit)
        c = functional.leaky_relu(self.category.weight.T[category], SLOPE)
        hidden = _on_joined(first, torch.cat([features.shape, c], 1), features.points)
        return last(third(self.dropout(second(self.dropout(hidden)))))

    def _max_over_points(self, x: Tensor) -> Tensor:
        # `amax` is several times faster, but has given NaN gradients under torch.compile.
        return x.flatten(0, 1).gather(0, largest(x.detach())[1]) if x.requires_grad else x.amax(1)


def _on_joined(unit: Unit, per_cloud: Tensor, per_point: Tensor) -> Tensor:
    """`unit([per_cloud, per_point])`, with the (B, a) half of its linear map computed once per cloud."""
    split = per_cloud.shape[1]
    weight = unit.linear.weight
    shared = functional.linear(per_cloud, weight[:, :split])
    return unit.finish(functional.linear(per_point, weight[:, split:]).add_(shared[:, None]))
