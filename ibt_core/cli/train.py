"""`ibt train`: train or fine-tune a model. Its options are made from the table of settings."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import field, make_dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from ibt_core.cli.console import err, out, print_json, progress_bar, warn
from ibt_core.datasets import open_dataset
from ibt_core.ranks import join_ranks
from ibt_core.runs.command import train_command
from ibt_core.runs.events import Event, Note
from ibt_core.runs.settings import SETTINGS, Setting, check_choices

_STOPPED = 130
_GROUPS = {name: Group.create_ordered(name) for name in dict.fromkeys(s.group for s in SETTINGS.values())}


def _option(setting: Setting) -> tuple[str, Any, Any]:
    negative = f"--no-{setting.flag[2:]}" if setting.kind is bool else ()
    about = Parameter(name=setting.flag, negative=negative, help=setting.help, group=_GROUPS[setting.group])
    return setting.name, Annotated[setting.kind | None, about], field(default=None)


Options: Any = make_dataclass("Options", map(_option, SETTINGS.values()), frozen=True)
Options.__module__ = __name__  # Otherwise it is "types", and cyclopts does not look into builtin types.
_NOTHING_GIVEN = Options()


def train(
    data: Annotated[Path, Parameter(group=_GROUPS["Main"])],
    /,
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"), group=_GROUPS["Main"])],
    resume: Annotated[bool, Parameter(group=_GROUPS["Main"])] = False,
    json: Annotated[bool, Parameter(group=_GROUPS["Main"])] = False,
    options: Annotated[Options, Parameter(name="*")] = _NOTHING_GIVEN,
) -> int:
    """Train a model on labelled scans. The preset, the data and this machine decide what is not given.

    Ctrl+C saves the run and stops. Under torchrun, the processes train one model together.

    Parameters
    ----------
    data
        A folder of labelled scans, one folder per class, or a benchmark's folder.
    output
        The run's folder. Other commands take it as --model.
    resume
        Carry on with the run in that folder, if there is one.
    json
        Print the outcome as one JSON object.
    """
    choices = {name: value for name, value in vars(options).items() if value is not None}
    check_choices(choices)
    dataset = open_dataset(data)

    from ibt_core import training

    with join_ranks() as ranks, progress_bar() as progress, _until_interrupted() as keep_going:
        run = training.train(
            dataset,
            output,
            resume=resume,
            listen=_print_note,
            keep_going=keep_going,
            progress=progress,
            **choices,
        )
    if not ranks.first:
        return 0
    config, status = run.config(), run.status()
    if json:
        outcome = {"run": str(run.path), "model": str(run.best), "state": status.state, "score": status.score}
        print_json(outcome | {"measure": config.score_name, "scored_on": config.scored_on})
    else:
        out.print(f"{run.best}: {config.score_name} {status.score:.1f} on {config.scored_on}")
    if status.state == "finished":
        return 0
    warn(f"Stopped at {status.fraction:.0%}. To carry on: {train_command(data, output, {})} --resume")
    return _STOPPED


def _print_note(event: Event) -> None:
    if isinstance(event, Note):
        (warn if event.warning else err.print)(event.text)


@contextmanager
def _until_interrupted() -> Iterator[Callable[[], bool]]:
    """A `keep_going` that turns False at the first Ctrl+C or SIGTERM. A second Ctrl+C does not wait."""
    interrupted = threading.Event()

    def interrupt(number: int, frame: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    earlier = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: not interrupted.is_set()
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
