"""A run's folder: its config, status, metrics, log and checkpoints. And the list of all runs."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock, Timeout

from ibt_core.errors import FileError, IbtError
from ibt_core.folders import data_folder
from ibt_core.io.atomic import atomic_path
from ibt_core.io.checks import blaming, check_version
from ibt_core.io.npz import open_arrays, write_arrays
from ibt_core.parts import Category
from ibt_core.runs.events import Preview, Record
from ibt_core.runs.settings import Settings

FORMAT_VERSION = 1
State = Literal["running", "stopped", "interrupted", "failed", "finished"]


@dataclass(frozen=True)
class RunConfig:
    """All that decides a run, written before its first step."""

    created: str
    """ISO 8601."""
    data: str
    command: str
    settings: Settings
    categories: tuple[Category, ...]
    fingerprint: str
    """A digest of the points and labels that it trains and validates on."""
    train: tuple[str, ...]
    validation: tuple[str, ...]

    @property
    def score_name(self) -> str:
        return "mIoU" if self.settings.task == "parts" else "accuracy"

    @property
    def scored_on(self) -> str:
        count = len(self.validation)
        return f"{count} validation scan{'s' * (count > 1)}" if count else "training scans"


@dataclass(frozen=True)
class Status:
    state: State = "running"
    fraction: float = 0.0
    """Of the budget, at the last checkpoint."""
    score: float | None = None
    """Of the best checkpoint, in percent."""
    message: str = ""
    """After a failure, what to do."""


class Run:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        self.best = self.path / "best.safetensors"
        self.last = self.path / "last.safetensors"
        self.resume_file = self.path / "resume.safetensors"
        self.log_file = self.path / "log.txt"
        self.events_folder = self.path / "tensorboard"
        self._config = self.path / "config.json"
        self._status = self.path / "status.json"
        self._metrics = self.path / "metrics.jsonl"
        self._preview = self.path / "preview.npz"
        self._lock_file = self.path / ".lock"

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.name

    def exists(self) -> bool:
        return self._config.is_file()

    def config(self) -> RunConfig:
        with blaming(self._config, "a run's config"):
            stored = _read_versioned(self._config)
            try:
                stored["settings"] = Settings(**stored["settings"])
            except IbtError as error:
                raise ValueError(error) from error
            stored["categories"] = tuple(Category(c["name"], tuple(c["parts"])) for c in stored["categories"])
            stored["train"], stored["validation"] = tuple(stored["train"]), tuple(stored["validation"])
            return RunConfig(**stored)

    def write_config(self, config: RunConfig) -> None:
        _write_versioned(self._config, asdict(config))
        with suppress(OSError, FileError), atomic_path(self._link()) as draft:
            draft.write_bytes(os.fsencode(self.path))

    def status(self) -> Status:
        """A run that says it is running, with no process behind it, was interrupted."""
        with blaming(self._status, "a run's status"):
            status = Status(**_read_versioned(self._status)) if self._status.is_file() else Status()
        if status.state == "running":
            with suppress(Timeout, OSError), self._lock(0):
                return replace(status, state="interrupted")
        return status

    def write_status(self, status: Status) -> None:
        _write_versioned(self._status, asdict(status))

    def records(self) -> list[Record]:
        """The metrics so far. A row that a crash cut short is left out."""
        rows = []
        with suppress(FileNotFoundError), self._metrics.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):
                    rows.append(Record(**json.loads(line)))
        return rows

    def add_record(self, record: Record) -> None:
        with self._metrics.open("a") as file:
            file.write(_row(record))

    def drop_records_after(self, step: int) -> None:
        """Forget the steps that a resumed run is about to take again."""
        with atomic_path(self._metrics) as draft:
            draft.write_text("".join(_row(record) for record in self.records() if record.step <= step))

    def log(self) -> str:
        return self.log_file.read_text("utf-8", "replace") if self.log_file.is_file() else ""

    def preview(self) -> Preview | None:
        if not self._preview.is_file():
            return None
        with blaming(self._preview, "a run's preview"), open_arrays(self._preview) as arrays:
            scan, names, colours, caption = json.loads(arrays["about"][()].item())
            xyz, truth, predicted = (arrays[name][()] for name in ("xyz", "truth", "predicted"))
        return Preview(scan, xyz, truth, predicted, tuple(names), tuple(colours), caption)

    def write_preview(self, preview: Preview) -> None:
        about = np.array(json.dumps([preview.scan, preview.names, preview.colours, preview.caption]))
        arrays = {"about": about, "xyz": preview.xyz, "truth": preview.truth, "predicted": preview.predicted}
        with atomic_path(self._preview) as draft:
            write_arrays(draft, arrays)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Make the folder, and hold it against other jobs until the block or the process ends."""
        try:
            is_new = not self.path.exists()
            self.path.mkdir(parents=True, exist_ok=True)
            lock = self._lock(1).acquire()
        except Timeout:
            raise FileError(self.path, "is in use by another training job") from None
        except OSError as error:
            raise FileError(self.path, f"cannot be used as a run folder: {error.strerror}") from error
        try:
            with lock:
                for draft in self.path.glob(".ibt-*") if self.exists() else ():
                    draft.unlink()  # Half a checkpoint, from a job that was killed.
                yield
        finally:
            if is_new and not self.exists():
                with suppress(OSError):
                    self._lock_file.unlink(missing_ok=True)
                    self.path.rmdir()

    def forget(self) -> None:
        """Take the run off the list of runs. Its folder stays."""
        self._link().unlink(missing_ok=True)

    def _lock(self, seconds: float) -> FileLock:
        return FileLock(self._lock_file, timeout=seconds)

    def _link(self) -> Path:
        return data_folder("run-list") / hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]


def known_runs() -> list[Run]:
    """Every run that this user has started, in any way, whose folder is still there. Newest first."""
    links = sorted(data_folder("run-list").glob("[!.]*"), key=lambda link: -link.stat().st_mtime)
    return [run for link in links if (run := Run(os.fsdecode(link.read_bytes()))).exists()]


def free_run_path(name: str, taken: frozenset[Path] = frozenset()) -> Path:
    """A folder for a new run in the user's data folder: `name`, or `name-2`, and so on."""
    home = data_folder("runs").resolve()
    path, number = home / name, 1
    while path.exists() or path in taken:
        number += 1
        path = home / f"{name}-{number}"
    return path


def _row(record: Record) -> str:
    return json.dumps({key: value for key, value in vars(record).items() if value is not None}) + "\n"


def _read_versioned(path: Path) -> dict[str, Any]:
    stored = dict(json.loads(path.read_bytes()))
    check_version(stored.pop("version"), FORMAT_VERSION)
    return stored


def _write_versioned(path: Path, content: dict[str, Any]) -> None:
    with atomic_path(path) as draft:
        draft.write_text(json.dumps({"version": FORMAT_VERSION, **content}, indent=1))
