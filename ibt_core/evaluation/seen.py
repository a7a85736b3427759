"""Whether a scan was in a model's training data."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ibt_core.config import ModelCard
from ibt_core.datasets import Dataset, Scan
from ibt_core.io.saved_labels import fingerprint


def seen_record(
    dataset: Dataset, scans: Sequence[Scan], fingerprints: Iterable[str], parent: ModelCard | None = None
) -> dict[str, Any]:
    """What a card stores as `training["seen"]`: these scans, and all that its parent model has seen."""
    earlier = parent.training.get("seen", {}) if parent else {}
    splits = {benchmark: list(names) for benchmark, names in earlier.get("splits", {}).items()}
    # A benchmark's layouts hold different points of the same shapes, so a whole split is recorded by name.
    whole = [name for name, count in dataset.splits.items() if sum(s.split == name for s in scans) == count]
    if dataset.benchmark and whole:
        splits[dataset.benchmark] = sorted({*splits.get(dataset.benchmark, ()), *whole})
    return {"splits": splits, "scans": sorted({*earlier.get("scans", ()), *fingerprints})}


def lists_scans(card: ModelCard) -> bool:
    """Whether `was_seen` may have to go through every point."""
    return bool(card.training.get("seen", {}).get("scans"))


def was_seen(card: ModelCard, dataset: Dataset, scan: Scan, xyz: np.ndarray) -> bool:
    """By the scan's split or its (N, 3) coordinates, so a renamed or moved file is still known."""
    seen = card.training.get("seen", {})
    if scan.split in seen.get("splits", {}).get(dataset.benchmark, ()):
        return True
    return lists_scans(card) and fingerprint(xyz) in seen["scans"]
