"""Labelling one scan from opening to saving, so that no edit is ever lost."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from ibt_core.cloud import Cloud
from ibt_core.datasets.dataset import with_numbered_parts
from ibt_core.errors import FileError, IbtError
from ibt_core.io.saved_labels import (
    SavedLabels,
    count_labels,
    fingerprint,
    load_labels,
    save_labels,
    saved_labels_path,
)
from ibt_core.labeling.editor import Editor
from ibt_core.labeling.journal import Journal, Subject, journal_folder, journal_path, replay, scan_key
from ibt_core.labeling.part_list import PartList, matched_by_name, read_part_list, with_parts, write_part_list
from ibt_core.labeling.state import Facts, LabelState, Patch
from ibt_core.parts import UNLABELLED, Origin, Part


class OpenElsewhereError(IbtError):
    """Another window is labelling this scan."""


class ChangedOnDiskError(IbtError):
    """Saving would replace labels that something else saved in the meantime."""


class LabelSession:
    """Holds the scan against other windows, journals each step of `editor`, and saves.

    Unsaved work that an earlier session left comes back as the first step, which can be undone.
    """

    def __init__(self, cloud: Cloud, coordinates: str | None = None) -> None:
        """`coordinates` is the fingerprint of the cloud's, where the caller has it already."""
        if cloud.path is None:
            raise IbtError("Write this cloud to a file before labelling it.")
        self._cloud, self.path, self.shape = cloud, cloud.path, cloud.shape
        self.saved_path = saved_labels_path(self.path, self.shape)
        self.notes: list[str] = []
        """What the user should know about how the session began."""
        self.journal_error: FileError | None = None
        """Set while edits cannot reach the journal. They are still in memory, and can be saved."""
        lock_path = journal_folder() / f"{scan_key(self.path, self.shape)}.lock"
        self._lock = FileLock(lock_path, blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise OpenElsewhereError(f"{self.path.name} is being labelled in another window.") from None
        except OSError as error:
            self.notes.append(f"A second window on this scan would go unnoticed: {error.strerror}.")
        try:
            self._begin(coordinates or fingerprint(cloud.xyz))
        except BaseException:
            self._lock.release()
            raise

    @property
    def state(self) -> LabelState:
        return self.editor.state

    @property
    def unsaved(self) -> bool:
        return self.editor.history.revision != self._saved_revision

    @property
    def untouched(self) -> bool:
        """The scan came with no labels, and the user has done nothing yet."""
        return self._blank and self.editor.pristine

    def suggest(self, labels: np.ndarray, parts: Sequence[Part]) -> None:
        """Begin from a prediction, if `untouched`. That is no edit: there is nothing to undo or to lose."""
        if self.untouched:
            merged, labels = matched_by_name(self.listed_parts, parts, labels)
            origins = (labels != UNLABELLED) * np.uint8(Origin.PREDICTED)
            self.editor.state = LabelState(labels, origins, replace(self.state.facts, parts=merged))

    def changed_on_disk(self) -> Path | None:
        """The scan or its saved labels, if something else has written it since it was read."""
        if _stamp(self.path) != self._scan_stamp:
            return self.path
        return self.saved_path if self._saved_by_another() else None

    def save(self, *, overwrite: bool = False) -> None:
        """Write the labels beside the scan, and the parts to the folder's list. An error loses nothing."""
        self.editor.end()
        if not overwrite and self._saved_by_another():
            raise ChangedOnDiskError(
                f"Something else has saved {self.saved_path.name} since this work began."
            )
        state, facts = self.state, self.state.facts
        saved = SavedLabels(
            state.labels, state.origins, facts.parts, self._subject.fingerprint, facts.category, facts.done
        )
        save_labels(self.saved_path, saved)
        before = self.listed_parts
        self._now_saved()
        if self._shares_parts:
            # Read afresh: another window may have added to the list.
            listed = read_part_list(self.path.parent)
            updated = listed.updated(before, facts.parts)
            if updated != listed:
                write_part_list(self.path.parent, updated)

    def take_saved(self) -> None:
        """Go to the labels that are on disk now, as one step that can be undone."""
        self.editor.restore("load saved labels", self._stored_state())
        self._now_saved()

    def discard(self) -> None:
        """Forget the journal, so that the unsaved work does not come back next time."""
        self._journal.clear()
        self.journal_error = None

    def close(self) -> None:
        """Let go of the scan. Unsaved work stays in the journal."""
        self.editor.end()
        self._journal.close()
        self._lock.release()

    def _begin(self, coordinates: str) -> None:
        self._scan_stamp = _stamp(self.path)
        on_disk = Subject(str(self.path.resolve()), self.shape, coordinates, _stamp(self.saved_path))
        self._subject = on_disk
        self._journal = Journal(journal_path(self.path, self.shape, on_disk.fingerprint))
        self.editor = Editor(self._stored_state(), self._record)
        self.listed_parts = self.state.facts.parts
        """The parts as the scan and its folder have them on disk."""
        self._blank = not self.state.origins.any()
        self._saved_revision = self.editor.history.revision
        left = replay(self._journal.path)
        if left is not None:
            self._subject = left[0]
            self.editor.restore("recover unsaved work", left[1])
            if not self.unsaved:
                # The crash came between a save and the removal of the journal.
                self._subject = on_disk
                self.discard()
        self.recovered = self.unsaved

    def _stored_state(self) -> LabelState:
        # The shapes in one file are of many kinds, with no parts in common.
        self._shares_parts = self.shape is None
        listed = PartList()
        try:
            listed = read_part_list(self.path.parent) if self._shares_parts else listed
        except FileError as error:
            self._shares_parts = False
            self.notes.append(f"{error}. The folder's parts are left out.")
        cloud, saved = self._cloud, None
        # Labels may have been saved since the cloud was read. Starting from older ones would overwrite them.
        try:
            saved = load_labels(self.saved_path) if self.saved_path.is_file() else None
        except FileError as error:
            self.notes.append(f"{error}. Saving will keep a copy of it.")
        if saved and saved.fingerprint == self._subject.fingerprint and len(saved.labels) == len(cloud.xyz):
            category = saved.category or cloud.category
            cloud = replace(
                cloud,
                labels=saved.labels,
                origins=saved.origins,
                parts=saved.parts,
                category=category,
                done=saved.done,
            )
        return starting_state(cloud, listed)

    def _saved_by_another(self) -> bool:
        return _stamp(self.saved_path) not in ("", self._subject.saved_stamp)

    def _now_saved(self) -> None:
        self._subject = replace(self._subject, saved_stamp=_stamp(self.saved_path))
        self._saved_revision, self._blank = self.editor.history.revision, False
        self.listed_parts = self.state.facts.parts
        self.discard()

    def _record(self, patches: Sequence[Patch]) -> None:
        if not self.unsaved:
            self.discard()
            return
        try:
            self._journal.record(self._subject, self.state, patches)
            self.journal_error = None
        except FileError as error:
            self.journal_error = error


def starting_state(cloud: Cloud, listed: PartList) -> LabelState:
    """The scan's own labels, with a named part for each id, and the folder's other parts after them."""
    labels = np.full(len(cloud.xyz), UNLABELLED, np.int32)
    if cloud.labels is not None:
        np.maximum(cloud.labels, UNLABELLED, out=labels)
    origins = (
        (labels != UNLABELLED) * np.uint8(Origin.ACCEPTED) if cloud.origins is None else cloud.origins.copy()
    )
    # Two parts that have come to share a name are one part.
    named: dict[str, Part] = {}
    present = None if cloud.labels is None else np.array(list(count_labels(labels)))
    for part in listed.current(with_numbered_parts(cloud.parts, present)):
        if named.setdefault(part.name, part) is not part:
            labels[labels == part.id] = named[part.name].id
    return LabelState(
        labels, origins, Facts(with_parts(list(named.values()), listed.parts), cloud.category, cloud.done)
    )


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_mtime_ns}:{status.st_size}"
