"""The charts of Inspect mode, for whichever view is chosen."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ibt_app.state.inspecting import WHAT_IF, InspectChoices
from ibt_app.state.probed_pass import SeenParts
from ibt_app.ui.widgets.basics import ElidedLabel, column, label
from ibt_app.ui.widgets.charts import BarChart, HeatMap
from ibt_core.colour_scale import ColourScale
from ibt_core.inspection import VIEWS, Inspection

_BINS = 40


class _Section(QWidget):
    def __init__(self, chart: QWidget) -> None:
        super().__init__()
        self.heading, self.note = ElidedLabel(role="heading"), label(role="muted", wrap=True)
        column(self, self.heading, chart, self.note, margin=0).setSpacing(3)

    def caption(self, heading: str, note: str = "") -> "_Section":
        self.heading.setText(heading)
        self.note.setText(note)
        self.note.setVisible(bool(note))
        return self


class InspectCharts(QWidget):
    channel_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.matrix, self.heat_map = HeatMap("Attention between parts"), HeatMap("Gates by part and channel")
        self.neighbours, self.gates = BarChart("Neighbours", 110), BarChart("The point's gates")
        self.histogram = BarChart("Histogram of gates", 60)
        charts = (self.matrix, self.neighbours, self.gates, self.histogram, self.heat_map)
        self._sections = {chart: _Section(chart) for chart in charts}
        column(self, *self._sections.values(), margin=0).setSpacing(4)
        self._order = np.zeros(0, int)
        self.gates.clicked.connect(lambda row, place: self.channel_chosen.emit(place))
        self.heat_map.clicked.connect(lambda row, place: self.channel_chosen.emit(int(self._order[place])))

    def show_pass(self, seen: Inspection | None, choices: InspectChoices, parts: SeenParts | None) -> None:
        shown: list[_Section] = []
        group = "" if seen is None else WHAT_IF if choices.view == WHAT_IF else VIEWS[choices.view].group
        if seen is not None:
            if group == "Global attention" and parts is not None:
                shown.append(self._show_matrix(seen, choices.layer, parts))
            if group == "Local attention":
                shown.append(self._show_neighbours(seen, choices))
            if group == "Gates":
                shown += [self._show_gates(seen, choices), self._show_histogram(seen, choices)]
            if group in ("Gates", WHAT_IF) and parts is not None and seen.gates:
                shown.append(self._show_heat_map(seen, choices, parts))
        for section in self._sections.values():
            section.setVisible(section in shown)

    def _show_matrix(self, seen: Inspection, layer: int, parts: SeenParts) -> _Section:
        present = np.unique(parts.labels[parts.labels >= 0])
        shares = seen.part_attention(layer, parts.labels, len(parts.names))[np.ix_(present, present)]
        names = [parts.names[place] for place in present]
        self.matrix.set_cells(
            shares,
            ColourScale("", 0, float(shares.max())),
            names,
            lambda row, place: (
                f"{names[row]} gives {shares[row, place]:.1%} of its attention to {names[place]}"
            ),
            columns=names,
        )
        return self._sections[self.matrix].caption(
            f"Between {parts.origin} parts, layer {layer}",
            "Each row's part gives these shares of its attention to the columns' parts.",
        )

    def _show_neighbours(self, seen: Inspection, choices: InspectChoices) -> _Section:
        kind = VIEWS[choices.view]
        values = kind.values(seen, choices.layer, choices.point, choices.channel)[
            seen.neighbours[choices.point]
        ]
        self.neighbours.set_bars(
            values, ("the point itself", "farthest"), lambda place: f"Neighbour {place}: {values[place]:.3g}"
        )
        return self._sections[self.neighbours].caption(
            f"Its {seen.k} neighbours, layer {choices.layer}", f"Each bar is one neighbour's {kind.unit}."
        )

    def _show_gates(self, seen: Inspection, choices: InspectChoices) -> _Section:
        gates = seen.gates[choices.layer][choices.point]
        self.gates.set_bars(
            gates,
            ("channel 0", str(len(gates) - 1)),
            lambda channel: f"Channel {channel}: {gates[channel]:.3f}",
            top=1,
            marked=choices.channel,
        )
        return self._sections[self.gates].caption(f"The point's gates, layer {choices.layer}")

    def _show_histogram(self, seen: Inspection, choices: InspectChoices) -> _Section:
        gates, channel = seen.gates[choices.layer], choices.channel
        counts, edges = np.histogram(gates if channel is None else gates[:, channel], _BINS)
        self.histogram.set_bars(
            counts,
            (f"W = {edges[0]:.2f}", f"{edges[-1]:.2f}"),
            lambda place: f"{counts[place]:,} gates from {edges[place]:.3f} to {edges[place + 1]:.3f}",
        )
        which = "all channels" if channel is None else f"channel {channel}"
        return self._sections[self.histogram].caption(f"Histogram of {which}")

    def _show_heat_map(self, seen: Inspection, choices: InspectChoices, parts: SeenParts) -> _Section:
        gates = seen.part_gates(choices.layer, parts.labels, len(parts.names))
        present = np.flatnonzero(~np.isnan(gates.means[:, 0]))
        order = self._order = gates.order
        means, names = gates.means[np.ix_(present, order)], [parts.names[place] for place in present]
        scale = ColourScale("", float(means.min()), float(means.max()))
        self.heat_map.set_cells(
            means,
            scale,
            names,
            lambda row, place: (
                f"Channel {order[place]}: mean gate {means[row, place]:.2f} on {names[row]}\n"
                f"The parts explain {gates.separation[order[place]]:.0%} of its variance"
            ),
            ends=("separates parts best", "least"),
            marked=None if choices.channel is None else int(np.flatnonzero(order == choices.channel)[0]),
        )
        use = "add its channel above" if choices.view == WHAT_IF else "see its channel"
        return self._sections[self.heat_map].caption(
            f"Mean gate by {parts.origin} part, layer {choices.layer}",
            f"Dark is {scale.low:.2f} and bright {scale.high:.2f}. Click a column to {use}.",
        )
