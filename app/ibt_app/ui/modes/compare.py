"""Compare mode: two labellings of the open scan, and the results on its data set."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from ibt_app.state.colouring import paint_labels, paint_plain
from ibt_app.state.document import Document
from ibt_app.state.labelling import Labelling
from ibt_app.state.sides import (
    CURRENT_MODEL,
    TRUTH,
    Focus,
    Sides,
    comparison_views,
    judge_class,
    training_notice,
)
from ibt_app.state.views import View
from ibt_app.ui.evaluating import Evaluator
from ibt_app.ui.figures import FigureMaker
from ibt_app.ui.modes.mode import Mode
from ibt_app.ui.panels.comparison import ComparisonPanel
from ibt_app.ui.panels.results import ResultsPanel
from ibt_app.ui.side_choice import SideChoice
from ibt_app.ui.studio import Studio
from ibt_app.ui.widgets.basics import column
from ibt_app.ui.widgets.confusion import Cell
from ibt_app.ui.widgets.segments import Segments
from ibt_app.workers import evaluating
from ibt_app.workers.worker import Call
from ibt_core.datasets.matching import Chosen
from ibt_core.errors import IbtError
from ibt_core.evaluation.comparison import DIFFER, Comparison, Side
from ibt_core.evaluation.seen import lists_scans
from ibt_core.parts import Part

# Up to here a comparison takes a few hundredths of a second, and the window makes it itself.
_QUICK_POINTS = 250_000
_THIS_SCAN, _DATA_SET = range(2)


class CompareMode(Mode):
    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self.evaluator = Evaluator(studio)
        self.comparison: Comparison | None = None
        self.cell: Cell | None = None
        self._file_choices: Chosen = {}
        self._used_choices: Chosen = {}
        self._call: Call | None = None
        self.pages = Segments(["This Scan", "Data Set"])
        self.scan_panel, self.results = ComparisonPanel(studio.actions), ResultsPanel(studio, self.evaluator)
        self.panel = QWidget()
        column(self.panel, self.pages, self.scan_panel, self.results)
        self.choices = [
            SideChoice(studio, self.evaluator.helper, box, default)
            for box, default in zip(self.scan_panel.sides, (TRUTH, CURRENT_MODEL), strict=True)
        ]
        self.figure = FigureMaker(studio, lambda: self.comparison, self.scan_panel.pin_button)
        self._overlay = studio.actions.bind("overlay", self._draw)
        self._overlay.setEnabled(False)

        for choice in self.choices:
            choice.changed.connect(self._start_over)
        self.pages.chosen.connect(self.show_page)
        self.scan_panel.matrix.chosen.connect(self._show_cell)
        self.scan_panel.legend.hidden_changed.connect(lambda: self._show_cell(None))
        self.scan_panel.editor.chosen.connect(self._matched)
        self.session.document_changed.connect(self._leave_scan)
        self.session.dataset_changed.connect(self._show_scan_page)
        self.evaluator.started.connect(self._show_results)
        self.evaluator.changed.connect(self._rematch)
        self._show_scan_page()

    def tools(self) -> Sequence[QAction]:
        return [self._overlay, self.studio.actions["export_figure"]]

    def enter(self) -> None:
        self._overlay.setEnabled(True)

    def leave(self) -> None:
        self._overlay.setEnabled(False)
        self._drop_comparison()

    def show_page(self, page: int) -> None:
        self.pages.choose(page)
        self.pages.setVisible(self.session.dataset is not None)
        self.scan_panel.setVisible(page == _THIS_SCAN)
        self.results.setVisible(page == _DATA_SET)

    def refresh(self) -> None:
        self._drop_comparison()
        document = self.session.document
        self.scan_panel.clear_notice()
        for choice, box in zip(self.choices, self.scan_panel.sides, strict=True):
            choice.fill_box()
            box.setEnabled(document is not None)
        if document is None:
            self.scan_panel.show_message("", "Open a scan to compare its labels with a prediction.")
            return
        if self.session.card.task == "classes" and any(
            choice.pick == CURRENT_MODEL for choice in self.choices
        ):
            self._show_classes(document)
            return
        first, second = (choice.side() for choice in self.choices)
        if first is None or second is None:
            self._show_incomplete(first, second)
            return
        truth = self.choices[0].labelling()
        origins = [truth.origins if truth and choice.pick == TRUTH else None for choice in self.choices]
        sides = Sides(first, second, (origins[0], origins[1]), self._chosen(document, first, second))
        self._used_choices = sides.chosen
        is_large = len(first.labels) > _QUICK_POINTS
        if is_large:
            self._show_incomplete(first, second)
        self._compute(self._compared, Sides.compare, sides, slow=is_large)

    def describe(self, index: int) -> str:
        sides = (self.comparison.first, self.comparison.second) if self.comparison else ()
        return "   ·   ".join(f"{s.title}: {Labelling(s.labels, s.parts).name_at(index)}" for s in sides)

    def isolate(self, index: int | None) -> None:
        if self.comparison is not None and self.comparison.confusion is not None:
            self.scan_panel.legend.isolate_at(
                None if index is None else int(self.comparison.first.labels[index])
            )

    def cancel(self) -> bool:
        if self.cell is None:
            return False
        self._show_cell(None)
        return True

    def picture_legend(self) -> Sequence[Part]:
        return (
            [*self.comparison.first.parts, DIFFER]
            if self.comparison and self.comparison.confusion is not None
            else ()
        )

    def _category(self, first: Side, second: Side) -> str | None:
        """The category under which a matching is remembered: that of the scan's own labels to a model's."""
        has_truth = any(choice.pick == TRUTH for choice in self.choices)
        return (second.category or first.category) if has_truth else None

    def _chosen(self, document: Document, first: Side, second: Side) -> Chosen:
        if (category := self._category(first, second)) is None:
            return self._file_choices
        if (evaluation := self.evaluator.evaluation) is not None:
            return evaluation.settled(category)
        return self.evaluator.choices(document.source.dataset.path).get(category, {})

    def _matched(self, chosen: Chosen | None) -> None:
        document, comparison = self.session.document, self.comparison
        assert document is not None and comparison is not None
        if (category := self._category(comparison.first, comparison.second)) is None:
            self._file_choices = chosen or {}
        else:
            self.evaluator.choose(document.source.dataset.path, category, chosen)
        self.cell = None
        self.refresh()

    def _rematch(self) -> None:
        """The data set's scans together, or the user on the other page, may have settled the matching."""
        document, comparison = self.session.document, self.comparison
        if (
            document
            and comparison
            and self._chosen(document, comparison.first, comparison.second) != self._used_choices
        ):
            self.refresh()

    def _compared(self, comparison: Comparison) -> None:
        if not comparison.matching.targets:
            self._show_unlabelled(comparison.second)
            return
        confusion = comparison.confusion
        if (
            confusion is None
            or self.cell is None
            or max(self.cell) >= len(confusion)
            or not confusion[self.cell]
        ):
            self.cell = None
        evaluation, category = self.evaluator.evaluation, self._category(comparison.first, comparison.second)
        pooled = evaluation.pooled(category) if evaluation and category else None
        if pooled and comparison.matching.targets.items() <= pooled.targets.items():
            comparison = replace(comparison, matching=replace(comparison.matching, basis=pooled.basis))
        self.comparison = comparison
        self.scan_panel.show_comparison(comparison, self.cell)
        if evaluation and evaluation.results and evaluation.scoring.points:
            self.scan_panel.add_notice(f"This scores all points; the list scores {evaluation.scoring}.")
        self._tell_if_seen()
        self.figure.refresh()
        self._draw()

    def _compute(
        self, then: Callable[..., None], function: Callable[..., object], *arguments: object, slow: bool
    ) -> None:
        if slow:
            call = self.evaluator.helper.call(evaluating.compute, function, *arguments)
            self._call = self.studio.status.track(call, "Comparing")
            call.succeeded.connect(then)
            call.failed.connect(self._failed)
            return
        try:
            then(function(*arguments))
        except IbtError as error:
            self._failed(str(error))

    def _tell_if_seen(self) -> None:
        document, cards = self.session.document, [choice.card for choice in self.choices if choice.card]
        assert document is not None
        slow = len(document.cloud.xyz) > _QUICK_POINTS and any(map(lists_scans, cards))
        self._compute(
            self.scan_panel.add_notice, training_notice, cards, document.source, document.cloud.xyz, slow=slow
        )

    def _failed(self, cause: str) -> None:
        self.scan_panel.show_message("", cause)
        self.viewport.show_views([View(paint_plain())])

    def _show_incomplete(self, first: Side | None, second: Side | None) -> None:
        missing = [choice for choice, side in zip(self.choices, (first, second), strict=True) if side is None]
        if any(choice.pick == TRUTH for choice in missing):
            self._show_unlabelled(first or second)
            return
        waiting = not missing or self.studio.status.busy
        problem = " ".join(choice.problem for choice in missing).strip()
        self.scan_panel.show_message(
            "",
            problem
            or (
                "Waiting for the labels…"
                if waiting
                else "There is no prediction. Choose Model > Predict Again."
            ),
        )
        # The views keep their places, so that stepping through scans does not make the picture jump.
        views = [_view_of(side) for side in (first, second, None)]
        self.viewport.show_views(views[:1] if self._overlay.isChecked() else views)

    def _show_unlabelled(self, other: Side | None) -> None:
        text = "This scan has no reviewed labels. Label it, or choose a label file or another model above."
        self.scan_panel.show_message("No ground truth", text, offer_labelling=True)
        self.viewport.show_views([_view_of(other)])

    def _show_classes(self, document: Document) -> None:
        truth, evaluation = document.cloud.category, self.evaluator.evaluation
        verdict, facts = judge_class(truth, document.prediction, evaluation.settled("") if evaluation else {})
        self.viewport.show_views([View(paint_plain(), "   ·   ".join(facts))])
        self.scan_panel.show_message(verdict, "\n".join(facts), offer_labelling=truth is None)
        self._tell_if_seen()

    def _draw(self) -> None:
        if self.active and self.comparison is not None and self.session.document is not None:
            focus = Focus(self.cell, frozenset(self.scan_panel.legend.hidden))
            outline = self.session.document.display.outline
            self.viewport.show_views(
                comparison_views(self.comparison, focus, self._overlay.isChecked(), outline)
            )

    def _show_cell(self, cell: Cell | None) -> None:
        self.cell = cell
        self.scan_panel.show_cell(cell)
        self._draw()

    def _drop_comparison(self) -> None:
        if self._call is not None:
            self._call.cancel()
        self.comparison = None
        self.figure.refresh()

    def _leave_scan(self) -> None:
        self.cell, self._file_choices = None, {}
        self.scan_panel.legend.show_all_quietly()
        self._drop_comparison()

    def _start_over(self) -> None:
        self._leave_scan()
        if self.active:
            self.refresh()

    def _show_scan_page(self) -> None:
        self.show_page(_THIS_SCAN)

    def _show_results(self) -> None:
        self.studio.actions["mode_compare"].trigger()
        self.show_page(_DATA_SET)


def _view_of(side: Side | None) -> View:
    return View(paint_plain()) if side is None else View(paint_labels(side.labels, side.parts), side.title)
