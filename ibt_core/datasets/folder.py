"""A user's own scans: any folder or file, with optional splits, one folder per class, and `classes.txt`."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.datasets.class_names import ClassNames, read_class_names
from ibt_core.datasets.dataset import Dataset, Scan, split_named
from ibt_core.errors import FileError, IbtError
from ibt_core.io import count_shapes, is_scan, read_cloud
from ibt_core.io.saved_labels import SavedSummary, peek_labels, saved_labels_path
from ibt_core.parts import Category

MAX_ENTRIES = 500_000
_NAMES_FILE = "classes.txt"
_OUR_FILES = {"report.html", "last.safetensors"}
# Listing must be quick, so what only the labels can tell is taken from a few small scans.
_MOST_PROBED = 40
_MOST_MISSES = 6
_PROBED_BYTES = 4_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class UserFolder(Dataset):
    part_names: dict[Path, ClassNames] = field(default_factory=dict)
    """The `classes.txt` that holds for the scans of each folder."""

    def sources(self, scan: Scan) -> list[Path]:
        names = self.part_names.get(scan.path.parent)
        return super().sources(scan) + ([names.path] if names else [])

    def _name_parts(self, scan: Scan, cloud: Cloud) -> None:
        if names := self.part_names.get(scan.path.parent):
            try:
                cloud.parts = names.parts(np.empty(0) if cloud.labels is None else cloud.labels)
            except FileError as error:
                cloud.notes += (str(error),)


def open_folder(path: Path) -> Dataset:
    root = path.parent if path.is_file() else path
    files = [path] if path.is_file() else _find_scans(root)
    if not files:
        raise FileError(path, "holds no scans")
    scans = [scan for file in files for scan in _scans_of(file, root)]
    is_sorted = 2 * sum(scan.category is not None for scan in scans) > len(scans)
    saved = {scan: summary for scan in scans if (summary := _peek(scan))}
    scans = [replace(s, category=saved[s].category) if s in saved and saved[s].category else s for s in scans]
    classes = list(dict.fromkeys(scan.category for scan in scans if scan.category))
    part_names, notes = _find_part_names(root, scans, classes)
    shared = {names.path: names for names in part_names.values()}
    has_own_names = any(root in names.path.parents[1:] for names in shared.values())
    has_classes = len(classes) > 1 and (is_sorted or any(summary.category for summary in saved.values()))
    has_parts = bool(part_names) or any(summary.reviewed for summary in saved.values())
    is_classes = has_classes and not has_parts and not any(len(ids) > 1 for ids in _probe(scans))

    if is_classes:
        categories = tuple(map(Category, classes))
    elif classes and (has_own_names or (has_classes and not part_names)):
        parts = {s.category: names.names for s in scans if (names := part_names.get(s.path.parent))}
        categories = tuple(Category(name, parts.get(name, ())) for name in classes)
    else:
        # Folders under one list of parts only group the scans: by day, say, or by plot.
        scans = [replace(scan, category=None) for scan in scans]
        categories = (Category(_own_name(root), next((names.names for names in shared.values()), ())),)
    return UserFolder(
        name=path.name,
        path=path,
        layout="One folder per class" if is_classes else "Folder of scans" if path.is_dir() else "File",
        task="classes" if is_classes else "parts",
        scans=scans,
        categories=categories,
        notes=notes,
        part_names=part_names,
    )


def _own_name(folder: Path) -> str:
    return folder.parent.name if split_named(folder.name) else folder.name


def _find_scans(root: Path) -> list[Path]:
    found: list[Path] = []
    entries, visited = 0, set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        entries += len(subfolders) + len(names)
        if entries > MAX_ENTRIES:
            raise FileError(
                root, f"holds more than {MAX_ENTRIES:,} files. Open the folder that holds the scans"
            )
        home = Path(folder)
        # A report or a training run kept among the scans is no class of them.
        if home.resolve() in visited or (home != root and _OUR_FILES.intersection(names)):
            subfolders.clear()
            continue
        visited.add(home.resolve())
        subfolders[:] = sorted(
            (name for name in subfolders if not name.startswith((".", "__MACOSX"))), key=_in_order
        )
        found += filter(is_scan, (home / name for name in sorted(names, key=_in_order)))
    return found


def _in_order(name: str) -> list[str]:
    """Sorts `plant_2` before `plant_10`."""
    return [piece.zfill(20) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", name.casefold())]


def _scans_of(file: Path, root: Path) -> list[Scan]:
    within = file.parts[len(root.parts) :]
    split = next(filter(None, map(split_named, (*within[:-1], root.name))), None)
    category = next((name for name in within[:-1] if not split_named(name)), None)
    name, shapes = "/".join(within), 1
    with suppress(IbtError):  # The scan stays in the list, and reading it tells what is wrong.
        shapes = count_shapes(file)
    if shapes == 1:
        return [Scan(name, file, None, split, category)]
    return [Scan(f"{name} #{shape}", file, shape, split, category) for shape in range(shapes)]


def _peek(scan: Scan) -> SavedSummary | None:
    """The scan's saved labels, unless they are only a model's guess."""
    with suppress(IbtError):
        saved = peek_labels(saved_labels_path(scan.path, scan.shape))
        if saved and (saved.reviewed or saved.done or max(saved.counts, default=-1) < 0):
            return saved
    return None


def _find_part_names(
    root: Path, scans: list[Scan], classes: list[str]
) -> tuple[dict[Path, ClassNames], tuple[str, ...]]:
    """Each folder's nearest `classes.txt`, unless it lists the class folders; and what was wrong with any."""
    top = root.parent if split_named(root.name) else root
    nearest = {
        folder: next(
            (file for p in (folder, *folder.parents) if p.is_relative_to(top) for file in _names_file(p)),
            None,
        )
        for folder in dict.fromkeys(scan.path.parent for scan in scans)
    }
    found, notes = {}, []
    for file in filter(None, dict.fromkeys(nearest.values())):
        try:
            names = read_class_names(file)
            if classes and {name.casefold() for name in classes} <= {name.casefold() for name in names.names}:
                continue
            probed = _probe(_with_neighbours([scan for scan in scans if nearest[scan.path.parent] == file]))
            while not names.has_ids and (ids := next(probed, None)) is not None:
                names = names.settled_by(ids)
            found[file] = names
        except FileError as error:
            notes.append(str(error))
    return {folder: found[file] for folder, file in nearest.items() if file in found}, tuple(notes)


def _names_file(folder: Path) -> Iterator[Path]:
    spellings = (_NAMES_FILE, _NAMES_FILE.capitalize(), _NAMES_FILE.upper())
    return (folder / name for name in spellings if (folder / name).is_file())


def _probe(scans: Iterable[Scan]) -> Iterator[np.ndarray]:
    """The distinct label ids inside small scans, until a few have turned out to have none."""
    small = (scan for scan in scans if scan.path.is_file() and scan.path.stat().st_size <= _PROBED_BYTES)
    misses = 0
    for scan in islice(small, _MOST_PROBED):
        labels = None
        with suppress(IbtError):
            labels = read_cloud(scan.path, shape=scan.shape, saved=False).labels
        if labels is not None:
            yield np.unique(labels[labels >= 0])
        elif (misses := misses + 1) == _MOST_MISSES:
            return


def _with_neighbours(scans: list[Scan]) -> Iterator[Scan]:
    """A scan opened alone may not tell what the others in its folder can."""
    yield from scans
    if len(scans) == 1:
        yield from (Scan(file.name, file) for file in sorted(scans[0].path.parent.iterdir()) if is_scan(file))
