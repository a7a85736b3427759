"""Small data sets in the layouts in which users download the benchmarks."""

import json

import h5py
import numpy as np

from ibt_core.synthetic import make_shape

SYNSETS = {"chair": "03001627", "mug": "03797390"}
CLASS_IDS = {"chair": 4, "mug": 11}
FIRST_IDS = {"chair": 12, "mug": 36}
SHAPES = [
    ("chair", 0, "train"),
    ("chair", 1, "test"),
    ("chair", 2, "test"),
    ("mug", 3, "val"),
    ("mug", 4, "test"),
]
POINTS = 300


def write_shapenet(root, layout="pts", points=POINTS):
    """`SHAPES` as "pts", "text" or "h5". All three hold the same coordinates."""
    (root / "train_test_split").mkdir(parents=True)
    for split in ("train", "val", "test"):
        shapes = [(kind, seed, make_shape(kind, seed, points)) for kind, seed, its in SHAPES if its == split]
        if layout == "h5":
            with h5py.File(root / f"ply_data_{split}0.h5", "w") as file:
                file["data"] = [shape.xyz.round(5) for *_, shape in shapes]
                file["label"] = np.uint8([[CLASS_IDS[kind]] for kind, *_ in shapes])
                file["pid"] = np.uint8([shape.labels + FIRST_IDS[kind] for kind, _, shape in shapes])
            continue
        for kind, seed, shape in shapes:
            folder = root / SYNSETS[kind]
            if layout == "pts":
                save(folder / "points" / f"s{seed}.pts", shape.xyz)
                save(folder / "points_label" / f"s{seed}.seg", shape.labels + 1, fmt="%d")
            else:
                normals = shape.xyz / np.linalg.norm(shape.xyz, axis=1, keepdims=True)
                save(
                    folder / f"s{seed}.txt",
                    np.column_stack([shape.xyz, normals, shape.labels + FIRST_IDS[kind]]),
                )
        listed = [f"shape_data/{SYNSETS[kind]}/s{seed}" for kind, seed, _ in shapes]
        (root / "train_test_split" / f"shuffled_{split}_file_list.json").write_text(json.dumps(listed))
    return root


def save(path, rows, fmt="%.5f", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, fmt=fmt, **options)
    return path


def save_labelled(path, shape, labels=None):
    rows = np.column_stack([shape.xyz, shape.labels if labels is None else labels])
    return save(path, rows, fmt="%.5f %.5f %.5f %d")
