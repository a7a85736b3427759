"""Where labels are found, and what is never taken for them."""

import numpy as np
import pytest

from ibt_core.cloud import Cloud
from ibt_core.errors import FileError
from ibt_core.io import is_scan, label_candidates, read_cloud, read_labels, with_labels, write_cloud

COUNT = 500
RNG = np.random.default_rng(0)
XYZ = RNG.normal(size=(COUNT, 3))
NORMALS = XYZ / np.linalg.norm(XYZ, axis=1, keepdims=True)
LABELS = RNG.integers(0, 4, COUNT)
RGB = RNG.integers(0, 256, (COUNT, 3))
INTENSITY = RNG.integers(0, 256, COUNT)
PART_COLOURS = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]])[LABELS]
LAYOUTS = {
    "labels": ([LABELS], 3),
    "ShapeNet with normals": ([NORMALS, LABELS + 12], 6),
    "S3DIS": ([RGB, LABELS], 6),
    "colours by part": ([PART_COLOURS, LABELS], 6),
    "colours from 0 to 1": ([RGB / 255, LABELS], 6),
    "colours and normals": ([RGB, NORMALS, LABELS], 9),
    "labels before normals": ([LABELS, NORMALS], 3),
    "labels and confidence": ([LABELS, RNG.random(COUNT)], 3),
    "intensity and labels": ([INTENSITY, LABELS], 4),
    "intensity, colours and labels": ([INTENSITY, RGB, LABELS], 7),
    "SemanticKITTI's ids": ([np.array([10, 40, 70, 252])[LABELS]], 3),
    "colours": ([RGB], None),
    "colours by part alone": ([PART_COLOURS], None),
    "pure colours from 0 to 1": ([PART_COLOURS / 255], None),
    "green leaves": ([RGB // [4, 1, 16]], None),
    "colours and alpha": ([RGB, np.full(COUNT, 255)], None),
    "intensity": ([INTENSITY], None),
    "Semantic3D": ([INTENSITY * 8 - 2000, RGB], None),
    "intensity and colours": ([INTENSITY, RGB], None),
    "intensity and green leaves": ([INTENSITY * 8 - 2000, RGB // [4, 1, 16]], None),
    "normals along the axes": ([np.eye(3)[LABELS % 3]], None),
    "normals of a plane": ([np.tile([0, 0, 1], (COUNT, 1))], None),
}


@pytest.mark.parametrize("suffix", [".txt", ".npy"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_columns_with_no_names(name, suffix, tmp_path):
    columns, place = LAYOUTS[name]
    matrix = np.column_stack([XYZ, *columns])
    np.save(tmp_path / "a.npy", matrix) if suffix == ".npy" else np.savetxt(
        tmp_path / "a.txt", matrix, "%.6f"
    )
    assert read_cloud(tmp_path / f"a{suffix}").label_field == (place and f"column_{place}")


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["intensity", "scalar_Label"], "scalar_Label"),
        (["instance", "Semantic"], "Semantic"),
        (["pred", "gt"], "gt"),
        (["organ", "Intensity"], "organ"),
        (["part id", "ring"], "part id"),
        (["R", "G", "B"], None),
        (["intensity"], None),
        (["Return Number", "time"], None),
    ],
)
def test_columns_with_names(names, found, tmp_path):
    matrix = np.column_stack([XYZ, *[LABELS] * len(names)])
    np.savetxt(
        tmp_path / "a.csv", matrix, delimiter=",", header=",".join(["x", "y", "z", *names]), comments=""
    )
    assert read_cloud(tmp_path / "a.csv").label_field == found


def test_the_user_chooses_the_field(scan, tmp_path):
    write_cloud(tmp_path / "a.ply", scan)
    cloud = read_cloud(tmp_path / "a.ply", label_field="INTENSITY")
    np.testing.assert_array_equal(cloud.labels, scan.fields["intensity"])
    assert label_candidates(cloud) == ["intensity", "scalar_label"]
    np.testing.assert_array_equal(with_labels(cloud, "label").labels, scan.labels)
    assert read_cloud(tmp_path / "a.ply", label_field="none").labels is None
    with pytest.raises(FileError, match=r"'heat' does not hold whole numbers.*intensity, scalar_label"):
        read_cloud(tmp_path / "a.ply", label_field="heat")


def test_no_label_is_minus_one_however_it_is_written(tmp_path):
    fields = {"a": np.array([1, np.nan, -100]), "b": np.array([1, 2**32 - 1, 2**32 - 1], np.uint32)}
    for name in fields:
        assert with_labels(Cloud(np.eye(3), fields), name).labels.tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("scan", "labels"), [("a.pts", "a.seg"), ("points/a.pts", "points_label/a.seg"), ("a.txt", "a.labels")]
)
def test_labels_beside_the_scan(scan, labels, tmp_path):
    for name in (scan, labels):
        (tmp_path / name).parent.mkdir(exist_ok=True)
    np.savetxt(tmp_path / scan, XYZ)
    np.savetxt(tmp_path / labels, LABELS, header="part")
    np.testing.assert_array_equal(read_cloud(tmp_path / scan).truth(), LABELS)
    np.testing.assert_array_equal(read_labels(tmp_path / labels, COUNT)[0], LABELS)
    np.savetxt(tmp_path / labels, LABELS[1:], "%d")
    with pytest.raises(FileError, match=r"a\.(seg|labels): holds 499 labels, but the scan has 500 points"):
        read_cloud(tmp_path / scan)
    assert read_cloud(tmp_path / scan, label_field="none").labels is None


def test_kitti_labels_and_instances_survive_a_prediction(tmp_path, predicted):
    np.c_[XYZ, INTENSITY / 255].astype("f4").tofile(tmp_path / "a.bin")
    packed = (LABELS + (INTENSITY << 16)).astype("u4")
    packed.tofile(tmp_path / "a.label")
    write_cloud(tmp_path / "b.bin", read_cloud(tmp_path / "a.bin"), labels=predicted(COUNT))
    assert (tmp_path / "b.label").read_bytes() == packed.tobytes()
    np.testing.assert_array_equal(read_cloud(tmp_path / "b.bin").truth(), LABELS)
    np.testing.assert_array_equal(read_labels(tmp_path / "b.bin", COUNT)[0], predicted(COUNT))


@pytest.mark.parametrize(
    "extra", [[], [INTENSITY / 255], [INTENSITY, LABELS], [RGB]], ids=["3", "4", "5", "6"]
)
def test_the_width_of_raw_floats_is_told_by_their_values(extra, tmp_path):
    np.column_stack([XYZ * [30, 20, 1], *extra])[:480].astype("f4").tofile(tmp_path / "a.bin")
    assert len(read_cloud(tmp_path / "a.bin").xyz) == 480


def test_a_file_of_labels_alone_can_be_compared(tmp_path):
    np.save(tmp_path / "a.npy", LABELS)
    np.savetxt(tmp_path / "a.txt", LABELS, "%d")
    np.savetxt(tmp_path / "a.csv", np.c_[range(COUNT), LABELS], "%d", ",", header="index,label", comments="")
    for name in ("a.npy", "a.txt", "a.csv"):
        np.testing.assert_array_equal(read_labels(tmp_path / name, COUNT)[0], LABELS)
        with pytest.raises(FileError, match="500 labels, but the scan has 7 points"):
            read_labels(tmp_path / name, 7)


def test_scans_are_told_by_name():
    assert all(map(is_scan, ["a.PLY", "b/readme_chair.ply", "c.pcd.bin", "d.copc.laz", "test_1.txt"]))
    others = [
        "a.ply.labels.npz",
        "a.obj.fields.npz",
        "classes.txt",
        "README.txt",
        "._a.ply",
        "a.seg",
        "ply",
        "a.json",
    ]
    assert not any(map(is_scan, others))
