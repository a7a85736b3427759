"""Compare mode: two labellings of the open scan, and the results on its data set."""

from collections.abc import Sequence

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from ibt_app.state.colouring import paint_labels, paint_plain
from ibt_app.state.document import Document
from ibt_app.state.labelling import Labelling
from ibt_app.state.sides import CURRENT_MODEL, TRUTH, Focus, Sides, comparison_views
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
from ibt_core.datasets.matching import Chosen, find_name
from ibt_core.errors import IbtError
from ibt_core.evaluation.comparison import DIFFER, Comparison, Side
from ibt_core.evaluation.seen import was_seen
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
        self.scan_panel.show_notice("")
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
        if len(first.labels) <= _QUICK_POINTS:
            try:
                self._compared(sides.compare())
            except IbtError as error:
                self._failed(str(error))
            return
        self._show_incomplete(first, second)
        self._call = self.studio.status.track(
            self.evaluator.helper.call(evaluating.compare_sides, sides), "Comparing"
        )
        self._call.succeeded.connect(self._compared)
        self._call.failed.connect(self._failed)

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
        self.comparison = comparison
        self.scan_panel.show_comparison(comparison, self.cell)
        self.scan_panel.show_notice(self._caveats(comparison))
        self.figure.refresh()
        self._draw()

    def _caveats(self, comparison: Comparison) -> str:
        document, caveats = self.session.document, []
        assert document is not None
        source = document.source
        for choice, side in zip(self.choices, (comparison.first, comparison.second), strict=True):
            if choice.card and was_seen(choice.card, source.dataset, source.scan, document.cloud.xyz):
                caveats.append(f"This scan was in the training data of {side.title}.")
            elif not side.familiar:
                caveats.append(f"This scan is unlike the training data of {side.title}.")
        return " ".join(caveats)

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
        truth, prediction, card = document.cloud.category, document.prediction, self.session.card
        self.viewport.show_views([View(paint_plain())])
        if prediction is None:
            self.scan_panel.show_message("", "Waiting for the prediction…")
            return
        said = (
            f"{card.name} says {prediction.category} ({prediction.category_scores[prediction.category]:.0%})."
        )
        chosen = self.evaluator.evaluation.settled("") if self.evaluator.evaluation else {}
        if truth is None:
            self.scan_panel.show_message(
                "No ground truth", f"This scan has no class. {said}", offer_labelling=True
            )
        elif known := find_name(chosen.get(truth, truth) or "", list(prediction.category_scores)):
            verdict = "Right" if known == prediction.category else "Wrong"
            self.scan_panel.show_message(verdict, f"The truth is {truth}. {said}")
        else:
            self.scan_panel.show_message("", f"The truth is {truth}, which is no class of this model. {said}")
        if was_seen(card, document.source.dataset, document.source.scan, document.cloud.xyz):
            self.scan_panel.show_notice(f"This scan was in the training data of {card.name}.")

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
