"""The chunked edge stage against the equations typed in as they stand."""

import copy

import pytest
import torch
from torch import nn

from ibt_core.nn import edge_training, find_neighbours
from ibt_core.nn.edge_training import edge_stage
from ibt_core.nn.unit import Unit


def random_unit(inputs, outputs):
    unit = Unit(inputs, outputs)
    for tensor in (unit.norm.weight, unit.norm.bias, unit.norm.running_mean):
        nn.init.normal_(tensor)
    return unit


def direct(xyz, features, neighbours, position, edge, score, max_pooling):
    hidden = far = features.flatten(0, 1)[neighbours.rows]
    if position is not None:
        offset = xyz[:, :, None] - xyz.flatten(0, 1)[neighbours.rows]
        relative = [offset, offset.norm(dim=3, keepdim=True), features[:, :, None] - far]
        hidden = torch.cat([position(torch.cat(relative, 3)), far], 3)
    hidden = edge(hidden)
    pooled = [] if score is None else [(score(hidden).softmax(2) * hidden).sum(2)]
    return torch.cat(pooled + [hidden.amax(2)] * max_pooling, 2)


def outcome(stage, modules, max_pooling, dtype):
    """The output, every gradient and every running statistic, in one list."""
    generator = torch.Generator().manual_seed(1)
    modules = copy.deepcopy(modules).to(dtype)
    xyz = torch.rand(2, 60, 3, generator=generator).to(dtype)
    features = (torch.randn(2, 60, 16, generator=generator) + 1).to(dtype).requires_grad_()
    neighbours = find_neighbours(xyz, 7)
    pooled = stage(xyz, features, neighbours, *modules, max_pooling)
    (pooled * torch.randn(pooled.shape, generator=generator)).sum().backward()
    statistics = [buffer for buffer in modules.buffers() if buffer.is_floating_point()]
    return [pooled.detach(), features.grad, *(weight.grad for weight in modules.parameters()), *statistics]


def make_modules(position=True, attention=True):
    torch.manual_seed(0)
    return nn.ModuleList(
        [
            random_unit(20, 8) if position else None,
            random_unit(24 if position else 16, 16),
            nn.Linear(16, 16, bias=False) if attention else None,
        ]
    )


@pytest.mark.parametrize("batch_statistics", [True, False])
@pytest.mark.parametrize(
    ("position", "attention", "max_pooling"),
    [(True, True, True), (False, True, True), (True, False, True), (True, True, False)],
)
def test_values_gradients_and_statistics_are_the_direct_forms(
    monkeypatch, batch_statistics, position, attention, max_pooling
):
    # Several chunks, the last one short; some kept and some computed again.
    monkeypatch.setattr(edge_training, "_CPU_CHUNK_EDGES", 250)
    monkeypatch.setattr(edge_training, "_KEPT_EDGES", 500)
    modules = make_modules(position, attention).train(batch_statistics)
    expected = outcome(direct, modules, max_pooling, torch.float64)
    for got, wanted in zip(outcome(edge_stage, modules, max_pooling, torch.float32), expected, strict=True):
        assert (got - wanted).abs().max() <= 1e-4 * wanted.abs().max()


def test_mixed_precision_stays_close():
    def mixed(*arguments):
        with torch.autocast("cpu", torch.bfloat16):
            return edge_stage(*arguments)

    modules = make_modules()
    expected = outcome(direct, modules, True, torch.float64)
    got = outcome(mixed, modules, True, torch.float32)
    assert (got[0] - expected[0]).abs().max() > 1e-4
    for value, wanted in zip(got, expected, strict=True):
        assert value.dtype == torch.float32
        assert (value - wanted).norm() <= 0.15 * wanted.norm()
