"""The chosen run's curves, with other runs' beneath them, and its preview and its log."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QStackedWidget, QWidget

from ibt_app.state.jobs import Job, Saved
from ibt_app.ui.training.curves import Curve, CurveChart
from ibt_app.ui.training.preview import PreviewPair

_MOST_LOG_LINES = 1000


class RunView(QStackedWidget):
    def __init__(self) -> None:
        super().__init__()
        self.loss, self.score = CurveChart("Loss", 3, dots=False), CurveChart("Score", 1, dots=True)
        self.preview, self.log = PreviewPair(), QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.log.setAccessibleName("Log")
        self._drawn: object = None
        charts = QWidget()
        row = QHBoxLayout(charts)
        row.setContentsMargins(0, 0, 0, 0)
        for chart in (self.loss, self.score, self.preview):
            row.addWidget(chart, 1)
        self.addWidget(charts)
        self.addWidget(self.log)

    def sizeHint(self) -> QSize:
        return QSize(600, 170)

    def show_jobs(self, chosen: Job | None, colours: Mapping[Job, str]) -> None:
        """`colours` has the jobs whose curves are drawn, the chosen one last."""
        saved = chosen.saved if chosen else None
        self.preview.set_preview(saved.preview if saved else None)
        shown = [(job.name, colour, job.saved) for job, colour in colours.items() if job.saved]
        drawn = [chosen, *((each, len(each.records), len(each.log)) for _, _, each in shown)]
        if drawn == self._drawn:
            return
        self._drawn = drawn
        self.loss.set_curves("Loss", [_smoothed(_curve(*each, "loss")) for each in shown])
        title = f"{saved.score_name.replace('acc', 'Acc')} on {saved.scored_on}" if saved else "Score"
        self.score.set_curves(title, [_curve(*each, "score") for each in shown])
        if (text := "\n".join(saved.log[-_MOST_LOG_LINES:]) if saved else "") != self.log.toPlainText():
            self.log.setPlainText(text)
            self.log.moveCursor(QTextCursor.MoveOperation.End)


def _curve(name: str, colour: str, saved: Saved, field: str) -> Curve:
    rows = [
        (record.epoch, value) for record in saved.records if (value := getattr(record, field)) is not None
    ]
    return Curve(name, colour, *np.array(rows, float).reshape(-1, 2).T)


def _smoothed(curve: Curve) -> Curve:
    """Small batches make the loss jump, so each value becomes the mean of the last few."""
    sums, ends = np.r_[0, curve.values.cumsum()], np.arange(1, len(curve.values) + 1)
    starts = ends - np.minimum(ends // 4 + 1, 8)
    return curve._replace(values=(sums[ends] - sums[starts]) / (ends - starts))
