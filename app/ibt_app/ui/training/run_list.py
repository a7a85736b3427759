"""The list of jobs and earlier runs. A tick lays a run's curves over the chosen one's."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ibt_app.state.jobs import Job
from ibt_app.ui.widgets.basics import tooltip
from ibt_app.ui.widgets.legend import swatch
from ibt_core.parts import part_colour

_Check = Qt.CheckState


class RunList(QTreeWidget):
    choice_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setAccessibleName("Runs")
        self.setHeaderLabels(["Run", "State", "Score"])
        self.setIconSize(QSize(10, 10))
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._items: dict[Job, QTreeWidgetItem] = {}
        self._colours: dict[Job, str] = {}
        self.currentItemChanged.connect(lambda: self.choice_changed.emit())
        self.itemChanged.connect(lambda: self.choice_changed.emit())

    @property
    def chosen(self) -> Job | None:
        return next((job for job, item in self._items.items() if item is self.currentItem()), None)

    @property
    def ticked(self) -> list[Job]:
        return [job for job, item in self._items.items() if item.checkState(0) == _Check.Checked]

    def colour(self, job: Job) -> str:
        return self._colours.setdefault(job, part_colour(len(self._colours) % 12))

    def choose(self, job: Job) -> None:
        self.setCurrentItem(self._items[job])

    def tick(self, job: Job) -> None:
        self._items[job].setCheckState(0, _Check.Checked)

    def set_jobs(self, jobs: Sequence[Job]) -> None:
        chosen, ticked = self.chosen, self.ticked
        self.blockSignals(True)
        self._items.clear()
        self.clear()
        for job in jobs:
            item = self._items[job] = QTreeWidgetItem(self, [job.name])
            item.setCheckState(0, _Check.Checked if job in ticked else _Check.Unchecked)
            item.setIcon(0, swatch(self.colour(job)))
            item.setToolTip(0, tooltip(f"{job.path}\nTrained on {job.data}\nTick it to overlay its curves"))
            item.setTextAlignment(2, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self.show_job(job)
        if jobs:
            self.choose(chosen if chosen is not None and chosen in jobs else jobs[0])
        self.blockSignals(False)
        self.choice_changed.emit()

    def show_job(self, job: Job) -> None:
        if (item := self._items.get(job)) is None:
            return
        blocked = self.blockSignals(True)
        item.setText(1, f"{job.fraction:.0%}" if job.state == "training" else job.state.capitalize())
        if job.saved is not None and job.saved.score is not None:
            item.setText(2, f"{job.saved.score:.1f}")
            item.setToolTip(2, f"The best checkpoint: {job.score_text}")
        self.blockSignals(blocked)
