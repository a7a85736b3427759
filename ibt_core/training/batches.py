"""Batches as a function of the seed and the place in the run, so that a resumed run draws the same ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ibt_core.geometry.sampling import even_sample
from ibt_core.ranks import Ranks
from ibt_core.runs.settings import Settings
from ibt_core.training.examples import Example

# Augmentation may hide most of a scan, and then draws its points from what is left.
_SPARE = 3


class Batch(NamedTuple):
    xyz: Tensor
    """(B, n, 3) float32."""
    labels: Tensor
    """(B, n) places in the category's parts; -1 for none."""
    category: Tensor
    """(B,)"""
    up: Tensor
    """(B, 3); zeros where it is not known."""

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device, non_blocking=device.type == "cuda") for tensor in self))


class Batches:
    """An endless stream of shuffled epochs, dealt out among the processes."""

    def __init__(self, examples: Sequence[Example], settings: Settings, ranks: Ranks) -> None:
        self._examples, self._settings, self._ranks = examples, settings, ranks
        categories = np.array([example.category for example in examples])
        self._weights = np.bincount(categories)[categories] ** -float(settings.balance)
        self._orders: dict[int, np.ndarray] = {}

    @property
    def size(self) -> int:
        """Scans in one step of all the processes."""
        return self._settings.batch_size * self._ranks.size

    def at(self, seen: int) -> Batch:
        """This process's batch after `seen` scans. Also seeds torch, for augmentation and dropout."""
        random = np.random.default_rng([self._settings.seed, 1, seen, self._ranks.rank])
        torch.manual_seed(int(random.integers(2**62)))
        places = [
            divmod(place, len(self._examples)) for place in self._ranks.share(range(seen, seen + self.size))
        ]
        self._orders = {epoch: self._order(epoch) for epoch, _ in places}
        chosen = [self._examples[self._orders[epoch][place]] for epoch, place in places]
        rows = [self._draw(example, random) for example in chosen]
        return Batch(
            torch.from_numpy(np.stack([e.points[drawn] for e, drawn in zip(chosen, rows, strict=True)])),
            torch.from_numpy(
                np.stack([e.labels[drawn] for e, drawn in zip(chosen, rows, strict=True)])
            ).long(),
            torch.tensor([example.category for example in chosen]),
            torch.from_numpy(np.stack([example.up for example in chosen])),
        )

    def _order(self, epoch: int) -> np.ndarray:
        """Each scan as often as its weight says, to within one. With equal weights, each exactly once."""
        if epoch in self._orders:
            return self._orders[epoch]
        random, count = np.random.default_rng([self._settings.seed, 0, epoch]), len(self._weights)
        shuffled = random.permutation(count)
        ends = np.cumsum(self._weights[shuffled]) * count / self._weights.sum()
        return random.permutation(shuffled[np.searchsorted(ends, np.arange(count) + 0.5)])

    def _draw(self, example: Example, random: np.random.Generator) -> np.ndarray:
        """Interleaved even samples, as the votes of `predict` are. A small scan repeats its points evenly."""
        points, phase = self._settings.points, random.random()
        # Without this jitter, a scan would have only as many different samples as it has points to spare.
        weights = example.weights * random.uniform(0.7, 1.3, len(example.weights))
        samples = np.stack([even_sample(weights, points, (phase + n) / _SPARE) for n in range(_SPARE)], 1)
        return samples[np.arange(points) * len(samples) // points].ravel()
