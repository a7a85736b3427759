"""The user's own matchings of labels to parts, remembered for each data set."""

import json
from collections.abc import Iterable
from pathlib import Path

from ibt_core.datasets.dataset import numbered_name
from ibt_core.datasets.matching import Chosen
from ibt_core.errors import FileError, IbtError
from ibt_core.evaluation.kept import digest
from ibt_core.folders import data_folder
from ibt_core.io.atomic import atomic_path

FORMAT_VERSION = 1

Choices = dict[str, dict[str, str | None]]
"""What was chosen for each of the model's categories; a classifier's classes stand under ""."""


def load_choices(dataset_path: Path) -> Choices:
    file = _file(dataset_path)
    if not file.is_file():
        return {}
    try:
        stored = json.loads(file.read_bytes())
        if stored["version"] <= FORMAT_VERSION:
            return {category: dict(chosen) for category, chosen in stored["choices"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise FileError(file, f"is damaged ({error}). Delete it, and match the labels again") from error
    raise FileError(file, "holds label matchings from a newer IBT Studio")


def save_choices(dataset_path: Path, choices: Choices) -> None:
    stored = {"version": FORMAT_VERSION, "data": str(dataset_path), "choices": choices}
    with atomic_path(_file(dataset_path)) as draft:
        draft.write_text(json.dumps(stored, indent=1), encoding="ascii")


def parse_chosen(pairs: Iterable[str]) -> Chosen:
    """From `LABEL=PART` texts, where LABEL is a name or a bare id, and an empty PART leaves the label out."""
    chosen = {}
    for pair in pairs:
        label, equals, part = (piece.strip() for piece in pair.rpartition("="))
        if not (label and equals):
            raise IbtError(f"{pair!r} is not LABEL=PART, as in 0=seat.")
        chosen[label] = part or None
        if label.isdecimal():
            chosen[numbered_name(int(label))] = part or None
    return chosen


def _file(dataset_path: Path) -> Path:
    return data_folder("matchings") / f"{digest(str(dataset_path))}.json"
