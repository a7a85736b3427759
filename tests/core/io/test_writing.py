"""Labels are written without harm to ground truth, to other fields or to files."""

import os
import pickle
import shutil
import subprocess
from dataclasses import replace

import h5py
import laspy
import numpy as np
import pytest

from ibt_core.cloud import Cloud
from ibt_core.errors import FileError
from ibt_core.io import NewLabels, count_shapes, las_records, read_cloud, write_cloud, write_shapes
from ibt_core.parts import Origin, label_colours, named_parts

SUFFIXES = [".ply", ".pcd", ".laz", ".xyz", ".csv", ".npy", ".npz", ".h5", ".obj", ".e57"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_prediction_reopens_with_its_names_and_is_no_truth(suffix, scan, predicted, tmp_path):
    labels = pickle.loads(pickle.dumps(predicted(90)))
    write_cloud(tmp_path / f"a{suffix}", Cloud(scan.xyz), labels=labels, confidence=np.linspace(0, 1, 90))
    again = read_cloud(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(again.labels, labels)
    assert again.parts == named_parts(["back", "seat", "leg"])
    assert (again.truth(), again.category) == (None, None)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_predictions_replace_each_other_and_never_the_truth(suffix, scan, predicted, tmp_path):
    path, sure = tmp_path / f"a{suffix}", np.ones(90)
    write_cloud(path, scan, labels=predicted(90), confidence=sure, colours=True)
    first = read_cloud(path)
    written = write_cloud(
        path, first, labels=predicted(90, "ab"), confidence=sure / 2, colours=True, overwrite=True
    )
    second = read_cloud(path)
    assert second.fields.keys() == first.fields.keys()
    np.testing.assert_array_equal(second.truth(), scan.labels)
    np.testing.assert_array_equal(second.rgb(), label_colours(predicted(90, "ab"), named_parts("ab")))
    assert [part.name for part in second.legends[written.field].parts] == ["a", "b"]
    originals = [name for name in second.fields if name.startswith("original_")]
    assert originals and all(np.array_equal(second.fields[name], first.fields[name]) for name in originals)


def test_a_prediction_in_the_truths_field_moves_the_truth(scan, predicted, tmp_path):
    write_cloud(tmp_path / "a.ply", scan, labels=predicted(90), field="label")
    again = read_cloud(tmp_path / "a.ply")
    assert again.label_field == "scalar_label_truth"
    np.testing.assert_array_equal(again.truth(), scan.labels)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_half_reviewed_labels_keep_their_origins(suffix, scan, tmp_path):
    labels, origins = np.arange(90) % 2, np.where(np.arange(90) < 30, Origin.HAND, Origin.PREDICTED)
    write_cloud(
        tmp_path / f"a{suffix}",
        scan,
        labels=labels,
        origins=origins,
        parts=["stem", "leaf"],
        category="maize",
    )
    once = read_cloud(tmp_path / f"a{suffix}")
    write_cloud(tmp_path / "b.ply", once)
    for again in (once, read_cloud(tmp_path / "b.ply")):
        assert again.truth().tolist() == [*labels[:30], *[-1] * 60]
        assert (again.parts[1].name, again.category) == ("leaf", "maize")
        assert sum("label" in name for name in again.fields) == 3
        assert any(np.array_equal(values, scan.labels) for values in again.fields.values())


def test_arithmetic_on_a_prediction_gives_plain_arrays(predicted):
    labels = predicted(5)
    assert type(labels + 1) is type(labels == 1) is np.ndarray
    assert type(labels.max()) is np.int32
    assert labels[1:].copy().legend.category == "chair"


@pytest.fixture
def old_las(tmp_path):
    las = laspy.LasData(laspy.LasHeader(version="1.2", point_format=1))
    las.x, las.y, las.z = np.eye(3)
    las.classification, las.withheld = [1, 2, 2], [0, 1, 0]
    las.write(tmp_path / "old.las")
    return read_cloud(tmp_path / "old.las")


def test_las_classification_takes_labels_only_if_they_fit(old_las, tmp_path):
    assert [part.name for part in old_las.parts] == ["unclassified", "ground"]
    write_cloud(tmp_path / "a.las", old_las, labels=np.array([31, -1, 5]), field="classification")
    assert list(laspy.read(tmp_path / "a.las").classification) == [31, 0, 5]
    assert read_cloud(tmp_path / "a.las").labels.tolist() == [31, -1, 5]
    assert read_cloud(tmp_path / "a.las", label_field="classification_truth").labels.tolist() == [1, 2, 2]
    written = write_cloud(tmp_path / "b.las", old_las, labels=np.array([300, 32, 5]), field="classification")
    las = laspy.read(tmp_path / "b.las")
    assert (list(las.classification), list(las.withheld), list(las["label"])) == (
        [1, 2, 2],
        [0, 1, 0],
        [300, 32, 5],
    )
    assert "cannot hold the label 300" in written.notes[0]


def test_las_without_colour_gains_it(old_las, tmp_path):
    write_cloud(tmp_path / "a.laz", old_las, colours=True)
    again = read_cloud(tmp_path / "a.laz")
    np.testing.assert_array_equal(again.rgb(), label_colours(old_las.labels, old_las.parts))
    assert again.fields["withheld"].tolist() == [0, 1, 0]


def test_large_las_records_are_copied_and_not_kept_in_memory(tmp_path, monkeypatch):
    las = laspy.LasData(laspy.LasHeader(version="1.4", point_format=6))
    las.x, las.y, las.z = np.eye(3)
    las.evlrs = laspy.vlrs.vlrlist.VLRList(
        [laspy.VLR("big", 1, "", b"w" * 9000), laspy.VLR("small", 2, "", b"s")]
    )
    las.write(tmp_path / "a.las")
    monkeypatch.setattr(las_records, "_LARGEST_KEPT", 100)
    cloud = read_cloud(tmp_path / "a.las")
    assert len(pickle.dumps(cloud)) < 9000
    write_cloud(tmp_path / "b.laz", cloud)
    assert [record.record_data for record in laspy.read(tmp_path / "b.laz").evlrs] == [b"w" * 9000, b"s"]


def test_an_input_is_replaced_only_when_asked(scan, tmp_path):
    write_cloud(tmp_path / "a.ply", scan)
    (tmp_path / "link.ply").symlink_to(tmp_path / "a.ply")
    cloud, before = read_cloud(tmp_path / "a.ply"), (tmp_path / "a.ply").read_bytes()
    for name in ("a.ply", "link.ply"):
        with pytest.raises(FileError, match="is the scan that was read"):
            write_cloud(tmp_path / name, cloud, labels=np.zeros(90))
    assert (tmp_path / "a.ply").read_bytes() == before
    write_cloud(tmp_path / "a.ply", cloud, labels=np.zeros(90), overwrite=True)
    assert not read_cloud(tmp_path / "a.ply").labels.any()


def test_a_prediction_does_not_replace_another_files_truth(scan, predicted, tmp_path):
    write_cloud(tmp_path / "truth.ply", scan)
    with pytest.raises(FileError, match="holds ground truth"):
        write_cloud(tmp_path / "truth.ply", Cloud(scan.xyz), labels=predicted(90))
    write_cloud(tmp_path / "truth.ply", scan, labels=predicted(90))  # The same truth goes with it.


@pytest.mark.parametrize("suffix", [".ply", ".laz", ".csv", ".e57"])
def test_a_cancelled_write_leaves_the_old_files(suffix, scan, predicted, tmp_path):
    def cancel(share, step):
        raise KeyboardInterrupt

    write_cloud(tmp_path / f"a{suffix}", scan)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(KeyboardInterrupt):
        write_cloud(tmp_path / f"a{suffix}", scan, labels=predicted(90), progress=cancel)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_files_beside_a_scan_never_outlive_it(scan, predicted, tmp_path):
    write_cloud(tmp_path / "a.off", Cloud(scan.xyz), labels=predicted(90))
    write_cloud(tmp_path / "b.off", Cloud(scan.xyz + 1))
    shutil.copy(tmp_path / "b.off", tmp_path / "a.off")
    changed = read_cloud(tmp_path / "a.off")
    assert changed.labels is None and "other coordinates" in changed.notes[0]
    write_cloud(tmp_path / "a.off", Cloud(scan.xyz))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.off", "b.off"]


@pytest.mark.parametrize(
    "labels", [np.zeros(89), np.full(90, 0.5), np.zeros((90, 2)), np.full(90, 2**40), ["a"] * 90]
)
def test_unfit_labels_are_refused(labels, scan, tmp_path):
    with pytest.raises(FileError, match="cannot be written: labels"):
        write_cloud(tmp_path / "a.ply", scan, labels=labels)


def test_a_subset_of_a_scan_is_written_without_its_stale_faces(scan, tmp_path):
    write_cloud(tmp_path / "a.ply", scan)
    cloud = read_cloud(tmp_path / "a.ply")
    write_cloud(tmp_path / "b.ply", replace(cloud, xyz=cloud.xyz[:5], fields={}, labels=None, faces=None))
    assert read_cloud(tmp_path / "b.ply").faces is None


@pytest.mark.parametrize("suffix", [".h5", ".npz"])
def test_many_shapes_keep_their_layout(suffix, predicted, tmp_path):
    rng = np.random.default_rng(0)
    arrays = {
        "data": rng.random((3, 20, 3), np.float32),
        "label": np.uint8([[4], [5], [6]]),
        "pid": rng.integers(0, 9, (3, 20)),
    }
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(arrays)
    assert count_shapes(tmp_path / "a.h5") == 3
    shapes = [read_cloud(tmp_path / "a.h5", shape=at) for at in range(3)]
    path = tmp_path / f"b{suffix}"
    write_shapes(
        path, [(cloud, NewLabels(predicted(20, "abcd"[: 2 + at]))) for at, cloud in enumerate(shapes)]
    )
    with h5py.File(path) if suffix == ".h5" else np.load(path) as file:
        for name, values in arrays.items():
            np.testing.assert_array_equal(file[name][()], values, strict=True)
    np.testing.assert_array_equal(read_cloud(path, shape=1).truth(), arrays["pid"][1])
    assert len(read_cloud(path, shape=2, label_field="model_label").parts) == 4
    with pytest.raises(FileError, match="holds 3 shapes, counted from 0, so it has no shape 3"):
        read_cloud(path, shape=3)


def test_groups_of_different_sizes_are_shapes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for size in (10, 4):
            file.update({f"plant{size}/points": np.ones((size, 3)), f"plant{size}/labels": np.arange(size)})
    shapes = [read_cloud(tmp_path / "a.h5", shape=at) for at in range(2)]
    for name in ("b.h5", "b.npz"):
        write_shapes(tmp_path / name, [(cloud, NewLabels()) for cloud in shapes])
        assert [len(read_cloud(tmp_path / name, shape=at).labels) for at in range(2)] == [4, 10]


@pytest.mark.skipif(
    not (shutil.which("CloudCompare") and shutil.which("xvfb-run")), reason="needs CloudCompare"
)
def test_cloudcompare_shows_the_labels_of_our_ply(scan, predicted, tmp_path):
    labels = predicted(90, [f"a part with a long name, number {number}" for number in range(60)])
    write_cloud(tmp_path / "a.ply", Cloud(scan.xyz), labels=labels)
    command = (
        "xvfb-run -a CloudCompare -SILENT -NO_TIMESTAMP -C_EXPORT_FMT ASC -ADD_HEADER -O a.ply -SAVE_CLOUDS"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("QT_")}
    subprocess.run(
        command.split(),
        cwd=tmp_path,
        env=environment | {"HOME": str(tmp_path)},
        check=True,
        capture_output=True,
    )
    assert (tmp_path / "a.asc").read_text().startswith("//X Y Z model_label\n")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "a.asc", skiprows=1)[:, 3], labels)
