"""Scoring the network between steps, and what else a checkpoint needs of it: a preview and a bank."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from ibt_core import metrics
from ibt_core.config import ModelCard
from ibt_core.familiarity import Bank
from ibt_core.geometry.frame import upright_axes
from ibt_core.geometry.sampling import even_sample
from ibt_core.inference.encoding import FLIPS
from ibt_core.inference.runner import to_numpy
from ibt_core.nn import IBTNetwork
from ibt_core.parts import part_colour
from ibt_core.ranks import Ranks
from ibt_core.results import softmax
from ibt_core.runs.events import Preview
from ibt_core.runs.survey import spread_over_categories
from ibt_core.training.bank import checkpoint_bank, plain_solids
from ibt_core.training.examples import Example

# A few validation scans get several passes each, over other points, up to about this many in all.
_PASSES = 12
_MOST_PASSES_A_SCAN = 6
_STAND_INS = 32
# The least spread, in percent, that is assumed between scans, for when they are too few to show it.
_LEAST_SPREAD = 3.0


class Seen(NamedTuple):
    """What V passes make of one scan."""

    rows: np.ndarray
    """(V * n,) the places of the points that they saw."""
    logits: np.ndarray
    """(V * n, parts of its category), or a classifier's mean (1, classes)."""
    shapes: np.ndarray
    """(V, 1024): g."""


class Validation(NamedTuple):
    score: float
    """Instance mIoU or accuracy, in percent."""
    class_score: float
    each: list[float]
    """Each scan's score."""
    preview: Preview
    bank: Bank


def clearly_worse(scores: Sequence[float], top: Sequence[float]) -> bool:
    """Whether the same scans' scores fall short of `top` by over one standard error of the difference."""
    drops = np.subtract(top, scores)
    spread = max(drops.std(ddof=1) if len(drops) > 1 else 0.0, _LEAST_SPREAD)
    return bool(drops.mean() > spread / len(drops) ** 0.5 + 1e-9)


@dataclass(frozen=True, eq=False)
class Validator:
    network: IBTNetwork
    card: ModelCard
    train: Sequence[Example]
    held_out: Sequence[Example]
    """Where there are none, some training scans are scored in their place."""
    ranks: Ranks

    def validate(self, bank_size: int) -> Validation:
        """Every process calls this, within its autocast. Each scan of the bank costs a pass."""
        self.network.eval()
        examples = self.held_out or _spread(self.train, _STAND_INS)
        passes = min(max(_PASSES // len(examples), 1), _MOST_PASSES_A_SCAN)
        seen = self._see_all(examples, passes)
        scores = [(e.category, 100 * self._score(e, s)) for e, s in zip(examples, seen, strict=True)]
        known = self._see_all(self._as_voted(_spread(self.train, bank_size)), 1)
        shapes = np.concatenate([each.shapes for each in known])
        held_out = np.concatenate([each.shapes for each in seen]) if self.held_out else shapes[:0]
        return Validation(
            metrics.instance_miou(scores),
            metrics.class_miou(scores),
            [score for _, score in scores],
            self._preview(examples[0], seen[0], scores[0][1]),
            checkpoint_bank(shapes, held_out, self._see_solids(), self.card.config.classes),
        )

    def _as_voted(self, examples: list[Example]) -> list[Example]:
        """Votes flip the axes. A bank of one choice of signs would be nearer the held-out scans than they."""
        if self.card.preparation.pose != "pca":
            return examples
        return [replace(e, points=e.points * FLIPS[n % len(FLIPS)]) for n, e in enumerate(examples)]

    @torch.no_grad()
    def _see_solids(self) -> np.ndarray:
        solids = torch.from_numpy(plain_solids(self.card.preparation.points)).to(self._device)
        return to_numpy(self.network.features(solids).shape)

    @property
    def _device(self) -> torch.device:
        return next(self.network.parameters()).device

    def _see_all(self, examples: Sequence[Example], passes: int) -> list[Seen]:
        return self.ranks.gather([self._see(example, passes) for example in self.ranks.share(examples)])

    @torch.no_grad()
    def _see(self, example: Example, passes: int) -> Seen:
        network, card = self.network, self.card
        weights, points = example.weights.astype(float), card.preparation.points
        passes = min(passes, -(-len(weights) // points))
        rows = np.stack([even_sample(weights, points, (n + 0.5) / passes) for n in range(passes)])
        xyz = torch.from_numpy(example.points[rows]).to(self._device)
        features = network.features(xyz, card.neighbour_count(rows.shape[1]))
        if card.config.parts:
            logits = network.part_logits(features, torch.full((passes,), example.category, device=xyz.device))
            logits = logits[:, :, card.part_slice(example.category)].flatten(0, 1)
        else:
            logits = network.class_logits(features).mean(0, keepdim=True)
        return Seen(rows.ravel(), to_numpy(logits), to_numpy(features.shape))

    def _score(self, example: Example, seen: Seen) -> float:
        if not self.card.config.parts:
            return float(seen.logits.argmax() == example.category)
        truth, predicted = example.labels[seen.rows], seen.logits.argmax(1)
        return metrics.shape_miou(metrics.confusion_matrix(truth, predicted, seen.logits.shape[1]))

    def _preview(self, example: Example, seen: Seen, score: float) -> Preview:
        card, name = self.card, example.finding.scan.name
        if card.config.parts:
            names, caption = card.categories[example.category].parts, f"mIoU {score:.1f}"
            rows, truth, predicted = seen.rows, example.labels[seen.rows], seen.logits.argmax(1)
        else:
            names, top = tuple(category.name for category in card.categories), seen.logits.argmax()
            rows, caption = np.arange(len(example.points)), f"{names[top]} {softmax(seen.logits).max():.0%}"
            truth, predicted = np.full(len(rows), example.category), np.full(len(rows), top)
        own = {part.name: part.colour for part in example.finding.counts}
        colours = tuple(own.get(name, part_colour(place)) for place, name in enumerate(names))
        xyz = example.points[rows] @ self._display_axes(example).T
        return Preview(name, xyz.astype(np.float32), truth, predicted, names, colours, caption)

    def _display_axes(self, example: Example) -> np.ndarray:
        """(3, 3) rows: across, up and towards the viewer. With no up to go by, the longest axis stands."""
        if self.card.preparation.pose == "upright":
            return upright_axes(self.card.preparation.up, "y")
        up = example.up if example.up.any() else np.array([1.0, 0.0, 0.0])
        towards = np.cross(np.eye(3)[int(abs(up[0]) > abs(up[1]))], up)
        towards /= np.linalg.norm(towards)
        return np.stack([np.cross(up, towards), up, towards])


def _spread(examples: Sequence[Example], count: int) -> list[Example]:
    chosen = set(spread_over_categories([example.finding.scan for example in examples], count))
    return [example for example in examples if example.finding.scan in chosen]
