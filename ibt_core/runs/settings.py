"""Every setting of a training run, once. The command's options and the dialog's fields come from here."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from ibt_core.config import MOST_POINTS_IN_A_PASS, MOST_VOTES, UP_AXES
from ibt_core.errors import IbtError

Choices = Mapping[str, Any]
"""The settings that the user gave. The preset, the data and the machine decide the rest."""


@dataclass(frozen=True)
class Setting:
    """What the interfaces know about one field of `Settings`."""

    name: str
    kind: Any
    group: str
    label: str
    help: str
    low: float = 0
    high: float = math.inf
    zero: str = ""
    """What a value of zero stands for, if anything."""

    @property
    def options(self) -> tuple[str, ...]:
        return UP_AXES if self.name == "up" else get_args(self.kind)

    @property
    def flag(self) -> str:
        return "--from" if self.name == "start_from" else "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> None:
        if self.options:
            if value not in self.options:
                raise IbtError(f"{self.flag} must be one of {', '.join(self.options)}, not {value!r}.")
        elif self.kind in (int, float):
            if not (isinstance(value, (int, self.kind)) and self.low <= value <= self.high):
                number = "a whole number" if self.kind is int else "a number"
                raise IbtError(
                    f"{self.flag} must be {number} from {self.low:g} to {self.high:g}, not {value!r}."
                )
        elif not isinstance(value, self.kind):
            raise IbtError(f"{self.flag} must be a {self.kind.__name__}, not {value!r}.")


def _setting(default: Any, *about: Any, zero: str = "") -> Any:
    return field(default=default, metadata={"about": about, "named": {"zero": zero}})


@dataclass(frozen=True)
class Settings:
    """The defaults here are our recipe from scratch, at full size."""

    # fmt: off
    preset: Literal["fine-tune", "scratch", "paper"] = _setting(
        "scratch", "Main", "Recipe",
        "fine-tune: adapt a trained model (the default). scratch: our recipe. paper: the paper's recipe.")
    start_from: str = _setting(
        "", "Main", "Start from", "The first weights: a bundled model's name, a file or a run folder.")
    epochs: int = _setting(0, "Main", "Epochs", "Train for this many passes over the training scans.", 0, 1e6)
    minutes: float = _setting(0.0, "Main", "Minutes", "Train for this long, in place of --epochs.", 0, 1e6)
    orientation: Literal["any", "upright", "aligned"] = _setting(
        "any", "Main", "Orientation",
        "any: ignore the pose. upright: keep the up axis, at any heading. aligned: keep the whole pose.")
    up: str = _setting("z", "Main", "Up axis", "The axis that points up, where the orientation is kept.")

    task: Literal["parts", "classes"] = _setting(
        "parts", "Data", "Task", "Label each point, or each whole scan. By default, what the data offers.")
    category: str = _setting("", "Data", "Only category", "Train on the scans of this one category.")
    validation: float = _setting(
        0.1, "Data", "Validation share",
        "The share of scans set aside to choose the checkpoint, where the data has no val split. "
        "0 trains on them, and on val too.", 0, 0.5, zero="none")
    max_scans: int = _setting(
        0, "Data", "Most scans", "Read no more training scans than this. 0 reads all.", 0, 1e7, zero="all")
    balance: float = _setting(
        0.3, "Data", "Category balance", "A scan's weight is (size of its category) ^ -balance.", 0, 1)
    seed: int = _setting(0, "Data", "Seed", "Decides the split, new weights and every batch.", 0, 2**31 - 1)

    points: int = _setting(1024, "Network", "Points", "Points in one pass.", 16, MOST_POINTS_IN_A_PASS)
    k: int = _setting(80, "Network", "Neighbours (k)", "Neighbours of each point (Table V).", 1, 256)
    predict_points: int = _setting(
        0, "Network", "Points to predict with",
        "Points in a pass of the trained model; k grows with them. 0 takes --points.",
        0, MOST_POINTS_IN_A_PASS, zero="the same")
    votes: int = _setting(2, "Network", "Votes", "Passes of the trained model over a scan.", 1, MOST_VOTES)
    dropout: float = _setting(0.3, "Network", "Dropout", "Dropout in the heads.", 0, 0.9)

    position_encoding: bool = _setting(
        True, "Ablations", "Relative position encoding", "Eq. 1. Off in models B and C of Table IV.")
    pooling: bool = _setting(True, "Ablations", "Feature pooling", "Eqs. 2 to 4. Off in model C of Table IV.")
    transformer: bool = _setting(True, "Ablations", "Transformer", "Eqs. 5 to 11. Off in model A.")
    max_pooling: bool = _setting(True, "Ablations", "Max pooling", "One branch of eq. 4 (Table V).")
    attention_pooling: bool = _setting(True, "Ablations", "Attention pooling", "The other branch (Table V).")
    gates: bool = _setting(True, "Ablations", "Gates W", "Eq. 7 (Table V).")
    position_embedding: bool = _setting(True, "Ablations", "Position embedding", "Eq. 5 (Table V).")

    optimiser: Literal["muon", "adamw", "sgd"] = _setting(
        "muon", "Optimiser", "Optimiser", "muon: Muon for the hidden matrices and AdamW for the rest.")
    learning_rate: float = _setting(3e-3, "Optimiser", "Learning rate", "At its peak.", 1e-7, 1e6)
    schedule: Literal["linear", "cosine"] = _setting(
        "linear", "Optimiser", "Schedule",
        "linear: 2% warm-up, flat to 20%, then down to zero. cosine: down to a hundredth.")
    batch_size: int = _setting(32, "Optimiser", "Batch size", "Scans in one step of one process.", 2, 4096)
    momentum: float = _setting(0.95, "Optimiser", "Momentum", "Of Muon or SGD.", 0, 0.999)
    weight_decay: float = _setting(
        0.1, "Optimiser", "Weight decay", "Of the hidden matrices; with SGD, of all.", 0, 1)
    muon_block: int = _setting(
        0, "Optimiser", "Muon block",
        "Orthogonalise this many rows at a time, which is cheaper. 0 takes them all.", 0, 1024, zero="whole")
    frozen_norm: float = _setting(
        0.0, "Optimiser", "Frozen BatchNorm",
        "The last share of the run, in which BatchNorm uses running statistics, for small batches.", 0, 1)

    smoothing: float = _setting(0.05, "Loss", "Label smoothing", "Of the cross-entropy.", 0, 0.9)
    iou_weight: float = _setting(0.5, "Loss", "Soft IoU", "Weight of the soft IoU of the parts.", 0, 100)
    category_weight: float = _setting(
        0.1, "Loss", "Category", "Weight of detecting the category, when there are parts too.", 0, 100)
    up_weight: float = _setting(
        0.3, "Loss", "Up direction", "Weight of finding the up direction, when the data gives it.", 0, 100)

    stretch: float = _setting(1.2, "Augmentation", "Stretch", "Largest factor along an axis.", 1, 4)
    bend: float = _setting(0.0, "Augmentation", "Bend", "Size of a smooth warp, in radii of the scan.", 0, 1)
    tilt: float = _setting(0.0, "Augmentation", "Tilt", "Largest turn out of the frame, in degrees.", 0, 180)
    shift: float = _setting(0.0, "Augmentation", "Shift", "Largest shift, in radii of the scan.", 0, 1)
    mirror: bool = _setting(True, "Augmentation", "Mirror", "Mirror aligned scans left to right.")
    views: float = _setting(0.2, "Augmentation", "One-sided views", "Share seen from one side.", 0, 1)
    cuts: float = _setting(0.08, "Augmentation", "Cuts", "Share of scans that lose a piece.", 0, 1)
    noise: float = _setting(0.3, "Augmentation", "Noise", "Share of scans with up to 0.015 radii.", 0, 1)
    strays: float = _setting(0.1, "Augmentation", "Strays", "Share of scans with 1% stray points.", 0, 1)

    device: str = _setting("auto", "Machine", "Device", "auto, cpu, cuda, cuda:1 or mps.")
    precision: Literal["auto", "float32", "bfloat16"] = _setting(
        "auto", "Machine", "Precision", "auto: bfloat16 where the device computes it natively.")
    threads: int = _setting(0, "Machine", "CPU threads", "0 uses every core.", 0, 1024, zero="all")
    # fmt: on

    def __post_init__(self) -> None:
        check_choices(vars(self))
        if not (self.epochs or self.minutes):
            raise IbtError("The budget must be more than zero: give --epochs or --minutes.")
        if self.k > self.points:
            raise IbtError(f"--k ({self.k}) cannot be more than --points ({self.points}).")


SETTINGS = {
    item.name: Setting(item.name, item.type, *item.metadata["about"], **item.metadata["named"])
    for item in fields(Settings)
}
SWITCHES = tuple(name for name, setting in SETTINGS.items() if setting.group == "Ablations")
RESUMABLE = ("epochs", "minutes", "learning_rate", "batch_size", "device", "precision", "threads")
"""What may change when a run is resumed."""

ABLATIONS: dict[str, Choices] = {
    "Full model (D)": {},
    "A: no transformer": {"transformer": False},
    "B: no position encoding": {"position_encoding": False},
    "C: transformer only": {"position_encoding": False, "pooling": False},
    "Without max pooling": {"max_pooling": False},
    "Without attention pooling": {"attention_pooling": False},
    "Without W": {"gates": False},
    "Without position embedding": {"position_embedding": False},
    **{f"k = {k}": {"k": k} for k in (10, 20, 40, 60)},
}
"""The rows of the paper's Tables IV and V."""


def check_choices(choices: Choices) -> None:
    for name, value in choices.items():
        if name not in SETTINGS:
            raise IbtError(f"There is no setting {name!r}. Choose from: {', '.join(SETTINGS)}.")
        SETTINGS[name].check(value)
    if choices.get("epochs") and choices.get("minutes"):
        raise IbtError("Give the budget as --epochs or as --minutes, not both.")


def with_choices(values: Choices, choices: Choices) -> dict[str, Any]:
    """`values` overridden by `choices`. A budget of either kind replaces one of the other."""
    budget = {"epochs": 0, "minutes": 0.0} if "epochs" in choices or "minutes" in choices else {}
    return {**values, **budget, **choices}
