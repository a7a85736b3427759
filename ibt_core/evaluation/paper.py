"""What the IBT paper (arXiv 2304.14124, Tables I to III) reports, in percent."""

from ibt_core.datasets.benchmarks import MODELNET40, SCANOBJECTNN, SHAPENET_PARTS, SHAPENETPART

_TABLE_I = (85.2, 81.4, 86.1, 80.1, 91.5, 76.6, 91.9, 87.6, 84.6, 97.1, 72.9, 95.4, 84.3, 63.7, 76.5, 83.9)

PAPER_CATEGORIES = {SHAPENETPART: dict(zip(SHAPENET_PARTS, _TABLE_I, strict=True))}
PAPER_TOTALS = {
    SHAPENETPART: {"instance_miou": 86.2, "class_miou": round(sum(_TABLE_I) / len(_TABLE_I), 1)},
    MODELNET40: {"accuracy": 93.6, "mean_class_accuracy": 91.0},
    SCANOBJECTNN: {"accuracy": 82.8, "mean_class_accuracy": 80.0},
}
PAPER_TEST_SCANS = {SHAPENETPART: 2874, MODELNET40: 2468, SCANOBJECTNN: 2882}
