"""`ibt info`, `ibt convert` and `ibt predict`."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from ibt_core import Cloud, load_model, read_cloud, write_cloud
from ibt_core.cli.main import main
from ibt_core.io.batch import plan_jobs
from ibt_core.synthetic import make_shape


@pytest.fixture
def ibt(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its exit code, its output and its messages."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        code = main(command.split())
        printed = capsys.readouterr()
        return code, json.loads(printed.out) if "--json" in command else printed.out, printed.err

    return run


def test_info(ibt):
    Path("a.csv").write_text("n,a,b,c,part,kind\n1,1,2,3,0,7\n2,4,5,6.5,1,7\n3,nan,0,0,1,7\n")
    code, info, _ = ibt("info a.csv --json --xyz-columns a,b,c")
    assert (code, info["points"], info["finite_points"]) == (0, 3, 2)
    assert (info["min"], info["max"], info["fields"]) == ([1, 2, 3], [4, 5, 6.5], ["n", "part", "kind"])
    assert (info["label_field"], info["label_counts"]) == ("part", {"0": 1, "1": 2})
    assert ibt("info a.csv --json --label-field kind")[1]["label_counts"] == {"7": 3}
    assert "66.7%" in ibt("info a.csv")[1]
    code, printed, message = ibt("info a.csv --xyz-columns a,b,d")
    assert (code, printed) == (1, "") and "a.csv: has no column 'd'" in message


def test_convert_a_file_and_a_folder(ibt, scan):
    write_cloud("in/deep/a.ply", scan)
    assert ibt("convert in/deep/a.ply b.laz")[0] == ibt("convert in out --format csv")[0] == 0
    for path in ("b.laz", "out/deep/a.csv"):
        np.testing.assert_array_equal(read_cloud(path).truth(), scan.labels)
    assert "is the scan that was read" in ibt("convert b.laz b.laz")[2]
    assert "the suffix .foo" in ibt("convert b.laz b.foo")[2]


def test_outputs_never_share_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a/s.ply", "a/s.xyz", "a/S.obj", "a/classes.txt", "a/out/old.ply", "b/t.las", "c/t.las"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    jobs = plan_jobs([Path("a"), Path("b/t.las"), Path("c/t.las"), Path("a/s.ply")], Path("a/out"), "ply")
    targets = [job.target.relative_to("a/out").as_posix() for job in jobs]
    assert targets == ["a/S_obj.ply", "a/s.ply", "a/s_xyz.ply", "b/t.ply", "c/t.ply"]
    assert all("is an input" in job.problem for job in plan_jobs([Path("b")], Path("b")))
    assert not any(job.problem for job in plan_jobs([Path("b")], Path("b"), overwrite=True))


def test_predict_carries_on_past_bad_files(ibt):
    chair = make_shape("chair", 2, 1200)
    write_cloud("in/chair.xyz", Cloud(chair.xyz), labels=chair.labels + 10)
    write_cloud("in/dot.ply", Cloud(np.ones((50, 3))))
    Path("in/cut.ply").write_bytes(Path("in/dot.ply").read_bytes()[:-9])
    code, printed, messages = ibt("predict in -o out --confidence --category chair")
    assert code == 1 and "chair: back" in printed
    failures = messages[messages.index("2 of 3 files failed") :]
    assert "cut.ply: is cut off" in failures and "dot.ply: " in failures
    assert [path.name for path in Path("out").iterdir()] == ["chair.xyz"]
    prediction = load_model().predict(chair.xyz, category="chair")
    np.testing.assert_array_equal(
        np.loadtxt("out/chair.xyz")[:, 3:5], np.c_[chair.labels + 10, prediction.labels]
    )
    assert read_cloud("out/chair.xyz", label_field="model_label").parts == prediction.parts


def test_predict_a_file_of_many_shapes(ibt):
    shapes = [make_shape(kind, 2, 1024) for kind in ("chair", "mug")]
    with h5py.File("a.h5", "w") as file:
        file["points"] = np.stack([shape.xyz for shape in shapes])
    assert "Choose one with --shape" in ibt("predict a.h5 -o b.ply")[2]
    code, result, _ = ibt("predict a.h5 -o b.h5 --json --votes 1")
    assert (code, [shape["category"] for shape in result["files"][0]["shapes"]]) == (0, ["chair", "mug"])
    mug = read_cloud("b.h5", shape=1)
    assert mug.parts == shapes[1].parts and (mug.labels == shapes[1].labels).mean() > 0.9
