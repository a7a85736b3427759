"""The open scan's inspected pass, with its what-if and its ground truth."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ibt_app.state.document import Document
from ibt_core.errors import IbtError
from ibt_core.evaluation.choices import load_choices
from ibt_core.evaluation.comparison import Side, compare
from ibt_core.inspection import Inspection
from ibt_core.parts import part_positions
from ibt_core.results import Prediction

_MOST_PARTS = 16
"""More rows than this would not fit the charts."""


class SeenParts(NamedTuple):
    """The parts by which the seen points are grouped."""

    labels: np.ndarray
    """(n,) indices into `names`; -1 for none."""
    names: list[str]
    origin: str
    """Whether they are "true" or "predicted"."""


@dataclass(eq=False)
class ProbedPass:
    document: Document
    prediction: Prediction
    """The one that this pass belongs to."""
    seen: Inspection
    altered: Inspection | None = None
    """The same pass with forced gates."""

    @property
    def current(self) -> Inspection:
        return self.altered or self.seen

    @cached_property
    def parts(self) -> SeenParts | None:
        """The true parts where the scan has at least two, else the predicted ones; None with just one."""
        cloud, seen = self.document.cloud, self.seen
        truth = cloud.truth()
        if truth is not None and len(cloud.parts) <= _MOST_PARTS:
            places = part_positions(truth[seen.row_of_seen], cloud.parts)
            places[places == len(cloud.parts)] = -1
            if len(np.unique(places[places >= 0])) > 1:
                return SeenParts(places, [part.name for part in cloud.parts], "true")
        return (
            SeenParts(seen.labels, list(seen.part_names), "predicted") if len(seen.part_names) > 1 else None
        )

    def outcome(self) -> str:
        """What the forced gates did, in words."""
        seen, altered = self.seen, self.altered
        if altered is None:
            return ""
        if len(seen.part_names) == 1:
            before, after = (each.category_scores[seen.category] for each in (seen, altered))
            verdict = "stays" if altered.category == seen.category else "becomes"
            score = f"“{seen.category}” goes from {before:.1%} to {after:.1%}."
            return f"The class {verdict} {altered.category}. {score}"
        change = seen.change_to(altered, self._matched_truth)
        text = f"{change.changed.sum():,} of the {len(change.changed):,} points of this pass change label."
        if change.miou_before is not None and change.miou_after is not None:
            before, after = 100 * change.miou_before, 100 * change.miou_after
            text += f" Its mIoU goes from {before:.1f} to {after:.1f} ({after - before:+.1f})."
        return text

    @cached_property
    def _matched_truth(self) -> np.ndarray | None:
        """(N,) indices into the model's parts, where the scan's labels line up with them for certain."""
        if self.document.cloud.truth() is None:
            return None
        try:
            chosen = load_choices(self.document.source.dataset.path).get(self.prediction.category)
            sides = Side.truth_of(self.document.cloud), Side.predicted("", self.prediction)
            comparison = compare(*sides, chosen=chosen)
        except IbtError:
            return None  # Compare mode says what is wrong with the labels.
        return comparison.first.labels if comparison.matching.certain else None
