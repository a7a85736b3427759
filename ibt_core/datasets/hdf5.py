"""HDF5 files with `data` (n, points, 3) and `label` (n,), such as those of the three benchmarks."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.datasets import benchmarks
from ibt_core.datasets.class_names import read_class_names
from ibt_core.datasets.dataset import Dataset, Scan, consecutive_parts, numbered_name, split_named
from ibt_core.datasets.shapenet import SHAPENET_CATEGORIES
from ibt_core.io import is_scan
from ibt_core.parts import Category

_SUFFIXES = (".h5", ".hdf5")
_HARDEST_VARIANT = "objectdataset_augmentedrot_scale75"


class _Header(NamedTuple):
    classes: list[int]
    has_parts: bool
    has_shapenet_ids: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Hdf5Set(Dataset):
    def _name_parts(self, scan: Scan, cloud: Cloud) -> None:
        if self.benchmark == benchmarks.SHAPENETPART and scan.category:
            first_id = benchmarks.SHAPENET_FIRST_ID[scan.category]
            cloud.parts = consecutive_parts(benchmarks.SHAPENET_PARTS[scan.category], first_id)


def open_hdf5(path: Path) -> Dataset | None:
    """One such file, or a folder of them."""
    folder = (
        path.parent if path.is_file() else path / "main_split" if (path / "main_split").is_dir() else path
    )
    files = [path] if path.is_file() else sorted(p for p in folder.iterdir() if not p.name.startswith("."))
    if any(is_scan(file) and file.suffix.lower() not in (*_SUFFIXES, ".txt") for file in files):
        return None  # The benchmarks keep only lists beside their files, so this is a user's mixed folder.
    files = [file for file in files if file.suffix.lower() in _SUFFIXES]
    # ScanObjectNN keeps five variants of the same objects side by side; papers report the hardest.
    files = [file for file in files if _HARDEST_VARIANT in file.name] or files
    headers = {file: _read_header(file) for file in files}
    readable = [header for header in headers.values() if header]
    if not readable:
        return None

    has_parts = all(header.has_parts for header in readable)
    benchmark, names = _identify(folder, files[0], readable)
    scans = []
    for file, header in headers.items():
        split = next(filter(None, map(split_named, re.findall("[A-Za-z]+", file.stem))), None)
        if header is None:
            scans.append(Scan(file.name, file, None, split))
            continue
        stem = file.stem.removeprefix("ply_data_")
        for shape, label in enumerate(header.classes):
            category = names.setdefault(label, numbered_name(label))
            scans.append(Scan(f"{category}/{stem} #{shape}", file, shape, split, category))
    categories = tuple(Category(names[label]) for label in sorted(names))
    is_variant = benchmark == benchmarks.SCANOBJECTNN and _HARDEST_VARIANT not in files[0].name
    return Hdf5Set(
        name=benchmark or path.name,
        path=path,
        layout=f"{benchmark} (HDF5)" if benchmark else "HDF5",
        task="parts" if has_parts else "classes",
        scans=scans,
        categories=SHAPENET_CATEGORIES if benchmark == benchmarks.SHAPENETPART else categories,
        up="y" if benchmark else None,
        benchmark=None if is_variant else benchmark,
    )


def _identify(folder: Path, file: Path, headers: list[_Header]) -> tuple[str | None, dict[int, str]]:
    """Which benchmark the files are, if any, and the name of each class id."""
    # Anyone's single category has class 0 and parts from 0, as ShapeNet's airplanes do.
    if all(header.has_shapenet_ids for header in headers) and any(any(header.classes) for header in headers):
        return benchmarks.SHAPENETPART, dict(enumerate(benchmarks.SHAPENET_PARTS))
    if "objectdataset" in file.name:
        return benchmarks.SCANOBJECTNN, dict(enumerate(benchmarks.SCANOBJECTNN_CLASSES))
    modelnet = dict(enumerate(benchmarks.MODELNET40_CLASSES))
    for listing in (folder / "shape_names.txt", folder / "classes.txt"):
        if listing.is_file():
            ids = np.concatenate([header.classes for header in headers])
            names = {part.id: part.name for part in read_class_names(listing).settled_by(ids).listed}
            return benchmarks.MODELNET40 if names == modelnet else None, names
    return (benchmarks.MODELNET40, modelnet) if "modelnet40" in folder.name.casefold() else (None, {})


def _read_header(file: Path) -> _Header | None:
    """None for a file that is damaged or laid out otherwise: reading its scan tells the user why."""
    import h5py

    try:
        with h5py.File(file) as opened:
            data, label, pid = (opened.get(key) for key in ("data", "label", "pid"))
            if getattr(data, "ndim", 0) != 3 or getattr(label, "size", -1) != len(data):
                return None
            classes = np.asarray(label, np.int64).ravel().tolist()
            has_parts = getattr(pid, "shape", None) == data.shape[:2]
            examples = {label: shape for shape, label in enumerate(classes)}
            is_shapenet = has_parts and all(
                _are_shapenet_ids(label, pid[shape]) for label, shape in examples.items()
            )
            return _Header(classes, has_parts, is_shapenet)
    except (OSError, ValueError, TypeError):
        return None


def _are_shapenet_ids(label: int, ids: np.ndarray) -> bool:
    if not 0 <= label < len(SHAPENET_CATEGORIES):
        return False
    category = SHAPENET_CATEGORIES[label]
    first_id = benchmarks.SHAPENET_FIRST_ID[category.name]
    return bool(first_id <= ids.min() and ids.max() < first_id + len(category.parts))
