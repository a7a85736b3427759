"""An evaluation as files: JSON, CSV tables, and one HTML page that needs nothing else."""

import base64
import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ibt_core import metrics
from ibt_core.errors import FileError
from ibt_core.evaluation.evaluation import Evaluation, ScanResult
from ibt_core.evaluation.figure import Strip
from ibt_core.evaluation.summary import TITLES, summarise, to_json
from ibt_core.io.atomic import atomic_path

PICTURED_SCANS = 12
_PICTURE_PIXELS = 400


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(folder, f"cannot be made into a folder: {error.strerror}") from error


def write_report(folder: Path, evaluation: Evaluation, worst: Iterable[Strip]) -> Path:
    """Write report.html with pictures of `worst`, report.json, and the three CSV tables. Returns the page."""
    make_folder(folder)
    summary = summarise(evaluation)
    groups = [row.name for row in summary.categories] if evaluation.card.task == "parts" else [""]
    matrices = [(group, evaluation.names(group), evaluation.confusion(group)) for group in groups]
    page = _page(evaluation, matrices, worst)

    scans = [_scan_row(evaluation, result) for result in evaluation.worst_first()]
    scans += [_scan_row(evaluation, r) for r in evaluation.results.values() if r.status != "scored"]
    measure = summary.measure.lower()
    tables: dict[str, list[dict]] = {
        "scans.csv": scans,
        "categories.csv": [
            {"category": row.name, "scans": row.scans, measure: row.score, "paper": row.paper}
            for row in summary.categories
        ],
        "confusion.csv": [
            {"category": group, "truth": names[row], "predicted": names[column], "count": count}
            for group, names, matrix in matrices
            for (row, column), count in np.ndenumerate(matrix)
        ],
    }
    for name, rows in tables.items():
        _write_csv(folder / name, rows)
    _write(folder / "report.json", json.dumps({**to_json(evaluation), "per_scan": scans}, indent=1) + "\n")
    _write(folder / "report.html", page)
    return folder / "report.html"


def _scan_row(evaluation: Evaluation, result: ScanResult) -> dict[str, object]:
    def percent(share: float) -> float | None:
        return 100 * share if result.status == "scored" else None

    predicted = bool(result.score.labels)
    return {
        "scan": result.scan.name,
        "split": result.scan.split,
        "category": result.group or result.scan.category,
        "status": result.status,
        **({"miou": percent(result.value)} if evaluation.card.task == "parts" else {}),
        "accuracy": percent(result.accuracy),
        "detected": result.score.detected,
        "largest_error": result.confusion_text,
        "disputed": percent(result.disputed),
        "likely_mistake": result.likely_mistake,
        "familiar": result.score.familiar if predicted else None,
        "in_training_data": result.score.seen if predicted else None,
        "error": result.score.error,
    }


def _write_csv(path: Path, rows: Sequence[dict]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([*map(list, rows[:1]), *(map(_csv_cell, row.values()) for row in rows)])
    # The byte order mark makes Excel read the names as UTF-8.
    _write(path, text.getvalue(), "utf-8-sig")


def _csv_cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # A spreadsheet would run it as a formula.
    return round(value, 3) if isinstance(value, float) else value


def _write(path: Path, text: str, encoding: str = "utf-8") -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(text.encode(encoding, errors="replace"))


def _page(
    evaluation: Evaluation, matrices: list[tuple[str, list[str], np.ndarray]], worst: Iterable[Strip]
) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("report.html.jinja").render(
        evaluation=evaluation,
        summary=summarise(evaluation),
        titles=TITLES,
        matrices=[
            (group, names, matrix.tolist(), metrics.row_shares(matrix).tolist())
            for group, names, matrix in matrices
        ],
        worst=[(strip, [_data_url(image) for image in strip.images(_PICTURE_PIXELS)]) for strip in worst],
        zip=zip,
    )


def _data_url(image: np.ndarray) -> str:
    from PIL import Image

    encoded = io.BytesIO()
    Image.fromarray(image).quantize(255).save(encoded, "png")
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
