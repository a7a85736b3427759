"""`ibt inspect` and `ibt bench`."""

import json

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData

from ibt_core import write_cloud
from ibt_core.cli.main import main
from ibt_core.nn import save_network
from tests.core.nn.reference import small_model


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, chair):
    monkeypatch.chdir(tmp_path)
    save_network("small.safetensors", *small_model())
    write_cloud("chair.ply", chair)

    def run(line):
        return main(line.split()), capsys.readouterr()

    return run


def test_inspect_writes_the_same_values_in_each_format(run, small, chair):
    code, printed = run(
        "inspect chair.ply --model small.safetensors --point 11 --channel 4 -o a.npz -o a.ply -o a.PNG --json"
    )
    seen = small.inspect(chair.xyz)
    point = seen.seen_of_row[11]
    assert code == 0 and json.loads(printed.out)["point"] == point
    arrays, fields = np.load("a.npz"), PlyData.read("a.ply")["vertex"]
    assert arrays["attention_1"][point] == pytest.approx(seen.attention(1, point), rel=1e-4)
    assert arrays["pooling_2"] == pytest.approx(seen.pooling(2, point), rel=1e-4)
    assert fields["attention_1"] == pytest.approx(seen.attention(1, point)[seen.seen_of_row], rel=1e-4)
    assert fields["gates_0"] == pytest.approx(seen.gates[0][seen.seen_of_row, 4], rel=1e-4)
    pixels = np.asarray(Image.open("a.PNG").convert("RGB")).astype(int)
    for panel in np.array_split(pixels[:600], 3, axis=1):
        assert (np.ptp(panel, axis=2) > 40).mean() > 0.1
        assert (np.abs(panel - [0xE5, 0x38, 0x3B]).sum(2) < 10).any(), "the chosen point is ringed"


def test_inspect_scores_forced_gates_against_the_files_labels(run):
    code, printed = run("inspect chair.ply --gate 0=0 --gate 1:3,4=1 --layer 0 --json")
    summary = json.loads(printed.out)
    assert code == 0 and summary["layers"][0]["mean_gate"] == 0
    assert summary["miou_before"] > 85 > summary["miou_after"] and summary["changed_points"] > 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o chair.ply", "is the scan itself"),
        ("-o a.las", "must end in .npz, .ply, .png"),
        ("--view heat", "There is no view 'heat'"),
        ("--gate 0=2", "--gate takes"),
        ("--gate 0:128=1", "no channel 128"),
        ("--point 2700", "chair.ply: There is no row 2700"),
    ],
)
def test_inspect_refuses_bad_options(run, options, message):
    code, printed = run(f"inspect chair.ply --model small.safetensors {options}")
    assert code == 1 and message in printed.err


def test_bench_reports_each_kind_of_work(run):
    code, printed = run("bench --model small.safetensors --device cpu --points 300 --repeats 1 --json")
    timings = {timing["work"]: timing for timing in reversed(json.loads(printed.out)["timings"])}
    assert code == 0 and timings["one pass, batch 1"]["agreement"] == 1
    assert set(timings) == {
        "one pass, batch 1",
        "predict, 300 points",
        "change category, 300 points",
        "inspect, 300 points",
    }
    assert run("bench --points 3")[0] == 1
