"""Labelled shapes made from a seed: samples that may be shipped, and data for tests."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.datasets.benchmarks import SHAPENET_PARTS
from ibt_core.errors import IbtError
from ibt_core.parts import named_parts
from ibt_core.synthetic import objects
from ibt_core.synthetic.surfaces import scatter

_BUILDERS = {
    "chair": objects.chair,
    "table": objects.table,
    "lamp": objects.lamp,
    "mug": objects.mug,
    "plant": objects.plant,
}
_PARTS = {**SHAPENET_PARTS, "plant": ("stem", "leaf")}
KINDS = tuple(_BUILDERS)
"""All but the plant are ShapeNetPart categories, with its parts in its order."""


def make_shape(kind: str, seed: int = 0, points: int = 2500) -> Cloud:
    """One shape, Y up and in the unit ball, labelled 0, 1, 2... The seed alone fixes its proportions."""
    if kind not in _BUILDERS:
        raise IbtError(f"There is no synthetic {kind!r}. The kinds are {', '.join(KINDS)}.")
    rng = np.random.default_rng(seed)
    names, grids = zip(*_BUILDERS[kind](rng), strict=True)
    xyz, grid = scatter(grids, points, rng)
    xyz -= xyz.mean(0)
    return Cloud(
        xyz / np.linalg.norm(xyz, axis=1).max(),
        labels=np.array([_PARTS[kind].index(name) for name in names], np.int32)[grid],
        parts=named_parts(_PARTS[kind]),
        category=kind,
        up="y",
        notes=("This is a synthetic shape, not a scan.",),
    )


def write_shapes(
    folder: Path,
    kinds: Iterable[str],
    splits: Mapping[str, int],
    *,
    points: int = 2500,
    labelled: bool = True,
) -> Path:
    """Write a data set as a user would lay one out, `folder/KIND/SPLIT/KIND-SEED.txt`, and return `folder`.

    `splits` gives the number of shapes of each kind in each split; the split "" has no folder of its own.
    """
    for kind in kinds:
        for seed, split in enumerate(split for split, count in splits.items() for _ in range(count)):
            shape = make_shape(kind, seed, points)
            path = folder / kind / split / f"{kind}-{seed:02}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            if labelled and shape.labels is not None:
                np.savetxt(path, np.column_stack([shape.xyz, shape.labels]), fmt="%.5f %.5f %.5f %d")
            else:
                np.savetxt(path, shape.xyz, fmt="%.5f")
        if labelled:
            (folder / kind / "classes.txt").write_text("\n".join(_PARTS[kind]) + "\n", encoding="utf-8")
    return folder
