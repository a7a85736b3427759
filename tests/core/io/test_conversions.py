"""From any format to any other, nothing is lost."""

from dataclasses import replace

import laspy
import numpy as np
import plyfile
import pye57
import pypcd4
import pytest
import trimesh

from ibt_core.cloud import Cloud, Source
from ibt_core.errors import FileError
from ibt_core.fields import channels, normal_fields
from ibt_core.io import FORMATS, read_cloud, write_cloud
from ibt_core.parts import named_parts

SUFFIXES = [
    ".ply",
    ".pcd",
    ".las",
    ".laz",
    ".e57",
    ".xyz",
    ".csv",
    ".pts",
    ".ptx",
    ".bin",
    ".npy",
    ".npz",
    ".h5",
]
SUFFIXES += [".off", ".obj", ".stl", ".glb"]


def convert(cloud, path, **options):
    return read_cloud(write_cloud(path, cloud, **options).paths[0])


def test_every_format_is_covered():
    assert all(set(entry.suffixes) & set(SUFFIXES) for entry in FORMATS)


@pytest.mark.parametrize("first", SUFFIXES)
def test_through_any_two_formats(first, scan, tmp_path):
    scan = replace(scan, xyz=scan.xyz - scan.xyz[0].round(), parts=named_parts(["=1+1", "<b>é</b>  x"]))
    scan.source = Source(crs='PROJCS["Somewhere"]')
    once = convert(scan, tmp_path / f"once{first}")
    for second in SUFFIXES:
        twice = convert(once, tmp_path / f"twice{second}")
        np.testing.assert_allclose(twice.xyz, scan.xyz, atol=2e-6, err_msg=second)
        np.testing.assert_array_equal(twice.faces, scan.faces, second)
        np.testing.assert_array_equal(twice.truth(), scan.labels, second)
        np.testing.assert_array_equal(twice.rgb(), scan.rgb(), second)
        assert (twice.parts, twice.source.crs) == (scan.parts, scan.source.crs), second
        normals = channels(twice.fields, normal_fields(twice.fields))
        np.testing.assert_allclose(normals, [scan.fields[name] for name in ("nx", "ny", "nz")], atol=1e-7)
        for name in ("intensity", "stamp", "heat"):
            assert twice.fields[name].tolist() == scan.fields[name].tolist(), (second, name)


@pytest.mark.parametrize("suffix", [suffix for suffix in SUFFIXES if suffix != ".bin"])
def test_georeferenced_points_do_not_collapse(suffix, scan, tmp_path):
    np.testing.assert_allclose(convert(scan, tmp_path / f"a{suffix}").xyz, scan.xyz, rtol=0, atol=1e-6)


def test_kitti_refuses_what_float32_would_collapse(scan, tmp_path):
    with pytest.raises(FileError, match="float32 would collapse"):
        write_cloud(tmp_path / "a.bin", scan)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [suffix for suffix in SUFFIXES if suffix not in (".stl", ".glb")])
def test_rows_that_are_not_finite_keep_their_place(suffix, tmp_path):
    xyz = np.array([[np.nan] * 3, [0, 0, 0], [1, 2, 3], [np.nan] * 3, [4, 5, 6.5]])
    again = convert(Cloud(xyz), tmp_path / f"a{suffix}", labels=np.array([-1, 0, 1, -1, 2]))
    np.testing.assert_allclose(again.xyz, xyz, atol=1e-12)
    assert again.labels.tolist() == [-1, 0, 1, -1, 2]


def test_other_libraries_see_our_colours_and_points(scan, tmp_path):
    for suffix in (".ply", ".pcd", ".laz", ".e57", ".off", ".obj", ".stl", ".glb"):
        write_cloud(tmp_path / f"a{suffix}", scan)
    ply = plyfile.PlyData.read(tmp_path / "a.ply")
    assert (ply["vertex"]["x"] == scan.xyz[:, 0]).all()
    assert ply["vertex"]["intensity"].dtype == np.uint16
    pcd = pypcd4.PointCloud.from_path(tmp_path / "a.pcd")
    np.testing.assert_array_equal(pcd.decode_rgb(pcd.pc_data["rgb"]), scan.rgb())
    las = laspy.read(tmp_path / "a.laz")
    np.testing.assert_array_equal(las.red >> 8, scan.fields["red"])
    np.testing.assert_array_equal(las.intensity, scan.fields["intensity"])
    np.testing.assert_array_equal(las["label"], scan.labels)
    assert las.header.scales.tolist() == [0.001] * 3
    with pye57.E57(str(tmp_path / "a.e57")) as e57:
        raw = e57.read_scan_raw(0, ignore_unsupported_fields=True)
    np.testing.assert_array_equal(raw["cartesianY"], scan.xyz[:, 1])
    np.testing.assert_array_equal(raw["colorBlue"], scan.fields["blue"])
    for suffix in (".off", ".obj", ".stl", ".glb"):
        mesh = trimesh.load_mesh(tmp_path / f"a{suffix}", process=False)
        np.testing.assert_allclose(mesh.triangles, scan.xyz[scan.faces], rtol=0, atol=1e-6)


def test_polygons_stay_polygons(tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\nf 1 2 3 4\nf 1 2 5\n")
    off = convert(convert(read_cloud(tmp_path / "a.obj"), tmp_path / "b.ply"), tmp_path / "c.off")
    faces = plyfile.PlyData.read(tmp_path / "b.ply")["face"]["vertex_indices"]
    assert [face.tolist() for face in faces] == [[0, 1, 2, 3], [0, 1, 4]]
    write_cloud(tmp_path / "d.obj", off)
    assert (tmp_path / "d.obj").read_text().endswith("f 1 2 3 4\nf 1 2 5\n")


def test_stl_gives_each_corner_the_label_of_its_vertex(tmp_path):
    mesh = Cloud(np.eye(4)[:, :3], faces=np.array([[0, 1, 2], [3, 2, 1]]))
    assert convert(mesh, tmp_path / "a.stl", labels=np.arange(4)).labels.tolist() == [0, 1, 2, 3, 2, 1]


def test_nameless_columns_get_the_names_that_viewers_look_for(tmp_path):
    (tmp_path / "room.txt").write_text("0.1 0 0 200 10 30 4\n0.2 1 0 90 120 31 4\n0.3 0 1 7 250 188 2\n")
    write_cloud(tmp_path / "room.ply", read_cloud(tmp_path / "room.txt"))
    vertex = plyfile.PlyData.read(tmp_path / "room.ply")["vertex"].data
    assert vertex.dtype.names == ("x", "y", "z", "red", "green", "blue", "scalar_label")
    assert vertex["red"].dtype == np.uint8


def test_a_plain_matrix_stays_one(tmp_path, predicted):
    matrix = np.random.default_rng(0).random((20, 4), np.float32)
    np.save(tmp_path / "a.npy", matrix)
    again = convert(read_cloud(tmp_path / "a.npy"), tmp_path / "b.npy", labels=predicted(20))
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), np.c_[matrix, predicted(20)])
    assert np.load(tmp_path / "b.npy").dtype == np.float32
    assert (again.label_field, again.parts[1].name, again.truth()) == ("model_label", "seat", None)


def test_names_as_labels_become_ids_with_parts(tmp_path):
    (tmp_path / "a.csv").write_text(
        "x,y,z,organ\n0,0,0,stem\n0,1,0,leaf\n1,0,0,\n0,0,1,leaf\n1,1,1,leaf\n2,1,1,leaf\n"
    )
    again = convert(read_cloud(tmp_path / "a.csv"), tmp_path / "a.ply")
    assert again.labels.tolist() == [1, 0, -1, 0, 0, 0]
    assert [part.name for part in again.parts] == ["leaf", "stem"]


def test_an_epsg_code_survives_las_to_ply_to_las(scan, tmp_path):
    scan.source = Source(crs="EPSG:25832")
    write_cloud(tmp_path / "b.las", convert(convert(scan, tmp_path / "a.las"), tmp_path / "a.ply"))
    keys = laspy.read(tmp_path / "b.las").vlrs.get("GeoKeyDirectoryVlr")[0].geo_keys
    assert (3072, 25832) in [(key.id, key.value_offset) for key in keys]


def test_degrees_are_told_from_metres():
    degrees = ["EPSG:4326", 'GEOGCS["WGS 84"]', 'COMPD_CS["WGS 84 + height", GEOGCS["WGS 84"]]']
    assert all(Source(crs=crs).in_degrees for crs in degrees)
    assert not any(
        Source(crs=crs).in_degrees for crs in (None, "EPSG:25832", 'PROJCS["UTM",GEOGCS["WGS 84"]]')
    )


def test_chosen_columns_become_x_y_and_z(tmp_path):
    (tmp_path / "a.txt").write_text("a b c x\n1 2 3 4\n5 6 7 8\n")
    again = convert(read_cloud(tmp_path / "a.txt", xyz_columns=["C", 0, "1"]), tmp_path / "b.txt")
    assert again.xyz.tolist() == [[3, 1, 2], [7, 5, 6]]
    assert again.fields["x_2"].tolist() == [4, 8]


def test_gaussian_splats_show_their_colour_and_keep_their_fields(tmp_path):
    names = ["x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", *(f"f_rest_{n}" for n in range(45)), "opacity"]
    records = np.zeros(4, [(name, "f4") for name in names])
    records["x"], records["f_dc_0"], records["f_dc_2"] = range(4), 1.7724539, -9
    plyfile.PlyData([plyfile.PlyElement.describe(records, "vertex")]).write(tmp_path / "a.ply")
    again = convert(read_cloud(tmp_path / "a.ply"), tmp_path / "a.laz")
    assert again.fields.keys() >= set(names[3:])
    assert again.rgb()[0].tolist() == [255, 128, 0]
