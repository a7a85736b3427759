"""A data set: a list of scans, and how to read one with the names that its layout gives."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.errors import FileError
from ibt_core.io import read_cloud
from ibt_core.io.companions import annotation_path, fields_path
from ibt_core.io.label_files import find_label_file
from ibt_core.io.saved_labels import saved_labels_path
from ibt_core.labeling import part_list
from ibt_core.parts import Category, Origin, Part, part_colour

SPLITS = ("train", "val", "test")
_SPLIT_WORDS = {
    "train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val",
    "test": "test", "testing": "test",
}  # fmt: skip


def split_named(word: str) -> str | None:
    """The split that a folder's or a file's name stands for, if any."""
    return _SPLIT_WORDS.get(word.casefold())


@dataclass(frozen=True, slots=True)
class Scan:
    name: str
    """Unique within its data set."""
    path: Path
    shape: int | None = None
    """Which shape of a file of many."""
    split: str | None = None
    category: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Plain data, so that it can be pickled to another process. Each layout is a subclass."""

    name: str
    path: Path
    """The file or folder that was opened."""
    layout: str
    """In words, for the user."""
    task: Literal["parts", "classes"]
    scans: list[Scan]
    categories: tuple[Category, ...] = ()
    """The classes, or the categories with such part names as are known without reading the scans."""
    up: str | None = None
    benchmark: str | None = None
    """Which of the paper's three data sets this is, if any."""
    notes: tuple[str, ...] = ()

    @cached_property
    def splits(self) -> dict[str, int]:
        """The number of scans in each split that has any."""
        counts = Counter(scan.split for scan in self.scans)
        return {split: counts[split] for split in SPLITS if counts[split]}

    @property
    def held_out(self) -> str:
        """The split to score by default."""
        return next((split for split in ("test", "val") if split in self.splits), "all")

    def select(self, split: str | None = None, category: str | None = None) -> list[Scan]:
        """The scans of one split and category. None, or the split "all", takes every one."""
        scans = self.scans
        if split is not None and split != "all":
            wanted = split_named(split)
            scans = [scan for scan in scans if wanted and scan.split == wanted]
            if not scans:
                raise FileError(
                    self.path, f"has no split {split!r}. Choose from: {', '.join([*self.splits, 'all'])}"
                )
        if category is not None:
            known = dict.fromkeys(scan.category for scan in scans if scan.category)
            scans = [scan for scan in scans if (scan.category or "").casefold() == category.casefold()]
            if not scans:
                raise FileError(
                    self.path, f"has no category {category!r}. It has: {', '.join(known) or 'none'}"
                )
        return scans

    def only(self, scans: list[Scan]) -> "Dataset":
        """The same data set with just these scans: cheap to send to another process."""
        return replace(self, scans=scans)

    def read(self, scan: Scan, **options: Any) -> Cloud:
        """The scan with its category, up axis and a named part for every label. Options are `read_cloud`'s.

        Labels keep the file's own ids; `part_positions(cloud.labels, cloud.parts)` gives 0, 1, 2...
        """
        cloud = read_cloud(scan.path, shape=scan.shape, **options)
        cloud.category = scan.category if _is_guess(cloud) else cloud.category or scan.category
        cloud.up = self.up or cloud.up
        if not cloud.parts and not options.get("label_field"):
            self._name_parts(scan, cloud)
        cloud.parts = with_numbered_parts(cloud.parts, cloud.labels)
        try:
            cloud.parts = part_list.read_part_list(scan.path.parent).current(cloud.parts)
        except FileError as error:
            cloud.notes += (str(error),)
        return cloud

    def sources(self, scan: Scan) -> list[Path]:
        """Every file, present or not, whose change would change what `read` gives."""
        path = scan.path
        beside = [
            find_label_file(path),
            saved_labels_path(path, scan.shape),
            annotation_path(path),
            fields_path(path),
        ]
        return [path, *filter(None, beside), path.with_name(part_list.FILE_NAME)]

    def _name_parts(self, scan: Scan, cloud: Cloud) -> None:
        """Set `cloud.parts`, where the layout knows them and the file did not say."""


def _is_guess(cloud: Cloud) -> bool:
    """The category that comes with a wholly unreviewed prediction is the model's, not the scan's."""
    if cloud.done or cloud.labels is None or cloud.origins is None:
        return False
    return bool(cloud.origins.max(initial=0) == Origin.PREDICTED)


def consecutive_parts(names: tuple[str, ...], first_id: int) -> tuple[Part, ...]:
    """Parts numbered from `first_id`, in the colours that they have when numbered from 0."""
    return tuple(Part(first_id + place, name, part_colour(place)) for place, name in enumerate(names))


def numbered_name(label: int) -> str:
    """What stands for the name of a label or class that has none."""
    return f"label {label}"


def number_in(name: str) -> int | None:
    """The label that `numbered_name` made this name from; None for a real name."""
    found = re.fullmatch(r"label (\d+)", name)
    return int(found[1]) if found else None


def with_numbered_parts(parts: tuple[Part, ...], labels: np.ndarray | None) -> tuple[Part, ...]:
    """`parts`, followed by a part for each of the (N,) labels that they lack."""
    if labels is None:
        return parts
    known = {part.id for part in parts}
    missing = [label for label in np.unique(labels).tolist() if label >= 0 and label not in known]
    # On its own, an id has the same colour in every scan. Beside named parts, it must not take one of theirs.
    places = range(len(parts), len(parts) + len(missing)) if parts else missing
    return parts + tuple(
        Part(label, numbered_name(label), part_colour(place))
        for label, place in zip(missing, places, strict=True)
    )
