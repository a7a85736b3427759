"""The network that a run starts from: new, or a trained one fitted to the run's own parts and classes."""

import torch
from torch import Tensor

from ibt_core.config import ModelCard
from ibt_core.geometry.frame import upright_axes
from ibt_core.nn import IBTNetwork
from ibt_core.nn.files import StoredModel

# Offsets between neighbours are far smaller than the features beside them in eq. 1.
_GEOMETRY_GAIN = 20.0


@torch.no_grad()
def starting_network(card: ModelCard, seed: int, base: StoredModel | None) -> IBTNetwork:
    """Takes every tensor of `base` that still has a place. Outputs are matched by name."""
    torch.manual_seed(seed)
    network = IBTNetwork(card.config)
    own = network.state_dict()
    for name, weight in own.items():
        if name.endswith("position.linear.weight"):
            weight[:, :4] *= _GEOMETRY_GAIN
    if base is None:
        return network

    trained = base.network.state_dict()
    for name, tensor in trained.items():
        if name in own and own[name].shape == tensor.shape:
            own[name].copy_(tensor)
    classes = _matches([c.name for c in card.categories], [c.name for c in base.card.categories])
    _take_outputs(own, trained, "classes.2", classes)
    if card.config.parts:
        _take_outputs(own, trained, "parts.3", _matches(_part_keys(card), _part_keys(base.card)))
    if card.config.parts and base.card.config.parts:
        # A new category starts as the average one.
        codes = trained["category.weight"]
        own["category.weight"][:] = codes.mean(1, keepdim=True)
        own["category.weight"][:, list(classes)] = codes[:, list(classes.values())]
    if card.preparation.pose == "upright":
        # Turning the weights that read xyz lets the base see upright scans as it always has.
        turn = torch.from_numpy(upright_axes(card.preparation.up, base.card.preparation.up)).float()
        for name, weight in own.items():
            if name == "embed.0.linear.weight" or name.endswith(("position.linear.weight", "delta.weight")):
                weight[:, :3] = weight[:, :3] @ turn
    return network


def _part_keys(card: ModelCard) -> list[str]:
    return [f"{category.name}\n{part}" for category in card.categories for part in category.parts]


def _matches(new: list[str], old: list[str]) -> dict[int, int]:
    """The old place of each new name that has one."""
    places = {name.casefold(): place for place, name in enumerate(old)}
    return {place: places[name.casefold()] for place, name in enumerate(new) if name.casefold() in places}


def _take_outputs(
    own: dict[str, Tensor], trained: dict[str, Tensor], layer: str, rows: dict[int, int]
) -> None:
    """New outputs start at zero, so that their first errors do not scramble the trained features."""
    for name in (f"{layer}.weight", f"{layer}.bias"):
        own[name].zero_()
        for new, old in rows.items():
            own[name][new] = trained[name][old]
