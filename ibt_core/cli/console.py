"""What every subcommand prints the same way. Results go to standard output, all else to standard error."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from ibt_core.progress import Progress

# Markup is off, so that file and part names stay text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def print_json(result: dict[str, object]) -> None:
    sys.stdout.write(json.dumps(result, indent=2, allow_nan=False) + "\n")


def warn(text: str) -> None:
    err.print(text, style="yellow")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error that goes away when the work ends."""
    from rich import progress

    with progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=err,
        transient=True,
        disable=not err.is_terminal,
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda fraction, step: bar.update(task, completed=fraction, description=step)
