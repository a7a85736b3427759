"""Scores kept on disk as they come, for as long as the model and the scan's files stay the same."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version

import numpy as np

from ibt_core.datasets import Dataset, Scan
from ibt_core.errors import FileError
from ibt_core.evaluation.scores import ScanScore, Scoring
from ibt_core.folders import cache_folder

FORMAT_VERSION = 1


def digest(*values: object) -> str:
    """A short name that changes with any of the values."""
    return hashlib.sha256(repr(values).encode(errors="replace")).hexdigest()[:20]


class KeptScores:
    """One model's scores on one data set: a line of JSON for each scan, in one file for each process."""

    def __init__(self, model_fingerprint: str, dataset: Dataset, scoring: Scoring, rank: int = 0) -> None:
        self._dataset = dataset
        # Another release may predict or store otherwise, so it keeps its scores apart.
        key = digest(FORMAT_VERSION, version("ibt-studio"), model_fingerprint, str(dataset.path), scoring)
        self._folder = cache_folder("scores") / key
        self._file = self._folder / f"{rank}.jsonl"
        self._lines: dict[str, dict] = {}
        for file in sorted(self._folder.glob("*.jsonl")):
            for line in file.read_bytes().splitlines():
                with suppress(ValueError, KeyError, TypeError):  # A run that is killed leaves half a line.
                    stored = json.loads(line)
                    self._lines[stored.pop("stamp")] = stored

    def stamp(self, scan: Scan) -> str:
        """Changes with any file that the scan is read from. Take it before reading."""
        states = []
        for source in self._dataset.sources(scan):
            with suppress(OSError):
                status = source.stat()
                states.append((os.fspath(source), status.st_size, status.st_mtime_ns))
        return digest(scan.name, scan.split, scan.category, self._dataset.up, states)

    def get(self, stamp: str) -> ScanScore | None:
        with suppress(KeyError, TypeError, ValueError):
            score = ScanScore(**self._lines[stamp])
            counts, sure = np.array(score.counts, np.int64), np.array(score.sure, np.int64)
            return replace(score, labels=tuple(score.labels), counts=counts, sure=sure)
        return None

    def keep(self, stamp: str, score: ScanScore) -> None:
        line = json.dumps({"stamp": stamp, **asdict(score)}, default=np.ndarray.tolist)
        try:
            self._folder.mkdir(exist_ok=True)
            with self._file.open("a", encoding="ascii") as file:
                file.write(f"\n{line}")
        except OSError as error:
            raise FileError(self._file, f"cannot be written: {error.strerror}") from error
