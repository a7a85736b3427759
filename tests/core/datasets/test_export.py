"""Exporting a whole data set."""

import numpy as np
import pytest

from ibt_core import open_dataset, read_cloud, write_cloud
from ibt_core.cli.main import main
from ibt_core.datasets.export import export_dataset
from ibt_core.errors import FileError
from ibt_core.io.saved_labels import SavedLabels, fingerprint, save_labels, saved_labels_path
from ibt_core.labeling.part_list import PartList, write_part_list
from ibt_core.parts import Origin, Part
from ibt_core.synthetic import make_shape


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "scans" / "day 1").mkdir(parents=True)
    write_cloud(folder / "a.ply", make_shape("mug", 0, 50))
    np.save(folder / "a.npy", make_shape("mug", 1, 60).xyz)
    return folder.parent


def test_every_scan_gets_a_file_of_its_own_and_a_bad_one_stops_no_other(folder, tmp_path):
    np.save(folder / "many.npy", np.stack([make_shape("mug", seed, 70).xyz for seed in range(2)]))
    (folder / "torn.ply").write_bytes(b"ply\n")
    outcome = export_dataset(open_dataset(folder), out := tmp_path / "out", ".ply")
    sizes = {path.relative_to(out).as_posix(): len(read_cloud(path).xyz) for path in out.rglob("*.ply")}
    assert sizes == {"day 1/a.ply": 50, "day 1/a_npy.ply": 60, "many-0.ply": 70, "many-1.ply": 70}
    assert outcome.written == 4 and ["torn.ply" in problem for problem in outcome.problems] == [True]
    assert np.array_equal(read_cloud(out / "day 1/a.ply").labels, make_shape("mug", 0, 50).labels)


@pytest.mark.parametrize("target", ["scans", "scans/new", ".", "scans/day 1/a.ply", "x" * 400])
def test_nothing_is_written_among_the_scans_or_over_anything(folder, tmp_path, target):
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(FileError):
        export_dataset(open_dataset(folder), tmp_path / target, ".ply")
    assert sorted(tmp_path.rglob("*")) == before


def test_a_part_that_was_renamed_in_another_scan_is_written_under_its_new_name(folder, tmp_path):
    scan, old, new = folder / "day 1" / "a.npy", (Part(0, "stme", "#123456"),), (Part(0, "stem", "#123456"),)
    saved = SavedLabels(np.zeros(60), np.full(60, Origin.HAND), old, fingerprint(read_cloud(scan).xyz))
    save_labels(saved_labels_path(scan), saved)
    write_part_list(scan.parent, PartList(old).updated(old, new))
    export_dataset(open_dataset(folder), tmp_path / "window", ".ply")
    assert main(["convert", str(folder), str(tmp_path / "command"), "--format", "ply"]) == 0
    for out in ("window", "command"):
        assert read_cloud(tmp_path / out / "day 1" / "a_npy.ply").parts == new
