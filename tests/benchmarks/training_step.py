"""A training step's time and memory against the direct form's: parts, 1,024 points, k = 80.

python -m tests.benchmarks.training_step [--batch 4] [--device cpu] [--forms float32 bfloat16 compiled]
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import torch

from ibt_core.config import NetworkConfig
from ibt_core.nn import IBTNetwork
from tests.core.nn.direct_form import direct_form

FORMS = ("float32", "bfloat16", "compiled")


def peak_bytes(device):
    if device == "cuda":
        return torch.cuda.max_memory_allocated()
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(form, batch, device, steps):
    """The quickest step's seconds, the memory that steps add, and the first step's seconds and loss."""
    torch.manual_seed(0)
    # On one thread, CPU time is the same measure, and other programs do not disturb it.
    clock = time.process_time if device == "cpu" and torch.get_num_threads() == 1 else time.perf_counter
    network = IBTNetwork(NetworkConfig(dropout=0.0)).to(device)
    optimiser = torch.optim.SGD(network.parameters(), 1e-3, 0.9)
    xyz = torch.nn.functional.normalize(torch.randn(batch, 1024, 3, device=device), dim=2)
    category, labels = (torch.randint(16, shape, device=device) for shape in ((batch,), (batch * 1024,)))
    forward = partial(direct_form, network) if form == "direct" else network
    if form == "compiled":
        forward = torch.compile(forward)
    before, seconds, losses = peak_bytes(device), [], []
    for _ in range(steps):
        started = clock()
        with torch.autocast(device, torch.bfloat16, form in ("bfloat16", "compiled")):
            classes, parts, _ = forward(xyz, category)
            loss = torch.nn.functional.cross_entropy(parts.flatten(0, 1), labels) + classes.square().mean()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        seconds.append(clock() - started)
    return min(seconds), peak_bytes(device) - before, seconds[0], losses[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS[:2])
    options, direct = parser.parse_args(), None
    for form in ("direct", *options.forms):
        # A process for each, because a peak of memory cannot be reset.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            work = child.submit(measure, form, options.batch, options.device, options.steps)
            seconds, memory, first, loss = work.result()
        direct = direct or (seconds, memory)
        print(
            f"{form:8} {seconds:6.2f} s ({direct[0] / seconds:.1f}x)  {memory / 1e9:5.2f} GB "
            f"({memory / direct[1]:.0%})  first step {first:.1f} s, loss {loss:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
