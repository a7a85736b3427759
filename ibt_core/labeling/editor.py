"""Every change that a user can make to a scan's labels, each one step of the history."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ibt_core.errors import IbtError
from ibt_core.labeling.history import History, Step
from ibt_core.labeling.part_list import matched_by_name, with_parts
from ibt_core.labeling.spread import Spreader, model_columns
from ibt_core.labeling.state import Facts, LabelState, Patch
from ibt_core.parts import UNLABELLED, Origin, Part, part_colour

_NO_POINTS = np.empty(0, np.intp)


class Editor:
    """Edits `state`. Methods that touch points take and return ascending indices, and spare locked parts.

    `on_step` is told of the patches of each finished gesture, undo and redo.
    """

    def __init__(
        self,
        state: LabelState,
        on_step: Callable[[Sequence[Patch]], None] = lambda patches: None,
        history: History | None = None,
    ) -> None:
        self.state = state
        self.history = history or History()
        self.locked: set[int] = set()
        self._on_step = on_step
        self._gesture: Step | None = None

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.state.facts.parts

    @property
    def in_gesture(self) -> bool:
        return self._gesture is not None

    @property
    def pristine(self) -> bool:
        """No change has been made, or is being made."""
        return self._gesture is None and self.history.undo_name is None and self.history.redo_name is None

    def begin(self, name: str) -> None:
        """Make the changes from here until `end` one step."""
        self.end()
        self._gesture = Step(name)

    def end(self) -> None:
        step, self._gesture = self._gesture, None
        if step is not None and step.redo:
            self.history.push(step)
            self._on_step(step.redo)

    def cancel(self) -> np.ndarray:
        """Take back the gesture in progress."""
        step, self._gesture = self._gesture, None
        return self.state.apply([] if step is None else step.undo[::-1])

    def undo(self) -> np.ndarray:
        self.end()
        return self._travel(self.history.undo())

    def redo(self) -> np.ndarray:
        self.end()
        return self._travel(self.history.redo())

    def paint(
        self, indices: np.ndarray, label: int, *, over: int | None = None, name: str = "paint"
    ) -> np.ndarray:
        """Set points by hand; with `over`, only those that have that label. The label -1 erases."""
        before = self.state.labels.take(indices)
        keep = self._unlocked(before, label) & (
            (before != label) | (self.state.origins.take(indices) != Origin.HAND.value)
        )
        if over is not None:
            keep &= before == over
        return self._change(name, indices if keep.all() else indices.compress(keep), label, Origin.HAND)

    def spread(
        self,
        spreader: Spreader,
        points: np.ndarray,
        label: int,
        *,
        model_parts: Sequence[str] = (),
        over: int | None = None,
        within: np.ndarray | None = None,
    ) -> np.ndarray:
        """Set `points` by hand, and give their whole region the same label.

        Points set by hand before stay as they are. `model_parts` names the columns of the anchors'
        probabilities, and `within` is an (N,) mask of the points that may change.
        """
        labels, by_hand = self.state.labels, self.state.origins == Origin.HAND.value

        def allowed(indices: np.ndarray) -> np.ndarray:
            keep = self._unlocked(labels[indices], label) & ~by_hand[indices]
            if over is not None:
                keep &= labels[indices] == over
            return indices.compress(keep if within is None else keep & within[indices])

        points = allowed(points.compress(spreader.owner[points] >= 0))
        if not len(points):
            return points
        columns = model_columns(self.parts, model_parts)
        region = spreader.region(labels, np.flatnonzero(by_hand), points, label, columns) & (labels != label)
        region[points] = True
        indices = allowed(np.flatnonzero(region))
        # Mending ground truth must not take the mended region out of the truth.
        origins = self.state.origins[indices].clip(min=Origin.PREDICTED.value)
        origins[indices.searchsorted(points)] = Origin.HAND
        return self._change("spread", indices, label, origins)

    def fill(
        self,
        name: str,
        labels: np.ndarray,
        parts: Sequence[Part],
        origins: np.ndarray | Origin,
        *,
        indices: np.ndarray | None = None,
    ) -> np.ndarray:
        """Take `labels`, which are ids of `parts`, for all points or for `indices`. Points set by hand stay.

        Parts are matched by name, and added where they are new.
        """
        merged, labels = matched_by_name(self.parts, parts, labels)
        indices = np.arange(len(labels)) if indices is None else indices
        keep = self._unlocked(self.state.labels[indices], labels) & (
            self.state.origins[indices] != Origin.HAND.value
        )
        origins = (labels != UNLABELLED) * np.asarray(origins, np.uint8)
        facts = self._facts(parts=merged, done=False)
        return self._change(
            name, indices.compress(keep), labels.compress(keep), origins.compress(keep), facts
        )

    def clear(self) -> np.ndarray:
        """Start from nothing: remove every label, also those set by hand."""
        indices = np.flatnonzero(
            self._unlocked(self.state.labels) & (self.state.origins != Origin.NONE.value)
        )
        return self._change("clear labels", indices, UNLABELLED, Origin.NONE, self._facts(done=False))

    def restore(self, name: str, other: LabelState) -> np.ndarray:
        """Become `other`, whatever is locked."""
        indices = np.flatnonzero((other.labels != self.state.labels) | (other.origins != self.state.origins))
        return self._change(name, indices, other.labels[indices], other.origins[indices], other.facts)

    def set_done(self, done: bool) -> np.ndarray:
        """Marking a scan done accepts its predicted labels: they count as truth from then on."""
        indices = np.flatnonzero(self.state.origins == Origin.PREDICTED.value) if done else _NO_POINTS
        name = "mark done" if done else "mark not done"
        return self._change(
            name, indices, self.state.labels[indices], Origin.ACCEPTED, self._facts(done=done)
        )

    def set_category(self, category: str) -> None:
        self._set_facts("set class", category=category.strip() or None)

    def add_part(self, name: str) -> Part:
        unused = max((part.id for part in self.parts), default=-1) + 1
        parts = with_parts(self.parts, [Part(unused, self._free_name(name), part_colour(len(self.parts)))])
        self._set_facts("add part", parts=parts)
        return parts[-1]

    def rename_part(self, label: int, name: str) -> None:
        name = self._free_name(name, label)
        self._set_facts(
            "rename part", parts=tuple(replace(p, name=name) if p.id == label else p for p in self.parts)
        )

    def recolour_part(self, label: int, colour: str) -> None:
        parts = tuple(replace(part, colour=colour) if part.id == label else part for part in self.parts)
        self._set_facts("recolour part", parts=parts)

    def merge_part(self, label: int, into: int) -> np.ndarray:
        """Give a part's points to another and remove it. Merging into -1 deletes the part."""
        for part in self.parts:
            if part.id in (label, into) and part.id in self.locked:
                raise IbtError(f"“{part.name}” is locked. Unlock it first.")
        if label == into:
            return _NO_POINTS
        indices = np.flatnonzero(self.state.labels == label)
        facts = self._facts(parts=tuple(part for part in self.parts if part.id != label))
        if into == UNLABELLED:
            return self._change("delete part", indices, into, Origin.NONE, facts)
        return self._change("merge parts", indices, into, self.state.origins[indices], facts)

    def _free_name(self, name: str, label: int | None = None) -> str:
        name = " ".join(name.split())
        if not name:
            raise IbtError("A part needs a name.")
        if any(part.name.casefold() == name.casefold() and part.id != label for part in self.parts):
            raise IbtError(f"There is already a part called “{name}”. To make the two one, merge them.")
        return name

    def _unlocked(self, before: np.ndarray, after: np.ndarray | int = UNLABELLED) -> np.ndarray:
        """A locked part neither loses points nor gains any."""
        free = np.ones(len(before), bool)
        for label in self.locked and self.locked & {part.id for part in self.parts}:
            free &= (before != label) & (after != label)
        return free

    def _facts(self, **changes: Any) -> Facts:
        return replace(self.state.facts, **changes)

    def _set_facts(self, name: str, **changes: Any) -> None:
        self._change(name, _NO_POINTS, UNLABELLED, Origin.NONE, self._facts(**changes))

    def _change(
        self,
        name: str,
        indices: np.ndarray,
        labels: np.ndarray | int,
        origins: np.ndarray | int,
        facts: Facts | None = None,
    ) -> np.ndarray:
        facts = None if facts == self.state.facts else facts
        if len(indices) or facts is not None:
            alone = self._gesture is None
            step = self._gesture = self._gesture or Step(name)
            redo, undo = self.state.change(indices, labels, origins, facts)
            step.redo.append(redo)
            step.undo.append(undo)
            if alone:
                self.end()
        return indices

    def _travel(self, patches: Sequence[Patch]) -> np.ndarray:
        touched = self.state.apply(patches)
        if patches:
            self._on_step(patches)
        return touched
