"""An evaluation's tables and notices: what the window, the command line and the reports all show."""

import shlex
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from ibt_core import metrics
from ibt_core.datasets.dataset import number_in
from ibt_core.evaluation.evaluation import Evaluation, ScanResult
from ibt_core.evaluation.paper import PAPER_CATEGORIES, PAPER_TEST_SCANS, PAPER_TOTALS

TITLES = {
    "instance_miou": "Instance mIoU",
    "class_miou": "Class mIoU",
    "accuracy": "Accuracy (OA)",
    "mean_class_accuracy": "Class mean (mAcc)",
    "category_accuracy": "Category detected",
    "familiar_share": "Familiar scans",
}


@dataclass(frozen=True)
class Row:
    """A score in percent, beside the paper's where it has one."""

    name: str
    scans: int
    score: float
    paper: float | None


@dataclass(frozen=True)
class Summary:
    title: str
    measure: str
    """What the categories' scores are: "mIoU" or "Accuracy"."""
    totals: list[Row]
    """Named by the keys of `TITLES`."""
    categories: list[Row]
    notices: list[str]

    @property
    def has_paper_categories(self) -> bool:
        return any(row.paper is not None for row in self.categories)


def summarise(evaluation: Evaluation) -> Summary:
    dataset, card, scored = evaluation.dataset, evaluation.card, evaluation.having("scored")
    benchmark = dataset.benchmark or ""
    counts = Counter(result.group for result in scored)
    means = metrics.category_means((result.group, 100 * result.value) for result in scored)
    paper = PAPER_CATEGORIES.get(benchmark, {}) if card.task == "parts" else {}
    categories = [
        Row(c.name, counts[c.name], means[c.name], paper.get(c.name))
        for c in card.categories
        if counts[c.name]
    ]

    # The paper's means are over all categories, and would mislead beside those of a few.
    is_whole = {result.scan.category for result in scored} >= {
        category.name for category in dataset.categories
    }
    paper = PAPER_TOTALS.get(benchmark, {}) if is_whole else {}
    totals = [Row(name, len(scored), score, paper.get(name)) for name, score in evaluation.totals().items()]
    predicted = [result.score for result in evaluation.results.values() if result.score.labels]
    given = [score.detected == score.category for score in predicted if score.category_given]
    if given and len(card.categories) > 1:
        totals.append(Row("category_accuracy", len(given), 100 * sum(given) / len(given), None))
    if scored:
        familiar = sum(score.familiar for score in predicted)
        totals.append(Row("familiar_share", len(predicted), 100 * familiar / len(predicted), None))

    splits = "+".join(dataset.splits)
    return Summary(
        f"{card.name} on {dataset.name}" + (f" ({splits})" if splits else ""),
        "mIoU" if card.task == "parts" else "Accuracy",
        totals,
        categories,
        _notices(evaluation, scored, compared=any(row.paper for row in totals)),
    )


def to_json(evaluation: Evaluation) -> dict[str, Any]:
    """The result of `ibt evaluate --json`. Scores are in percent."""
    summary = summarise(evaluation)
    result: dict[str, Any] = {
        "model": evaluation.card.name,
        "data": str(evaluation.dataset.path),
        "layout": evaluation.dataset.layout,
        "task": evaluation.card.task,
        "splits": list(evaluation.dataset.splits),
        **asdict(evaluation.scoring),
        "scans": len(evaluation.dataset.scans),
        "scored": len(evaluation.having("scored")),
        **{row.name: row.score for row in summary.totals},
        "paper": {row.name: row.paper for row in summary.totals if row.paper is not None},
        "categories": {
            row.name: {"scans": row.scans, "score": row.score, "paper": row.paper}
            for row in summary.categories
        },
        "in_training_data": sum(result.score.seen for result in evaluation.having("scored")),
        "likely_mistakes": [result.scan.name for result in evaluation.likely_mistakes()],
        "unlabelled": [result.scan.name for result in evaluation.having("unlabelled")],
        "unmatched": [result.scan.name for result in evaluation.having("unmatched")],
        "unreadable": {result.scan.name: result.score.error for result in evaluation.having("unreadable")},
        "notices": summary.notices,
    }
    if evaluation.card.task == "classes":
        result["confusion"] = {"classes": evaluation.names(""), "counts": evaluation.confusion().tolist()}
    return result


def suggested_options(evaluation: Evaluation) -> list[str]:
    """For each category with unmatched labels, the model's parts and the likeliest `LABEL=PART` pairs."""
    lines = []
    for category, matching in evaluation.open_matchings():
        pairs = [
            f"{label if number_in(label) is None else number_in(label)}={part or ''}"
            for label, part in matching.targets.items()
        ]
        names = ", ".join(evaluation.names(category))
        lines.append(f"{category or 'classes'} ({names}): by overlap, perhaps {shlex.join(pairs)}")
    return lines


def count_of(count: int, noun: str = "scan") -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def _notices(evaluation: Evaluation, scored: list[ScanResult], *, compared: bool) -> list[str]:
    dataset, notices = evaluation.dataset, list(evaluation.dataset.notes)
    if seen := sum(result.score.seen for result in scored):
        share = "every scan" if seen == len(scored) else f"{seen:,} of these {len(scored):,} scans"
        notices.append(f"The model's training data held {share}, so it will score lower on new ones.")
    if compared and len(evaluation.results) == len(dataset.scans):
        size = PAPER_TEST_SCANS[dataset.benchmark or ""]
        if list(dataset.splits) != ["test"] or len(scored) != size:
            notices.append(f"The paper's figures are for the whole test split, of {size:,} scans.")
    if unmatched := evaluation.having("unmatched"):
        notices.append(
            f"Not scored: {count_of(len(unmatched))} whose labels could not be matched to the model's."
        )
        if 2 * sum(result.score.familiar for result in unmatched) < len(unmatched):
            notices.append("They are unlike its training data. Choose or train a model for such scans.")
    if unreadable := len(evaluation.having("unreadable")):
        notices.append(f"Not scored: {count_of(unreadable)} that could not be read.")
    if unlabelled := len(evaluation.having("unlabelled")):
        notices.append(f"Not scored: {count_of(unlabelled)} without reviewed labels.")
    if any(evaluation.chosen(category) for category in {result.score.category for result in scored}):
        notices.append("Labels are matched to the model's as you chose.")
    bases = {
        pool.matching.basis for pool in evaluation.pools.values() if pool.matching and pool.matching.certain
    }
    notices += [f"Labels without names are matched {basis}." for basis in sorted(bases)]
    return notices
