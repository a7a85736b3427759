"""Model files: one safetensors file with the weights, the card and the familiarity bank."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save

from ibt_core.config import ModelCard
from ibt_core.errors import FileError
from ibt_core.familiarity import Bank
from ibt_core.io.atomic import atomic_path
from ibt_core.models import ModelSource, card_metadata, model_path, open_model
from ibt_core.nn.network import SHAPE_WIDTH, IBTNetwork

_BANK = "familiar."
_STEP_COUNTER = "num_batches_tracked"


class StoredModel(NamedTuple):
    network: IBTNetwork
    card: ModelCard
    bank: Bank | None


def save_network(
    path: str | PathLike[str],
    network: IBTNetwork,
    card: ModelCard,
    bank: Bank | None = None,
    *,
    half: bool = False,
) -> None:
    """Write a model file atomically. `half` stores matrices in float16, which halves its size."""
    arrays = {
        name: tensor.detach().to("cpu", torch.float16 if half and tensor.ndim > 1 else torch.float32).numpy()
        for name, tensor in network.state_dict().items()
        if not name.endswith(_STEP_COUNTER)
    }
    if bank is not None:
        arrays |= {_BANK + name: array for name, array in vars(bank).items()}
    with atomic_path(Path(path)) as draft:
        draft.write_bytes(
            save({name: np.asarray(a, order="C") for name, a in arrays.items()}, card_metadata(card))
        )


def load_network(model: ModelSource) -> StoredModel:
    """The network on the CPU in float32 and in eval mode, with its card and its bank."""
    path = model_path(model)
    with open_model(path) as (card, file):
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise FileError(path, "holds weights that are not finite, as after a training run that diverged")
    bank = {name.removeprefix(_BANK): arrays.pop(name) for name in list(arrays) if name.startswith(_BANK)}
    # Initialising weights draws random numbers, and loading a model should not move the caller's seed.
    with torch.random.fork_rng(devices=[]):
        network = IBTNetwork(card.config)
    wanted = {name: t.shape for name, t in network.state_dict().items() if not name.endswith(_STEP_COUNTER)}
    found = {name: array.shape for name, array in arrays.items()}
    if wrong := sorted(name for name in wanted | found if wanted.get(name) != found.get(name)):
        raise FileError(path, f"has tensors that do not fit its card, such as {wrong[0]}")
    if bank and not _is_bank(bank):
        raise FileError(path, "has a damaged bank of familiar shapes")
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()}, strict=False)
    return StoredModel(network.eval(), card, Bank(**bank) if bank else None)


def _is_bank(arrays: dict[str, np.ndarray]) -> bool:
    wanted = {"centre": (1, SHAPE_WIDTH), "directions": (2, SHAPE_WIDTH), "threshold": (0,)}
    found = {name: (array.ndim, *array.shape[-1:]) for name, array in arrays.items()}
    return found in (wanted, wanted | {"strangers": (2, SHAPE_WIDTH)}) and len(arrays["directions"]) > 0
