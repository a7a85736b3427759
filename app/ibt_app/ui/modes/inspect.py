"""Inspect mode: attention weights and W gates, from one forward pass that stays open."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog

from ibt_app.state.colour_choices import PARTS, view_for
from ibt_app.state.inspecting import (
    WHAT_IF,
    InspectChoices,
    parse_channels,
    pass_views,
    seen_positions,
    what_if_views,
)
from ibt_app.state.probed_pass import ProbedPass
from ibt_app.tools.probe import Probe
from ibt_app.ui.modes.mode import Mode
from ibt_app.ui.panels.inspect import GROUPS, InspectPanel, views_in
from ibt_app.ui.studio import Studio
from ibt_app.workers import inference
from ibt_app.workers.worker import Call
from ibt_core.config import LAYERS, WIDTH
from ibt_core.errors import IbtError
from ibt_core.geometry.projection import project
from ibt_core.inspection import VIEWS, Inspection

_ACTIONS = ("export_inspection", "next_layer", "previous_channel", "next_channel")


class InspectMode(Mode):
    panel: InspectPanel

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        panel = self.panel = InspectPanel()
        self.choices = InspectChoices()
        self.probed: ProbedPass | None = None
        self._call: Call | None = None
        self._probe = Probe(self.viewport, self._choose_row)
        panel.group.chosen.connect(lambda place: self._choose(view=views_in(list(GROUPS)[place])[0]))
        panel.view.activated.connect(lambda: self._choose(view=panel.view.currentData()))
        panel.layer.chosen.connect(self._choose_layer)
        panel.channel.valueChanged.connect(
            lambda number: self._choose(channel=None if number < 0 else number)
        )
        panel.lines.toggled.connect(lambda shown: self._choose(lines=shown))
        panel.charts.channel_chosen.connect(self._channel_clicked)
        panel.force_wanted.connect(self._force)
        panel.reset_wanted.connect(self._reset)
        studio.actions.bind("next_layer", self._next_layer)
        studio.actions.bind("previous_channel", partial(self._step_channel, -1))
        studio.actions.bind("next_channel", partial(self._step_channel, 1))
        studio.actions.bind("reset_gates", self._reset)
        studio.actions.bind("export_inspection", self._ask_where)
        self.session.document_changed.connect(self._forget)
        self.session.prediction_changed.connect(self._forget)
        self.session.labels_saved.connect(self._labels_saved)
        self._enable_actions()

    def enter(self) -> None:
        self.viewport.set_tool(self._probe)

    def leave(self) -> None:
        self._enable_actions()

    def refresh(self) -> None:
        document, predictor = self.session.document, self.studio.predictor
        if document and document.prediction and self.probed is None and not self._waiting:
            category = document.prediction.category if self.session.card.task == "parts" else None
            call = predictor.worker.call(inference.inspect, predictor.choice, predictor.shape(), category)
            self._follow(call, "Looking inside the network").succeeded.connect(self._arrived)
        self._draw()

    def describe(self, index: int) -> str:
        if self.probed is None:
            return ""
        seen, choices = self.probed.current, self.choices
        point = int(seen.seen_of_row[index])
        facts = [f"point {point}", seen.part_names[seen.labels[point]]]
        if (kind := VIEWS.get(choices.view)) and kind.unit and not self.panel.problem.text():
            values = [
                kind.values(seen, layer, choices.point, choices.channel)[point] for layer in choices.layers
            ]
            if not np.isnan(values[0]):
                facts.append(f"{kind.unit}: " + ", ".join(f"{value:.3g}" for value in values))
        return "   ·   ".join(facts)

    def export(self, path: Path) -> None:
        if self.probed is not None:
            choices, worker = self.choices, self.studio.predictor.worker
            arguments = (
                path,
                self.probed.current,
                self.probed.document.cloud,
                choices.point,
                choices.channel,
            )
            call = self.studio.status.track(worker.call(inference.export, *arguments), f"Writing {path.name}")
            call.succeeded.connect(lambda: self.studio.banner.post("export", f"Saved {path}."))
            call.failed.connect(lambda cause: self.studio.banner.post("export", cause, "error"))

    @property
    def _waiting(self) -> bool:
        return self._call is not None and self._call.active

    def _follow(self, call: Call, text: str) -> Call:
        self._cancel()
        self._call = self.studio.status.track(call, text)
        call.failed.connect(lambda cause: self.studio.banner.post("scan inspection", cause, "error"))
        call.ended.connect(self._ended)
        return call

    def _cancel(self) -> None:
        call, self._call = self._call, None
        if call is not None:
            call.ended.disconnect(self._ended)
            call.cancel()

    def _ended(self) -> None:
        """Whatever became of a what-if, the list of forced gates tells of the pass that is shown."""
        table = self.probed.current.forced_gates if self.probed else np.empty((0, WIDTH))
        self.choices.forced = {
            layer: {int(channel): float(row[channel]) for channel in np.flatnonzero(np.isfinite(row))}
            for layer, row in enumerate(table)
            if np.isfinite(row).any()
        }
        self._draw()

    def _forget(self) -> None:
        self._cancel()
        self.probed, self.choices.forced = None, {}
        self._enable_actions()

    def _labels_saved(self) -> None:
        if self.probed is not None:
            self.probed = replace(self.probed)  # The same pass, without what it remembers of the old labels.
            self.panel.outcome.setText(self.probed.outcome())
            self._draw()

    def _arrived(self, seen: Inspection) -> None:
        document = self.session.document
        assert document is not None and document.prediction is not None
        self.probed = ProbedPass(document, document.prediction, seen)
        for layer in range(len(seen.queries)):
            # Each matrix takes a frame's time, which the first change of layer should not wait for.
            QTimer.singleShot(40 * layer, self, partial(seen.attention_matrix, layer))
        # Start on the point nearest to the viewer, which nothing covers.
        _, _, depth = project(seen_positions(seen, document.display), self.viewport.matrix(), (2, 2))
        self.choices.point = int(depth.argmin())

    def _choose(self, **changes: object) -> None:
        vars(self.choices).update(changes)
        self._draw()

    def _choose_row(self, row: int) -> None:
        if (
            self.probed is not None
            and (point := int(self.probed.seen.seen_of_row[row])) != self.choices.point
        ):
            self._choose(point=point)

    def _choose_layer(self, place: int) -> None:
        self._choose(all_layers=place == LAYERS, layer=self.choices.layer if place == LAYERS else place)

    def _next_layer(self) -> None:
        self._choose_layer(0 if self.choices.all_layers else self.choices.layer + 1)

    def _step_channel(self, step: int) -> None:
        self.panel.channel.stepBy(step)

    def _channel_clicked(self, channel: int) -> None:
        if self.choices.view != WHAT_IF:
            self._choose(view="gates", channel=channel)
            return
        words = [word.strip() for word in self.panel.channels.text().split(",")]
        words = [word for word in words if word.casefold() not in ("", "all")]
        self.panel.channels.setText(", ".join(dict.fromkeys([*words, str(channel)])))
        self._choose(channel=channel)

    def _force(self, value: float) -> None:
        if self.probed is None:
            return
        try:
            gates = dict.fromkeys(parse_channels(self.panel.channels.text()), value)
        except IbtError as error:
            self.panel.show_problem(str(error))
            return
        forced, probed, predictor = self.choices.forced, self.probed, self.studio.predictor
        self.choices.forced = forced | {layer: forced.get(layer, {}) | gates for layer in self.choices.layers}
        call = predictor.worker.call(inference.what_if, predictor.choice, probed.seen, self.choices.forced)
        self._follow(call, "Running the pass again").succeeded.connect(self._altered)

    def _altered(self, altered: Inspection) -> None:
        assert self.probed is not None
        self.probed.altered = altered
        self.panel.outcome.setText(self.probed.outcome())

    def _reset(self) -> None:
        if self.probed is not None:
            self._cancel()
            self.probed.altered = None
            self._choose(forced={})

    def _ask_where(self) -> None:
        if self.probed is None:
            return
        path = self.probed.document.source.path
        kinds = {"Every array (*.npz)": ".npz", "The scan, with a field for each view (*.ply)": ".ply"}
        name, kind = QFileDialog.getSaveFileName(
            self.studio.window,
            "Export Attention and Gates",
            str(path.with_name(f"{path.stem}-inspection")),
            ";;".join(kinds),
        )
        if name:
            self.export(Path(name if Path(name).suffix.lower() in kinds.values() else name + kinds[kind]))

    def _enable_actions(self) -> None:
        self.studio.actions.enable(self.active and self.probed is not None, *_ACTIONS)
        self.studio.actions.enable(self.active and bool(self.choices.forced), "reset_gates")

    def _draw(self) -> None:
        document, probed, choices = self.session.document, self.probed, self.choices
        self._enable_actions()
        if not self.active or document is None:
            return
        views, problem, self._probe.position = [], "", None
        if probed is None:
            waiting = self._waiting or self.studio.predictor.busy
            problem = "" if waiting else "There is no pass to look into. Choose Model > Predict Again."
        elif choices.view == WHAT_IF:
            views = what_if_views(probed.seen, probed.altered)
            problem = "" if probed.seen.gates else "This model was built without gates."
        else:
            try:
                views = pass_views(probed.current, document.display, choices)
                self._probe.position = views[0].marks[-1].rings if views[0].marks else None
            except IbtError as error:
                problem = str(error)
        self.viewport.show_views(views or [view_for(PARTS, document)])
        self.panel.show_choices(choices)
        self.panel.show_problem(problem)
        for control in (self.panel.shut, self.panel.open):
            control.setEnabled(probed is not None and not problem)
        seen = None
        if probed is not None and not problem:
            seen = probed.seen if choices.view == WHAT_IF else probed.current
        self.panel.charts.show_pass(seen, choices, probed.parts if probed else None)
