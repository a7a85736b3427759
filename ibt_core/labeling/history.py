"""Undo and redo: one step for each gesture, within a budget of bytes."""

from collections import deque
from dataclasses import dataclass, field
from itertools import count

from ibt_core.labeling.state import Patch

DEFAULT_BYTES = 256 * 2**20


@dataclass(eq=False)
class Step:
    """One gesture. `redo` applies in order, and `undo` in reverse."""

    name: str
    redo: list[Patch] = field(default_factory=list)
    undo: list[Patch] = field(default_factory=list)

    @property
    def nbytes(self) -> int:
        return sum(patch.nbytes for patch in (*self.redo, *self.undo))


class History:
    """The oldest steps go when the budget is spent. The latest always stays, however large."""

    def __init__(self, most_bytes: int = DEFAULT_BYTES) -> None:
        self._most_bytes = most_bytes
        # Each step is kept with the revision on its far side.
        self._past: deque[tuple[Step, int]] = deque()
        self._future: list[tuple[Step, int]] = []
        self._revisions = count(1)
        self.nbytes = 0
        self.revision = 0
        """Names the present labels: undoing back to them gives the same number again."""

    @property
    def undo_name(self) -> str | None:
        return self._past[-1][0].name if self._past else None

    @property
    def redo_name(self) -> str | None:
        return self._future[-1][0].name if self._future else None

    def push(self, step: Step) -> None:
        self.nbytes += step.nbytes - sum(lost.nbytes for lost, _ in self._future)
        self._future.clear()
        self._past.append((step, self.revision))
        self.revision = next(self._revisions)
        while self.nbytes > self._most_bytes and len(self._past) > 1:
            self.nbytes -= self._past.popleft()[0].nbytes

    def undo(self) -> list[Patch]:
        """Go back a step, and return the patches to apply: none when there is no step."""
        if not self._past:
            return []
        step, revision = self._past.pop()
        self._future.append((step, self.revision))
        self.revision = revision
        return step.undo[::-1]

    def redo(self) -> list[Patch]:
        if not self._future:
            return []
        step, revision = self._future.pop()
        self._past.append((step, self.revision))
        self.revision = revision
        return step.redo
