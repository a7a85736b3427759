"""Every feature through the window, the command line and Python, by size of scan, with peak memory.

xvfb-run -a -s "-screen 0 1600x1000x24" python -m tests.benchmarks.features [--points N...] [--suffix .laz]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

INTERFACES = ("window", "cli", "python", "launch", "many")


def write_scan(path, points, kind="table"):
    """A labelled synthetic object, tilted and in UTM coordinates, with an intensity."""
    import numpy as np
    from scipy.spatial.transform import Rotation

    from ibt_core import write_cloud
    from ibt_core.synthetic import make_shape

    cloud = make_shape(kind, seed=int(points) % 97, points=int(points))
    cloud.xyz = Rotation.from_euler("xz", [70, 25], degrees=True).apply(cloud.xyz) * 3 + [5e5, 5.4e6, 300]
    cloud.fields["intensity"] = np.random.default_rng(0).integers(0, 4000, len(cloud.xyz), np.uint16)
    cloud.up = None
    write_cloud(path, cloud)


def python(path):
    import ibt_core

    results, model = {}, ibt_core.load_model("shapenetpart")

    def timed(name, work):
        start = time.perf_counter()
        value = work()
        results[f"{name} (s)"] = time.perf_counter() - start
        return value

    cloud = timed("read", lambda: ibt_core.read_cloud(path))
    prediction = timed("predict", lambda: model.predict(cloud.xyz))
    timed("inspect", lambda: model.inspect(cloud.xyz))
    timed("first click", lambda: prediction.correct([0], [1]))
    timed("write", lambda: ibt_core.write_cloud(Path(path).with_stem("out"), cloud, labels=prediction.labels))
    return results | {"peak memory (MB)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3}


def cli(path):
    results, peak = {}, 0
    for command, *options in (
        ("info",),
        ("convert", path.with_name("converted.ply")),
        ("predict", "-o", path.with_stem("predicted")),
        ("evaluate",),
        ("inspect", "-o", path.with_name("seen.npz")),
    ):
        start = time.perf_counter()
        arguments = [sys.executable, "-m", "ibt_core.cli.main", command, path, *options]
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, arguments
        results[f"ibt {command} (s)"], peak = time.perf_counter() - start, max(peak, usage.ru_maxrss / 1e3)
    return results | {"peak memory (MB)": peak}


def in_child(module, *arguments):
    """A process of its own gives each measurement its own peak memory."""
    environment = os.environ | {"IBT_STARTED": str(time.time())}
    command = [sys.executable, "-m", f"tests.benchmarks.{module}", *map(str, arguments)]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def print_table(title, columns):
    print(f"\n| {title} | " + " | ".join(columns) + " |\n|---|" + "---|" * len(columns))
    for name in next(iter(columns.values())):
        values = (column[name] for column in columns.values())
        print(f"| {name} | " + " | ".join(f"{v:,.0f}" if v >= 10 else f"{v:.2g}" for v in values) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", nargs="+", type=int, default=[2_000, 100_000, 1_000_000, 10_000_000])
    parser.add_argument("--suffix", default=".laz")
    parser.add_argument("--only", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps({"python": python, "write": write_scan}[options.child[0]](*options.child[1:])))
        return
    measures = {
        "python": lambda path: in_child("features", "--child", "python", path),
        "cli": cli,
        "window": lambda path: in_child("window", "scan", path),  # Last, since it saves labels.
    }
    tables = {name: {} for name in measures if name in options.only}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["IBT_HOME"] = scratch
        for points in options.points if tables else ():
            path = Path(tempfile.mkdtemp(dir=scratch), f"scan{options.suffix}")
            in_child("features", "--child", "write", path, points)
            for name, table in tables.items():
                table[f"{points:,}"] = measures[name](path)
        for name, table in tables.items():
            print_table(name, table)
        if "launch" in options.only:
            print_table("launch", {f"run {n}": in_child("window", "launch") for n in (1, 2, 3)})
        if "many" in options.only:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            for number, kind in enumerate(("chair", "table", "lamp", "mug")):
                write_scan(folder / f"{kind}.ply", 30_000 * (number + 1), kind)
            print_table("200 scans in turn", {"30 k to 120 k points": in_child("window", "many", folder)})


if __name__ == "__main__":
    main()
