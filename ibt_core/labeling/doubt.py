"""Where to look next: how doubtful each label is, and the regions where doubt gathers."""

from collections.abc import Sequence

import numpy as np

from ibt_core.labeling.spread import Spreader, model_columns
from ibt_core.labeling.state import LabelState
from ibt_core.parts import UNLABELLED, Origin

_REGION = 0.2  # of the scan's radius
_WORTH_A_LOOK = 0.3
_MOST_REGIONS = 30


def anchor_doubt(state: LabelState, spreader: Spreader, model_parts: Sequence[str]) -> np.ndarray:
    """(m,) from 0, for what the user set or accepted, to 1, for a toss-up or a missing label.

    A label from the model is as doubtful as the model says. One that spread from a click is doubtful where
    a click of another part is about as near.
    """
    labels, given = spreader.on_anchors(state.labels, np.flatnonzero(state.origins == Origin.HAND.value))
    doubt = np.ones(len(labels), np.float32)
    for label in np.unique(labels[given & (labels != UNLABELLED)]):
        own, other = (
            spreader.surface.distance(np.flatnonzero(given & side), "features")
            for side in (labels == label, labels != label)
        )
        doubt[labels == label] = (3 * own / (own + other + 1e-9) - 0.5)[labels == label]
    for label, column in model_columns(state.facts.parts, model_parts).items():
        agreed = (labels == label) & (spreader.probabilities.argmax(axis=1) == column)
        doubt[agreed] = np.minimum(doubt[agreed], 2 * (1 - spreader.probabilities[agreed, column]))
    doubt[state.origins[spreader.sample] >= Origin.ACCEPTED.value] = 0
    return doubt.clip(0, 1)


def doubtful_regions(doubt: np.ndarray, spreader: Spreader) -> list[np.ndarray]:
    """The regions worth a look, the worst first. Each is some points of the scan, its centre first."""
    surface = spreader.surface
    gathered = surface.average @ (surface.average @ doubt)
    regions: list[np.ndarray] = []
    while len(regions) < _MOST_REGIONS and gathered.max() > _WORTH_A_LOOK:
        away = np.linalg.norm(surface.xyz - surface.xyz[gathered.argmax()], axis=1)
        near = np.flatnonzero(away <= _REGION)
        regions.append(spreader.sample[near[away[near].argsort()]])
        gathered[near] = 0
    return regions
