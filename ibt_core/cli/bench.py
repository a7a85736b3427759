"""`ibt bench`: how fast a model runs on this machine."""

import platform
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter
from rich import box
from rich.table import Table

from ibt_core.cli.console import out, print_json, progress_bar
from ibt_core.errors import IbtError
from ibt_core.io import MAX_POINTS
from ibt_core.models import DEFAULT_MODEL, read_card

_FEWEST_POINTS = 100


def bench(
    *,
    model: str = DEFAULT_MODEL,
    device: str = "auto",
    points: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = (
        2_000,
        100_000,
        1_000_000,
        10_000_000,
    ),
    repeats: int = 3,
    json: bool = False,
) -> None:
    """Time a model on synthetic chairs, with peak memory, and check each fast path against float32.

    Parameters
    ----------
    model
        A bundled model's name, a model file or a run folder.
    device
        auto, cpu, cuda or mps.
    points
        The sizes of scan to predict.
    repeats
        How often each is timed. The fastest counts.
    json
        Print the result as one JSON object.
    """
    card = read_card(model)
    if repeats < 1 or not all(_FEWEST_POINTS <= size <= MAX_POINTS for size in points):
        raise IbtError(f"--repeats must be at least 1, and --points from {_FEWEST_POINTS} to {MAX_POINTS:,}.")

    import torch

    from ibt_core.inference.benchmark import benchmark
    from ibt_core.inference.devices import available_devices, choose_device

    machine = {
        "device": available_devices()[str(choose_device(device))],
        "system": f"{platform.system()} {platform.machine()}",
        "threads": torch.get_num_threads(),
        "torch": str(torch.__version__),
    }
    with progress_bar() as progress:
        timings = list(benchmark(model, device, points, repeats, progress))
    if json:
        print_json({"model": card.name, **machine, "timings": [asdict(timing) for timing in timings]})
        return
    out.print(f"{card.name}: passes of {card.preparation.points:,} points, k = {card.config.k}")
    out.print("{device}, {system}, {threads} threads, torch {torch}".format(**machine))
    table = Table("Work", "Path", box=box.SIMPLE_HEAD)
    for heading in ("ms", "Added MB", "Same labels"):
        table.add_column(heading, justify="right")
    for timing in timings:
        agreement = "" if timing.agreement is None else f"{timing.agreement:.1%}"
        table.add_row(
            timing.work,
            timing.path,
            f"{1000 * timing.seconds:,.1f}",
            f"{timing.peak_bytes / 1e6:,.0f}",
            agreement,
        )
    out.print(table)
