"""ModelNet as a tree of files: the OFF meshes, or the resampled text release."""

import re
from pathlib import Path

from ibt_core.datasets.benchmarks import MODELNET40, MODELNET40_CLASSES
from ibt_core.datasets.dataset import Dataset, Scan
from ibt_core.parts import Category

_SHAPE_NAME = re.compile(r"(\w+)_\d{4}")


def open_modelnet(path: Path) -> Dataset | None:
    """The whole tree, or any piece of it: `CLASS/SPLIT/CLASS_0001.off` or `CLASS/CLASS_0001.txt`."""
    inside = next((p for p in (path, *path.parents[:2]) if p.name in MODELNET40_CLASSES), None)
    root = inside.parent if inside else path
    folders = [inside] if inside else [root / name for name in MODELNET40_CLASSES if (root / name).is_dir()]
    listings = {split: root / f"modelnet40_{split}.txt" for split in ("train", "test")}
    splits = {
        name: split
        for split, listing in listings.items()
        if listing.is_file()
        for name in listing.read_text(encoding="utf-8-sig", errors="replace").split()
    }
    scans = []
    for folder in folders:
        for file in sorted(folder.glob("*.txt" if splits else "*/*.off")):
            named = _SHAPE_NAME.fullmatch(file.stem)
            split = splits.get(file.stem) if splits else file.parent.name
            if (
                named
                and named[1] == folder.name
                and split in listings
                and (not inside or file.is_relative_to(path))
            ):
                scans.append(Scan(f"{folder.name}/{file.stem}", file, None, split, folder.name))
    # People copy this layout for classes of their own, which may include a "car" or a "chair".
    if not scans or any(split.parent.name not in MODELNET40_CLASSES for split in root.glob("*/train")):
        return None
    # ModelNet10 has the same layout, with ten of the classes.
    present = [name for name in MODELNET40_CLASSES if (root / name).is_dir()]
    benchmark = MODELNET40 if splits or len(present) == len(MODELNET40_CLASSES) else None
    return Dataset(
        name=benchmark or root.name,
        path=path,
        layout="ModelNet (resampled text)" if splits else "ModelNet (OFF meshes)",
        task="classes",
        scans=scans,
        categories=tuple(map(Category, present)),
        up="y" if splits else "z",
        benchmark=benchmark,
    )
