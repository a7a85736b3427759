"""A training step's time and memory against the direct form's: parts, 1,024 points, k = 80, float32.

python -m tests.benchmarks.training_step [--batch 4] [--device cpu]
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import torch

from ibt_core.config import NetworkConfig
from ibt_core.nn import IBTNetwork
from tests.core.nn.direct_form import direct_form


def peak_bytes(device):
    if device == "cuda":
        return torch.cuda.max_memory_allocated()
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(direct, batch, device, steps):
    """The quickest step's seconds, the memory that steps add to the peak, and the first loss."""
    torch.manual_seed(0)
    # On one thread, CPU time is the same measure, and other programs do not disturb it.
    clock = time.process_time if device == "cpu" and torch.get_num_threads() == 1 else time.perf_counter
    network = IBTNetwork(NetworkConfig(dropout=0.0)).to(device)
    optimiser = torch.optim.SGD(network.parameters(), 1e-3, 0.9)
    xyz = torch.nn.functional.normalize(torch.randn(batch, 1024, 3, device=device), dim=2)
    category, labels = (torch.randint(16, shape, device=device) for shape in ((batch,), (batch * 1024,)))
    before, seconds, losses = peak_bytes(device), [], []
    for _ in range(steps):
        started = clock()
        classes, parts, _ = direct_form(network, xyz, category) if direct else network(xyz, category)
        loss = torch.nn.functional.cross_entropy(parts.flatten(0, 1), labels) + classes.square().mean()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        seconds.append(clock() - started)
    return min(seconds), peak_bytes(device) - before, losses[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--steps", type=int, default=2)
    options, results = parser.parse_args(), []
    for name in ("direct", "ours"):
        # A process for each, because a peak of memory cannot be reset.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            work = child.submit(measure, name == "direct", options.batch, options.device, options.steps)
            results.append(work.result())
        seconds, memory, loss = results[-1]
        print(f"{name:6}  {seconds:6.2f} s  {memory / 1e9:5.2f} GB  first loss {loss:.4f}")
    direct, ours = results
    print(f"{direct[0] / ours[0]:.1f}x as fast, in {ours[1] / direct[1]:.0%} of the memory")


if __name__ == "__main__":
    main()
