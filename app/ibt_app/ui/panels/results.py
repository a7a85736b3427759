"""The panel of Compare mode for the whole data set: Evaluate All and its results."""

import time
from collections import deque

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QDialog, QHeaderView, QProgressBar, QTreeWidget, QTreeWidgetItem, QWidget

from ibt_app.state import browsing
from ibt_app.state.browsing import Query, Selection
from ibt_app.ui.evaluating import Evaluator
from ibt_app.ui.studio import Studio
from ibt_app.ui.theme import theme
from ibt_app.ui.widgets.basics import button, column, combo, label, tooltip
from ibt_app.ui.widgets.confusion import Cell, ConfusionMatrix
from ibt_app.ui.widgets.controls import Tile, action_button, fill, fill_scope, row
from ibt_app.ui.widgets.matching import MatchingEditor
from ibt_core.datasets import Dataset
from ibt_core.evaluation.evaluation import Evaluation
from ibt_core.evaluation.scores import Scoring
from ibt_core.evaluation.summary import TITLES, Summary, count_of, summarise
from ibt_core.progress import duration_text

_METHODS = (("Score all points", None), ("Score 1,024 points, as the paper does", 1024))
_MOST_ROWS_SHOWN = 16


class ResultsPanel(QWidget):
    def __init__(self, studio: Studio, evaluator: Evaluator) -> None:
        super().__init__()
        self._session, self._evaluator, actions = studio.session, evaluator, studio.actions
        self._shown: Evaluation | None = None
        self._dataset: Dataset | None = None
        self._unmatched = ""
        self._pace: deque[tuple[float, int]] = deque(maxlen=60)
        self._group: str | None = None
        self._matrix_of = ""
        self.split, self.category, self.method = combo("Split", 4), combo("Category", 6), combo("Method", 6)
        self.start, self.stop = (
            action_button(actions["evaluate"], "primary"),
            action_button(actions["stop_evaluating"]),
        )
        self.bar, self.status, self.notices = (
            QProgressBar(),
            label(role="muted", wrap=True),
            label(role="warning", wrap=True),
        )
        self.tiles, self.table, self.editor = (Tile(), Tile()), _CategoryTable(), MatchingEditor()
        self.worst = button("Worst Scans", lambda: self._browse(browsing.EVERY))
        self.mistakes = button("", lambda: self._browse(browsing.MISTAKES))
        self.mistakes.setToolTip(
            "Likely labelling mistakes: the model is sure, and disagrees with the labels"
        )
        self.matrix, self.matrix_heading = ConfusionMatrix(), label(role="heading")
        self.enlarge = button("Enlarge", self._enlarge, "link")
        self.details, self.results = label(role="muted", wrap=True), QWidget()
        browse = row(self.worst, self.mistakes)
        browse.setStretch(0, 0)
        heading = row(self.matrix_heading)
        heading.addWidget(self.enlarge)
        column(
            self.results, row(*self.tiles), browse, self.table, heading, self.matrix,
            self.details, action_button(actions["export_report"]), margin=0,
        )  # fmt: skip
        column(
            self, row(self.split, self.category), self.method, self.start, self.stop, self.bar, self.status,
            self.notices, self.editor, self.results, margin=0,
        ).addStretch()  # fmt: skip

        for box in (self.split, self.category, self.method):
            box.activated.connect(self._scope_chosen)
        self.table.itemClicked.connect(self._category_chosen)
        self.table.itemActivated.connect(self._category_chosen)
        self.matrix.chosen.connect(self._cell_chosen)
        self.editor.chosen.connect(self._matched)
        evaluator.changed.connect(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        evaluator = self._evaluator
        if not self.isVisible() or evaluator.evaluation is None:
            return
        shown = evaluator.evaluation.only(evaluator.scope())
        if self._dataset is not evaluator.evaluation.dataset:
            self._dataset, self._group = evaluator.evaluation.dataset, None
            fill_scope(self.split, self.category, self._dataset)
            fill(self.method, _METHODS)
        for box, value in (
            (self.split, evaluator.split),
            (self.category, evaluator.category),
            (self.method, evaluator.scoring.points),
        ):
            box.setCurrentIndex(max(box.findData(value), 0))
        self._shown, summary = shown, summarise(shown)
        self._show_progress(len(shown.results), len(shown.dataset.scans))
        self.notices.setText("\n".join(summary.notices))
        self.notices.setVisible(bool(summary.notices))
        unmatched = shown.open_matchings()
        self.editor.setVisible(bool(unmatched))
        if unmatched:
            self._unmatched, matching = unmatched[0]
            owner = f"the model's {self._unmatched}" if self._unmatched else "the model"
            self.editor.show_matching(matching, shown.names(self._unmatched), owner, {})
        self.results.setVisible(bool(summary.totals))
        if summary.categories:
            self._show_scores(shown, summary)

    def _show_progress(self, done: int, total: int) -> None:
        running, name = self._evaluator.running, self._session.card.name
        self.start.setText(f"Evaluate {'the Other ' * bool(done)}{count_of(total - done, 'Scan')}")
        self.start.setVisible(not running and done < total)
        self.stop.setVisible(running)
        self.bar.setVisible(running)
        self.bar.setRange(0, total)
        self.bar.setValue(done)
        if not running:
            self._pace.clear()
        elif done and (not self._pace or done > self._pace[-1][1]):
            self._pace.append((time.monotonic(), done))
        text = f"{name} on {done:,} of {count_of(total)}" if done < total else f"{name} on {count_of(total)}"
        if running and len(self._pace) > 4:
            # The first steps hold the kept scores, which arrive all at once.
            (then, before), (now, after) = self._pace[len(self._pace) // 2], self._pace[-1]
            seconds = (total - done) * (now - then) / (after - before)
            text += f" · {duration_text(seconds)} left"
        elif not done:
            text = (
                "Starting…" if running else f"Scores {name} in the background. You can stop and go on later."
            )
        self.status.setText(text if total else "No scan is in this split and category.")

    def _show_scores(self, shown: Evaluation, summary: Summary) -> None:
        for tile, total in zip(self.tiles, summary.totals, strict=False):
            tile.show_score(TITLES[total.name], total.score, f"paper {total.paper}" if total.paper else "")
        self.details.setText(
            "\n".join(f"{TITLES[total.name]}: {total.score:.1f}%" for total in summary.totals[2:])
        )
        mistakes = sum(result.likely_mistake for result in shown.results.values())
        self.mistakes.setText(f"Likely Mistakes ({mistakes:,})")
        self.mistakes.setEnabled(bool(mistakes))
        groups = [category.name for category in summary.categories]
        self._group = self._group if self._group in groups else None
        self.table.show_rows(summary, self._group)
        is_parts = shown.card.task == "parts"
        self._matrix_of = (self._group or groups[0]) if is_parts else ""
        self.matrix_heading.setText(f"Parts confused: {self._matrix_of}" if is_parts else "Classes confused")
        self.matrix.unit = "points" if is_parts else "scans"
        names = shown.names(self._matrix_of)
        self.matrix.set_counts(
            shown.confusion(self._matrix_of), names, self.matrix.cell if names == self.matrix.names else None
        )
        self.enlarge.setVisible(len(names) > 8)

    def _scope_chosen(self) -> None:
        scoring = Scoring(points=self.method.currentData())
        self._evaluator.set_scope(self.split.currentData(), self.category.currentData(), scoring)

    def _browse(self, kind: str | Selection, category: str | None = None) -> None:
        evaluator = self._evaluator
        evaluator.scans_wanted.emit(
            Query("", evaluator.split, category or evaluator.category, kind, browsing.WORST_FIRST)
        )

    def _category_chosen(self, item: QTreeWidgetItem) -> None:
        assert self._shown is not None
        self._group = group = item.text(0)
        members = [result.scan for result in self._shown.results.values() if result.group == group]
        if all(scan.category == group for scan in members):
            self._browse(browsing.EVERY, group)
        else:
            self._browse(Selection(group, frozenset(scan.name for scan in members)))
        self.refresh()

    def _cell_chosen(self, cell: Cell | None) -> None:
        if cell is None or self._shown is None:
            self._browse(browsing.EVERY)
            return
        names = frozenset(result.scan.name for result in self._shown.in_cell(self._matrix_of, *cell))
        self._browse(Selection(" → ".join(self.matrix.names[place] for place in cell), names))

    def _matched(self, chosen: dict[str, str | None] | None) -> None:
        if self._shown is not None:
            self._evaluator.choose(self._shown.dataset.path, self._unmatched, chosen)

    def _enlarge(self) -> None:
        dialog, matrix = (
            QDialog(self),
            ConfusionMatrix(self.matrix.unit),
        )
        dialog.setWindowTitle(self.matrix_heading.text())
        matrix.set_counts(self.matrix.counts, self.matrix.names, self.matrix.cell)
        matrix.setFixedSize(600, matrix.heightForWidth(600))
        matrix.chosen.connect(self._cell_chosen)
        matrix.chosen.connect(dialog.accept)
        column(
            dialog,
            matrix,
            label("Rows are the truth, columns the prediction. Click a cell to list its scans.", "muted"),
        )
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


class _CategoryTable(QTreeWidget):
    """The paper's Table I, turned on its side."""

    def __init__(self) -> None:
        super().__init__(columnCount=4)
        self.setRootIsDecorated(False)
        self.setAccessibleName("Scores by category")
        self.setStyleSheet("QTreeView::item { padding: 1px 2px }")
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)

    def show_rows(self, summary: Summary, chosen: str | None) -> None:
        scrolled = self.verticalScrollBar().value()
        self.clear()
        self.setHeaderLabels(["Category", "Scans", summary.measure, "Paper"])
        self.setColumnHidden(3, not summary.has_paper_categories)
        for entry in summary.categories:
            texts = [entry.name, f"{entry.scans:,}", f"{entry.score:.1f}", f"{entry.paper or ''}"]
            item = QTreeWidgetItem(self, texts)
            item.setToolTip(0, tooltip(f"{entry.name}\nClick to list its scans, worst first"))
            for place in (1, 2, 3):
                item.setForeground(place, QColor(theme().text if place == 2 else theme().muted))
                for cell in (item, self.headerItem()):
                    cell.setTextAlignment(place, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            if entry.name == chosen:
                self.setCurrentItem(item)
        rows = min(len(summary.categories), _MOST_ROWS_SHOWN if summary.measure == "mIoU" else 8)
        self.setFixedHeight(self.header().sizeHint().height() + rows * self.sizeHintForRow(0) + 6)
        self.verticalScrollBar().setValue(scrolled)
