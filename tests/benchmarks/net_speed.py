"""The network and `predict` against the direct form, as ratios within one run.

python -m tests.benchmarks.net_speed [--device cuda] [--points 2700 5000000 50000000]
"""

import argparse
from functools import partial

import numpy as np
import torch

from ibt_core.inference import load_model
from ibt_core.inference.benchmark import measure, synthetic_scan
from ibt_core.inspection import VIEWS, show
from ibt_core.nn import load_network
from tests.core.nn.direct_form import direct_form
from tests.core.nn.reference import expected_outputs


def other_scans(points):
    """Scans unlike a dense object: rough terrain in UTM with holes, and points that fill a volume."""
    rng = np.random.default_rng(0)
    terrain = rng.random((points, 3)) * [900, 400, 25]
    terrain[:, 2] = terrain[:, 2] * (terrain[:, 0] % 90 < 30) + 30 * np.sin(terrain[:, 1] / 70)
    terrain[::11] = np.nan
    yield "terrain", terrain + np.array([5e5, 5.4e6, 300])
    yield "volume, float32", rng.random((points, 3), np.float32)


def passes(options):
    """Print each path's pass against the direct one, and return the direct pass's time at batch 1."""
    times = []
    for batch in (1,) if options.device == "cpu" else (1, 32):
        clouds = expected_outputs("shapenetpart")["xyz"][None].repeat(batch, 0)
        device = torch.device(options.device)
        cuda = device if device.type == "cuda" else None
        network = load_network("shapenetpart").network.to(device)
        inputs = torch.tensor(clouds, device=device), torch.zeros(batch, dtype=torch.long, device=device)

        def direct(network=network, inputs=inputs):
            with torch.inference_mode():
                direct_form(network, *inputs)[1].cpu()

        slow, slow_bytes = measure(direct, options.repeats, cuda)
        times.append(slow)
        print(f"direct form, batch {batch}: {1000 * slow:.0f} ms, {slow_bytes / 1e6:.0f} MB")
        paths = [("float32", False), ("auto", False)] + ([("auto", True)] if cuda else [])
        for precision, fused in paths:
            runner = load_model(device=options.device, precision=precision, fused=fused).runner

            def work(runner=runner, clouds=clouds):
                runner.part_logits(runner.passes(clouds, 80), 0)

            fast, fast_bytes = measure(work, options.repeats, cuda)
            path = f"{runner.dtype}{', fused' * fused}"
            print(f"  {path}: {1000 * fast:.0f} ms, {slow / fast:.1f}x; {fast_bytes / 1e6:.0f} MB")
    return times[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--points", type=int, nargs="*", default=[2700, 100_000, 1_000_000, 5_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    direct, model = passes(options), load_model(device=options.device)

    def predict(name, xyz):
        seconds, added = measure(partial(model.predict, xyz), options.repeats if len(xyz) < 1e6 else 1)
        print(
            f"predict, {len(xyz):,} points, {name}: {seconds:.2f} s, "
            f"{seconds / direct:.2f} direct passes; {added / 1e6:.0f} MB"
        )

    for points in options.points:
        predict("chair", synthetic_scan(points))
        for name, xyz in other_scans(points) if points == 5_000_000 else ():
            predict(name, xyz)
    seen = model.inspect(synthetic_scan(100_000))

    def recolour(view):
        seen._attention.clear()  # As for a layer that has not been shown yet.
        seen.spread(show(seen, view, 1, 5).colours, 0)

    slowest = max((measure(partial(recolour, view), options.repeats)[0], view) for view in VIEWS)
    print(f"slowest view's colours for 100,000 points: {1000 * slowest[0]:.0f} ms ({slowest[1]})")


if __name__ == "__main__":
    main()
