"""ShapeNetPart as a tree of files: `.pts` with `.seg`, or the `_normal` text release."""

import json
import os
from pathlib import Path

from ibt_core.cloud import Cloud
from ibt_core.datasets.benchmarks import SHAPENET_FIRST_ID, SHAPENET_PARTS, SHAPENET_SYNSETS, SHAPENETPART
from ibt_core.datasets.dataset import SPLITS, Dataset, Scan, consecutive_parts
from ibt_core.errors import FileError
from ibt_core.parts import Category

SHAPENET_CATEGORIES = tuple(Category(name, parts) for name, parts in SHAPENET_PARTS.items())


class ShapeNetTree(Dataset):
    def _name_parts(self, scan: Scan, cloud: Cloud) -> None:
        assert scan.category
        first_id = 1 if scan.path.suffix == ".pts" else SHAPENET_FIRST_ID[scan.category]
        cloud.parts = consecutive_parts(SHAPENET_PARTS[scan.category], first_id)


def open_shapenet(path: Path) -> Dataset | None:
    """The whole tree, or one category's folder or one shape of it."""
    inside = next((p for p in (path, *path.parents[:2]) if p.name in SHAPENET_SYNSETS), None)
    root = inside.parent if inside else path
    folders = (
        [inside] if inside else [root / synset for synset in SHAPENET_SYNSETS if (root / synset).is_dir()]
    )
    if not folders:
        return None
    splits = _read_splits(root)
    scans = []
    for folder in folders:
        category = SHAPENET_SYNSETS[folder.name]
        home, suffix = (folder / "points", ".pts") if (folder / "points").is_dir() else (folder, ".txt")
        if path.is_file():
            names = [path.name] if path.parent == home else []
        else:
            names = sorted(entry.name for entry in os.scandir(home)) if path in (root, folder, home) else []
        for name in names:
            if name.endswith(suffix) and not name.startswith("."):
                stem = name.removesuffix(suffix)
                split = splits.get(f"{folder.name}/{stem}")
                scans.append(Scan(f"{category}/{stem}", home / name, None, split, category))
    if not scans:
        return None
    others = [] if inside else sorted(p.parent.name for p in root.glob("*/points") if p.parent not in folders)
    return ShapeNetTree(
        name=SHAPENETPART,
        path=path,
        layout="ShapeNetPart (.pts and .seg)" if scans[0].path.suffix == ".pts" else "ShapeNetPart (text)",
        task="parts",
        scans=scans,
        categories=SHAPENET_CATEGORIES,
        up="y",
        benchmark=SHAPENETPART,
        notes=(f"Not ShapeNetPart categories, and left out: {', '.join(others)}.",) if others else (),
    )


def _read_splits(root: Path) -> dict[str, str]:
    """The split of each `synset/name`. A few shapes are listed twice; test wins, so none is trained on."""
    splits = {}
    for split in SPLITS:
        listing = root / "train_test_split" / f"shuffled_{split}_file_list.json"
        if listing.is_file():
            try:
                splits.update({entry.partition("/")[2]: split for entry in json.loads(listing.read_bytes())})
            except (ValueError, TypeError, AttributeError) as error:
                raise FileError(listing, f"is not a JSON list of shapes ({error})") from error
    return splits
