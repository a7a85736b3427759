"""The table of scans. It asks only for the rows in view, so its speed does not depend on their number."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from ibt_app.state.browsing import ScanFacts
from ibt_app.ui.theme import icon, theme
from ibt_app.ui.widgets.basics import tooltip
from ibt_core.datasets import Scan

NAME, LABELS, SCORE = range(3)

_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class ScanRows(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.scans: list[Scan] = []
        self.facts = ScanFacts()
        self.scores_parts = True
        self.prefix = ""
        """Left out of the names that start with it, because a filter already says it."""

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.scans)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 3

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return None
        if role == _Role.TextAlignmentRole:
            return _alignment(section)
        return (
            ("Scan", "Labels", "mIoU" if self.scores_parts else "Class")[section]
            if role == _Role.DisplayRole
            else None
        )

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.DisplayRole:
            return self._text(self.scans[index.row()].name, index.column())
        if role == _Role.TextAlignmentRole:
            return _alignment(index.column())
        if role == _Role.ToolTipRole:
            return tooltip(self._story(self.scans[index.row()]))
        if role == _Role.ForegroundRole:
            return self._colour(self.scans[index.row()].name, index.column())
        if role == _Role.DecorationRole:
            name = self.scans[index.row()].name
            if index.column() == NAME and self.facts.error(name):
                return icon("alert-circle-outline", theme().error)
            if index.column() == SCORE and (result := self.facts.scored(name)) and result.likely_mistake:
                return icon("flag-outline", theme().warning)
        return None

    def _text(self, name: str, column: int) -> str:
        if column == NAME:
            return name.removeprefix(self.prefix)
        if column == LABELS:
            if (progress := self.facts.progress.get(name)) is None:
                return ""
            if progress.done:
                return "done"
            return (
                "review"
                if progress.predicted and not progress.reviewed
                else f"{int(100 * progress.reviewed)}%"
            )
        if result := self.facts.scored(name):
            return f"{100 * result.value:.1f}" if self.scores_parts else "right" if result.value else "wrong"
        return "–" if name in self.facts.results else ""

    def _colour(self, name: str, column: int) -> QColor | None:
        if column == NAME:
            return QColor(theme().error) if self.facts.error(name) else None
        if column == LABELS:
            return QColor(theme().accent if self.facts.is_done(name) else theme().muted)
        result = self.facts.scored(name)
        return QColor(theme().error) if result and result.value < 0.5 else None

    def _story(self, scan: Scan) -> str:
        lines = [scan.name + (f" ({scan.split})" if scan.split else "")]
        if error := self.facts.error(scan.name):
            lines.append(f"Unreadable. {error}")
        elif result := self.facts.results.get(scan.name):
            unscored = {
                "unlabelled": "It has no reviewed labels.",
                "unmatched": "Its labels are not matched yet.",
            }
            lines.append(unscored.get(result.status, ""))
            if result.confusion_text:
                lines.append(f"Largest error: {result.confusion_text}")
            if result.likely_mistake:
                lines.append("Likely labelling mistake: the model is sure, and disagrees.")
            if result.score.seen:
                lines.append("It was in the model's training data.")
        if progress := self.facts.progress.get(scan.name):
            waiting = "; predictions await review" if progress.predicted else ""
            lines.append(f"Saved labels: {progress.reviewed:.0%} reviewed{waiting}.")
            if progress.confidence is not None:
                lines.append(f"The model was {progress.confidence:.0%} sure.")
        return "\n".join(filter(None, lines))


class ScanTable(QTableView):
    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.rows = ScanRows()
        self.setModel(self.rows)
        self.setAccessibleName("Scans")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QTableView::item { padding: 0 3px; border: none }")
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(24)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(LABELS, 56)

    def show_scans(self, scans: list[Scan]) -> None:
        """The scroll position stays, so that arriving scores do not move the list under the cursor."""
        if len(scans) == len(self.rows.scans):
            self.rows.scans = scans
            self.viewport().update()
            self.horizontalHeader().viewport().update()
        else:
            scrolled = self.verticalScrollBar().value()
            self.rows.beginResetModel()
            self.rows.scans = scans
            self.rows.endResetModel()
            self.updateGeometries()
            self.verticalScrollBar().setValue(scrolled)
        self.setColumnWidth(SCORE, 72 if self.rows.scores_parts else 84)
        self.setColumnHidden(LABELS, not self.rows.facts.progress)
        self.setColumnHidden(SCORE, not self.rows.facts.results)

    def mark(self, row: int | None, *, reveal: bool) -> None:
        self.setAutoScroll(reveal)
        self.setCurrentIndex(_ROOT if row is None else self.rows.index(row, NAME))
        if row is not None and reveal:
            self.scrollTo(self.currentIndex())
        self.setAutoScroll(True)

    def keyboardSearch(self, search: str) -> None:
        """Letters belong to the tools; the search box finds scans."""


def _alignment(column: int) -> int:
    return ((_Align.AlignLeft if column == NAME else _Align.AlignRight) | _Align.AlignVCenter).value
