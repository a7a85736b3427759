import itertools
import pickle

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from ibt_core import read_cloud
from ibt_core.errors import IbtError
from ibt_core.inference import available_devices, load_model
from ibt_core.synthetic import make_shape
from tests.core.inference.scenes import make_scene
from tests.core.nn.reference import expected_outputs

TURN = Rotation.random(random_state=5).as_matrix()


@pytest.fixture(scope="module")
def prediction(model, chair):
    return model.predict(chair.xyz)


def test_a_chair_is_found_upright_with_its_parts(prediction, chair):
    assert (prediction.category, prediction.familiar) == ("chair", True)
    assert prediction.part_names == ("back", "seat", "leg", "arm")
    right = prediction.labels == chair.labels
    assert right.mean() > 0.95
    assert prediction.confidence[right].mean() > prediction.confidence[~right].mean() + 0.1
    assert prediction.up[1] > 0.97
    assert sum(prediction.category_scores.values()) == pytest.approx(1)
    assert np.array_equal(pickle.loads(pickle.dumps(prediction)).labels, prediction.labels)


def test_pose_units_order_strays_and_nan_change_no_label(model, chair, prediction):
    extra = np.concatenate([np.full((3, 3), np.nan), 30 * np.random.default_rng(0).normal(size=(20, 3))])
    order = np.random.default_rng(1).permutation(2723)
    moved = model.predict((np.concatenate([chair.xyz, extra]) @ TURN.T * 1000 + [5e5, 5.4e6, 300])[order])
    labels, confidence = moved.labels[order.argsort()], moved.confidence[order.argsort()]
    assert np.array_equal(labels[:2700], prediction.labels)
    assert labels[2700:2703].tolist() == [-1] * 3 and confidence[2700:2703].tolist() == [0] * 3
    assert labels[2703:].min() >= 0
    assert moved.up == pytest.approx(TURN @ prediction.up, abs=1e-4)
    assert np.array_equal(moved.anchors.owner < 0, moved.labels < 0)


def test_a_large_uneven_scan_is_labelled_as_well(model):
    dense = make_shape("chair", 2, 40_000)
    rows = np.concatenate([np.arange(40_000), np.flatnonzero(dense.labels == 0).repeat(16)])
    xyz = dense.xyz[rows] + np.random.default_rng(0).normal(0, 0.003, (len(rows), 3))
    prediction = model.predict(xyz.astype(np.float32))
    assert len(rows) > 140_000 and prediction.category == "chair"
    assert (prediction.labels[:40_000] == dense.labels).mean() > 0.94
    anchors = prediction.anchors
    assert anchors.features.shape == (8192, 384)
    assert (anchors.probabilities.argmax(1)[anchors.owner] == prediction.labels).mean() > 0.98


def test_a_mesh_of_few_vertices_is_seen_as_its_surface(model):
    import trimesh

    legs = [[[x, 0, z], [x + 0.06, 0.7, z + 0.06]] for x in (0.05, 1.3) for z in (0.05, 0.7)]
    boxes = [trimesh.creation.box(bounds=box) for box in ([[0, 0.7, 0], [1.4, 0.74, 0.8]], *legs)]
    table = trimesh.util.concatenate(boxes)
    prediction = model.predict(table.vertices, faces=table.faces, votes=1)
    names, height = np.array(prediction.part_names)[prediction.labels], table.vertices[:, 1]
    assert (prediction.category, prediction.familiar) == ("table", True)
    assert set(names[height == 0]) == {"leg"} and set(names[height > 0.72]) == {"top"}


def test_a_plant_and_a_landscape_are_unfamiliar(model):
    assert not model.predict(make_scene(100), votes=1).familiar
    assert not model.predict(make_shape("plant", 0).xyz, votes=1).familiar


def test_real_scans_of_other_things_are_unfamiliar(model, shared):
    for pattern in ("maize/train/*", "aneurysm/train/*", "scenes/*.laz"):
        assert not model.predict(read_cloud(min((shared / "data").glob(pattern))).xyz, votes=1).familiar


def test_the_classifier_for_any_pose_knows_a_tumbled_shape_and_its_up():
    model, familiar = load_model("modelnet40"), []
    for kind, seed in itertools.product(("chair", "table"), range(4)):
        turn = Rotation.random(rng=np.random.default_rng(seed))
        prediction = model.predict(turn.apply(make_shape(kind, seed).xyz) * 40 + 1e5)
        assert prediction.category == kind and prediction.up @ turn.apply([0, 1, 0]) > 0.9
        familiar.append(prediction.familiar)
    assert sum(familiar) >= 7, "a table may be nearer to a landscape than to any in the bank"
    assert not model.predict(make_scene(100)).familiar


def test_a_classifier_takes_the_scans_up_axis():
    model, expected = (
        load_model("modelnet40-aligned", "cpu", precision="float32"),
        expected_outputs("modelnet40-aligned"),
    )
    z_up = model.predict(expected["xyz"])
    y_up = model.predict(expected["xyz"][:, [0, 2, 1]] * [1, 1, -1], up="Y")
    assert y_up.category_scores == pytest.approx(z_up.category_scores, abs=1e-4)
    assert [name for name, _ in z_up.top_categories()][:1] == ["airplane"] and len(z_up.top_categories()) == 5
    assert z_up.part_names == ("airplane",) and not z_up.labels.any()
    assert z_up.confidence == pytest.approx(z_up.category_scores["airplane"])
    assert y_up.up.tolist() == [0, 1, 0] and z_up.anchors.probabilities.shape == (1024, 0)


def test_as_given_is_the_networks_own_answer_for_each_point():
    expected = expected_outputs("shapenetpart-aligned")
    prediction = load_model("shapenetpart-aligned", "cpu", precision="float32").predict(
        expected["xyz"] * 7 + 100, category="airplane", as_given=True
    )
    assert (prediction.labels == expected["part_logits"][:, :4].argmax(1)).mean() > 0.997


def test_a_change_of_category_reruns_only_the_parts_head(small, chair):
    encoding, whole = small.encode(chair.xyz), small.predict(chair.xyz, category="rake")
    small.runner.network.layers = None
    assert small.decode(encoding, " JUG").part_names == ("body", "ear")
    assert np.array_equal(small.decode(encoding, "rake").confidence, whole.confidence)


@pytest.mark.parametrize(
    "xyz",
    [
        [[0, 0, 0], [1, 2, 3]],
        np.eye(3),
        np.outer(np.arange(500), [1, 2, 3]),
        np.mgrid[:20, :20, :1].reshape(3, -1).T,
        np.mgrid[:9, :9, :9].reshape(3, -1).T,
        np.eye(3).repeat(400, 0),
    ],
    ids=["two points", "triangle", "line", "plane", "lattice", "three places"],
)
def test_degenerate_scans_get_a_label_for_every_point(small, xyz):
    prediction = small.predict(xyz)
    assert prediction.labels.shape == (len(xyz),) and prediction.labels.min() >= 0
    assert 0.3 < prediction.confidence.min() <= prediction.confidence.max() <= 1
    assert prediction.familiar == (not prediction.notes) == (len(np.unique(xyz, axis=0)) > 3)


@pytest.mark.parametrize(
    ("xyz", "options", "message"),
    [
        (np.empty((0, 3)), {}, "no point with finite"),
        (np.full((9, 3), np.nan), {}, "no point with finite"),
        (np.ones((9, 3)), {}, "in one place"),
        (np.ones((9, 2)), {}, r"\(N, 3\), not \(9, 2\)"),
        ([["a", "b", "c"]], {}, "array of numbers"),
        (np.eye(3), {"category": "sofa"}, "It knows: Jug, rake"),
        (np.eye(3), {"up": "north"}, "no up axis"),
        (np.eye(3), {"votes": 0}, "from 1 to 64"),
        (np.ones((9000, 3)), {"as_given": True}, "at most 8,192"),
    ],
)
def test_bad_input_is_refused_with_its_cause(small, xyz, options, message):
    with pytest.raises(IbtError, match=message):
        small.predict(xyz, **options)


def test_progress_rises_and_can_cancel(small, chair):
    steps = []
    expected = small.predict(chair.xyz, votes=3, progress=lambda fraction, _: steps.append(fraction))
    assert len(steps) >= 5 and steps == sorted(steps)
    with pytest.raises(ZeroDivisionError):
        small.predict(chair.xyz, progress=lambda fraction, _: 1 / (fraction < 0.4))
    assert np.array_equal(small.predict(chair.xyz, votes=3).confidence, expected.confidence)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize(
    "failure", [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")]
)
def test_a_gpu_that_runs_out_of_memory_hands_over_to_the_cpu(small, chair, monkeypatch, failure):
    expected, runner = small.predict(chair.xyz), small.runner

    def fail_on_the_gpu(array):
        if runner.device.type != "cpu":
            raise failure
        return torch.tensor(array)

    monkeypatch.setattr(runner, "device", torch.device("cuda:0"))
    monkeypatch.setattr(runner, "tensor", fail_on_the_gpu)
    prediction = small.predict(chair.xyz)
    assert (prediction.labels == expected.labels).mean() > 0.97
    assert prediction.device == small.device == "cpu"
    assert prediction.notes == ("The GPU (cuda:0) ran out of memory, so the model now runs on the CPU.",)


def test_an_unknown_device_or_precision_is_refused():
    assert list(available_devices())[-1] == "cpu"
    with pytest.raises(IbtError, match=r"no device 'cuda:99' here. Choose from: auto, .*cpu"):
        load_model(device="cuda:99")
    with pytest.raises(IbtError, match="no precision"):
        load_model(precision="int8")
