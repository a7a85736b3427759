"""Every change that a user can make to a scan's labels, each one step of the history."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ibt_core.errors import IbtError
from ibt_core.labeling.history import History, Step
from ibt_core.labeling.part_list import matched_by_name, with_parts
from ibt_core.labeling.spread import Spreader, model_columns
from ibt_core.labeling.state import Facts, LabelState, Patch
from ibt_core.parts import UNLABELLED, Origin, Part, part_colour

# Plain numbers: numpy would widen a whole array to compare it with a member of an enum.
_NONE, _PREDICTED, _ACCEPTED, _HAND = (origin.value for origin in Origin)
_NO_POINTS = np.empty(0, np.intp)


class Editor:
    """Edits `state`, sparing the parts in `locked`. Points are given as ascending indices.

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
        self.on_step = on_step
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
        return not self.in_gesture and self.history.undo_name is None and self.history.redo_name is None

    def begin(self, name: str) -> None:
        """Make the changes from here until `end` one step."""
        self.end()
        self._gesture = Step(name)

    def end(self) -> None:
        step, self._gesture = self._gesture, None
        if step is not None and step.redo:
            self.history.push(step)
            self.on_step(step.redo)

    def cancel(self) -> None:
        """Take back the gesture in progress."""
        step, self._gesture = self._gesture, None
        self.state.apply([] if step is None else step.undo[::-1])

    def undo(self) -> None:
        self.end()
        self._travel(self.history.undo())

    def redo(self) -> None:
        self.end()
        self._travel(self.history.redo())

    def paint(self, indices: np.ndarray, label: int, *, over: int | None = None, name: str = "paint") -> None:
        """Set points by hand; with `over`, only those that have that label. The label -1 erases."""
        large = self.state.is_large(len(indices))
        rows = slice(None) if large else indices
        before = self.state.labels[rows]
        keep = self._free(before, label, over) & ((before != label) | (self.state.origins[rows] != _HAND))
        self._change(name, keep & self._mask(indices) if large else indices.compress(keep), label, _HAND)

    def spread(
        self,
        spreader: Spreader,
        points: np.ndarray,
        label: int,
        *,
        model_parts: Sequence[str] = (),
        over: int | None = None,
        within: np.ndarray | None = None,
    ) -> bool:
        """Set `points` by hand, and give their whole region the same label. False if none of them may change.

        Points set by hand before stay as they are. `model_parts` names the columns of the anchors'
        probabilities, and `within` is an (N,) mask of the points that may change.
        """
        labels, by_hand = self.state.labels, self.state.origins == _HAND
        free = self._free(labels, label, over) & ~by_hand
        if within is not None:
            free &= within
        points = points.compress(free[points] & (spreader.owner[points] >= 0))
        if not len(points):
            return False
        columns = model_columns(self.parts, model_parts)
        region = spreader.region(labels, np.flatnonzero(by_hand), points, label, columns)
        region &= free & (labels != label)
        # Mending ground truth must not take the mended region out of the truth.
        origins = np.maximum(self.state.origins, _PREDICTED)
        region[points], origins[points] = True, _HAND
        self._change("spread", region, label, origins)
        return True

    def fill(
        self,
        name: str,
        labels: np.ndarray,
        parts: Sequence[Part],
        origins: np.ndarray | Origin,
        *,
        indices: np.ndarray | None = None,
    ) -> None:
        """Take `labels`, which are ids of `parts`, for all points or for `indices`. Points set by hand stay.

        Parts are matched by name, and added where they are new.
        """
        merged, labels = matched_by_name(self.parts, parts, labels)
        origins = (labels != UNLABELLED) * np.asarray(origins, np.uint8)
        rows = slice(None) if indices is None else indices
        keep = self._free(self.state.labels[rows], labels) & (self.state.origins[rows] != _HAND)
        facts = self._facts(parts=merged, done=False)
        if indices is None:
            self._change(name, keep, labels, origins, facts)
        else:
            self._change(name, indices[keep], labels[keep], origins[keep], facts)

    def clear(self) -> None:
        """Start from nothing: remove every label, also those set by hand."""
        labelled = self._free(self.state.labels, UNLABELLED) & (self.state.origins != _NONE)
        self._change("clear labels", labelled, UNLABELLED, _NONE, self._facts(done=False))

    def restore(self, name: str, other: LabelState) -> None:
        """Become `other`, whatever is locked."""
        different = (other.labels != self.state.labels) | (other.origins != self.state.origins)
        self._change(name, different, other.labels, other.origins, other.facts)

    def set_done(self, done: bool) -> None:
        """Marking a scan done accepts its predicted labels: they count as truth from then on."""
        accepted = (self.state.origins == _PREDICTED) & done
        name = "mark done" if done else "mark not done"
        self._change(name, accepted, self.state.labels, _ACCEPTED, self._facts(done=done))

    def set_category(self, category: str) -> None:
        self._set_facts("set class", category=category.strip() or None)

    def add_part(self, name: str) -> Part:
        unused = max((part.id for part in self.parts), default=-1) + 1
        parts = with_parts(self.parts, [Part(unused, self._free_name(name), part_colour(len(self.parts)))])
        self.locked.discard(unused)
        self._set_facts("add part", parts=parts)
        return parts[-1]

    def rename_part(self, label: int, name: str) -> None:
        self._set_part("rename part", label, name=self._free_name(name, label))

    def recolour_part(self, label: int, colour: str) -> None:
        self._set_part("recolour part", label, colour=colour)

    def drop_empty_parts(self, names: Collection[str]) -> None:
        """Remove those of the named parts that have no points."""
        kept = (part for part in self.parts if part.name not in names or (self.state.labels == part.id).any())
        self._set_facts("delete part", parts=tuple(kept))

    def merge_part(self, label: int, into: int) -> None:
        """Give a part's points to another and remove it. Merging into -1 deletes the part."""
        for part in self.parts:
            if part.id in (label, into) and part.id in self.locked:
                raise IbtError(f"“{part.name}” is locked. Unlock it first.")
        facts = self._facts(parts=tuple(part for part in self.parts if part.id != label))
        if into == UNLABELLED:
            self._change("delete part", self.state.labels == label, into, _NONE, facts)
        elif any(part.id == into for part in facts.parts):
            self._change("merge parts", self.state.labels == label, into, self.state.origins, facts)

    def _free_name(self, name: str, label: int | None = None) -> str:
        name = " ".join(name.split())
        if not name:
            raise IbtError("A part needs a name.")
        if any(part.name.casefold() == name.casefold() and part.id != label for part in self.parts):
            raise IbtError(f"There is already a part called “{name}”. To make the two one, merge them.")
        return name

    def _free(self, before: np.ndarray, after: np.ndarray | int, over: int | None = None) -> np.ndarray:
        """Which of these labels may change so. A locked part neither loses points nor gains any."""
        free = np.ones(len(before), bool) if over is None else before == over
        for part in self.parts:
            if part.id in self.locked:
                free &= (before != part.id) & (after != part.id)
        return free

    def _mask(self, indices: np.ndarray) -> np.ndarray:
        mask = np.zeros(len(self.state.labels), bool)
        mask[indices] = True
        return mask

    def _facts(self, **changes: Any) -> Facts:
        return replace(self.state.facts, **changes)

    def _set_part(self, step: str, label: int, **changes: Any) -> None:
        parts = tuple(replace(part, **changes) if part.id == label else part for part in self.parts)
        self._set_facts(step, parts=parts)

    def _set_facts(self, name: str, **changes: Any) -> None:
        self._change(name, _NO_POINTS, UNLABELLED, _NONE, self._facts(**changes))

    def _change(
        self,
        name: str,
        where: np.ndarray,
        labels: np.ndarray | int,
        origins: np.ndarray | int,
        facts: Facts | None = None,
    ) -> None:
        facts = None if facts == self.state.facts else facts
        if facts is not None or (where.any() if where.dtype == bool else len(where)):
            alone = self._gesture is None
            step = self._gesture = self._gesture or Step(name)
            redo, undo = self.state.change(where, labels, origins, facts)
            step.redo.append(redo)
            step.undo.append(undo)
            if alone:
                self.end()

    def _travel(self, patches: Sequence[Patch]) -> None:
        if patches:
            self.state.apply(patches)
            self.on_step(patches)
