"""A trained model, ready for any scan."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ibt_core.cloud import PredictedLabels
from ibt_core.config import MOST_POINTS_IN_A_PASS, MOST_VOTES, ModelCard
from ibt_core.errors import IbtError
from ibt_core.familiarity import Bank
from ibt_core.geometry.frame import Frame, axis_vector
from ibt_core.geometry.pool import POOL_SIZE
from ibt_core.geometry.prepare import as_xyz, prepare_scan
from ibt_core.inference.encoding import Encoding, run_votes, spread_votes
from ibt_core.inference.heads import name_parts
from ibt_core.inference.inspecting import ForcedGates, gate_table, link_to_scan, watch_pass
from ibt_core.inference.runner import Passes, Runner
from ibt_core.inspection import Inspection
from ibt_core.models import DEFAULT_MODEL, ModelSource, model_fingerprint, model_path
from ibt_core.nn import IBTNetwork, load_network
from ibt_core.parts import UNLABELLED, named_parts
from ibt_core.progress import Progress, no_progress
from ibt_core.results import Anchors, Prediction

_BLENDED_PER_VOTE = 3
_FEWEST_POINTS = 64


def load_model(
    model: ModelSource = DEFAULT_MODEL,
    device: str = "auto",
    *,
    precision: str = "auto",
    fused: bool | None = None,
) -> "Model":
    """Load a bundled model by name, a model file, or a run folder's best checkpoint.

    `fused` runs CUDA passes as graphs, with the Triton kernel where Triton is installed. That path has never
    run on a GPU, so it is off unless the environment says `IBT_FUSED=1`.
    """
    path = model_path(model)
    fused = os.environ.get("IBT_FUSED") == "1" if fused is None else fused
    return Model(*load_network(path), device=device, precision=precision, fused=fused, path=path)


class Model:
    def __init__(
        self,
        network: IBTNetwork,
        card: ModelCard,
        bank: Bank | None = None,
        *,
        device: str = "auto",
        precision: str = "auto",
        fused: bool = False,
        path: Path | None = None,
    ) -> None:
        """Takes `network` over: it is put in eval mode and moved to the device."""
        self.card = card
        self.bank = bank
        self.path = path
        self.fingerprint = model_fingerprint(path) if path else ""
        self.runner = Runner(network, device, precision, fused)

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
        progress(0.0, "Sampling the scan")
        prepared = prepare_scan(
            xyz, preparation, faces=None if as_given else faces, up=up, thin=not as_given, progress=progress
        )
        points, votes = (POOL_SIZE, 1) if as_given else (preparation.points, votes)
        seen, passes = run_votes(self.runner, self.card, prepared, points, votes, progress)
        progress(0.9, "Labelling every point")
        direction = _up(prepared.frame, passes, up)
        return spread_votes(
            xyz, prepared, seen, passes, direction, 1 if as_given else _BLENDED_PER_VOTE * len(seen)
        )

    def decode(self, encoding: Encoding, category: str | None = None) -> Prediction:
        """The quick half of `predict`: the parts of one category, by default the detected one."""
        card, passes, sites = self.card, encoding.passes, encoding.sites
        named = name_parts(self.runner, card, passes, category)
        probabilities = named.probabilities(encoding.to_sites)
        at_anchors = named.probabilities(encoding.to_anchors)[:, : card.config.parts]
        labels = sites.spread(probabilities.argmax(1).astype(np.int32), UNLABELLED)
        familiar, similarity = self.bank.judge(passes.shape) if self.bank else (True, None)
        notes = self.runner.notes
        if (seen := passes.points.shape[1]) < min(_FEWEST_POINTS, card.preparation.points):
            familiar = False
            notes += (f"The scan has only {seen} distinct points, too few to show a shape.",)
        return Prediction(
            labels=PredictedLabels.of(labels, named_parts(named.part_names), named.category),
            confidence=sites.spread(probabilities.max(1), 0),
            part_names=named.part_names,
            category=named.category,
            category_scores=named.category_scores,
            familiar=familiar,
            up=encoding.up,
            anchors=Anchors(encoding.anchor_xyz, encoding.anchor_features, at_anchors, encoding.anchor_owner),
            device=self.device,
            notes=notes,
            similarity=similarity,
        )

    def inspect(
        self,
        xyz: ArrayLike,
        *,
        prepare: bool = True,
        category: str | None = None,
        faces: np.ndarray | None = None,
        up: str | None = None,
        progress: Progress = no_progress,
    ) -> Inspection:
        """The first of `predict`'s passes, kept open. Without `prepare`, the network sees `xyz` as it is."""
        xyz, preparation = as_xyz(xyz), self.card.preparation
        progress(0.0, "Sampling the scan")
        if prepare:
            prepared = prepare_scan(xyz, preparation, faces=faces, up=up, progress=progress)
            sample = prepared.sample(preparation.points, 0, preparation.votes)
            points, frame = prepared.points[sample], prepared.frame
            rows = None if prepared.rows is None else prepared.rows[sample]
        elif 0 < len(xyz) <= MOST_POINTS_IN_A_PASS and np.isfinite(xyz).all():
            points, frame, rows = (
                xyz.astype(np.float32),
                Frame(np.zeros(3), np.eye(3), 1),
                np.arange(len(xyz)),
            )
        else:
            raise IbtError(
                f"Without preparing, a pass takes from 1 to {MOST_POINTS_IN_A_PASS:,} finite points."
            )
        progress(0.1, "Running the network")
        passes, fields = watch_pass(self.runner, self.card, points, category, gate_table({}))
        progress(0.9, "Linking every point")
        return Inspection(**fields, **link_to_scan(xyz, frame, points, rows), up=_up(frame, passes, up))

    def what_if(self, seen: Inspection, gates: ForcedGates) -> Inspection:
        """The same pass with gates forced: `{1: 0}` shuts layer 1, `{2: {17: 1}}` opens one channel.

        The gates are an argument of this one pass, so the model stays as it is. A segmentation model keeps
        the category, so that labels compare; `seen.change_to(result)` says what changed.
        """
        if not seen.gates:
            raise IbtError("This model was built without gates.")
        category = seen.category if self.card.task == "parts" else None
        return replace(seen, **watch_pass(self.runner, self.card, seen.xyz, category, gate_table(gates))[1])


def _up(frame: Frame, passes: Passes, given: str | None) -> np.ndarray | None:
    direction = passes.up.sum(0) @ frame.axes if given is None else axis_vector(given)
    return direction / np.linalg.norm(direction) if direction.any() else None
