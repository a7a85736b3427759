"""Whole-process time and peak memory of `ibt info`, against CloudCompare, and as the points grow.

xvfb-run -a python tests/benchmarks/files_speed.py [--millions 1 5 10] [--suffixes .ply .xyz .laz]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMPARED_MILLIONS = 5
MAKE = """
import sys, numpy as np
from ibt_core import Cloud, write_cloud
count, rng = int(sys.argv[2]), np.random.default_rng(0)
cloud = Cloud(np.round(rng.uniform(-100, 100, (count, 3)), 6))
if sys.argv[1].endswith(".ply"):
    cloud.xyz, cloud.source.xyz_type = cloud.xyz.astype(np.float32), "float32"
    cloud.fields = {name: rng.integers(0, 256, count, np.uint8) for name in ("red", "green", "blue")}
write_cloud(sys.argv[1], cloud, labels=rng.integers(0, 5, count))
"""
RETURNED = """
import sys
from ibt_core import read_cloud
cloud = read_cloud(sys.argv[1])
print(sum(a.nbytes for a in (cloud.xyz, cloud.labels, *cloud.fields.values())) / len(cloud.xyz))
"""


def run(*command, environment=None):
    """Seconds, and peak bytes."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def cloudcompare(path):
    """Seconds, on a display that is already running."""
    if not (shutil.which("CloudCompare") and os.environ.get("DISPLAY")):
        return None
    return run("CloudCompare", "-SILENT", "-O", path, environment=os.environ | {"HOME": str(path.parent)})[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 5, 10])
    parser.add_argument("--suffixes", nargs="+", default=[".ply", ".xyz"])
    arguments = parser.parse_args()
    info = (Path(sys.executable).with_name("ibt"), "info")
    with tempfile.TemporaryDirectory() as folder:
        for suffix in arguments.suffixes:
            path = Path(folder, f"scan{suffix}")
            run(sys.executable, "-c", MAKE, path, "100")
            start_time, start_memory = min(run(*info, path) for _ in range(2))
            point_bytes = float(subprocess.check_output([sys.executable, "-c", RETURNED, path]))
            print(f"{suffix}: start-up {start_time:.2f} s, {start_memory / 1e6:.0f} MB")
            for millions in arguments.millions:
                run(sys.executable, "-c", MAKE, path, str(int(millions * 1e6)))
                seconds, memory = run(*info, path)
                rate = (seconds - start_time) / millions
                ratio = (memory - start_memory) / (point_bytes * millions * 1e6)
                line = f"  {millions:4g} M: {seconds:5.2f} s, {rate:.3f} s a million, {ratio:.2f}x the arrays"
                if millions == COMPARED_MILLIONS and (theirs := cloudcompare(path)):
                    line += f"; CloudCompare {theirs:.2f} s, {theirs / seconds:.1f}x as long"
                print(line, flush=True)


if __name__ == "__main__":
    main()
