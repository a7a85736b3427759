"""One training job from its first file to its last: the function behind `ibt train` and the Train dialog."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from os import PathLike
from typing import Any

import torch

from ibt_core.datasets import Dataset, open_dataset
from ibt_core.errors import FileError, IbtError
from ibt_core.inference.devices import choose_device, choose_precision
from ibt_core.nn import load_network
from ibt_core.progress import Progress, no_progress
from ibt_core.ranks import Ranks, join_ranks
from ibt_core.runs.events import Listener, Note, Stopped
from ibt_core.runs.folder import Run, RunConfig, Status
from ibt_core.runs.presets import choose_settings
from ibt_core.runs.settings import RESUMABLE, SETTINGS, Choices, Settings, check_choices, with_choices
from ibt_core.runs.speed import Machine
from ibt_core.training.checkpoints import load_resume
from ibt_core.training.failures import explain
from ibt_core.training.loop import Trainer
from ibt_core.training.material import model_card, new_material, resumed_material
from ibt_core.training.recorder import recording
from ibt_core.training.start import starting_network


def train(
    data: str | PathLike[str] | Dataset,
    out: str | PathLike[str],
    *,
    resume: bool = False,
    listen: Listener = lambda event: None,
    keep_going: Callable[[], bool] = lambda: True,
    progress: Progress = no_progress,
    **choices: Any,
) -> Run:
    """Train on `data`, and return the run in the folder `out`, which `load_model` takes.

    `choices` are fields of `Settings`, such as `minutes=5`; the preset gives the rest. `resume` carries on
    with the run in `out`, if there is one. `keep_going` is asked before each step: it may wait, which pauses
    the run, or return False, which saves it and returns.
    """
    choices = {name: str(value) if isinstance(value, PathLike) else value for name, value in choices.items()}
    check_choices(choices)
    dataset, run = data if isinstance(data, Dataset) else open_dataset(data), Run(out)
    with join_ranks() as ranks, ExitStack() as stack:
        if ranks.first:
            stack.enter_context(run.claimed())
        else:
            listen, progress = lambda event: None, no_progress
        stored = ranks.agree(_stored_config(run, resume, choices) if ranks.first else None)
        if stored and ranks.agree(ranks.first and run.status().state == "finished"):
            listen(
                Note("This run has finished. To train its model further, start a new run with --from.", True)
            )
            return run
        wanted = stored.settings.device if stored else choices.get("device", "auto")
        device = choose_device(ranks.device(wanted))
        machine = Machine.here(gpu=device.type != "cpu")
        settings = stored.settings if stored else choose_settings(dataset, dataset.task, machine, choices)
        if settings.threads:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(settings.threads)

        def reading(fraction: float, step: str) -> None:
            if not keep_going():
                raise Stopped("Stopped before training began.")
            progress(fraction, step)

        try:
            resumed = ranks.agree(
                load_resume(run.resume_file) if stored and ranks.first and run.resume_file.is_file() else None
            )
            base = load_network(settings.start_from) if settings.start_from and not resumed else None
            if stored:
                material = resumed_material(dataset, stored, ranks, reading)
            else:
                material = new_material(dataset, run, machine, choices, ranks, reading)
            config, settings = material.config, material.config.settings
            card = (
                resumed.card if resumed else model_card(dataset, run, material, base.card if base else None)
            )
            network = resumed.network() if resumed else starting_network(card, settings.seed, base)
            if ranks.first:
                run.write_config(config)
                run.write_status(replace(run.status(), state="running", message=""))
                listen = stack.enter_context(
                    recording(run, config, resumed.place.step if resumed else 0, listen)
                )
            dtype = _training_dtype(settings, device)
            for note in [*material.notes, _opening(config, ranks, device, dtype, bool(resumed))]:
                listen(note)
            Trainer(
                run,
                config,
                card,
                network,
                material.train,
                material.held_out,
                resumed,
                ranks,
                device,
                dtype,
                listen,
            ).fit(keep_going, progress)
        except Exception as error:
            explained = explain(error, run, settings)
            if ranks.first and run.exists() and not isinstance(error, Stopped):
                _mark_failed(run, str(explained or f"Unexpected {type(error).__name__}: {error}"))
            if explained is None or explained is error:
                raise
            raise explained from error
    return run


def _stored_config(run: Run, resume: bool, choices: Choices) -> RunConfig | None:
    """The config of the run to resume, with what the user has changed; None for a new run."""
    if not run.exists():
        if run.best.exists() or run.last.exists():
            raise FileError(run.path, "holds a model that a new run would replace. Choose another folder.")
        return None
    if not resume:
        raise FileError(
            run.path, "already holds a run. Add --resume to carry on with it, or choose another folder."
        )
    config = run.config()
    for name, value in choices.items():
        if name not in RESUMABLE and value != getattr(config.settings, name):
            raise IbtError(
                f"{SETTINGS[name].flag} cannot change when a run is resumed: it was "
                f"{getattr(config.settings, name)}. These can: "
                f"{', '.join(SETTINGS[name].flag for name in RESUMABLE)}."
            )
    return replace(config, settings=Settings(**with_choices(asdict(config.settings), choices)))


def _training_dtype(settings: Settings, device: torch.device) -> torch.dtype:
    """Never float16, whose gradients would underflow."""
    if settings.precision == "auto" and device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return choose_precision(settings.precision, device)


def _opening(
    config: RunConfig, ranks: Ranks, device: torch.device, dtype: torch.dtype, resumed: bool
) -> Note:
    settings, threads = config.settings, torch.get_num_threads()
    where = f"{threads} CPU thread{'s' * (threads > 1)}" if device.type == "cpu" else str(device)
    return Note(
        f"{'Resuming' if resumed else 'Training'} on {len(config.train):,} scans: {settings.points} points, "
        f"k = {settings.k}, batch {settings.batch_size}, {str(dtype).removeprefix('torch.')}, {where}"
        + f" in each of {ranks.size} processes"
        * (ranks.size > 1)
    )


def _mark_failed(run: Run, message: str) -> None:
    # On a full disk this fails too. The run then shows as interrupted, and resumes all the same.
    with suppress(IbtError):
        earlier = run.status()
        run.write_status(Status("failed", earlier.fraction, earlier.score, message))
