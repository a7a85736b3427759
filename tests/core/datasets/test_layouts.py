import pickle

import h5py
import numpy as np
import pytest

from ibt_core.datasets import open_dataset
from ibt_core.datasets.benchmarks import MODELNET40_CLASSES
from ibt_core.errors import FileError
from ibt_core.io.saved_labels import SavedLabels, fingerprint, save_labels, saved_labels_path
from ibt_core.parts import Category, Origin, named_parts, part_positions
from ibt_core.synthetic import KINDS, make_shape, write_shapes
from tests.core.datasets.layouts import POINTS, save, save_labelled, write_shapenet

TETRAHEDRON = "OFF\n4 4 0\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n3 0 1 2\n3 0 1 3\n3 0 2 3\n3 1 2 3\n"


def names_of(cloud):
    return [cloud.parts[place].name for place in part_positions(cloud.labels, cloud.parts)]


@pytest.mark.parametrize("kind", KINDS)
def test_synthetic_shapes_follow_their_seed(kind):
    shape = make_shape(kind, 1, 500)
    assert shape.xyz.shape == (500, 3) and len(set(shape.labels)) > 1
    assert np.linalg.norm(shape.xyz, axis=1).max() == pytest.approx(1)
    assert np.array_equal(shape.xyz, make_shape(kind, 1, 500).xyz)
    assert not np.array_equal(shape.xyz, make_shape(kind, 2, 500).xyz)


@pytest.mark.parametrize("layout", ["pts", "text", "h5"])
def test_shapenet_layouts_give_the_same_named_shapes(tmp_path, layout):
    dataset = pickle.loads(pickle.dumps(open_dataset(write_shapenet(tmp_path / "data", layout))))
    assert (dataset.benchmark, dataset.task) == ("ShapeNetPart", "parts")
    assert dataset.splits == {"train": 1, "val": 1, "test": 3}
    (scan,) = dataset.select("Test", "MUG")
    cloud, mug = dataset.read(scan), make_shape("mug", 4, POINTS)
    assert (cloud.category, cloud.up) == ("mug", "y")
    assert cloud.xyz == pytest.approx(mug.xyz, abs=1e-5)
    assert names_of(cloud) == names_of(mug)


@pytest.mark.parametrize(
    ("within", "count"), [("03001627", 3), ("03001627/points", 3), ("03001627/points/s1.pts", 1)]
)
def test_a_piece_of_shapenet_knows_what_it_is(tmp_path, within, count):
    dataset = open_dataset(write_shapenet(tmp_path / "data") / within)
    assert len(dataset.scans) == count
    assert names_of(dataset.read(dataset.select("test")[0])) == names_of(make_shape("chair", 1, POINTS))


def test_a_damaged_hdf5_file_is_listed_and_stops_nothing(tmp_path):
    root = write_shapenet(tmp_path / "data", "h5")
    (root / "ply_data_test1.h5").write_bytes(b"cut off")
    dataset = open_dataset(root)
    assert dataset.splits["test"] == 4
    with pytest.raises(FileError, match=r"ply_data_test1\.h5"):
        dataset.read(dataset.select("test")[-1])


def test_modelnet_layouts(tmp_path):
    for name in MODELNET40_CLASSES:
        (tmp_path / "off" / name / "test").mkdir(parents=True)
        (tmp_path / "off" / name / "test" / f"{name}_0001.off").write_text(TETRAHEDRON)
    xyz = make_shape("chair", 0, 50).xyz
    save(tmp_path / "text/night_stand/night_stand_0001.txt", np.hstack([xyz, xyz]), delimiter=",")
    (tmp_path / "text/modelnet40_test.txt").write_text("night_stand_0001\n")
    (tmp_path / "h5").mkdir()
    (tmp_path / "h5/shape_names.txt").write_text("\n".join(MODELNET40_CLASSES))
    with h5py.File(tmp_path / "h5/ply_data_test0.h5", "w") as file:
        file.update(data=[xyz, xyz], label=[[23], [1]])
    for folder, up in (("off", "z"), ("text", "y"), ("h5", "y")):
        dataset = open_dataset(tmp_path / folder)
        cloud = dataset.read(dataset.select("test", "night_stand")[0])
        assert (dataset.benchmark, dataset.task, cloud.up, cloud.labels) == (
            "ModelNet40",
            "classes",
            up,
            None,
        )


def test_scanobjectnn_takes_the_variant_that_papers_report(tmp_path):
    (tmp_path / "main_split").mkdir()
    for split in ("training", "test"):
        for variant in ("", "_augmentedrot_scale75"):
            with h5py.File(tmp_path / f"main_split/{split}_objectdataset{variant}.h5", "w") as file:
                file.update(data=[make_shape("chair", 0, 50).xyz] * 2, label=[4, 14], mask=np.zeros((2, 50)))
    dataset = open_dataset(tmp_path)
    assert (dataset.benchmark, dataset.splits) == ("ScanObjectNN", {"train": 2, "test": 2})
    assert [dataset.read(scan).category for scan in dataset.select("test")] == ["chair", "toilet"]


def test_own_folder_counts_names_from_one_in_every_scan(tmp_path):
    plant = make_shape("plant", 0, 200)
    save_labelled(tmp_path / "Train/plant 10.txt", plant, plant.labels + 1)
    save_labelled(tmp_path / "Train/plant 9.txt", plant, np.ones(200))
    save(tmp_path / "validation/bare.txt", plant.xyz)
    (tmp_path / "classes.txt").write_text("stem\nleaf\n")
    dataset = open_dataset(tmp_path)
    assert [scan.name for scan in dataset.select("train")] == ["Train/plant 9.txt", "Train/plant 10.txt"]
    assert dataset.categories == (Category(tmp_path.name, ("stem", "leaf")),)
    assert names_of(dataset.read(dataset.scans[1])) == names_of(plant)
    assert dataset.read(dataset.select("val")[0]).labels is None
    alone = open_dataset(tmp_path / "Train/plant 9.txt")
    assert set(names_of(alone.read(alone.scans[0]))) == {"stem"}


def test_own_data_in_a_benchmarks_layout_is_not_taken_for_it(tmp_path):
    plant = make_shape("plant", 0, 50)
    with h5py.File(tmp_path / "ply_data_train0.h5", "w") as file:
        file.update(data=[plant.xyz] * 2, label=[[0], [0]], pid=[plant.labels] * 2)
    dataset = open_dataset(tmp_path)
    assert dataset.benchmark is None
    assert set(names_of(dataset.read(dataset.scans[0]))) == {"label 0", "label 1"}
    for name in ("car", "pump"):
        (tmp_path / "own" / name / "train").mkdir(parents=True)
        (tmp_path / "own" / name / "train" / f"{name}_0001.off").write_text(TETRAHEDRON)
    assert [scan.category for scan in open_dataset(tmp_path / "own").scans] == ["car", "pump"]


@pytest.mark.parametrize(("labelled", "task"), [(True, "parts"), (False, "classes")])
def test_one_folder_per_class(tmp_path, labelled, task):
    write_shapes(tmp_path, ["lamp", "mug"], {"train": 2, "test": 1}, points=60, labelled=labelled)
    (tmp_path / "results").mkdir()
    for stray in ("notes.txt", "results/report.html", "results/scans.csv"):
        (tmp_path / stray).write_text("not a scan")
    dataset = open_dataset(tmp_path)
    assert (dataset.task, dataset.splits) == (task, {"train": 4, "test": 2})
    assert len(dataset.categories) == 2
    assert dataset.categories[1] == Category("mug", ("handle", "body") if labelled else ())


def test_classes_given_in_the_label_mode_make_a_data_set(tmp_path):
    for kind in ("lamp", "mug", "chair"):
        path = save(tmp_path / f"{kind}.xyz", make_shape(kind, 0, 60).xyz)
        if kind != "chair":
            none = np.full(60, -1), np.full(60, Origin.NONE), named_parts([])
            save_labels(saved_labels_path(path), SavedLabels(*none, fingerprint(np.loadtxt(path)), kind))
    dataset = open_dataset(tmp_path)
    assert (dataset.task, [scan.category for scan in dataset.scans]) == ("classes", [None, "lamp", "mug"])


def test_clear_refusals(tmp_path):
    with pytest.raises(FileError, match="does not exist"):
        open_dataset(tmp_path / "missing")
    with pytest.raises(FileError, match="holds no scans"):
        open_dataset(tmp_path)
    write_shapes(tmp_path, ["mug"], {"train": 1}, points=60)
    (tmp_path / "mug/loop").symlink_to(tmp_path)
    assert len(open_dataset(tmp_path).scans) == 1
    with pytest.raises(FileError, match="Choose from: train, all"):
        open_dataset(tmp_path).select("test")
