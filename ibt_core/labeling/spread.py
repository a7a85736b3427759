"""Clicks that spread: each one takes the whole region that it belongs to, with no new forward pass.

A click only ever gives points its own label, and never changes a point that the user set before.
"""

import hashlib
from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from ibt_core.errors import IbtError
from ibt_core.geometry.frame import chunks
from ibt_core.geometry.transfer import nearest
from ibt_core.labeling.cues import Click, decoder_inputs, sketched_labels
from ibt_core.labeling.decoder import bundled_weights, decode
from ibt_core.labeling.surface import Surface
from ibt_core.parts import UNLABELLED, Part
from ibt_core.results import Anchors

# Up to this many given points are clicks, taken one by one in their order. More are a sketch, taken together.
_MOST_CLICKS = 32
_REMEMBERED_CLICKS = 256


class Spreader:
    """Spreads clicks over one scan. Making it takes as long as a few clicks, so keep it."""

    def __init__(self, anchors: Anchors) -> None:
        self.surface = Surface(anchors)
        self.owner = anchors.owner
        self.probabilities = anchors.probabilities
        # The extra place takes the owner -1.
        sample = np.full(len(anchors.xyz) + 1, -1)
        for rows in chunks(len(self.owner)):
            owners = self.owner[rows]
            sample[owners] = np.arange(rows.start, rows.start + len(owners))
        self.sample = sample[:-1]
        """(m,) a point of each anchor, whose label stands for the anchor's."""
        if (empty := self.sample < 0).any():
            self.sample[empty] = self.sample[~empty][nearest(anchors.xyz[~empty], anchors.xyz[empty])]
        self._claims: dict[bytes, np.ndarray] = {}

    def region(
        self,
        labels: np.ndarray,
        given: np.ndarray,
        points: np.ndarray,
        label: int,
        columns: Mapping[int, int],
    ) -> np.ndarray:
        """(N,) bool: the points to which a click or a stroke on `points` gives `label`.

        `labels` are the scan's (N,) labels now, and `given` lists the points that the user set. `columns`
        gives the model's part for each label that it knows.
        """
        present, fixed = self.on_anchors(labels, given)
        seeds = np.unique(self.owner[points])
        claimed = self.claim(self.click(seeds[seeds >= 0], label, present, fixed, columns))
        region = self.to_points(claimed, False)
        region[given] = False
        return region

    def on_anchors(self, labels: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(m,) each anchor's label, and whether one of the points `given` is among its own."""
        given = given[self.owner[given] >= 0]
        present, fixed = labels[self.sample], np.zeros(len(self.sample), bool)
        present[self.owner[given]] = labels[given]
        fixed[self.owner[given]] = True
        return present, fixed

    def click(
        self, seeds: np.ndarray, label: int, labels: np.ndarray, given: np.ndarray, columns: Mapping[int, int]
    ) -> Click:
        """A click on the anchors `seeds`, with what the model believes about the parts at stake."""
        new = labels[seeds] != label
        if new.any():
            # Where a stroke runs over its own part, it confirms that part.
            given = given.copy()
            given[seeds[~new]] = True
            seeds = seeds[new]
        belief = None
        if label in columns and all(int(part) in columns for part in np.unique(labels[seeds])):
            belief = np.zeros((len(labels), 2), np.float32)
            belief[:, 0] = self.probabilities[:, columns[label]]
            for part, column in columns.items():
                belief[labels == part, 1] = self.probabilities[labels == part, column]
        return Click(seeds, label, labels, given, belief)

    def claim(self, click: Click) -> np.ndarray:
        """(m,) bool: the anchors whose points take the click's label."""
        blank = click.labels == UNLABELLED
        inside = click.labels == click.label
        if blank[click.seeds].any():
            # With nothing to tell them apart, all that is unlabelled is one part. Later clicks carve it up.
            claimed = blank & ~click.given
        elif inside[click.seeds].all():
            claimed = np.zeros_like(blank)
        else:
            claimed = self._decoded(click) & ~(click.given | blank | inside)
        claimed[click.seeds] = True
        # An anchor on the old border has points of both parts; they would be left as slivers.
        return claimed | (inside & (self.surface.average @ claimed > 0))

    def to_points(self, values: np.ndarray, otherwise: int) -> np.ndarray:
        """(N,) the value of each point's anchor."""
        return np.append(values, np.array(otherwise, values.dtype))[self.owner]

    def _decoded(self, click: Click) -> np.ndarray:
        # `correct` and `spread` replay every click on each call, and only the last one is new.
        facts = click.seeds, click.label, click.labels, click.given, click.belief is None
        key = hashlib.sha1(b"|".join(np.asarray(fact).tobytes() for fact in facts)).digest()
        if key not in self._claims:
            if len(self._claims) == _REMEMBERED_CLICKS:
                self._claims.clear()
            self._claims[key] = decode(bundled_weights(), *decoder_inputs(self.surface, click)) > 0
        return self._claims[key]


def model_columns(parts: Sequence[Part], model_parts: Sequence[str]) -> dict[int, int]:
    """For each part that the model knows by name, its column in the anchors' probabilities."""
    return {part.id: model_parts.index(part.name) for part in parts if part.name in model_parts}


_spreaders: WeakKeyDictionary[Anchors, Spreader] = WeakKeyDictionary()


def spreader_for(anchors: Anchors) -> Spreader:
    """The scan's spreader, which lives as long as its anchors."""
    if anchors not in _spreaders:
        _spreaders[anchors] = Spreader(anchors)
    return _spreaders[anchors]


def correct(anchors: Anchors, predicted: np.ndarray, indices: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """(N,) the predicted labels, mended by clicks on the points `indices`, in their order, with `labels`."""
    indices, labels = _checked(anchors, indices, labels)
    parts = max(anchors.probabilities.shape[1], 1)
    if (labels >= parts).any():
        raise IbtError(
            f"Label {labels.max()} is not a predicted part (0 to {parts - 1}). Use spread() for your own."
        )
    columns = {part: part for part in range(anchors.probabilities.shape[1])}
    return _replay(anchors, predicted, indices, labels, columns)


def spread(anchors: Anchors, indices: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """(N,) labels in the caller's own classes, from clicks on the points `indices` alone."""
    indices, labels = _checked(anchors, indices, labels)
    return _replay(anchors, np.full(len(anchors.owner), UNLABELLED), indices, labels, {})


def _replay(
    anchors: Anchors, start: np.ndarray, indices: np.ndarray, labels: np.ndarray, columns: Mapping[int, int]
) -> np.ndarray:
    if not len(indices):
        return start.copy()
    spreader = spreader_for(anchors)
    present = start[spreader.sample].astype(np.int64)
    changed = np.zeros(len(present), bool)
    # Of several points on one anchor, the last speaks for it.
    _, from_end = np.unique(anchors.owner[indices[::-1]], return_index=True)
    order = np.sort(len(indices) - 1 - from_end)
    at, wanted = anchors.owner[indices[order]], labels[order]
    from_nothing = bool((present == UNLABELLED).all())
    step = 0
    for step in range(0 if from_nothing and len(at) > _MOST_CLICKS else len(at) + 1):
        wrong = present[at] != wanted
        if not wrong.any():
            break
        first = int(wrong.argmax())
        given = np.zeros(len(present), bool)
        given[at[:first] if len(at) <= _MOST_CLICKS else at[~wrong]] = True
        seeds = at[first : first + 1] if step < _MOST_CLICKS else at[wrong & (wanted == wanted[first])]
        claimed = spreader.claim(spreader.click(seeds, int(wanted[first]), present, given, columns))
        present[claimed] = wanted[first]
        changed |= claimed
    if from_nothing and len(at) - step > max(2, len(at) // 4):
        # Many points were right when their turn came, so these are examples and not corrections.
        present, changed[:] = sketched_labels(spreader.surface, at, wanted), True
    changed[at] = True
    result = spreader.to_points(np.where(changed, present, UNLABELLED), UNLABELLED)
    np.copyto(result, start, where=result == UNLABELLED)
    result[indices] = labels
    return result


def _checked(anchors: Anchors, indices: ArrayLike, labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The clicks as arrays, less those on points that have no position."""
    indices, labels = np.atleast_1d(indices), np.atleast_1d(labels)
    if indices.ndim != 1 or indices.shape != labels.shape:
        raise IbtError(f"Give one label for each point: got {indices.size} points and {labels.size} labels.")
    if len(indices) and not (indices.dtype.kind in "iu" and labels.dtype.kind in "iu"):
        raise IbtError("Points and labels must be whole numbers.")
    indices, labels = indices.astype(np.intp), labels.astype(np.int64)
    count = len(anchors.owner)
    outside = indices[(indices < 0) | (indices >= count)]
    if len(outside):
        raise IbtError(f"There is no point {outside[0]}: the scan has {count:,}.")
    if (labels < 0).any():
        raise IbtError("Labels must be 0 or more.")
    placed = anchors.owner[indices] >= 0
    return indices[placed], labels[placed]
