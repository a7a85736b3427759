"""The labelling of the open scan: its session, and what the tools need to act on it."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from psygnal import Signal

from ibt_app.state.document import Document
from ibt_app.state.label_options import LabelOptions
from ibt_app.state.label_scope import Scope
from ibt_core.geometry.growth import Growth
from ibt_core.geometry.selection import Screen
from ibt_core.labeling.doubt import anchor_doubt, doubtful_regions
from ibt_core.labeling.session import LabelSession
from ibt_core.labeling.spread import Spreader
from ibt_core.parts import UNLABELLED, Origin, Part
from ibt_core.results import Prediction

_MOST_OBJECTS = 4


class Guide(NamedTuple):
    """What the model saw of the whole scan, or of one object in it."""

    spreader: Future[Spreader]
    part_names: tuple[str, ...]


class LabelWork:
    changed = Signal()
    """The labels, the parts or what is shown. Also during a gesture."""
    refused = Signal(str)
    """A gesture could do nothing, and why."""

    def __init__(self, document: Document, options: LabelOptions, background: Executor) -> None:
        """Raises IbtError when the scan cannot be labelled now. `background` prepares what takes a moment."""
        self.document, self.options, self._background = document, options, background
        self.session = LabelSession(document.cloud, document.fingerprint)
        self.editor = self.session.editor
        self.scope = Scope(document.display.points)
        self.chosen: int | None = None
        self.over: int | None = None
        """Tools change only the points that have this label."""
        self.spot: np.ndarray | None = None
        """(3,) the doubtful place last flown to."""
        self._whole: Guide | None = None
        self._objects: list[Guide] = []
        self._predicted_names: set[str] = set()
        self._followed: Prediction | None = None
        self._kept: dict[str, tuple[object, Future[Any]]] = {}
        self._scope_version = 0

    @property
    def part(self) -> Part | None:
        """The part that the tools paint: the chosen one, or else the first."""
        parts = self.editor.parts
        return next((part for part in parts if part.id == self.chosen), parts[0] if parts else None)

    def follow(self, prediction: Prediction | None, trusted: bool) -> None:
        """Let clicks use this prediction, and begin from it if there is nothing else to begin from."""
        if prediction is None or prediction is self._followed:
            return
        self._followed = prediction
        self._whole = Guide(self._background.submit(Spreader, prediction.anchors), _model_parts(prediction))
        predicted, listed = set(self._whole.part_names), {part.name for part in self.session.listed_parts}
        fits = bool(predicted) and (
            predicted <= listed or (trusted and (not listed or bool(predicted & listed)))
        )
        self._predicted_names |= predicted
        if self.session.untouched and (fits or self.editor.state.origins.any()):
            self.session.suggest(prediction.labels, prediction.parts if fits else ())
        self.narrow()

    def add_object(self, indices: np.ndarray, prediction: Prediction, labelled: bool) -> None:
        """Use a prediction of the points `indices` for clicks there and, if `labelled`, as their labels."""
        owner = np.full(len(self.editor.state.labels), -1, np.min_scalar_type(-len(prediction.anchors.xyz)))
        owner[indices] = prediction.anchors.owner
        spreader = self._background.submit(Spreader, replace(prediction.anchors, owner=owner))
        self._objects = [Guide(spreader, _model_parts(prediction)), *self._objects][:_MOST_OBJECTS]
        if labelled:
            self.take(prediction, "segment", indices)
            self.chosen = next(part.id for part in self.editor.parts if part.name == prediction.part_names[0])
        self.narrow()

    def take(self, prediction: Prediction | None, name: str, indices: np.ndarray | None = None) -> None:
        """Start again from a prediction, or from nothing. Parts left over from earlier predictions go."""
        names = set(prediction.part_names if prediction else ())
        self.editor.begin(name)
        if prediction is None:
            self.editor.clear()
        else:
            self.editor.fill(name, prediction.labels, prediction.parts, Origin.PREDICTED, indices=indices)
        listed = {part.name for part in self.session.listed_parts}
        self.editor.drop_empty_parts(self._predicted_names - names - listed)
        self.editor.end()
        self._predicted_names |= names

    def narrow(self) -> None:
        """Call after a change to `scope`, or one that the history does not know of."""
        self._scope_version += 1
        self.changed.emit()

    def shown(self) -> np.ndarray | None:
        """(N,) bool; None when everything is."""
        return self.scope.shows(self.editor.state.labels, slice(None))

    def screen(self, matrix: np.ndarray, size: tuple[int, int]) -> Future[Screen]:
        display = self.document.display
        spacing = float(np.sqrt(display.area / max(len(display.points), 1)))
        key = matrix.tobytes(), size, self._shown_key()
        return self._keep(
            "screen", key, lambda: Screen(display.points, matrix, size, spacing, self.shown()).prepare()
        )

    def growth(self) -> Future[Growth]:
        return self._keep(
            "growth", self._shown_key(), lambda: Growth(self.document.display.points, self.shown())
        )

    def paint_label(self) -> int | None:
        """The label that a hand tool gives now. None, with a word to the user, if there is none."""
        return UNLABELLED if self.options.erase else self._usable_part()

    def paint(self, indices: np.ndarray, name: str) -> None:
        if (label := self.paint_label()) is not None:
            self.spot = None
            self.editor.paint(indices, label, over=self.over, name="erase" if label == UNLABELLED else name)
            self.changed.emit()

    def spread(self, points: np.ndarray) -> None:
        label = self._usable_part()
        if label is None or not len(points):
            return
        guide = next((g for g in self._guides() if (g.spreader.result().owner[points] >= 0).any()), None)
        if guide is None:
            self.refused.emit(
                "Clicks spread once the model has seen the scan. The hand tools work without it."
            )
            return
        spreader, names = guide.spreader.result(), guide.part_names
        if self.editor.spread(
            spreader, points, label, model_parts=names, over=self.over, within=self.shown()
        ):
            self.spot = None
            self.changed.emit()
        elif (self.editor.state.origins[points] == Origin.HAND).all():
            self.refused.emit("You set this point by hand, so a click leaves it. Use the brush, or undo.")
        else:
            self.refused.emit("This part is locked, or is not the one under “Paint over”.")

    def doubt(self) -> tuple[Spreader, np.ndarray] | None:
        """The latest object, or else the whole scan, with the doubt about each of its anchors."""
        guides = self._guides()
        if not guides:
            return None
        spreader = guides[0].spreader.result()
        key = self.editor.history.revision, self._scope_version
        found = self._keep(
            "doubt", key, lambda: anchor_doubt(self.editor.state, spreader, guides[0].part_names)
        )
        return spreader, found.result()

    def doubtful_regions(self) -> list[np.ndarray]:
        """Among what is shown, the worst first. Each is some of its points, the centre first."""
        found = self.doubt()
        if found is None:
            return []
        spreader, doubt = found
        shown = self.scope.shows(self.editor.state.labels, spreader.sample)
        return doubtful_regions(doubt if shown is None else doubt * shown, spreader)

    def rest(self) -> None:
        """Let go of what the tools have prepared, which is large and can be made again."""
        for _, kept in self._kept.values():
            kept.cancel()
        self._kept.clear()

    def close(self) -> None:
        self.rest()
        for guide in self._guides():
            guide.spreader.cancel()
        self.session.close()

    def _guides(self) -> list[Guide]:
        return self._objects + ([self._whole] if self._whole else [])

    def _usable_part(self) -> int | None:
        part = self.part
        if part is None:
            self.refused.emit("Add a part first: type its name in the panel and press Enter.")
        elif part.id in self.editor.locked:
            self.refused.emit(f"“{part.name}” is locked. Unlock it, or choose another part.")
        else:
            return part.id
        return None

    def _shown_key(self) -> object:
        # Which points a hidden part covers changes with each edit.
        return self._scope_version, self.editor.history.revision if self.scope.hidden else None

    def _keep(self, name: str, key: object, make: Callable[[], Any]) -> Future[Any]:
        """The one result of this name, made again in the background when its key has changed."""
        old = self._kept.get(name)
        if old is None or old[0] != key:
            if old is not None:
                self._kept.pop(name)[1].cancel()
                del old  # Its arrays go before the next ones come.
            self._kept[name] = key, self._background.submit(make)
        return self._kept[name][1]


def _model_parts(prediction: Prediction) -> tuple[str, ...]:
    """A classifier's one "part" is its top class, which says nothing about parts."""
    return prediction.part_names if prediction.anchors.probabilities.shape[1] else ()
