"""Running a model over a data set."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from os import PathLike

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.config import MOST_POINTS_IN_A_PASS, MOST_VOTES, Preparation
from ibt_core.datasets import Dataset, Scan, open_dataset
from ibt_core.datasets.matching import Chosen
from ibt_core.errors import FileError, IbtError
from ibt_core.evaluation.choices import load_choices
from ibt_core.evaluation.comparison import Side, compare
from ibt_core.evaluation.evaluation import Evaluation
from ibt_core.evaluation.figure import Strip
from ibt_core.evaluation.kept import KeptScores, stamp_of
from ibt_core.evaluation.picture import view_axes
from ibt_core.evaluation.report import PICTURED_SCANS
from ibt_core.evaluation.scores import ScanScore, Scoring, has_truth, known_category, score_scan
from ibt_core.evaluation.seen import was_seen
from ibt_core.geometry.prepare import prepare_scan
from ibt_core.geometry.sampling import sample_surface
from ibt_core.inference.model import Model
from ibt_core.progress import Progress, no_progress
from ibt_core.ranks import join_ranks
from ibt_core.results import Prediction

Transform = Callable[[Cloud], Cloud]


def evaluate(
    model: Model,
    data: Dataset | str | PathLike[str],
    split: str | None = None,
    *,
    category: str | None = None,
    points: int | None = None,
    votes: int | None = None,
    chosen: Chosen | None = None,
    transform: Transform | None = None,
    variant: str = "",
    fresh: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Score a split: by default the test split, else val, else every scan. `totals()` gives the headline.

    `points` scores as the paper does, in one pass on that many points of each scan. `chosen` says which
    part a label stands for. `transform` changes each scan first; its scores are kept only if `variant`
    names it. `fresh` ignores kept scores. Under `torchrun` the processes share the scans.
    """
    dataset = data if isinstance(data, Dataset) else open_dataset(data)
    dataset = dataset.only(dataset.select(split or dataset.held_out, category))
    scoring = Scoring(points, votes, variant)
    evaluation = Evaluation(dataset, model.card, scoring, load_choices(dataset.path), chosen)
    with join_ranks() as ranks:
        mine = dataset.only(ranks.share(dataset.scans))
        scores = score_scans(
            model, mine, scoring, transform=transform, fresh=fresh, rank=ranks.rank, progress=progress
        )
        by_name = {score.name: score for score in scores}
        evaluation.add(ranks.gather([by_name[scan.name] for scan in mine.scans]))
    return evaluation


def score_scans(
    model: Model,
    dataset: Dataset,
    scoring: Scoring,
    *,
    transform: Transform | None = None,
    fresh: bool = False,
    rank: int = 0,
    progress: Progress = no_progress,
) -> Iterator[ScanScore]:
    """A score for every scan: first those that were kept, then the others as they are made."""
    _check(model, dataset, scoring)
    kept = None
    if model.fingerprint and bool(transform) == bool(scoring.variant):
        kept = KeptScores(model.fingerprint, dataset, scoring, rank)
    waiting = []
    for scan in dataset.scans:
        if kept is not None and not fresh and (score := kept.get(scan)):
            yield score
        else:
            waiting.append(scan)
    # Data sets are listed by category. In a mixed order, a part of the results already speaks for the whole.
    for done, place in enumerate(np.random.default_rng(0).permutation(len(waiting))):
        scan = waiting[place]
        progress(1 - (len(waiting) - done) / len(dataset.scans), scan.name)
        stamp = stamp_of(dataset, scan)
        score = replace(_score(model, dataset, scan, scoring, transform), stamp=stamp)
        if kept is not None and not score.error:
            kept.keep(score)
        yield score


def worst_strips(
    model: Model, evaluation: Evaluation, count: int = PICTURED_SCANS, progress: Progress = no_progress
) -> Iterator[Strip]:
    """The worst scans, predicted again as they were scored, for a report or a figure."""
    is_parts, scoring = model.card.task == "parts", evaluation.scoring
    worst = [result for result in evaluation.worst_first() if is_parts or result.value < 1][:count]
    for done, result in enumerate(worst):
        progress(done / len(worst), f"Drawing {result.scan.name}")
        cloud = _thin(evaluation.dataset.read(result.scan), evaluation.dataset, scoring.points)
        prediction = _predict(model, cloud, scoring)
        axes = view_axes(cloud.up or prediction.up)
        if is_parts:
            sides = Side.truth_of(cloud), Side.predicted(model.card.name, prediction)
            comparison = compare(*sides, chosen=evaluation.settled(prediction.category))
            yield Strip.of(result.scan.name, cloud.xyz, axes, comparison)
        else:
            yield Strip(
                result.scan.name, cloud.xyz, axes, (Side.predicted("", prediction),), result.confusion_text
            )


def _check(model: Model, dataset: Dataset, scoring: Scoring) -> None:
    """Refuse at once what would fail for every scan."""
    if scoring.points is not None and not 2 <= scoring.points <= MOST_POINTS_IN_A_PASS:
        raise IbtError(f"One pass takes from 2 to {MOST_POINTS_IN_A_PASS:,} points, not {scoring.points:,}.")
    if scoring.votes is not None and (scoring.points or not 1 <= scoring.votes <= MOST_VOTES):
        raise IbtError(f"Votes run from 1 to {MOST_VOTES}, and a given number of points is always one pass.")
    if model.card.task == "parts" and dataset.task == "classes" and dataset.benchmark:
        raise FileError(dataset.path, f"has classes but no parts, and {model.card.name} predicts parts")


def _score(
    model: Model, dataset: Dataset, scan: Scan, scoring: Scoring, transform: Transform | None
) -> ScanScore:
    try:
        cloud = dataset.read(scan)
        seen = was_seen(model.card, dataset, scan, cloud.xyz)
        cloud = _thin(transform(cloud) if transform else cloud, dataset, scoring.points)
        if not has_truth(model.card, cloud):
            return ScanScore(scan.name)
        return score_scan(scan.name, cloud, _predict(model, cloud, scoring), model.card, seen=seen)
    except IbtError as error:
        return ScanScore(scan.name, error=str(error))


def _predict(model: Model, cloud: Cloud, scoring: Scoring) -> Prediction:
    return model.predict(
        cloud.xyz,
        category=known_category(model.card, cloud),
        faces=cloud.faces,
        up=cloud.up,
        votes=scoring.votes,
        as_given=scoring.points is not None,
    )


def _thin(cloud: Cloud, dataset: Dataset, points: int | None) -> Cloud:
    """`points` points of the scan. The benchmarks' are in random order, and the paper takes the first."""
    if points is None:
        return cloud
    if cloud.faces is not None and dataset.task == "classes":
        surface = sample_surface(cloud.xyz, cloud.faces, prepare_scan(cloud.xyz, Preparation()).frame, points)
        if surface is not None:
            cloud = replace(cloud, xyz=surface, labels=None, origins=None)
    rows = np.flatnonzero(np.isfinite(cloud.xyz).all(1))
    rows = (rows if dataset.benchmark else np.random.default_rng(0).permutation(rows))[:points]
    labels, origins = (None if values is None else values[rows] for values in (cloud.labels, cloud.origins))
    return replace(cloud, xyz=cloud.xyz[rows], fields={}, faces=None, labels=labels, origins=origins)
