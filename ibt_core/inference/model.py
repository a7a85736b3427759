"""A trained model, ready for any scan."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ibt_core.cloud import PredictedLabels
from ibt_core.config import ModelCard
from ibt_core.errors import IbtError
from ibt_core.familiarity import Bank
from ibt_core.geometry.frame import axis_vector
from ibt_core.geometry.pool import POOL_SIZE
from ibt_core.geometry.prepare import Prepared, as_xyz, prepare_scan
from ibt_core.inference.encoding import Encoding, run_votes, spread_votes
from ibt_core.inference.runner import Passes, Runner
from ibt_core.models import DEFAULT_MODEL, ModelSource, model_fingerprint, model_path
from ibt_core.nn import IBTNetwork, load_network
from ibt_core.parts import UNLABELLED, named_parts
from ibt_core.progress import Progress, no_progress
from ibt_core.results import Anchors, Prediction, softmax

MOST_VOTES = 64
MOST_POINTS_IN_A_PASS = 8192
_BLENDED_PER_VOTE = 3
_FEWEST_POINTS = 64


def load_model(
    model: ModelSource = DEFAULT_MODEL, device: str = "auto", *, precision: str = "auto"
) -> "Model":
    """Load a bundled model by name, a model file, or a run folder's best checkpoint."""
    path = model_path(model)
    return Model(*load_network(path), device=device, precision=precision, path=path)


class Model:
    def __init__(
        self,
        network: IBTNetwork,
        card: ModelCard,
        bank: Bank | None = None,
        *,
        device: str = "auto",
        precision: str = "auto",
        path: Path | None = None,
    ) -> None:
        """Takes `network` over: it is put in eval mode and moved to the device."""
        self.card = card
        self.bank = bank
        self.path = path
        self.fingerprint = model_fingerprint(path) if path else ""
        self.runner = Runner(network, device, precision)

    @property
    def device(self) -> str:
        return str(self.runner.device)

    def predict(
        self,
        xyz: ArrayLike,
        *,
        category: str | None = None,
        faces: np.ndarray | None = None,
        up: str | None = None,
        votes: int | None = None,
        as_given: bool = False,
        progress: Progress = no_progress,
    ) -> Prediction:
        """Label every one of (N, 3) points, in any units, pose and order.

        `category` is detected unless given. With (F, 3) `faces`, the network sees the mesh's surface. `up` is
        the scan's up axis, such as "z", which the upright models need. `as_given` scores as the paper does:
        one pass over exactly these points, centred and scaled, with no thinning and no votes.
        """
        if category is not None:
            self.card.category_index(category)
        encoding = self.encode(xyz, faces=faces, up=up, votes=votes, as_given=as_given, progress=progress)
        return self.decode(encoding, category)

    def encode(
        self,
        xyz: ArrayLike,
        *,
        faces: np.ndarray | None = None,
        up: str | None = None,
        votes: int | None = None,
        as_given: bool = False,
        progress: Progress = no_progress,
    ) -> Encoding:
        """The slow half of `predict`, which does not depend on the category."""
        xyz, preparation = as_xyz(xyz), self.card.preparation
        votes = preparation.votes if votes is None else votes
        if not 1 <= votes <= MOST_VOTES:
            raise IbtError(f"The number of votes must be from 1 to {MOST_VOTES}, not {votes}.")
        if as_given and len(xyz) > MOST_POINTS_IN_A_PASS:
            raise IbtError(f"One pass takes at most {MOST_POINTS_IN_A_PASS:,} points, not {len(xyz):,}.")
        given_up = None if up is None else axis_vector(up)
        progress(0.0, "Sampling the scan")
        prepared = prepare_scan(xyz, preparation, faces=None if as_given else faces, up=up, thin=not as_given)
        points, votes = (POOL_SIZE, 1) if as_given else (preparation.points, votes)
        seen, passes = run_votes(self.runner, self.card, prepared, points, votes, progress)
        progress(0.9, "Labelling every point")
        direction = self._up(prepared, passes) if given_up is None else given_up
        return spread_votes(
            xyz, prepared, seen, passes, direction, 1 if as_given else _BLENDED_PER_VOTE * len(seen)
        )

    def decode(self, encoding: Encoding, category: str | None = None) -> Prediction:
        """The quick half of `predict`: the parts of one category, by default the detected one."""
        card, passes, sites = self.card, encoding.passes, encoding.sites
        scores = softmax(passes.class_logits.mean(0))
        chosen = int(scores.argmax()) if category is None else card.category_index(category)
        name = card.categories[chosen].name
        if part_names := card.categories[chosen].parts:
            logits = self.runner.part_logits(passes, chosen)[..., card.part_slice(chosen)]
            logits = logits.reshape(-1, len(part_names))
            probabilities = softmax(encoding.to_sites @ logits)
            at_anchors = softmax(encoding.to_anchors @ logits)
        else:
            part_names = (name,)
            probabilities = np.full((len(sites.points), 1), scores[chosen])
            at_anchors = np.empty((len(encoding.anchor_xyz), 0), np.float32)
        labels = sites.spread(probabilities.argmax(1).astype(np.int32), UNLABELLED)
        similarity, familiar = None, True
        if self.bank is not None:
            similarity = float(self.bank.similarity(passes.shape).mean())
            familiar = similarity >= float(self.bank.threshold)
        notes = self.runner.notes
        if (seen := passes.points.shape[1]) < min(_FEWEST_POINTS, card.preparation.points):
            familiar = False
            notes += (f"The scan has only {seen} distinct points, too few to show a shape.",)
        return Prediction(
            labels=PredictedLabels.of(labels, named_parts(part_names), name),
            confidence=sites.spread(probabilities.max(1), 0),
            part_names=part_names,
            category=name,
            category_scores={
                card.categories[c].name: float(scores[c]) for c in np.argsort(-scores, kind="stable")
            },
            familiar=familiar,
            up=encoding.up,
            anchors=Anchors(encoding.anchor_xyz, encoding.anchor_features, at_anchors, encoding.anchor_owner),
            device=self.device,
            notes=notes,
            similarity=similarity,
        )

    def _up(self, prepared: Prepared, passes: Passes) -> np.ndarray | None:
        direction = passes.up.sum(0) @ prepared.frame.axes
        return direction / np.linalg.norm(direction) if direction.any() else None
