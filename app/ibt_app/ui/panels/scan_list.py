"""The Scans dock: search, filters and order over the open data set."""

from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QDockWidget, QHBoxLayout, QLineEdit, QToolButton, QWidget

from ibt_app.state import browsing
from ibt_app.state.browsing import LabelProgress, Query, ScanFacts, Selection
from ibt_app.state.document import Source
from ibt_app.ui.evaluating import Evaluator
from ibt_app.ui.studio import Studio
from ibt_app.ui.widgets.basics import ElidedLabel, column, combo, tooltip
from ibt_app.ui.widgets.controls import action_button, fill, fill_scope, row
from ibt_app.ui.widgets.scan_table import LABELS, NAME, SCORE, ScanTable
from ibt_app.workers import evaluating
from ibt_core.datasets import Scan
from ibt_core.evaluation.summary import count_of

_KINDS = (browsing.EVERY, browsing.MISTAKES, browsing.TO_LABEL, browsing.DONE, browsing.UNREADABLE)
_ORDERS = (
    browsing.BY_NAME,
    browsing.WORST_FIRST,
    browsing.BEST_FIRST,
    browsing.LEAST_LABELLED,
    browsing.LEAST_SURE,
)


class ScanListDock(QDockWidget):
    def __init__(self, studio: Studio, evaluator: Evaluator) -> None:
        super().__init__("Scans")
        self.setObjectName("scan_list")
        self._studio, self._session, self._evaluator = studio, studio.session, evaluator
        self.query = Query()
        self._row: int | None = None
        """Of the open scan, or where it last stood before a filter took it out."""
        self._is_listed = False
        self._kinds: list[str | Selection] = [*_KINDS]
        self._marking = False
        self.table, self.count, self.heading = (
            ScanTable(),
            ElidedLabel(role="muted"),
            ElidedLabel(role="heading"),
        )
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search scans")
        self.split, self.category = combo("Split", 4), combo("Category", 6)
        self.kind, self.order = combo("Show", 4), combo("Order", 4)
        fill(self.order, [(name, name) for name in _ORDERS])
        self._lay_out()

        studio.listed_scans = lambda: self.scans
        actions = studio.actions
        actions.bind("previous_scan", partial(self.step, -1))
        actions.bind("next_scan", partial(self.step, 1))
        actions.bind("find_scan", self._focus_search)
        self.search.textChanged.connect(self._read_query)
        self.search.returnPressed.connect(self._open_first)
        for box in (self.split, self.category, self.kind, self.order):
            box.activated.connect(self._filter_chosen)
        self.table.selectionModel().currentRowChanged.connect(self._row_chosen)
        self.table.horizontalHeader().sectionClicked.connect(self._sort_by)
        self._session.dataset_changed.connect(self._open_dataset)
        self._session.document_changed.connect(self._scan_opened)
        self._session.labels_saved.connect(self._look_at_labels)
        studio.opener.scan_failed.connect(self._scan_failed)
        evaluator.changed.connect(self._refresh)
        evaluator.started.connect(self._follow_evaluation)
        evaluator.scans_wanted.connect(self.show_query)
        self._open_dataset()

    @property
    def scans(self) -> list[Scan]:
        """As listed."""
        return self.table.rows.scans

    def step(self, by: int) -> None:
        # When a filter has taken the open scan out, its successor has moved into its row.
        place = 0 if self._row is None else self._row + (by if self._is_listed else min(by, 0))
        if 0 <= place < len(self.scans):
            self._open(self.scans[place])

    def show_query(self, query: Query, *, open_first: bool = True) -> None:
        self._kinds = list(dict.fromkeys([*_KINDS, query.kind]))
        texts = [kind.title if isinstance(kind, Selection) else kind for kind in self._kinds]
        fill(self.kind, [(text, place) for place, text in enumerate(texts)], self._kinds.index(query.kind))
        for box, value in (
            (self.split, query.split),
            (self.category, query.category),
            (self.order, query.order),
        ):
            box.setCurrentIndex(max(box.findData(value), 0))
        self.search.setText(query.text)
        self._read_query()
        if open_first:
            self._open_first()

    def show_doubtful_first(self) -> None:
        self.show_query(Query(order=browsing.LEAST_SURE), open_first=False)

    def _lay_out(self) -> None:
        actions = self._studio.actions
        steps = QToolButton(), QToolButton()
        for each, name in zip(steps, ("previous_scan", "next_scan"), strict=True):
            each.setDefaultAction(actions[name])
        footer = QHBoxLayout()
        footer.setSpacing(0)
        footer.addWidget(self.count, 1)
        for each in steps:
            footer.addWidget(each)
        body = QWidget()
        body.setMinimumWidth(246)
        filters = row(self.split, self.category), row(self.kind, self.order)
        filters[0].setStretch(0, 3)
        filters[0].setStretch(1, 4)
        self._buttons = action_button(actions["evaluate"]), action_button(actions["stop_evaluating"])
        column(
            body, self.heading, self.search, *filters, self.table, footer, *self._buttons, margin=8
        ).setSpacing(6)
        self.setTitleBarWidget(QWidget())
        self.setWidget(body)

    def _open_dataset(self) -> None:
        dataset = self._session.dataset
        self.table.rows.facts, self._row = ScanFacts(), None
        self.setVisible(dataset is not None)
        self.toggleViewAction().setEnabled(dataset is not None)
        self._studio.actions.enable(dataset is not None, "find_scan")
        if dataset is None:
            self._refresh()
            return
        self.heading.setText(dataset.name)
        self.heading.setToolTip(tooltip(f"{dataset.path}\n{dataset.layout}"))
        fill_scope(self.split, self.category, dataset)
        # People open a benchmark to look at its test split, and their own folder to work on all of it.
        self.show_query(Query(split=self._evaluator.split if dataset.benchmark else None))
        self._look_at_labels(None)

    def _read_query(self) -> None:
        kind = self._kinds[self.kind.currentData()]
        filters = self.split.currentData(), self.category.currentData()
        self.query = Query(self.search.text(), *filters, kind, self.order.currentData())
        self._row = None
        self._refresh()
        self.table.scrollToTop()

    def _filter_chosen(self) -> None:
        before, evaluator = self.query, self._evaluator
        self._read_query()
        # Evaluate All should mean the scans that the user has just asked to see.
        if (before.split, before.category) != (
            self.query.split,
            self.query.category,
        ) and not evaluator.running:
            split = evaluator.split if before.split == self.query.split else self.query.split
            evaluator.set_scope(split, self.query.category, evaluator.scoring)
        if self.query.order != before.order or not self._is_listed:
            self._open_first()
        else:
            self._mark_open(reveal=True)

    def _sort_by(self, section: int) -> None:
        by_score = browsing.BEST_FIRST if self.query.order == browsing.WORST_FIRST else browsing.WORST_FIRST
        order = {NAME: browsing.BY_NAME, LABELS: browsing.LEAST_LABELLED, SCORE: by_score}[section]
        self.order.setCurrentIndex(self.order.findData(order))
        self._filter_chosen()

    def _follow_evaluation(self) -> None:
        scope = self._evaluator.split, self._evaluator.category
        self.show_query(Query("", *scope, order=browsing.WORST_FIRST), open_first=False)

    def _refresh(self) -> None:
        dataset, evaluation, rows = self._session.dataset, self._evaluator.evaluation, self.table.rows
        rows.facts.results = evaluation.results if evaluation else {}
        for running, each in enumerate(self._buttons):
            each.setVisible(running == self._evaluator.running)
        rows.scores_parts = self._session.card.task == "parts"
        rows.prefix = f"{self.query.category}/" if self.query.category else ""
        self._marking = True
        self.table.show_scans(self.query.apply(dataset.scans, rows.facts) if dataset else [])
        self._mark_open(reveal=False)

    def _mark_open(self, *, reveal: bool) -> None:
        wanted, scans = self._studio.opener.wanted, self.scans
        name = wanted.scan.name if wanted else None
        place = next((place for place, scan in enumerate(scans) if scan.name == name), None)
        self._is_listed = place is not None
        self._row = self._row if place is None else place
        self._marking = True
        self.table.mark(place, reveal=reveal)
        self._marking = False
        facts = self.table.rows.facts
        text = count_of(len(scans)) if place is None else f"{place + 1:,} of {len(scans):,}"
        if done := sum(progress.done for progress in facts.progress.values()):
            text += f" · {done:,} done"
        self.count.setText(text if scans else "No scan fits the filters")
        self._studio.actions.enable(bool(scans), "export_scans")
        self._studio.actions.enable(bool(scans) and bool(self._row), "previous_scan")
        self._studio.actions.enable(bool(scans) and place != len(scans) - 1, "next_scan")

    def _open(self, scan: Scan) -> None:
        self._studio.opener.open_scan(scan)
        self._mark_open(reveal=True)

    def _open_first(self) -> None:
        wanted = self._studio.opener.wanted
        if self.scans and (wanted is None or wanted.scan != self.scans[0]):
            self._open(self.scans[0])

    def _row_chosen(self, current: QModelIndex) -> None:
        if not self._marking and current.isValid():
            self._open(self.scans[current.row()])

    def _scan_opened(self) -> None:
        document, failures = self._session.document, self.table.rows.facts.failures
        if document is not None and document.source.scan.name in failures:
            del failures[document.source.scan.name]
            self._refresh()
        self._mark_open(reveal=True)

    def _scan_failed(self, source: Source, cause: str) -> None:
        if self._session.dataset is not None and source.dataset.path == self._session.dataset.path:
            self.table.rows.facts.failures[source.scan.name] = cause
            # The list now marks this scan, and another's picture and scores would be taken for its own.
            document = self._session.document
            if (
                document
                and document.source.scan != source.scan
                and all(guard() for guard in self._studio.opener.leave_guards)
            ):
                self._session.set_document(None)
            self._refresh()

    def _look_at_labels(self, source: Source | None) -> None:
        dataset, facts = self._session.dataset, self.table.rows.facts
        if dataset is None or (source is not None and source.dataset.path != dataset.path):
            return

        def found(progress: dict[str, LabelProgress]) -> None:
            facts.progress.update(progress)
            if progress:
                self._refresh()

        call = self._evaluator.helper.call(
            evaluating.label_progress, [source.scan] if source else dataset.scans
        )
        call.succeeded.connect(found)

    def _focus_search(self) -> None:
        self.show()
        self.search.setFocus()
        self.search.selectAll()
