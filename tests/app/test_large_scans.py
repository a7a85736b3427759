"""A scan large enough for its arrays to lie in temporary files."""

import gc
import subprocess
import sys
from pathlib import Path

import numpy as np

from ibt_app.workers import mapped
from ibt_core import read_cloud, write_cloud
from ibt_core.synthetic import make_shape


def test_a_mapped_scan_is_predicted_saved_and_exported_and_leaves_no_file(app, tmp_path):
    chair = make_shape("chair", 0, 4000)
    rng = np.random.default_rng(0)
    chair.xyz, chair.labels = chair.xyz.repeat(130, 0) + rng.normal(0, 1e-3, (520_000, 3)), None
    chair.fields = {"time": rng.random(520_000)}
    write_cloud(tmp_path / "big.ply", chair)
    scratch = Path(app.studio.opener.scratch.name)
    cloud = app.open(tmp_path / "big.ply").cloud
    assert len(list(scratch.iterdir())) == 2 and app.session.prediction.category == "chair"

    app.do("mode_label")
    app.do("save")
    assert np.array_equal(read_cloud(tmp_path / "big.ply").labels, app.session.prediction.labels)
    (tmp_path / "big.ply").unlink()
    Path(cloud.fields["time"].filename).unlink()  # As a system that clears its old temporary files does.
    for name in ("out.ply", "out.npz"):
        app.window.exporter.write(tmp_path / name, cloud, {})
        app.settle()
        written = read_cloud(tmp_path / name)
        assert np.array_equal(written.xyz, chair.xyz)
        assert np.array_equal(written.fields["time"], chair.fields["time"])

    del cloud
    app.do("close")
    app.wait(lambda: gc.collect() >= 0 and not list(scratch.iterdir()), 10)
    assert app.window.close() and not scratch.exists()


def test_an_array_stays_in_memory_when_it_cannot_be_written(tmp_path):
    array = np.arange(1e6)
    assert mapped.to_file(array, tmp_path / "gone") is array


def test_a_killed_windows_folder_goes_and_a_living_ones_stays():
    code = "from ibt_app.workers.mapped import *; f = new_folder(); print(f.name, flush=True); os._exit(0)"
    with mapped.new_folder() as living:
        left = Path(subprocess.check_output([sys.executable, "-c", code], text=True).strip())
        assert left.exists()
        with mapped.new_folder():
            assert not left.exists() and Path(living).exists()
