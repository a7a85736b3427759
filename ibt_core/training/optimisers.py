"""Muon, the choice of optimiser for each weight, and the learning rate's course."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from ibt_core.nn import IBTNetwork
from ibt_core.runs.settings import Settings

# Keller Jordan's quintic Newton-Schulz step: five of them bring every singular value near 1.
_QUINTIC = (3.4445, -4.7750, 2.0315)
_WARM_UP, _FLAT_UNTIL = 0.02, 0.2
# A rate of exactly zero has given NaN in AdamW on a GPU.
_LEAST_SHARE = 1e-3
_OUTPUT_BOOST = 5.0


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised and scaled to AdamW's typical step.

    torch's own always works in bfloat16, which most CPUs only emulate, and has no blocks.
    """

    def __init__(self, weights: Iterable[Tensor], settings: Settings, dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": settings.learning_rate})
        self._settings, self._dtype = settings, dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        settings, (group,) = self._settings, self.param_groups
        for weight in group["params"]:
            state = self.state[weight]
            if not state:
                state["momentum"] = torch.zeros_like(weight)
            state["momentum"].lerp_(weight.grad, 1 - settings.momentum)
            direction = weight.grad.lerp(state["momentum"], settings.momentum)
            update = orthogonalise(direction.to(self._dtype), settings.muon_block)
            weight.mul_(1 - group["lr"] * settings.weight_decay)
            weight.add_(update, alpha=-0.2 * group["lr"] * math.sqrt(max(weight.shape)))


def orthogonalise(matrix: Tensor, block: int) -> Tensor:
    """The matrix with its rows (or columns, if fewer) made about orthonormal, `block` at a time."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T, block).T
    rows, columns = matrix.shape
    # Small matrices cost little whole.
    blocks = matrix.reshape(-1, block if block and rows > 2 * block and rows % block == 0 else rows, columns)
    blocks = blocks / blocks.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = blocks @ blocks.mT
        blocks = torch.baddbmm(blocks, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), blocks, beta=a)
    return blocks.reshape(rows, columns)


def output_layers(network: IBTNetwork) -> list[nn.Module]:
    return [getattr(network, head)[-1] for head in ("classes", "parts", "up") if hasattr(network, head)]


def make_optimisers(
    network: IBTNetwork, settings: Settings, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    if settings.optimiser == "sgd":
        rate, decay = settings.learning_rate, settings.weight_decay
        return [torch.optim.SGD(trained.values(), rate, settings.momentum, weight_decay=decay)]

    last = {id(weight) for layer in output_layers(network) for weight in layer.parameters()}
    outputs, hidden, rest = [], [], []
    for name, weight in trained.items():
        if id(weight) in last:
            outputs.append(weight)
        elif weight.ndim == 2 and weight.shape[1] > 3 and not name.startswith("category"):
            hidden.append(weight)
        else:
            rest.append(weight)
    # On top of trained features, new outputs have the furthest to go.
    groups: list[dict[str, Any]] = [
        {"params": rest},
        {"params": outputs, "boost": _OUTPUT_BOOST if settings.start_from else 1.0},
    ]
    if settings.optimiser == "adamw":
        groups.append({"params": hidden, "weight_decay": settings.weight_decay})
    adamw = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.0, fused=True)
    return [adamw] if settings.optimiser == "adamw" else [adamw, Muon(hidden, settings, dtype)]


def learning_rate(settings: Settings, fraction: float) -> float:
    """The rate when this share of the budget is spent."""
    if settings.schedule == "cosine":
        share = 0.01 + 0.99 * (1 + math.cos(math.pi * fraction)) / 2
    else:
        share = min(0.1 + 0.9 * fraction / _WARM_UP, 1.0, (1 - fraction) / (1 - _FLAT_UNTIL))
    return settings.learning_rate * max(share, _LEAST_SHARE)
