"""From the user's few choices to every setting, by preset, data and machine."""

from typing import Any

from ibt_core.datasets import Dataset
from ibt_core.errors import IbtError
from ibt_core.models import DEFAULT_MODEL, read_card
from ibt_core.runs.settings import SWITCHES, Choices, Settings, check_choices, with_choices
from ibt_core.runs.speed import Machine, scans_per_second

PRESETS = {
    "fine-tune": "Fine-tune a model on my data",
    "scratch": "From scratch, with our recipe",
    "paper": "The paper's exact recipe",
}
DEFAULT_PRESET = "fine-tune"

_LARGE_PART = 0.15
_WHOLE_SURFACES = {"views": 0.0, "cuts": 0.0, "noise": 0.0, "strays": 0.0}
# Each entry applies, in this order, when all the words of its key describe the run.
_RECIPES: dict[str, dict[str, Any]] = {
    "classes": {"k": 40, "smoothing": 0.2},
    "cpu": {"muon_block": 64},
    "scratch gpu": {"epochs": 60},
    "scratch classes": {"weight_decay": 0.2},
    "scratch classes gpu": {"dropout": 0.5},
    "scratch classes aligned": {"stretch": 1.5, "shift": 0.2},
    "scratch cpu": {"minutes": 30.0, "points": 256, "k": 20, "batch_size": 16, "dropout": 0.1, "votes": 8},
    "scratch cpu classes": {"k": 12},
    "aligned": _WHOLE_SURFACES,
    "fine-tune": {
        "minutes": 3.0, "learning_rate": 1e-3, "momentum": 0.9, "dropout": 0.0, "batch_size": 16, "votes": 4,
        "views": 0.0, "strays": 0.0,
    },
    "fine-tune parts": {"learning_rate": 2.5e-3, "smoothing": 0.02, "iou_weight": 1.0, "bend": 0.1},
    "fine-tune classes": {"dropout": 0.3, "smoothing": 0.1},
    "fine-tune cpu": {"votes": 8, "frozen_norm": 0.5, "muon_block": 32},
    "fine-tune cpu parts": {"points": 512, "k": 16, "batch_size": 3, "predict_points": 1024},
    # A few scans show a few principal frames, and the model would lean on them.
    "fine-tune parts any": {"tilt": 60.0},
    # Large parts show in half the points. Twice the scans then fit in a step, enough to learn every pose.
    "fine-tune cpu parts large": {"points": 256, "k": 12, "batch_size": 6},
    "fine-tune cpu parts large any": {"tilt": 180.0},
    "fine-tune cpu classes": {"points": 256, "k": 12},
    # A model that was trained on this very benchmark has little to learn and much to forget.
    "fine-tune seen": {"learning_rate": 3e-4, "tilt": 0.0},
    "paper": {
        "epochs": 250, "optimiser": "sgd", "learning_rate": 0.1, "momentum": 0.9, "weight_decay": 1e-4,
        "schedule": "cosine", "smoothing": 0.2, "dropout": 0.5, "iou_weight": 0.0, "category_weight": 0.0,
        "up_weight": 0.0, "balance": 0.0, "stretch": 1.0, "mirror": False, **_WHOLE_SURFACES,
    },
}  # fmt: skip
_OPTIMISERS = {
    "sgd": {"learning_rate": 0.1, "momentum": 0.9, "weight_decay": 1e-4},
    "adamw": {"learning_rate": 1e-3},
    "muon": {"learning_rate": 3e-3, "momentum": 0.95, "weight_decay": 0.1},
}


def choose_settings(
    dataset: Dataset, task: str, machine: Machine, choices: Choices, smallest_share: float = 0.0
) -> Settings:
    """Every setting of a run for `task`, which is what the data offers unless `choices` names one.

    `smallest_share` is that of the rarest part, once the scans have been read.
    """
    check_choices(choices)
    preset, task = choices.get("preset", DEFAULT_PRESET), choices.get("task", task)
    orientation = choices.get("orientation", "aligned" if preset == "paper" else "any")
    values = {"preset": preset, "task": task, "orientation": orientation, "up": dataset.up or "z"}
    words = {preset, task, orientation, "gpu" if machine.gpu else "cpu"}
    if smallest_share >= _LARGE_PART and not dataset.benchmark and "points" not in choices:
        words.add("large")
    if start_from := choices.get("start_from", DEFAULT_MODEL if preset == "fine-tune" else ""):
        base = read_card(start_from)
        values |= {"start_from": start_from} | {name: getattr(base.config, name) for name in SWITCHES}
        if dataset.benchmark in base.training.get("seen", {}).get("splits", {}) and base.task == task:
            words.add("seen")
    elif preset == "fine-tune":
        raise IbtError("Fine-tuning needs a model to start from. Give --from, or choose --preset scratch.")
    for key, recipe in _RECIPES.items():
        if words.issuperset(key.split()):
            values |= recipe

    usual = Settings(**values)
    if choices.get("optimiser", usual.optimiser) != usual.optimiser:
        values |= _OPTIMISERS[choices["optimiser"]]
    if "points" in choices:
        # A neighbourhood should cover as much of the surface at any number of points.
        values["k"] = min(max(round(usual.k * choices["points"] / usual.points), 4), 256)
        values["predict_points"] = 0
    settings = Settings(**with_choices(values, choices))

    if dataset.benchmark and settings.minutes and not machine.gpu:
        # Reading scans that a short run will never reach would take longer than the run.
        # The recipe's usual speed decides, so that its ablations all read the same scans.
        reached = int(2 * 60 * settings.minutes * scans_per_second(usual, machine, measured=False))
        if reached < len(dataset.scans) // 2:
            values["max_scans"] = max(round(reached, -2), 100)
    return Settings(**with_choices(values, choices))
