"""`ibt predict`: label the parts of scans."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from ibt_core.cli.batch import Outcome, run_jobs, write_job
from ibt_core.cli.reading import AS_FOUND, Reading
from ibt_core.cloud import Cloud
from ibt_core.datasets import open_dataset
from ibt_core.datasets.dataset import numbered_name
from ibt_core.evaluation.scores import known_category
from ibt_core.geometry.frame import axis_vector
from ibt_core.io import NewLabels
from ibt_core.io.batch import Job, plan_jobs
from ibt_core.io.saved_labels import count_labels
from ibt_core.models import DEFAULT_MODEL, read_card
from ibt_core.progress import Progress
from ibt_core.ranks import join_ranks
from ibt_core.results import Prediction

if TYPE_CHECKING:
    from ibt_core.inference.model import Model

_TOP_CLASSES = 5


def predict(
    *inputs: Path,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    model: str = DEFAULT_MODEL,
    category: str | None = None,
    device: str = "auto",
    up: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    votes: int | None = None,
    format: str | None = None,
    confidence: bool = False,
    colours: Annotated[bool, Parameter(alias="--colors")] = False,
    field: str | None = None,
    overwrite: bool = False,
    json: bool = False,
    reading: Reading = AS_FOUND,
) -> int:
    """Label every point of each scan, and write the scan with its labels. A bad file stops no other.

    Parameters
    ----------
    inputs
        Scans, or folders to search for scans.
    output
        A file, for one scan, or a folder.
    model
        A bundled model's name, a model file or a run folder.
    category
        The scans' category. By default their data set's, or else the one detected.
    device
        auto, cpu, cuda or mps.
    up
        The scans' up axis, such as z, for the aligned models.
    votes
        Passes over each scan. By default the model's own number.
    format
        The suffix of the files written to a folder. By default each scan's own, if that holds labels, or ply.
    confidence
        Also write each point's confidence.
    colours
        Colour the points by part. The scan's own colours are kept in other fields.
    field
        Put the labels in this field, such as LAS's classification. Ground truth in it moves to another.
    overwrite
        Allow an input, or another file that holds ground truth, to be replaced.
    json
        Print the results as one JSON object.
    """
    # Mistakes are told before anyone has waited for torch.
    card = read_card(model)
    if category is not None:
        card.category_index(category)
    if up is not None:
        axis_vector(up)

    with join_ranks() as ranks:
        jobs = ranks.agree(plan_jobs(inputs, output, format, reading.shape, overwrite))
        load = _lazy_model(model, ranks.device(device))
        if len(jobs) > 1:
            load()

        def work(job: Job, progress: Progress) -> Outcome:
            results = []

            def labelled(shape: int | None, report: Progress) -> tuple[Cloud, NewLabels]:
                cloud = _read(job.source, shape, reading, lambda share, step: report(0.3 * share, step))
                prediction = load().predict(
                    cloud.xyz,
                    category=category or known_category(card, cloud),
                    faces=cloud.faces,
                    up=up or cloud.up,
                    votes=votes,
                    progress=lambda share, step: report(0.3 + 0.7 * share, step),
                )
                results.append(_described(prediction, card.task))
                cloud.notes += prediction.notes
                sure = prediction.confidence if confidence else None
                return cloud, NewLabels(prediction.labels, confidence=sure, colours=colours, field=field)

            return _with_results(write_job(job, labelled, overwrite, progress), results)

        return run_jobs(jobs, work, ranks, json)


def _lazy_model(model: str, device: str) -> "Callable[[], Model]":
    @cache
    def load() -> "Model":
        from ibt_core.inference import load_model

        return load_model(model, device)

    return load


_dataset_of = lru_cache(maxsize=1)(open_dataset)


def _read(path: Path, shape: int | None, reading: Reading, progress: Progress) -> Cloud:
    """As the window and `ibt evaluate` read it: with what its data set says of its category and up axis."""
    dataset = _dataset_of(path)
    scan = next((scan for scan in dataset.scans if scan.shape == shape), None)
    scan = scan or replace(dataset.scans[0], shape=shape)
    cloud = dataset.read(scan, progress=progress, **reading.options())
    cloud.parts = tuple(part for part in cloud.parts if part.name != numbered_name(part.id))
    return cloud


def _described(prediction: Prediction, task: str) -> dict[str, Any]:
    counts = count_labels(prediction.labels)
    described = {
        "category": prediction.category,
        "category_scores": dict(list(prediction.category_scores.items())[:_TOP_CLASSES]),
        "familiar": bool(prediction.familiar),
    }
    if task == "parts":
        described["parts"] = {name: counts.get(label, 0) for label, name in enumerate(prediction.part_names)}
    return described


def _with_results(outcome: Outcome, results: list[dict[str, Any]]) -> Outcome:
    unfamiliar = sum(not result["familiar"] for result in results)
    if len(results) > 1:
        categories = Counter(result["category"] for result in results).most_common(_TOP_CLASSES)
        remark = f"{len(results):,} shapes: " + ", ".join(f"{name} {count:,}" for name, count in categories)
        notes = [f"{unfamiliar:,} of them are unlike what the model was trained on."] if unfamiliar else []
        return replace(outcome, details={"shapes": results}, remark=remark, notes=outcome.notes + notes)
    (result,) = results
    if "parts" in result:
        remark = f"{result['category']}: " + ", ".join(
            f"{name} {count:,}" for name, count in result["parts"].items() if count
        )
    else:
        remark = ", ".join(f"{name} {score:.0%}" for name, score in result["category_scores"].items())
    notes = (
        ["This scan is unlike what the model was trained on, so its labels may mean little."]
        if unfamiliar
        else []
    )
    return replace(
        outcome, details=result, remark="unfamiliar; " * unfamiliar + remark, notes=outcome.notes + notes
    )
