"""Files as other tools write them, in ways that the public samples do not show."""

import struct

import h5py
import laspy
import numpy as np
import plyfile
import pypcd4
import pytest
import trimesh

from ibt_core.io import read_cloud, records, write_cloud

XYZ = np.random.default_rng(0).random((40, 3)).astype(np.float32)
LABELS = np.arange(40) % 3


@pytest.mark.parametrize("encoding", [{"text": True}, {"byte_order": ">"}, {}])
def test_ply_with_lists_on_vertices_and_further_elements(encoding, tmp_path):
    vertex = np.zeros(4, [("views", "O"), ("x", "f4"), ("y", "f4"), ("z", "f4"), ("uv", "f4", 2)])
    vertex["x"], vertex["uv"] = range(4), [0.25, 0.5]
    vertex["views"] = [np.arange(length, dtype="u4") for length in (0, 2, 1, 3)]
    face = np.array([(7, [0, 1, 2]), (8, [0, 1, 2, 3])], [("part", "i2"), ("vertex_index", "O")])
    camera = np.array([(1.5,)], [("focal", "f8")])
    elements = [
        plyfile.PlyElement.describe(*pair)
        for pair in ((vertex, "vertex"), (face, "face"), (camera, "camera"))
    ]
    plyfile.PlyData(elements, **encoding).write(tmp_path / "a.ply")
    cloud = read_cloud(tmp_path / "a.ply")
    assert cloud.faces.tolist() == [[0, 1, 2], [0, 1, 2], [0, 2, 3]]
    write_cloud(tmp_path / "b.ply", cloud, labels=LABELS[:4])
    old, new = (plyfile.PlyData.read(tmp_path / name) for name in ("a.ply", "b.ply"))
    for element in old.elements:
        for name in element.data.dtype.names:
            assert all(map(np.array_equal, element[name], new[element.name][name]))


def test_long_ascii_ply_goes_through_the_fast_parser(tmp_path, monkeypatch):
    trimesh.creation.icosphere(1).export(tmp_path / "a.ply", encoding="ascii")
    slow = read_cloud(tmp_path / "a.ply")
    monkeypatch.setattr(records, "LONG_BYTES", 0)
    fast = read_cloud(tmp_path / "a.ply")
    assert np.array_equal(fast.xyz, slow.xyz) and np.array_equal(fast.faces, slow.faces)


def test_ply_saved_on_windows(tmp_path):
    header = "ply\nformat ascii 1.0\nelement vertex 2\n" + "".join(f"property float32 {a}\n" for a in "XYZ")
    text = header + "property uint8 Label\nend_header\n1 2 3 1.0\n\n4 5 6 300\n"
    (tmp_path / "a.PLY").write_bytes(text.replace("\n", "\r\n").encode())
    assert read_cloud(tmp_path / "a.PLY").labels.tolist() == [1, 300]


@pytest.mark.parametrize("encoding", list(pypcd4.Encoding)[:3])
def test_pcd_of_pypcd4(encoding, tmp_path):
    points = pypcd4.PointCloud.from_xyzl_points(np.c_[XYZ, LABELS], np.uint32)
    points.save(tmp_path / "a.pcd", encoding)
    cloud = read_cloud(tmp_path / "a.pcd")
    np.testing.assert_allclose(cloud.xyz, XYZ, atol=1e-7)
    np.testing.assert_array_equal(cloud.labels, LABELS)


def test_binary_pcd_of_ros_with_padding_and_a_wide_field(tmp_path):
    header = b"FIELDS x y z _ fpfh _\nSIZE 4 4 4 1 4 1\nTYPE F F F U F U\nCOUNT 1 1 1 4 2 8\n"
    header += b"WIDTH 1\nDATA binary\n"
    (tmp_path / "a.pcd").write_bytes(header + struct.pack("<3f4x2f8x", 1, 2, 3, 4, 5) + bytes(100))
    write_cloud(tmp_path / "b.pcd", read_cloud(tmp_path / "a.pcd"))
    assert {name: v.tolist() for name, v in read_cloud(tmp_path / "b.pcd").fields.items()} == {
        "fpfh": [[4, 5]]
    }


@pytest.mark.parametrize("point_format", [0, 2, 5, 8, 10])
def test_every_kind_of_las_point_with_scaled_extra_bytes(point_format, tmp_path):
    header = laspy.LasHeader(version="1.4", point_format=point_format)
    header.add_extra_dim(
        laspy.ExtraBytesParams("height", "i2", scales=np.array([0.01]), offsets=np.array([5.0]))
    )
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(40, header=header))
    for name in las.points.array.dtype.names:
        las.points.array[name] = np.random.default_rng(0).integers(0, 127, 40) * 2 + 1
    las.write(tmp_path / "a.las")
    write_cloud(tmp_path / "b.laz", read_cloud(tmp_path / "a.las"), labels=LABELS)
    again = laspy.read(tmp_path / "b.laz", laz_backend=laspy.LazBackend.Laszip)
    assert all(
        (again.points.array[name] == las.points.array[name]).all() for name in las.points.array.dtype.names
    )
    np.testing.assert_array_equal(again.height, las.height)


@pytest.mark.parametrize("kind", ["stl_ascii", "stl", "off", "obj", "glb", "ply"])
def test_meshes_of_trimesh(kind, tmp_path):
    mesh, path = trimesh.creation.icosphere(1), tmp_path / f"a.{kind[:3]}"
    mesh.visual.vertex_colors = np.tile(np.uint8([10, 200, 30, 255]), (len(mesh.vertices), 1))
    mesh.export(path, kind)
    cloud = read_cloud(path)
    np.testing.assert_allclose(cloud.xyz[cloud.faces], mesh.triangles, atol=1e-6)
    assert kind[:3] in ("stl", "off") or cloud.rgb()[0].tolist() == [10, 200, 30]


def test_a_glb_scene_with_one_mesh_used_twice(tmp_path):
    scene = trimesh.Scene({"box": trimesh.creation.box()})
    turn = trimesh.transformations.rotation_matrix(0.5, [1, 2, 3], [4, 5, 6])
    scene.graph.update("again", "world", matrix=turn, geometry="box")
    scene.export(tmp_path / "a.glb")
    cloud = read_cloud(tmp_path / "a.glb")
    assert (len(cloud.xyz), len(cloud.faces)) == (16, 24)
    np.testing.assert_allclose([cloud.xyz.min(axis=0), cloud.xyz.max(axis=0)], scene.bounds, atol=1e-6)


def test_obj_whose_objects_count_back_from_their_own_vertices(tmp_path):
    triangle = "o part\r\nv 0 0 {0}\r\nv 1 0 {0}\r\n  v 0 1 \\\r\n{0} # last\r\nf -3//1 -2//1 -1//1\r\n"
    (tmp_path / "a.obj").write_bytes((triangle.format(0) + triangle.format(1)).encode())
    assert read_cloud(tmp_path / "a.obj").faces.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    "arrays",
    [
        {"coord": XYZ, "color": XYZ, "segment": LABELS[:, None]},
        {"arr_0": np.c_[XYZ, LABELS]},
        {"pc": XYZ.T, "gt": LABELS, "name": np.array(b"plant")},
        {"scan": XYZ, "normals": XYZ, "labels": LABELS.astype("f4")},
        {"x": XYZ[:, 0], "y": XYZ[:, 1], "z": XYZ[:, 2], "label": LABELS},
        {"data": XYZ[None], "label": np.array([[5]]), "seg": LABELS[None]},
    ],
    ids=lambda arrays: " ".join(arrays),
)
def test_named_arrays(arrays, tmp_path):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(arrays)
        file.attrs["unit"] = "m"
    for suffix, load in ((".npz", np.load), (".h5", h5py.File)):
        cloud = read_cloud(tmp_path / f"a{suffix}")
        np.testing.assert_array_equal(cloud.xyz, XYZ)
        np.testing.assert_array_equal(cloud.labels, LABELS)
        write_cloud(tmp_path / f"b{suffix}", cloud, labels=LABELS[::-1] + 1)
        np.testing.assert_array_equal(read_cloud(tmp_path / f"b{suffix}").labels, LABELS[::-1] + 1)
        with load(tmp_path / f"b{suffix}") as again:
            for name, values in arrays.items():
                np.testing.assert_array_equal(again[name][()], values, strict=True)
            assert suffix == ".npz" or again.attrs["unit"] == "m"
