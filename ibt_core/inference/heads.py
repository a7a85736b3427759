"""From the passes over a scan to its category and that category's parts."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ibt_core.config import ModelCard
from ibt_core.inference.runner import Passes, Runner
from ibt_core.results import softmax


class NamedParts(NamedTuple):
    category: str
    category_scores: dict[str, float]
    part_names: tuple[str, ...]
    logits: np.ndarray
    """(V * n, parts). A classifier has one part, its class."""
    certainty: float
    """What a point's probabilities sum to: 1, or for a classifier the probability of the class."""

    def probabilities(self, blend: csr_array | None = None) -> np.ndarray:
        """(points, parts) at the seen points, or at the points that `blend` interpolates."""
        return softmax(self.logits if blend is None else blend @ self.logits) * self.certainty


def name_parts(runner: Runner, card: ModelCard, passes: Passes, category: str | None) -> NamedParts:
    """Run the parts head for `category`, or for the detected one."""
    scores = softmax(passes.class_logits.mean(0))
    ranked = {card.categories[c].name: float(scores[c]) for c in np.argsort(-scores, kind="stable")}
    index = int(scores.argmax()) if category is None else card.category_index(category)
    chosen = card.categories[index]
    if not chosen.parts:
        logits = np.zeros((np.prod(passes.points.shape[:2]), 1), np.float32)
        return NamedParts(chosen.name, ranked, (chosen.name,), logits, float(scores[index]))
    logits = runner.part_logits(passes, index)[..., card.part_slice(index)]
    return NamedParts(chosen.name, ranked, chosen.parts, logits.reshape(-1, len(chosen.parts)), 1.0)
