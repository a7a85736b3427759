"""A bad file gets one message that names it and the cause, and nothing else."""

import pickle
import struct
import tracemalloc

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ibt_core.cloud import Cloud, Source
from ibt_core.errors import FileError
from ibt_core.io import FORMATS, read_cloud, write_cloud

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SUFFIXES = [entry.suffixes[0] for entry in FORMATS] + [".laz", ".csv"]
OWN_PARSERS = ["a.ply", "ascii.ply", "a.pcd", "ascii.pcd", "binary_compressed.pcd", "a.xyz", "a.csv", "a.ptx"]
OWN_PARSERS += ["a.bin", "a.npy", "a.npz", "a.off", "a.obj", "a.stl", "a.glb", "a.las"]
PLY = "ply\nformat {} 1.0\nelement vertex {}\n" + "".join(f"property float {axis}\n" for axis in "xyz")
PLY += "{}end_header\n"
PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA {1}\n"


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    """The bytes of a small valid file, by name."""
    folder, rng = tmp_path_factory.mktemp("good"), np.random.default_rng(0)
    cloud = Cloud(rng.random((12, 3)), faces=np.arange(12).reshape(4, 3))
    for name in {*OWN_PARSERS, *(f"a{suffix}" for suffix in SUFFIXES)}:
        stem, suffix = name.split(".")
        cloud.source = Source() if stem == "a" else Source(suffix.upper(), own={"encoding": stem})
        write_cloud(folder / name, cloud, labels=np.arange(12) % 3, parts="abc")
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def refusal(path, data):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    with pytest.raises(FileError) as caught:
        read_cloud(path)
    assert str(path) in str(caught.value) and "\n" not in str(caught.value)
    return caught.value.cause


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_empty_foreign_and_pickled_files(suffix, good, tmp_path):
    path = tmp_path / f"a{suffix}"
    assert refusal(path, b"") == "is empty"
    assert "pickle" in refusal(path, pickle.dumps(np.eye(3)))
    assert refusal(path, "Dear reader,\nthis is a letter and no scan.\n" * 4)
    assert refusal(path, np.random.default_rng(0).bytes(4000))
    other, name = ("a.las", "LAS") if suffix == ".ply" else ("a.ply", "PLY")
    assert f"holds {name}" in refusal(path, good[other])


@pytest.mark.parametrize(
    "name", sorted({*OWN_PARSERS, "a.laz", "a.e57", "a.h5"} - {"a.obj", "a.xyz", "a.csv"})
)
def test_a_truncated_file(name, good, tmp_path):
    assert "cut off" in refusal(tmp_path / name, good[name][: len(good[name]) * 9 // 10 - 1])


@pytest.mark.parametrize("count", [10**12, 10**8])
def test_a_header_that_promises_too_much_allocates_nothing(count, good, tmp_path):
    def las(name):
        return good[name][:247] + struct.pack("<Q", count) + good[name][255:]

    npy = f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({count}, 3)}}\n".encode()
    files = {
        "a.ply": PLY.format("binary_little_endian", count, "") + "x" * 24,
        "b.ply": PLY.format("ascii", count, "") + "1 2 3\n",
        "c.ply": PLY.format("ascii", 1, f"element face {count}\nproperty list uchar int vertex_indices\n")
        + "1 2 3\n3 0 0 0\n",
        "a.pcd": PCD.format(count, "binary") + "x" * 24,
        "b.pcd": PCD.format(count, "binary_compressed").encode()
        + struct.pack("<II", 4, count * 12 % 2**32)
        + b"xxxx",
        "a.off": f"OFF\n{count} 0 0\n1 2 3\n",
        "a.ptx": good["a.ptx"].replace(b"12\n", b"%d\n" % count, 1),
        "a.pts": f"{count}\n1 2 3\n",
        "a.las": las("a.las"),
        "a.laz": las("a.laz"),
        "a.npy": b"\x93NUMPY\1\0" + struct.pack("<H", len(npy)) + npy,
        "a.stl": bytes(80) + struct.pack("<I", min(count, 2**32 - 1)) + bytes(50),
    }
    tracemalloc.start()
    causes = {name: refusal(tmp_path / name, data) for name, data in files.items()}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all("promises" in cause or "unpack" in cause for cause in causes.values()), causes
    assert peak < 30e6


def test_an_hdf5_dataset_that_was_never_filled(tmp_path):
    for count, cause in ((10**12, "the limit is 200,000,000"), (10**8, "holds none")):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("points", (count, 3), "f4", chunks=(1024, 3))
        assert cause in refusal(tmp_path / "a.h5", (tmp_path / "a.h5").read_bytes())


def test_pickles_inside_numpy_files_are_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.save(tmp_path / "a.npy", np.array([Trap()]))
    assert "pickled" in refusal(tmp_path / "a.npy", (tmp_path / "a.npy").read_bytes())
    np.savez(tmp_path / "b.npz", points=np.eye(3), extra=np.array([Trap()]))
    assert "pickled" in read_cloud(tmp_path / "b.npz").notes[0]
    assert not (tmp_path / "sprung").exists()


def test_paths_that_are_no_scans(tmp_path):
    assert "suffix .doc" in refusal(tmp_path / "a.doc", "1 2 3\n")
    assert "vertex 8" in refusal(tmp_path / "a.obj", "v 0 0 0\nv 1 0 0\nf 1 2 9\n")
    for path, cause in ((tmp_path / "gone.ply", "No such file"), (tmp_path, "is a folder")):
        with pytest.raises(FileError, match=cause):
            read_cloud(path)


@pytest.mark.parametrize("name", OWN_PARSERS)
@settings(max_examples=40)
@given(data=st.data())
def test_a_mutated_file_reads_whole_or_is_refused(name, good, tmp_path_factory, data):
    content = bytearray(good[name])
    pieces = st.binary(max_size=3) | st.sampled_from(
        [b"-", b"\n", b" ", b"9" * 12, b"nan", b"\xff" * 4, b'"', b"0"]
    )
    for at, length, new in data.draw(
        st.lists(st.tuples(st.integers(0, len(content)), st.integers(0, 4), pieces), max_size=3)
    ):
        content[at : at + length] = new
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        cloud = read_cloud(path)
    except FileError as error:
        assert error.path == path
        return
    assert cloud.xyz.dtype == np.float64 and cloud.xyz.shape[1:] == (3,)
    assert all(len(values) == len(cloud.xyz) for values in cloud.fields.values())
    assert cloud.faces is None or 0 <= cloud.faces.min() <= cloud.faces.max() < len(cloud.xyz)
