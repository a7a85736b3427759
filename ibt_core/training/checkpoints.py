"""`resume.safetensors`: the weights, the optimisers' state and the place in the run, in one atomic file."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor
from torch.optim import Optimizer

from ibt_core.config import ModelCard
from ibt_core.errors import FileError
from ibt_core.io.atomic import atomic_path
from ibt_core.io.checks import blaming, check_version
from ibt_core.models import card_metadata, read_card
from ibt_core.nn import IBTNetwork
from ibt_core.runs.folder import FORMAT_VERSION

_KEY = "ibt-resume"
_NETWORK = "network/"


@dataclass
class Place:
    """How far a run has come. With the seed, this decides every later batch."""

    step: int = 0
    seen: int = 0
    """Scans trained on, over all processes."""
    seconds: float = 0.0
    top_scores: list[float] = field(default_factory=list)
    """Each scan's score in the validation that has scored highest."""
    best_score: float | None = None
    """The score of `best.safetensors`."""


class Resumed(NamedTuple):
    card: ModelCard
    place: Place
    tensors: dict[str, Tensor]

    def network(self) -> IBTNetwork:
        network = IBTNetwork(self.card.config)
        own = {
            name.removeprefix(_NETWORK): t for name, t in self.tensors.items() if name.startswith(_NETWORK)
        }
        network.load_state_dict(own)
        return network

    def restore(self, optimisers: Sequence[Optimizer]) -> None:
        states: dict[int, dict[int, dict[str, Tensor]]] = defaultdict(lambda: defaultdict(dict))
        for name, tensor in self.tensors.items():
            if not name.startswith(_NETWORK):
                _, optimiser, weight, key = name.split("/")
                states[int(optimiser)][int(weight)][key] = tensor
        for number, each in enumerate(optimisers):
            each.load_state_dict(each.state_dict() | {"state": dict(states[number])})


def save_resume(
    path: Path, card: ModelCard, place: Place, network: IBTNetwork, optimisers: Sequence[Optimizer]
) -> None:
    tensors = {_NETWORK + name: tensor for name, tensor in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for weight, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{weight}/{key}": tensor for key, tensor in state.items()}
    about = card_metadata(card) | {_KEY: json.dumps({"version": FORMAT_VERSION, "place": asdict(place)})}
    with atomic_path(path) as draft:
        draft.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, about))


def load_resume(path: Path) -> Resumed:
    advice = "Start a new run from this one's model, with --from."
    try:
        with blaming(path, "a run's checkpoint"), safe_open(path, "pt") as file:
            about = json.loads(file.metadata()[_KEY])
            check_version(about["version"], FORMAT_VERSION)
            # A copy, because the file is mapped, and the next checkpoint replaces it.
            tensors = {name: torch.clone(file.get_tensor(name)) for name in file.offset_keys()}
            return Resumed(read_card(path), Place(**about["place"]), tensors)
    except SafetensorError as error:
        raise FileError(path, f"is damaged ({error}). {advice}") from error
