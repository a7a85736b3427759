"""What pose, precision and the grid of large scans cost in accuracy, and how often strangers are noticed.

python -m tests.benchmarks.net_accuracy moved SHAPENETPART
python -m tests.benchmarks.net_accuracy precision SHAPENETPART [--every 40]
python -m tests.benchmarks.net_accuracy unfamiliar FOLDER...
python -m tests.benchmarks.net_accuracy grid
"""

import zlib
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from cyclopts import App
from scipy.spatial.transform import Rotation

from ibt_core import evaluate, load_model, open_dataset
from ibt_core.evaluation.summary import to_json
from ibt_core.geometry import transfer
from ibt_core.inference.devices import PRECISIONS
from ibt_core.metrics import confusion_matrix, shape_miou
from ibt_core.synthetic import make_shape

app = App()


def miou(model, cloud, truth, **options):
    prediction = model.predict(cloud.xyz, category=cloud.category, **options)
    return 100 * shape_miou(confusion_matrix(truth, prediction.labels, len(prediction.part_names)))


@app.command
def moved(data: Path):
    """The test split, with every shape rotated at random, scaled by 1000 and moved to UTM coordinates."""

    def move(cloud):
        turn = Rotation.random(rng=np.random.default_rng(zlib.crc32(cloud.xyz.tobytes()))).as_matrix()
        return replace(cloud, xyz=cloud.xyz @ turn.T * 1000 + [5e5, 5.4e6, 300], up=None)

    result = to_json(evaluate(load_model(), data, "test", transform=move, variant="moved"))
    print(
        {key: result[key] for key in ("instance_miou", "class_miou", "category_accuracy", "familiar_share")}
    )


@app.command
def precision(data: Path, every: int = 40):
    """One vote in each precision, on the same val shapes."""
    dataset = open_dataset(data)
    clouds = [dataset.read(scan) for scan in dataset.select("val")[::every]]
    for name in PRECISIONS:
        model = load_model(precision=name)
        scores = [miou(model, cloud, cloud.labels - cloud.parts[0].id, votes=1) for cloud in clouds]
        print(f"{name}: instance mIoU {np.mean(scores):.3f} on {len(scores)} shapes", flush=True)


@app.command
def unfamiliar(*folders: Path):
    model = load_model()
    for folder in folders:
        dataset = open_dataset(folder)
        found = [model.predict(dataset.read(scan).xyz) for scan in dataset.scans]
        count, nearest = sum(not p.familiar for p in found), max(p.similarity for p in found)
        print(
            f"{folder.name}: {count} of {len(found)} unfamiliar; highest similarity {nearest:.2f}", flush=True
        )


@app.command
def grid(points: int = 200_000):
    """Synthetic shapes labelled through the grid, and then point by point."""
    model = load_model()
    clouds = [make_shape(kind, seed, points) for kind in ("chair", "table", "lamp", "mug") for seed in (0, 1)]
    print(f"grid: {np.mean([miou(model, cloud, cloud.labels) for cloud in clouds]):.3f}")
    with patch.object(transfer, "_MOST_SITES", points):
        print(f"each point: {np.mean([miou(model, cloud, cloud.labels) for cloud in clouds]):.3f}")


if __name__ == "__main__":
    app()
