"""Tasks that run a model, in a child that keeps it warm. Only there does `load_model` bring in torch."""

import time
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import ibt_core
from ibt_app.workers.child import Link
from ibt_core.cloud import Cloud
from ibt_core.inspection import Inspection
from ibt_core.models import model_path
from ibt_core.results import Prediction

if TYPE_CHECKING:
    from ibt_core.inference import Model


class ModelChoice(NamedTuple):
    model: str
    device: str


class Shape(NamedTuple):
    """What a model needs of a scan."""

    xyz: np.ndarray
    faces: np.ndarray | None = None
    up: str | None = None
    serial: int | None = None
    """The same number means the same points, so that the child may reuse its pass over them."""
    rows: np.ndarray | None = None
    """To predict for only these points."""


_last_encoding: dict[tuple[object, ...], Any] = {}


def warm_model(choice: ModelChoice) -> "Model":
    """The model, loaded again only when its file has changed, as a running job's checkpoint does."""
    return _load(choice, model_path(choice.model).stat().st_mtime_ns)


@lru_cache(maxsize=3)
def _load(choice: ModelChoice, modified: int) -> "Model":
    return ibt_core.load_model(choice.model, device=choice.device)


def start(link: Link, choice: ModelChoice) -> dict[str, str]:
    """Load the model ahead of the first scan, and name the devices that can run it."""
    link.progress(0, "Loading the model")
    warm_model(choice)
    return ibt_core.available_devices()


def predict(link: Link, choice: ModelChoice, shape: Shape, category: str | None) -> Prediction:
    model = warm_model(choice)
    key = (model, shape.serial, shape.up)
    if shape.serial is None or key not in _last_encoding:
        _last_encoding.clear()
        xyz = shape.xyz if shape.rows is None else shape.xyz[shape.rows]
        _last_encoding[key] = model.encode(xyz, faces=shape.faces, up=shape.up, progress=link.progress)
    return model.decode(_last_encoding[key], category)


def timed_predict(
    link: Link, choice: ModelChoice, shape: Shape, category: str | None
) -> tuple[Prediction, float]:
    """With the seconds that it took once the model was loaded."""
    warm_model(choice)
    started = time.perf_counter()
    return predict(link, choice, shape, category), time.perf_counter() - started


def inspect(link: Link, choice: ModelChoice, shape: Shape, category: str | None) -> Inspection:
    model = warm_model(choice)
    return model.inspect(shape.xyz, category=category, faces=shape.faces, up=shape.up, progress=link.progress)


def what_if(
    link: Link, choice: ModelChoice, seen: Inspection, gates: dict[int, dict[int, float]]
) -> Inspection:
    return warm_model(choice).what_if(seen, gates)


def export(link: Link, path: Path, seen: Inspection, cloud: Cloud, point: int, channel: int | None) -> None:
    from ibt_core.inspection.export import export_inspection

    export_inspection(path, seen, cloud, point=point, channel=channel)
