"""Finding model files and reading their cards, without torch."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from ibt_core.config import ModelCard, NetworkConfig, Preparation
from ibt_core.errors import FileError, IbtError
from ibt_core.parts import Category
from ibt_resources import ROOT

DEFAULT_MODEL = "shapenetpart"
FORMAT_VERSION = 1
# One key, because safetensors writes several in no fixed order, and equal models should be equal files.
_METADATA_KEY = "ibt"
_BUNDLED = ROOT / "models"

ModelSource = str | PathLike[str]
"""A bundled model's name, a model file or a run folder."""


def bundled_models() -> tuple[str, ...]:
    """Names of the models that ship with IBT Studio, the default first."""
    names = (path.stem for path in _BUNDLED.glob("*.safetensors"))
    return tuple(sorted(names, key=lambda name: (not name.startswith(DEFAULT_MODEL), name)))


def model_path(model: ModelSource) -> Path:
    """The file behind a bundled name, a path, or a run folder (its best checkpoint, else its last)."""
    if isinstance(model, str) and model.lower() in bundled_models():
        return _BUNDLED / f"{model.lower()}.safetensors"
    path = Path(model).expanduser()
    if path.is_dir():
        for name in ("best.safetensors", "last.safetensors"):
            if (path / name).is_file():
                return path / name
        raise FileError(path, "holds no model: neither best.safetensors nor last.safetensors")
    if not path.is_file():
        raise FileError(path, f"is no file, run folder or bundled model ({', '.join(bundled_models())})")
    return path


def model_fingerprint(model: ModelSource) -> str:
    """A digest of the model file, which changes whenever its weights or its card do."""
    with model_path(model).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def read_card(model: ModelSource) -> ModelCard:
    """The card of a model. Reads only the file's header."""
    with open_model(model) as (card, _):
        return card


@contextmanager
def open_model(model: ModelSource) -> Iterator[tuple[ModelCard, Any]]:
    """The card, and the open safetensors file with its tensors as numpy arrays."""
    path = model_path(model)
    try:
        with safe_open(path, "np") as file:
            yield _parse_card(path, file.metadata() or {}), file
    except (SafetensorError, OSError) as error:
        raise FileError(path, f"cannot be read as a safetensors model file ({error})") from error


def card_metadata(card: ModelCard) -> dict[str, str]:
    """The safetensors metadata that `read_card` reads back."""
    return {_METADATA_KEY: json.dumps({"version": FORMAT_VERSION, "card": asdict(card)})}


def _parse_card(path: Path, metadata: dict[str, str]) -> ModelCard:
    if _METADATA_KEY not in metadata:
        raise FileError(path, "holds tensors but no IBT model card")
    try:
        stored = json.loads(metadata[_METADATA_KEY])
        if stored["version"] <= FORMAT_VERSION:
            card = stored["card"]
            card["categories"] = tuple(Category(c["name"], tuple(c["parts"])) for c in card["categories"])
            card["config"] = NetworkConfig(**card["config"])
            card["preparation"] = Preparation(**card["preparation"])
            return ModelCard(**card)
    except (ValueError, KeyError, TypeError, IbtError) as error:
        raise FileError(path, f"has a damaged model card ({error})") from error
    raise FileError(path, f"is in model format {stored['version']}, which needs a newer IBT Studio")
