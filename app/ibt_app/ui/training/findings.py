"""The Train dialog's account of a folder: its task, its split, its parts and what cannot be used."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QProgressBar, QScrollArea, QWidget

from ibt_app.state.jobs import Outline
from ibt_app.ui.theme import theme
from ibt_app.ui.widgets.basics import column, label

_ROW = 21
_MOST_PROBLEMS_LISTED = 200
_Align = Qt.AlignmentFlag


class BalanceBars(QWidget):
    """A bar for each part's share of the points, or for each class's number of scans."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Balance")
        self.rows: Sequence[tuple[str, int, str | None]] = ()

    def set_rows(self, rows: Sequence[tuple[str, int, str | None]]) -> None:
        self.rows = rows
        self.setMinimumHeight(_ROW * len(rows))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.rows:
            return
        counts, metrics = [count for _, count, _ in self.rows], self.fontMetrics()
        names = min(max(metrics.horizontalAdvance(name) for name, _, _ in self.rows), 130) + 12
        room, total, most = self.width() - names - 62, sum(counts), max(counts)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for place, (name, count, colour) in enumerate(self.rows):
                line = QRectF(0, place * _ROW, self.width() - 6, _ROW)
                painter.setPen(QColor(theme().text))
                painter.drawText(
                    line,
                    _Align.AlignVCenter,
                    metrics.elidedText(name, Qt.TextElideMode.ElideRight, names - 8),
                )
                painter.setPen(QColor(theme().muted))
                amount = f"{count / total:.1%}" if colour else f"{count:,}"
                painter.drawText(line, _Align.AlignVCenter | _Align.AlignRight, amount)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(colour or theme().accent))
                painter.drawRoundedRect(QRectF(names, line.y() + 6, max(room * count / most, 3), 9), 2, 2)


class Findings(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.headline, self.details = label(wrap=True), label(role="muted", wrap=True)
        self.headline.setStyleSheet("font-weight: 600")
        self.progress = QProgressBar()
        self._heading, self.balance = label(role="heading"), BalanceBars()
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setWidget(self.balance)
        self._scroll.setStyleSheet(
            "QScrollArea, BalanceBars, #qt_scrollarea_viewport { background: transparent }"
        )
        self._trouble, self.advice = label(role="warning"), label(role="warning", wrap=True)
        self.problems = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.problems.setAccessibleName("Problems")
        self.problems.setFixedHeight(58)
        layout = column(self, self.headline, self.details, self.progress, self._heading)
        layout.addWidget(self._scroll, 1)
        layout.addWidget(self.advice)
        layout.addWidget(self._trouble)
        layout.addWidget(self.problems)

    def show_message(self, headline: str, details: str = "", *, busy: bool = False) -> None:
        self.headline.setText(headline)
        self.details.setText(details)
        self.details.setVisible(bool(details))
        self.progress.setValue(0)
        self.progress.setVisible(busy)
        self.balance.set_rows(())
        for widget in (self._heading, self.advice, self._trouble, self.problems):
            widget.hide()

    def show_outline(self, found: Outline, folder: str) -> None:
        """Problems name their files from `folder` on."""
        uses = [
            (found.train, "to train on"),
            (found.validation, "to validate on"),
            (found.tests, "kept for testing"),
        ]
        others = [
            (found.beyond_budget, "left unread by these settings"),
            (found.partly_labelled * (found.task == "parts"), "partly labelled"),
            (found.unlabelled, "left out for lack of labels"),
            (found.unreviewed, "left out as unreviewed predictions"),
        ]
        lines = [", ".join(f"{count:,} {use}" for count, use in group if count) for group in (uses, others)]
        task = "Segmentation" if found.task == "parts" else "Classification"
        headline = f"{task}: {found.scans:,} scan{'s' * (found.scans != 1)}"
        self.show_message(headline, "\n".join(filter(None, [found.layout, *lines])))
        if found.balance:
            kind = "class" if found.task == "classes" else "category"
            heading = "Points in each part" if found.balance[0][2] else f"Scans in each {kind}"
            self._heading.setText(heading + ", in a sample" * (found.sampled and bool(found.balance[0][2])))
            self._heading.show()
            self.balance.set_rows(found.balance)
        if count := found.partly_reviewed:
            self.advice.setText(
                f"Not marked done: {count:,} of these scans. There, only points set by hand count, "
                "and not the regions that clicks spread to."
            )
            self.advice.show()
        if count := len(found.problems):
            self._trouble.setText(f"{count:,} file{'s' * (count > 1)} cannot be used")
            listed = found.problems[:_MOST_PROBLEMS_LISTED]
            self.problems.setPlainText("\n".join(text.removeprefix(folder).lstrip("/\\") for text in listed))
            self._trouble.show()
            self.problems.show()
