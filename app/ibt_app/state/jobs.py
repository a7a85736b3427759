"""Training jobs and earlier runs as the window knows them, and the outline of a run that is yet to start."""

from dataclasses import dataclass, field
from pathlib import Path

from ibt_core.runs.events import Preview, Record
from ibt_core.runs.settings import Choices, Settings

WORKING = ("starting", "training", "paused", "stopping")
RESUMABLE_STATES = ("stopped", "interrupted", "failed")


@dataclass(eq=False)
class Saved:
    """What a run's folder holds."""

    settings: Settings
    command: str
    score_name: str
    scored_on: str
    score: float | None
    """Of the best checkpoint; None before there is one."""
    records: list[Record]
    preview: Preview | None
    log: list[str]


@dataclass(eq=False)
class Job:
    path: Path
    """The run's folder."""
    data: Path
    state: str
    """One of `WORKING`, "queued", or the run folder's state, where "running" means in another process."""
    fraction: float = 0.0
    message: str = ""
    """The present step and the time left, or what to do after a failure."""
    saved: Saved | None = None
    choices: Choices = field(default_factory=dict)
    """For the next start or resumption."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def has_model(self) -> bool:
        return self.saved is not None and self.saved.score is not None

    @property
    def score_text(self) -> str:
        saved = self.saved
        return (
            f"{saved.score_name} {saved.score:.1f} on {saved.scored_on}" if saved and self.has_model else ""
        )


@dataclass
class Outline:
    """What was found in a folder, and what some choices would do with it."""

    name: str
    """Of the data, to call a run by."""
    layout: str
    task: str
    scans: int
    tests: int
    """Scans of the test split, which training never reads."""
    unlabelled: int
    unreviewed: int
    partly_labelled: int
    partly_reviewed: int
    """Scans that train on their reviewed points alone, though they have predicted labels too."""
    problems: list[str]
    balance: list[tuple[str, int, str | None]]
    """As `Survey.balance` gives it."""
    sampled: bool
    settings: Settings | None = None
    obstacle: str = ""
    """Why these choices cannot train on this folder. If so, the fields below are not filled."""
    train: int = 0
    validation: int = 0
    beyond_budget: int = 0
    """Scans that the settings leave unread."""
    epochs: float = 0.0
    seconds: float = 0.0
    reading_seconds: float = 0.0
