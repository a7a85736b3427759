"""The side panel of Inspect mode."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QSpinBox, QWidget

from ibt_app.state.inspecting import WHAT_IF, InspectChoices, describe_forced
from ibt_app.ui.panels.inspect_charts import InspectCharts
from ibt_app.ui.widgets.basics import button, column, combo, label
from ibt_app.ui.widgets.segments import Segments
from ibt_core.config import LAYERS, WIDTH
from ibt_core.inspection import VIEWS

GROUPS = {"Global attention": "Global", "Local attention": "Local", "Gates": "Gates", WHAT_IF: "What if"}
_WHAT_IF_READING = "Shut or open gates and run the pass again, to see which labels depend on them."
_POINT_HINT = "Click a point to choose it, or drag its ring."


def views_in(group: str) -> list[str]:
    return [WHAT_IF] if group == WHAT_IF else [name for name, view in VIEWS.items() if view.group == group]


class InspectPanel(QWidget):
    force_wanted = Signal(float)
    reset_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.group, self.view = Segments(list(GROUPS.values())), combo("View")
        self.layer = Segments([*map(str, range(LAYERS)), "All"])
        self.layer.buttons[-1].setToolTip("The three layers side by side")
        self.channel = QSpinBox(minimum=-1, maximum=WIDTH - 1)
        self.channel.setSpecialValueText("Mean of all")
        self.channel.setAccessibleName("Channel")
        self.lines = QCheckBox("Lines to the 12 strongest")
        self.reading, self.problem = label(role="muted", wrap=True), label(role="warning", wrap=True)
        self.charts = InspectCharts()

        self.channels = QLineEdit(placeholderText="all, or such as 3, 17, 20-25")
        self.channels.setAccessibleName("Channels")
        self.shut = button("Set to 0", lambda: self.force_wanted.emit(0.0))
        self.open = button("Set to 1", lambda: self.force_wanted.emit(1.0))
        self.reset = button("Reset Gates", self.reset_wanted.emit, glyph="restore")
        self.forced, self.outcome = label(role="muted", wrap=True), label(wrap=True)
        self._channel_row = _row("Channel", self.channel)
        self._what_if, self._result = QWidget(), QWidget()
        column(self._what_if, _row("Channels", self.channels), _row("", self.shut, self.open), margin=0)
        column(self._result, self.forced, self.outcome, self.reset, margin=0)
        layout = column(self, self.group, self.view, self.reading, _row("Layer", self.layer))
        for widget in (self._channel_row, self.lines, self._what_if, self.problem, self._result, self.charts):
            layout.addWidget(widget)
        layout.addStretch()

    def show_choices(self, choices: InspectChoices) -> None:
        kind = VIEWS.get(choices.view)
        group = kind.group if kind else WHAT_IF
        self.group.choose(list(GROUPS).index(group))
        if self.view.findData(choices.view) < 0:
            self.view.clear()
            for name in views_in(group):
                self.view.addItem(VIEWS[name].title if name in VIEWS else "", name)
        self.view.setCurrentIndex(self.view.findData(choices.view))
        self.view.setVisible(kind is not None)
        self.layer.choose(LAYERS if choices.all_layers else choices.layer)
        with QSignalBlocker(self.channel):
            if self.channel.value() != (wanted := -1 if choices.channel is None else choices.channel):
                self.channel.setValue(wanted)
        self._channel_row.setVisible(kind is not None and kind.uses_channel)
        self.lines.setVisible(kind is not None and kind.uses_point and group == "Global attention")
        self._what_if.setVisible(kind is None)
        self._result.setVisible(bool(choices.forced))
        self.forced.setText(describe_forced(choices.forced))
        reading = _WHAT_IF_READING if kind is None else kind.reading
        self.reading.setText(f"{reading} {_POINT_HINT}" if kind and kind.uses_point else reading)

    def show_problem(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.setVisible(bool(text))


def _row(caption: str, *widgets: QWidget) -> QWidget:
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    name = label(caption)
    name.setFixedWidth(62)
    layout.addWidget(name)
    for widget in widgets:
        layout.addWidget(widget, 1)
    return row
