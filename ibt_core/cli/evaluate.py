"""`ibt evaluate`: score a model on a data set."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich import box
from rich.table import Table

from ibt_core.cli.console import err, out, print_json, progress_bar, warn
from ibt_core.datasets import open_dataset
from ibt_core.errors import FileError, IbtError
from ibt_core.evaluation.choices import parse_chosen
from ibt_core.evaluation.evaluation import Evaluation
from ibt_core.evaluation.figure import check_figure_path, write_figure
from ibt_core.evaluation.report import make_folder, write_report
from ibt_core.evaluation.scores import bundled_model_for
from ibt_core.evaluation.summary import TITLES, Row, suggested_options, summarise, to_json
from ibt_core.geometry.frame import axis_vector
from ibt_core.ranks import join_ranks

_LISTED = 5
_IN_FIGURE = 4


def evaluate(
    data: Path,
    /,
    *,
    split: str | None = None,
    model: str | None = None,
    category: str | None = None,
    points: int | None = None,
    votes: int | None = None,
    match: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    up: str | None = None,
    device: str = "auto",
    fresh: bool = False,
    json: bool = False,
    report: Path | None = None,
    figure: Path | None = None,
) -> None:
    """Score a model on a data set or on one labelled scan. Scores are kept, so a stopped run resumes.

    Parameters
    ----------
    data
        A data set's folder, or one file.
    split
        train, val, test or all. By default test, else val, else all.
    model
        A bundled model's name, a model file or a run folder. By default the bundled one that suits the data.
    category
        Only the scans of this category.
    points
        Score as the paper does: one pass, on this many points of each scan.
    votes
        Passes over each scan. By default the model's own number.
    match
        LABEL=PART pairs, where names and ids do not tell: `0=seat 1=back 9=` (9 does not count).
    up
        The scans' up axis, such as z, for the aligned models. The benchmarks' layouts give their own.
    device
        auto, cpu, cuda or mps.
    fresh
        Predict every scan again, whatever scores are kept.
    json
        Print the result as one JSON object.
    report
        A folder in which to write report.html, report.json and the CSV tables.
    figure
        A PNG, PDF or SVG file for a print figure of the four worst scans.
    """
    dataset, chosen = open_dataset(data), parse_chosen(match or ())
    if up is not None:
        axis_vector(up)
        dataset = replace(dataset, up=up)
    dataset.select(split, category)  # A mistyped name should not have to wait for torch.
    model = model or bundled_model_for(dataset)
    if report:
        make_folder(report)
    if figure:
        check_figure_path(figure)

    from ibt_core import inference
    from ibt_core.inference.evaluation import worst_strips

    with join_ranks() as ranks, progress_bar() as progress:
        loaded = inference.load_model(model, ranks.device(device))
        evaluation = inference.evaluate(
            loaded,
            dataset,
            split,
            category=category,
            points=points,
            votes=votes,
            chosen=chosen,
            fresh=fresh,
            progress=progress,
        )
        if not ranks.first:
            return
        _explain_unscored(evaluation)
        written = []
        if report:
            written.append(
                write_report(report, evaluation, worst_strips(loaded, evaluation, progress=progress))
            )
        if figure and (strips := list(worst_strips(loaded, evaluation, _IN_FIGURE, progress))):
            written.append(write_figure(figure, strips, progress=progress))
    for notice in summarise(evaluation).notices:
        warn(notice)
    if json:
        print_json(to_json(evaluation))
    else:
        _print_tables(evaluation)
    for path in written:
        err.print(f"Wrote {path}")


def _explain_unscored(evaluation: Evaluation) -> None:
    """Warn of the scans that got no score, or fail if that is all of them."""
    errors = [result.score.error for result in evaluation.having("unreadable")]
    suggestions = suggested_options(evaluation)
    advice = (
        ["\n  ".join(["Say what each label stands for with --match LABEL=PART ...", *suggestions])]
        if suggestions
        else []
    )
    name, path = evaluation.card.name, evaluation.dataset.path
    if evaluation.having("scored"):
        for text in errors + advice:
            warn(text)
    elif evaluation.having("unmatched"):
        raise FileError(
            path, " ".join([f"gets no score from {name}.", *summarise(evaluation).notices, *advice])
        )
    elif len(errors) == len(evaluation.results):
        raise IbtError(errors[0] + (f" (and {len(errors) - 1:,} more failed)" if len(errors) > 1 else ""))
    else:
        raise FileError(path, f"has no reviewed labels of {evaluation.card.task} to score {name} against")


def _print_tables(evaluation: Evaluation) -> None:
    summary = summarise(evaluation)
    has_paper = any(row.paper for row in summary.totals + summary.categories)

    def cells(row: Row) -> list[str]:
        paper = ["" if row.paper is None else f"{row.paper:.1f}"] * has_paper
        return [f"{row.scans:,}", f"{row.score:.1f}", *paper]

    out.print(f"{summary.title}, {evaluation.scoring}")
    table = Table("Category" if evaluation.card.task == "parts" else "Class", box=box.SIMPLE_HEAD)
    for heading in ("Scans", f"{summary.measure} %", *["Paper"] * has_paper):
        table.add_column(heading, justify="right")
    for row in summary.categories:
        table.add_row(row.name, *cells(row))
    table.add_row()
    for place, row in enumerate(summary.totals):
        table.add_row(TITLES[row.name], *cells(row), style="bold" if place < 2 else None)
    out.print(table)
    worst = [result for result in evaluation.worst_first() if result.value < 1]
    for title, results in (
        ("Worst scans", worst),
        ("Likely labelling mistakes", evaluation.likely_mistakes()),
    ):
        if results:
            out.print(
                title + (f" (the first {_LISTED} of {len(results):,})" if len(results) > _LISTED else "")
            )
            for result in results[:_LISTED]:
                out.print(f"  {100 * result.value:5.1f}  {result.scan.name}  ({result.confusion_text})")
