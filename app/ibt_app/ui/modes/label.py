"""Label mode: making and mending a scan's labels."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction

from ibt_app.state.colouring import paint_labels, paint_plain
from ibt_app.state.label_options import ORIGINS, PARTS, UNCERTAINTY, LabelOptions
from ibt_app.state.label_view import ORIGIN_PARTS, label_view
from ibt_app.state.labelling import Labelling
from ibt_app.state.views import View
from ibt_app.ui.actions.label import ROWS
from ibt_app.ui.labelling.keeper import Keeper
from ibt_app.ui.labelling.model_commands import ModelCommands
from ibt_app.ui.labelling.panel import PART_ACTIONS, LabelPanel
from ibt_app.ui.labelling.part_commands import PartCommands
from ibt_app.ui.labelling.review_commands import ReviewCommands
from ibt_app.ui.labelling.tool_box import ToolBox
from ibt_app.ui.modes.mode import Mode
from ibt_app.ui.studio import Studio
from ibt_app.ui.widgets.basics import menu_text
from ibt_core.io.saved_labels import count_labels
from ibt_core.parts import UNLABELLED, Part


class LabelMode(Mode):
    panel: LabelPanel

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self.options = LabelOptions()
        self.keeper = Keeper(studio, self.options)
        self.panel = panel = LabelPanel(studio.actions)
        self._tool_box = ToolBox(studio, self.keeper, panel, self.options)
        self._commands = [
            kind(studio, self.keeper, panel) for kind in (PartCommands, ModelCommands, ReviewCommands)
        ]
        # Many changes can come in one turn of the event loop, and counting a large scan takes a while.
        self._redraw = QTimer(self, singleShot=True, interval=0)
        self._redraw.timeout.connect(self._draw)
        self._recount = QTimer(self, singleShot=True, interval=30)
        self._recount.timeout.connect(self._fill_panel)
        panel.colour_by.currentTextChanged.connect(self._colour_by)
        panel.opacity.setValue(self.options.opacity)
        panel.opacity.valueChanged.connect(self._set_opacity)
        uncertainty = studio.actions["uncertainty"]
        studio.actions.bind(
            "uncertainty",
            lambda: panel.colour_by.setCurrentText(UNCERTAINTY if uncertainty.isChecked() else PARTS),
        )
        self.keeper.work_changed.connect(self._work_changed)
        self.keeper.saved.connect(self._enable_actions)
        self.session.document_changed.connect(self._enable_actions)
        self._enable_actions()

    def tools(self) -> Sequence[QAction]:
        return self._tool_box.actions()

    def leave(self) -> None:
        if (work := self.keeper.work) is not None:
            work.rest()
        self._enable_actions()

    def refresh(self) -> None:
        if self.keeper.work is None:
            self.keeper.begin()  # Once it has begun, `_work_changed` comes back here.
            if self.keeper.work is not None:
                return
        if (work := self.keeper.work) is not None:
            prediction = self.session.prediction
            known = self.session.known_category is not None
            work.follow(prediction, prediction is not None and (prediction.familiar or known))
        self._show_everything()

    def describe(self, index: int) -> str:
        if (work := self.keeper.work) is None:
            return ""
        state = work.editor.state
        name = Labelling(state.labels, state.facts.parts).name_at(index)
        return ", ".join(
            [name, *(origin.name for origin in ORIGIN_PARTS if origin.id == state.origins[index])]
        )

    def isolate(self, index: int | None) -> None:
        if (work := self.keeper.work) is not None:
            self.panel.table.isolate_at(None if index is None else int(work.editor.state.labels[index]))

    def picture_legend(self) -> Sequence[Part]:
        work, shown = self.keeper.work, self.options.colour_by
        if work is None or shown != PARTS:
            return ORIGIN_PARTS if shown == ORIGINS else ()
        return [part for part in work.editor.parts if part.id not in work.scope.hidden]

    def _work_changed(self) -> None:
        self.panel.table.show_all_quietly()
        self.panel.table.reset()  # A name that is being typed belongs to the scan that has gone.
        self.panel.category.setModified(False)
        if (work := self.keeper.work) is not None:
            work.changed.connect(self._changed)
            work.refused.connect(lambda text: self.studio.banner.post("scan hint", text))
            if self.active:
                self.refresh()
        self._enable_actions()

    def _changed(self) -> None:
        if (work := self.keeper.work) is None:
            return
        self._redraw.start()
        if not work.editor.in_gesture:
            self._recount.start()
            self._tool_box.prepare_soon()
            self._enable_actions()
            self.keeper.check_journal()

    def _show_everything(self) -> None:
        self._draw()
        self._fill_panel()
        self._enable_actions()
        self._tool_box.hand_over()

    def _colour_by(self, choice: str) -> None:
        self.options.colour_by = choice
        self.studio.actions["uncertainty"].setChecked(choice == UNCERTAINTY)
        self._changed()

    def _set_opacity(self, opacity: int) -> None:
        self.options.opacity = opacity
        self._redraw.start()

    def _draw(self) -> None:
        document, work = self.session.document, self.keeper.work
        self._redraw.stop()
        if not self.active or document is None:
            return
        if work is not None:
            self.viewport.show_views([label_view(work)])
        else:
            labels, parts = document.cloud.labels, document.cloud.parts
            self.viewport.show_views([View(paint_plain() if labels is None else paint_labels(labels, parts))])

    def _fill_panel(self) -> None:
        panel, work = self.panel, self.keeper.work
        self._recount.stop()
        panel.body.setVisible(work is not None)
        panel.blocked.setVisible(work is None)
        panel.blocked.setText(
            self.keeper.blocked and f"{self.keeper.blocked}\n\nYou can label it here as soon as that changes."
        )
        if work is None or not self.active:
            return
        state, prediction = work.editor.state, self.session.prediction
        counts, parts = count_labels(state.labels), state.facts.parts
        if work.over not in (None, UNLABELLED, *(part.id for part in parts)):
            work.over = None
        panel.table.show_parts(parts, counts, work.editor.locked, work.part)
        if panel.table.hidden != work.scope.hidden:
            panel.table.hidden_changed.emit()  # A hidden part has been removed.
        panel.show_over(parts, work.over)
        panel.no_parts.setVisible(not parts)
        panel.more.setVisible(bool(parts))
        panel.show_opacity(work.document.display.rgb is not None and self.options.colour_by == PARTS)
        if not panel.category.isModified():
            panel.category.setText(state.facts.category or "")
        guess = prediction is not None and prediction.familiar and len(prediction.category_scores) > 1
        panel.category.setPlaceholderText(
            f"None; the model says {prediction.category}" if prediction and guess else "None"
        )
        shown = work.shown() if work.scope.narrowed else None
        panel.scope_card.setVisible(shown is not None)
        if shown is not None:
            panel.scope_text.setText(f"{np.count_nonzero(shown):,} points shown")
        tally = {
            origin.name: int(np.count_nonzero(state.origins == int(origin.id))) for origin in ORIGIN_PARTS
        }
        tally["unlabelled"] = counts.get(UNLABELLED, 0)
        panel.show_progress(
            {name: count / len(state.labels) for name, count in tally.items()}, state.facts.done
        )

    def _enable_actions(self) -> None:
        actions, work = self.studio.actions, self.keeper.work
        usable = work is not None and self.active
        for row in ROWS:
            if row.id != "always_save":
                anywhere = row.id.startswith("tool_") and self.session.document is not None
                actions[row.id].setEnabled(usable or anywhere)
        history = work.editor.history if work else None
        for action_id, name in (
            ("undo", history and history.undo_name),
            ("redo", history and history.redo_name),
        ):
            actions[action_id].setEnabled(bool(name))
            actions[action_id].setText(menu_text(f"{action_id} {name or ''}".strip().capitalize()))
        status = ""
        if work is not None:
            session = work.session
            actions["save"].setEnabled(usable or session.unsaved)
            actions["done"].setChecked(session.state.facts.done)
            actions.enable(usable and work.part is not None, *PART_ACTIONS)
            actions.enable(usable and work.scope.narrowed, "show_all")
            predicted = self.session.prediction is not None and self.session.card.task == "parts"
            actions.enable(usable and predicted, "from_prediction")
            status = "Unsaved changes" if session.unsaved else "Saved" * session.saved_path.exists()
        self.studio.status.saved.setText(status)
