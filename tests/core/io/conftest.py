import numpy as np
import pytest

from ibt_core.cloud import Cloud, PredictedLabels
from ibt_core.parts import named_parts

UTM = np.array([665000.0, 5648000.0, 240.0])


@pytest.fixture
def scan():
    """A small georeferenced mesh with colours, normals, ground truth and fields of several types."""
    rng = np.random.default_rng(0)
    count = 90
    normals = rng.normal(size=(count, 3))
    normals = (normals / np.linalg.norm(normals, axis=1, keepdims=True)).astype(np.float32)
    fields = {
        **{name: rng.integers(0, 256, count).astype(np.uint8) for name in ("red", "green", "blue")},
        **dict(zip(("nx", "ny", "nz"), normals.T.copy(), strict=True)),
        "intensity": rng.integers(0, 60000, count).astype(np.uint16),
        "stamp": rng.integers(2**60, 2**61, count),
        "heat": rng.random(count),
        "label": rng.integers(-1, 300, count).astype(np.int32),
    }
    xyz = np.round(UTM + 20 * rng.random((count, 3)), 3)
    faces = np.arange(count, dtype=np.int32).reshape(-1, 3)
    return Cloud(xyz, fields, labels=fields["label"], label_field="label", faces=faces)


@pytest.fixture
def predicted():
    """Makes labels for so many points, as a model gives them."""

    def make(count, names=("back", "seat", "leg")):
        labels = np.random.default_rng(1).integers(0, len(names), count).astype(np.int32)
        return PredictedLabels.of(labels, named_parts(names), "chair")

    return make
