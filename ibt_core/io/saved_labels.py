"""`<scan>.labels.npz`: the labels that the user saves beside a scan, which itself stays as it is."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ibt_core.errors import FileError
from ibt_core.io.atomic import atomic_path
from ibt_core.io.checks import FormatError, blaming, check_version
from ibt_core.io.npz import StoredArray, open_arrays, write_arrays
from ibt_core.parts import UNLABELLED, Origin, Part

SUFFIX = ".labels.npz"
_VERSION = 1


@dataclass(frozen=True, eq=False)
class SavedLabels:
    labels: np.ndarray
    """(N,) int32 part ids; -1 where a point has none."""
    origins: np.ndarray
    """(N,) uint8 `Origin`."""
    parts: tuple[Part, ...]
    fingerprint: str
    """Of the scan's coordinates."""
    category: str | None = None
    done: bool = False
    confidence: float | None = None
    """How sure the model was, 0 to 1, where the labels are its untouched prediction."""


@dataclass(frozen=True)
class SavedSummary:
    """What a list of scans shows, read without the labels themselves."""

    parts: tuple[Part, ...]
    fingerprint: str
    category: str | None
    done: bool
    points: int
    counts: dict[int, int]
    """Points by label id, -1 included."""
    reviewed: int
    """Labelled points that were set by hand or accepted."""
    confidence: float | None


def fingerprint(xyz: np.ndarray) -> str:
    """A digest of (N, 3) coordinates and their order."""
    return hashlib.sha256(np.ascontiguousarray(xyz, "<f8").data).hexdigest()[:32]


def count_labels(labels: np.ndarray) -> dict[int, int]:
    """Points by label id, in rising order of id."""
    if len(labels) and labels.min() >= UNLABELLED and labels.max() < 1 << 16:
        tally = np.zeros(int(labels.max()) + 2, np.int64)
        for start in range(0, len(labels), 1 << 18):
            tally += np.bincount(labels[start : start + (1 << 18)].astype(np.intp) + 1, minlength=len(tally))
        return {int(place) - 1: int(tally[place]) for place in np.flatnonzero(tally)}
    ids, counts = np.unique(labels, return_counts=True)
    return dict(zip(ids.tolist(), counts.tolist(), strict=True))


def parts_to_json(parts: Iterable[Part]) -> list[dict[str, object]]:
    return [{"id": int(part.id), "name": part.name, "colour": part.colour} for part in parts]


def parts_from_json(rows: Iterable[dict[str, Any]]) -> tuple[Part, ...]:
    parts = tuple(Part(int(row["id"]), str(row["name"]), row["colour"]) for row in rows)
    for part in parts:
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", part.colour):
            raise FormatError(f"gives the part {part.name!r} the colour {part.colour!r}, not #rrggbb")
    return parts


def saved_labels_path(scan: Path, shape: int | None = None) -> Path:
    """`chair.ply.labels.npz`, or `shapes.h5.12.labels.npz` for one shape of many."""
    return scan.with_name(f"{scan.name}{'' if shape is None else f'.{shape}'}{SUFFIX}")


def save_labels(path: Path, saved: SavedLabels) -> None:
    """Write atomically to `path`, as `saved_labels_path` gives it.

    A file there that belongs to other coordinates, or cannot be read, was never shown to the user: it is
    kept as `<path>.<digest>.bak`.
    """
    counts = count_labels(saved.labels)
    # The window waits for a save, whose time goes with the size of the file.
    narrow = all(UNLABELLED <= label < 128 for label in counts)
    about = {
        "parts": parts_to_json(saved.parts),
        "fingerprint": saved.fingerprint,
        "category": saved.category,
        "done": bool(saved.done),
        "confidence": saved.confidence,
        "counts": counts,
        "reviewed": int(np.count_nonzero((saved.origins >= Origin.ACCEPTED) & (saved.labels >= 0))),
    }
    arrays = {
        "version": np.array(_VERSION),
        "about": np.array(json.dumps(about)),
        "labels": saved.labels.astype(np.int8 if narrow else np.int32, copy=False),
        "origins": saved.origins.astype(np.uint8, copy=False),
    }
    with atomic_path(path) as draft:
        write_arrays(draft, arrays)
        if path.is_file() and not _belongs_to(path, saved.fingerprint):
            digest = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
            shutil.copyfile(path, path.with_name(f"{path.name}.{digest}.bak"))


def load_labels(path: Path) -> SavedLabels:
    with blaming(path, "a file of saved labels"), open_arrays(path) as arrays:
        about = _summary(arrays)
        labels = arrays["labels"][()].astype(np.int32, copy=False)
        origins = arrays["origins"][()].astype(np.uint8, copy=False)
        if labels.ndim != 1 or origins.shape != labels.shape:
            raise FormatError("is damaged: its labels and their origins differ in length")
    return SavedLabels(
        labels, origins, about.parts, about.fingerprint, about.category, about.done, about.confidence
    )


def peek_labels(path: Path) -> SavedSummary | None:
    """The summary of the saved labels at `path`, or None if there are none."""
    if not path.is_file():
        return None
    with blaming(path, "a file of saved labels"), open_arrays(path) as arrays:
        return _summary(arrays)


def _summary(arrays: dict[str, StoredArray]) -> SavedSummary:
    check_version(arrays["version"][()].item(), _VERSION)
    about = json.loads(arrays["about"][()].item())
    counts = {int(label): count for label, count in about["counts"].items()}
    parts = parts_from_json(about["parts"])
    return SavedSummary(
        parts,
        about["fingerprint"],
        about["category"],
        about["done"],
        sum(counts.values()),
        counts,
        about["reviewed"],
        None if about.get("confidence") is None else float(about["confidence"]),
    )


def _belongs_to(path: Path, coordinates: str) -> bool:
    try:
        summary = peek_labels(path)
    except FileError:
        return False
    return summary is not None and summary.fingerprint == coordinates
