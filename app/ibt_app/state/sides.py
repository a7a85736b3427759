"""What Compare mode sets side by side, and how it is painted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ibt_app.state.colouring import opaque, paint_labels
from ibt_app.state.document import Source
from ibt_app.state.views import Marks, Paint, View
from ibt_core.config import ModelCard
from ibt_core.datasets.matching import Chosen, find_name
from ibt_core.evaluation.comparison import AGREE, DIFFER, Comparison, Side, compare
from ibt_core.evaluation.seen import was_seen
from ibt_core.parts import UNLABELLED, Origin, colour_to_rgb, label_colours
from ibt_core.results import Prediction

_GHOST_POINTS = 900
# In the overlay the parts fade this far toward grey, so that no part's colour can be taken for an error.
_FADE = 0.55


class Pick(NamedTuple):
    """Where one side's labels come from. With neither field, from the scan's own ground truth."""

    model: str | None = None
    """A bundled name or a path; "" stands for whichever model is the current one."""
    file: Path | None = None


TRUTH, CURRENT_MODEL = Pick(), Pick(model="")


@dataclass(frozen=True, eq=False)
class Sides:
    """All that a comparison needs, so that a large one can be made in another process."""

    first: Side
    second: Side
    origins: tuple[np.ndarray | None, np.ndarray | None]
    """(N,) `Origin` of each side's labels, where some may be unreviewed predictions, which do not count."""
    chosen: Chosen

    def compare(self) -> Comparison:
        first, second = (
            side
            if origins is None
            else replace(side, labels=np.where(origins >= Origin.ACCEPTED, side.labels, UNLABELLED))
            for side, origins in zip((self.first, self.second), self.origins, strict=True)
        )
        return compare(first, second, chosen=self.chosen)


def judge_class(truth: str | None, prediction: Prediction | None, chosen: Chosen) -> tuple[str, list[str]]:
    """A verdict on a classifier's answer, and the facts behind it."""
    facts = [f"Truth: {truth or 'none'}"]
    if prediction is None:
        return "", facts
    facts.append(f"Prediction: {prediction.category} ({prediction.category_scores[prediction.category]:.0%})")
    if truth is None:
        return "No ground truth", facts
    known = find_name(chosen.get(truth, truth) or "", list(prediction.category_scores))
    return (
        "Not a class of this model"
        if known is None
        else "Right"
        if known == prediction.category
        else "Wrong",
        facts,
    )


def training_notice(cards: Sequence[ModelCard], source: Source, xyz: np.ndarray) -> str:
    """Says which of the models was trained on the scan; empty if none was."""
    names = dict.fromkeys(card.name for card in cards if was_seen(card, source.dataset, source.scan, xyz))
    return f"This scan was in the training data of {' and '.join(names)}." if names else ""


@dataclass(frozen=True, eq=False)
class Focus:
    """Which points of a comparison are shown."""

    cell: tuple[int, int] | None = None
    hidden: Collection[int] = ()
    """A point goes when both sides give it a hidden part, so that the errors of the other parts stay."""

    def shows(self, comparison: Comparison, indices: np.ndarray) -> np.ndarray:
        if self.cell is not None:
            return comparison.cell(*self.cell, indices)
        hidden = [*self.hidden, UNLABELLED] if self.hidden else []
        return ~(
            np.isin(comparison.first.labels[indices], hidden)
            & np.isin(comparison.second.labels[indices], hidden)
        )


def comparison_views(comparison: Comparison, focus: Focus, overlay: bool, outline: np.ndarray) -> list[View]:
    """The two sides and their errors, or one overlay. `outline` is (n, 3) points all over the scan."""
    first, second = comparison.first, comparison.second
    views = [View(paint_labels(side.labels, side.parts), side.title) for side in (first, second)]
    if comparison.confusion is None:
        return views

    def paint_errors(indices: np.ndarray) -> np.ndarray:
        errors = comparison.errors(indices).labels
        colours = label_colours(errors, (AGREE, DIFFER))
        colours[errors == UNLABELLED] //= 2
        if overlay:
            parts = label_colours(first.labels[indices], first.parts)
            faded = parts * (1 - _FADE) + colour_to_rgb(AGREE.colour) * _FADE
            colours = np.where((errors == AGREE.id)[:, None], faded.astype(np.uint8), colours)
        return opaque(colours)

    def focused(paint: Paint) -> Paint:
        def shown_only(indices: np.ndarray) -> np.ndarray:
            rgba = paint(indices)
            rgba[~focus.shows(comparison, indices), 3] = 0
            return rgba

        return shown_only

    errors = View(
        paint_errors,
        f"{first.title}, in red where {second.title} differs" if overlay else comparison.errors_title,
    )
    marks: tuple[Marks, ...] = ()
    if focus.cell is not None:
        # A handful of points means little without a hint of the shape around them.
        dots = outline[:: len(outline) // _GHOST_POINTS + 1]
        marks = (Marks("#70909aa8", lines=np.stack([dots, dots + 1e-4], 1)),)
    return [
        View(focused(view.paint), view.title, marks=marks)
        for view in ([errors] if overlay else [*views, errors])
    ]
