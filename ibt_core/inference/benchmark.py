"""Timing a model on this machine."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import psutil
import torch

from ibt_core.geometry.prepare import prepare_scan
from ibt_core.inference.devices import choose_device, choose_precision
from ibt_core.inference.heads import name_parts
from ibt_core.inference.model import Model, load_model
from ibt_core.models import ModelSource
from ibt_core.progress import Progress, no_progress
from ibt_core.synthetic import make_shape

_GPU_BATCH = 32
_BASE_POINTS = 100_000


@dataclass(frozen=True)
class Timing:
    work: str
    path: str
    """The device and precision, and whether the pass is fused."""
    seconds: float
    """The fastest of the repeats."""
    peak_bytes: int
    """The most memory that the work added: on a CUDA device for its passes, else in this process."""
    agreement: float | None = None
    """The share of labels equal to those of float32 on the CPU."""


def synthetic_scan(points: int) -> np.ndarray:
    """(points, 3) a synthetic chair. A large one repeats a smaller one with a scanner's noise."""
    base = make_shape("chair", 0, min(points, _BASE_POINTS)).xyz
    xyz = np.random.default_rng(0).normal(0, 0.002 * np.ptp(base), (points, 3))
    for start in range(0, points, len(base)):
        xyz[start : start + len(base)] += base[: points - start]
    return xyz


def measure(work: Callable[[], object], repeats: int, cuda: torch.device | None = None) -> tuple[float, int]:
    """The best time of `work` in seconds, and the memory that a run before those added, in bytes."""
    with _peak_memory(cuda) as peak:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times), peak[0]


def benchmark(
    source: ModelSource, device: str, sizes: Sequence[int], repeats: int = 3, progress: Progress = no_progress
) -> Iterator[Timing]:
    """Time one pass on each path that `device` has, then whole predictions of `sizes` points."""
    reference, target = load_model(source, "cpu", precision="float32"), choose_device(device)
    prepared = prepare_scan(synthetic_scan(4 * reference.card.preparation.points), reference.card.preparation)
    cloud = prepared.points[prepared.sample(reference.card.preparation.points)][None]
    category = reference.card.categories[
        int(reference.runner.passes(cloud, reference.card.config.k).class_logits.argmax())
    ].name
    expected = _one_pass(reference, cloud, category)
    cuda = target if target.type == "cuda" else None
    fastest = _name(choose_precision("auto", target))
    paths = dict.fromkeys([("float32", False), (fastest, False), (fastest, cuda is not None)])
    for precision, fused in paths:
        progress(0.0, f"Passes in {precision}")
        model = load_model(source, device, precision=precision, fused=fused)
        for batch in (1,) if target.type == "cpu" else (1, _GPU_BATCH):
            work = partial(_one_pass, model, cloud.repeat(batch, 0), category)
            measured = measure(work, repeats, cuda)
            agreement = float((work() == expected).mean())
            yield Timing(f"one pass, batch {batch}", _path(model) + ", fused" * fused, *measured, agreement)
    model = load_model(source, device)
    for done, size in enumerate(sizes):
        progress((done + 1) / (len(sizes) + 1), f"{size:,} points")
        xyz = synthetic_scan(size)
        yield Timing(
            f"predict, {size:,} points", _path(model), *measure(partial(model.predict, xyz), repeats)
        )
        if size <= _BASE_POINTS:
            decode = partial(model.decode, model.encode(xyz))
            yield Timing(f"change category, {size:,} points", _path(model), *measure(decode, repeats))
            yield Timing(
                f"inspect, {size:,} points",
                f"{model.device}, float32",
                *measure(partial(model.inspect, xyz), repeats),
            )


def _one_pass(model: Model, clouds: np.ndarray, category: str) -> np.ndarray:
    """(V, n) part labels, or a classifier's (V, 1) classes."""
    passes = model.runner.passes(clouds, model.card.config.k)
    if model.card.task == "classes":
        return passes.class_logits.argmax(1)[:, None]
    return name_parts(model.runner, model.card, passes, category).logits.argmax(1).reshape(len(clouds), -1)


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _path(model: Model) -> str:
    return f"{model.device}, {_name(model.runner.dtype)}"


@contextmanager
def _peak_memory(cuda: torch.device | None) -> Iterator[list[int]]:
    """A list whose one item, after the block, is the most bytes that the block added."""
    peak = [0]
    if cuda:
        torch.cuda.reset_peak_memory_stats(cuda)
        before = torch.cuda.memory_allocated(cuda)
        yield peak
        peak[0] = torch.cuda.max_memory_allocated(cuda) - before
        return
    process, done = psutil.Process(), threading.Event()
    before = process.memory_info().rss

    def watch() -> None:
        while not done.wait(0.002):
            peak[0] = max(peak[0], process.memory_info().rss - before)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
