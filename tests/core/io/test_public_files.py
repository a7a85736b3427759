"""The public sample of each format: read against its known values, and written back with labels."""

import io
import json
import pickle
from pathlib import Path

import h5py
import laspy
import numpy as np
import plyfile
import pypcd4
import pytest

from ibt_core.errors import FileError
from ibt_core.io import read_cloud, write_cloud
from ibt_core.io.summary import summarise

FOLDER = Path(__file__).resolve().parents[4] / "shared" / "formats"
EXPECTED = json.loads((FOLDER / "expected.json").read_text()) if FOLDER.is_dir() else []
WITH_POINTS = [entry["path"] for entry in EXPECTED if entry.get("finite_points")]


def ending(*suffixes):
    return pytest.mark.parametrize("name", [name for name in WITH_POINTS if name.lower().endswith(suffixes)])


@pytest.fixture
def relabel(tmp_path, predicted):
    """Reads a public file as the window does, and writes it with a prediction in its own format."""

    def run(name):
        cloud = pickle.loads(pickle.dumps(read_cloud(FOLDER / name)))
        labels = predicted(len(cloud.xyz))
        written = write_cloud(tmp_path / Path(name).name, cloud, labels=labels)
        return cloud, labels, written

    return run


@pytest.mark.parametrize("entry", EXPECTED, ids=lambda entry: entry["path"])
def test_reads_with_its_known_values(entry):
    if not entry["points"]:
        with pytest.raises(FileError, match="holds no points"):
            read_cloud(FOLDER / entry["path"])
        return
    summary = summarise(read_cloud(FOLDER / entry["path"]))
    assert summary["points"] == entry["points"]
    if "sidecar_of" in entry:
        assert summary["fields"] == ["intensity", *entry["fields"]]
    else:
        assert summary["fields"] == entry["fields"]
        assert summary["finite_points"] == entry["finite_points"]
        np.testing.assert_allclose(
            [summary["min"], summary["max"]], [entry["min"], entry["max"]], 1e-12, 1e-12
        )
        assert summary["triangles"] == entry.get("triangles", entry.get("faces", 0))
    beside = [other for other in EXPECTED if other.get("sidecar_of") == entry["path"]]
    found = {summary["label_field"]: summary["label_counts"]} if summary["label_field"] else None
    assert found == (beside[0] if beside else entry).get("label_counts")


@ending("")
def test_reopens_with_everything_and_the_named_prediction(name, relabel):
    cloud, labels, written = relabel(name)
    again = read_cloud(written.paths[0])
    np.testing.assert_array_equal(again.xyz, cloud.xyz)
    np.testing.assert_array_equal(again.faces, cloud.faces)
    for field, values in cloud.fields.items():
        assert again.fields[field].dtype == values.dtype
        np.testing.assert_array_equal(again.fields[field], values)
    assert again.source.crs == cloud.source.crs
    if cloud.labels is not None and cloud.labels.min() < cloud.labels.max():
        np.testing.assert_array_equal(again.truth(), cloud.labels)
    prediction = read_cloud(written.paths[0], label_field=written.field)
    np.testing.assert_array_equal(prediction.labels, labels)
    assert [part.name for part in prediction.parts] == ["back", "seat", "leg"]
    assert prediction.truth() is None


@ending(".ply")
def test_plyfile_sees_only_the_labels_change(name, relabel):
    _, labels, written = relabel(name)
    new = plyfile.PlyData.read(written.paths[0])
    np.testing.assert_array_equal(new["vertex"]["scalar_model_label"], labels)
    if "fuze" in name:  # Its faces have more values than its header declares, which plyfile refuses.
        assert len(new["face"]["texcoord"][999]) == 6
        return
    old = plyfile.PlyData.read(FOLDER / name)
    assert (new.text, new.byte_order, new.obj_info) == (old.text, old.byte_order, old.obj_info)
    assert new.comments[: len(old.comments)] == old.comments
    for was, now in zip(old.elements, new.elements, strict=True):
        assert list(map(str, now.properties))[: len(was.properties)] == list(map(str, was.properties))
        for field in was.data.dtype.names:
            assert all(map(np.array_equal, was[field], now[field]))


@ending(".pcd")
def test_pypcd4_sees_only_the_labels_change(name, relabel):
    _, labels, written = relabel(name)
    data = (FOLDER / name).read_bytes().replace(b"VERSION .5", b"VERSION .7")  # pypcd4 knows no other.
    old, new = pypcd4.PointCloud.from_fileobj(io.BytesIO(data)), pypcd4.PointCloud.from_path(written.paths[0])
    for key in ("width", "height", "viewpoint", "data"):
        assert getattr(new.metadata, key) == getattr(old.metadata, key)
    for field in old.fields:
        if not field.startswith(("_", "#")):
            assert new.pc_data[field].tobytes() == old.pc_data[field].tobytes()
    np.testing.assert_array_equal(new.pc_data["model_label"], labels)


@ending(".las", ".laz")
def test_laszip_sees_only_the_labels_change(name, relabel):
    _, labels, written = relabel(name)
    old, new = (
        laspy.read(path, laz_backend=laspy.LazBackend.Laszip) for path in (FOLDER / name, written.paths[0])
    )
    for field in old.points.array.dtype.names:
        np.testing.assert_array_equal(new.points.array[field], old.points.array[field])
    np.testing.assert_array_equal(new["model_label"], labels)
    for key in ("version", "uuid", "file_source_id", "creation_date", "system_identifier"):
        assert getattr(new.header, key) == getattr(old.header, key)
    assert new.header.global_encoding.value == old.header.global_encoding.value
    np.testing.assert_array_equal(
        [new.header.scales, new.header.offsets], [old.header.scales, old.header.offsets]
    )

    def records(las):
        return {
            (r.user_id, r.record_id): r.record_data_bytes()
            for r in (*las.vlrs, *(las.evlrs or ()))
            if r.user_id != "copc"
        }

    for key, data in records(old).items():
        assert records(new)[key].startswith(data)
    if waveforms := old.header.start_of_waveform_data_packet_record:
        moved_to = new.header.start_of_waveform_data_packet_record
        assert written.paths[0].read_bytes()[moved_to:] == (FOLDER / name).read_bytes()[waveforms:]


@ending(".e57", ".ptx", ".off", ".obj", ".stl", ".glb", ".bin")
def test_a_format_without_labels_stays_byte_for_byte(name, relabel):
    _, labels, written = relabel(name)
    assert written.paths[0].read_bytes() == (FOLDER / name).read_bytes()
    np.testing.assert_array_equal(np.load(f"{written.paths[0]}.fields.npz")["model_label"], labels)
    assert "cannot hold model_label" in written.notes[0]


@ending(".h5")
def test_h5py_sees_only_the_labels_change(name, relabel):
    _, labels, written = relabel(name)
    with h5py.File(FOLDER / name) as old, h5py.File(written.paths[0]) as new:
        names = []
        old.visit(names.append)
        for member in names:
            assert dict(new[member].attrs) == dict(old[member].attrs)
            if isinstance(old[member], h5py.Dataset):
                assert new[member].dtype == old[member].dtype
                np.testing.assert_array_equal(new[member], old[member])
        np.testing.assert_array_equal(new["autzen/model_label"], labels)
