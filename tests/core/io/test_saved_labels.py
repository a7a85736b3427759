from dataclasses import replace

import numpy as np
import pytest

from ibt_core.errors import FileError
from ibt_core.io import read_cloud, read_labels, write_cloud
from ibt_core.io.saved_labels import (
    SavedLabels,
    fingerprint,
    load_labels,
    peek_labels,
    save_labels,
    saved_labels_path,
)
from ibt_core.parts import Origin, Part


@pytest.fixture
def path(scan, tmp_path):
    return write_cloud(tmp_path / "a.ply", scan).paths[0]


@pytest.fixture
def saved(scan):
    origins = np.repeat(np.uint8([Origin.HAND, Origin.ACCEPTED, Origin.PREDICTED]), 30)
    parts = (Part(7, "=stem", "#112233"), Part(70000, "leaf", "#445566"))
    return SavedLabels(
        np.tile(np.int32([7, 70000, -1]), 30), origins, parts, fingerprint(scan.xyz), "maize", True
    )


def test_saved_labels_come_before_those_in_the_scan(scan, path, saved):
    save_labels(saved_labels_path(path), saved)
    cloud = read_cloud(path)
    assert (cloud.parts, cloud.category, cloud.done) == (saved.parts, "maize", True)
    assert cloud.truth().tolist() == [7, 70000, -1] * 20 + [-1] * 30
    assert cloud.notes == ("The labels come from a.ply.labels.npz, not from scalar_label.",)
    np.testing.assert_array_equal(read_cloud(path, saved=False).labels, scan.labels)
    np.testing.assert_array_equal(read_labels(saved_labels_path(path), 90)[0], saved.labels)


def test_the_summary_is_there_without_the_labels(path, saved):
    assert peek_labels(saved_labels_path(path)) is None
    save_labels(saved_labels_path(path), saved)
    summary = peek_labels(saved_labels_path(path))
    assert (summary.points, summary.reviewed, summary.counts) == (90, 40, {-1: 30, 7: 30, 70000: 30})


def test_export_carries_saved_labels_beside_a_prediction(scan, path, saved, predicted, tmp_path):
    save_labels(saved_labels_path(path), saved)
    cloud = read_cloud(path)
    write_cloud(tmp_path / "b.laz", cloud, labels=predicted(90))
    again = read_cloud(tmp_path / "b.laz")
    np.testing.assert_array_equal(again.truth(), cloud.truth())
    np.testing.assert_array_equal(again.fields["scalar_label"], scan.labels)
    assert again.parts == saved.parts


def test_labels_of_other_coordinates_are_reported_and_never_lost(scan, path, saved, tmp_path):
    sidecar = saved_labels_path(path)
    save_labels(sidecar, replace(saved, fingerprint=fingerprint(scan.xyz[::-1])))
    cloud, theirs = read_cloud(path), sidecar.read_bytes()
    np.testing.assert_array_equal(cloud.labels, scan.labels)
    assert "saved for other coordinates" in cloud.notes[0]
    save_labels(sidecar, saved)
    save_labels(sidecar, saved)
    assert [backup.read_bytes() for backup in tmp_path.glob("*.bak")] == [theirs]


def test_newer_files_are_refused(scan, path, saved, tmp_path):
    np.savez(saved_labels_path(path), version=2)
    with pytest.raises(FileError, match=r"a\.ply\.labels\.npz: was written by a newer IBT Studio"):
        read_cloud(path)
    (tmp_path / "b.xyz").write_text('# ibt-studio: {"version": 2}\n1 2 3\n')
    with pytest.raises(FileError, match="newer IBT Studio"):
        read_cloud(tmp_path / "b.xyz")


def test_each_shape_has_its_own(saved, tmp_path):
    xyz = np.random.default_rng(0).random((2, 90, 3))
    np.save(tmp_path / "a.npy", xyz)
    save_labels(saved_labels_path(tmp_path / "a.npy", 1), replace(saved, fingerprint=fingerprint(xyz[1])))
    assert [read_cloud(tmp_path / "a.npy", shape=at).done for at in range(2)] == [False, True]


@pytest.mark.parametrize("largest", [1, 127, 128, 2**31 - 1])
def test_ids_of_any_size_come_back_as_int32(tmp_path, largest):
    labels = np.int32([-1, 0, largest])
    save_labels(tmp_path / "a.labels.npz", SavedLabels(labels, np.uint8([0, 3, 3]), (), "any"))
    np.testing.assert_array_equal(load_labels(tmp_path / "a.labels.npz").labels, labels, strict=True)
