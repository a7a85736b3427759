"""Scores kept on disk as they come, for as long as the model and the scan's files stay the same."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version

import numpy as np

from ibt_core.datasets import Dataset, Scan
from ibt_core.errors import FileError
from ibt_core.evaluation.scores import ScanScore, Scoring
from ibt_core.folders import cache_folder

FORMAT_VERSION = 1
_SMALL_BYTES = 4096


def digest(*values: object) -> str:
    """A short name that changes with any of the values."""
    return hashlib.sha256(repr(values).encode(errors="replace")).hexdigest()[:20]


def stamp_of(dataset: Dataset, scan: Scan) -> str:
    """Changes with any file that the scan is read from. Take it before reading."""
    states: list[object] = []
    for source in dataset.sources(scan):
        with suppress(OSError):
            status = source.stat()
            # Saving one scan's labels writes the folder's small list of parts again, mostly unchanged.
            is_small = status.st_size <= _SMALL_BYTES and source.is_file()
            states.append(
                (source.name, source.read_bytes() if is_small else (status.st_size, status.st_mtime_ns))
            )
    return digest(scan.split, scan.category, dataset.up, states)


class KeptScores:
    """One model's scores on one data set: a line of JSON for each scan, in one file for each process."""

    def __init__(self, model_fingerprint: str, dataset: Dataset, scoring: Scoring, rank: int = 0) -> None:
        self._dataset = dataset
        # Another release may predict or store otherwise, so it keeps its scores apart.
        key = digest(FORMAT_VERSION, version("ibt-studio"), model_fingerprint, str(dataset.path), scoring)
        self._file = cache_folder("scores") / key / f"{rank}.jsonl"
        self._stored: dict[str, dict[str, dict]] = {}
        for file in sorted(self._file.parent.glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns):
            for line in file.read_bytes().splitlines():
                with suppress(ValueError, KeyError, TypeError):  # A run that is killed leaves half a line.
                    stored = json.loads(line)
                    self._stored.setdefault(stored["name"], {})[stored["stamp"]] = stored

    def get(self, scan: Scan) -> ScanScore | None:
        """The scan's score, if one was kept and its files are as they were then."""
        with suppress(KeyError, TypeError, ValueError):
            score = ScanScore(**self._stored[scan.name][stamp_of(self._dataset, scan)])
            counts, sure = np.array(score.counts, np.int64), np.array(score.sure, np.int64)
            return replace(score, labels=tuple(score.labels), counts=counts, sure=sure)
        return None

    def all(self) -> Iterator[ScanScore]:
        return filter(None, map(self.get, self._dataset.scans))

    def keep(self, score: ScanScore) -> None:
        line = json.dumps(asdict(score), default=np.ndarray.tolist)
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a", encoding="ascii") as file:
                file.write(f"\n{line}")
        except OSError as error:
            raise FileError(self._file, f"cannot be written: {error.strerror}") from error
