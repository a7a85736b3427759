"""The tabs that choose a mode, and the passing of events to the active one."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QStackedWidget, QTabBar, QToolBar, QWidget

from ibt_app.ui.modes.mode import Mode
from ibt_app.ui.studio import Studio


class ModeSwitcher:
    def __init__(self, studio: Studio, modes: Mapping[str, Mode]) -> None:
        self._studio, self.modes = studio, modes
        self.current = next(iter(modes.values()))
        self.tabs, self.panels = QTabBar(expanding=False), QStackedWidget()
        self._hovered: int | None = None
        for name, mode in modes.items():
            action = studio.actions.bind(f"mode_{name}", partial(self.switch, name))
            self.tabs.setTabToolTip(self.tabs.addTab(action.text()), action.toolTip())
            area = QScrollArea(widgetResizable=True)
            area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            area.setWidget(mode.panel)
            self.panels.addWidget(area)
        self.tabs.currentChanged.connect(lambda place: self.switch(list(modes)[place]))
        studio.session.document_changed.connect(self._refresh)
        studio.session.prediction_changed.connect(self._refresh)
        studio.predictor.busy_changed.connect(self._refresh_while_waiting)
        studio.viewport.hovered.connect(self._describe)
        studio.actions.bind("isolate", lambda: self.current.isolate(self._hovered))
        studio.actions.bind("cancel", self._cancel)
        self.switch(next(iter(modes)))

    def show_tools_in(self, bar: QToolBar) -> None:
        """Each mode's tools appear at the toolbar's present end while that mode is active."""
        end = bar.addWidget(QWidget())

        def swap_tools() -> None:
            for mode in self.modes.values():
                for action in mode.tools():
                    bar.removeAction(action)
            bar.insertActions(end, list(self.current.tools()))

        self.panels.currentChanged.connect(swap_tools)

    def switch(self, name: str) -> None:
        mode, place = self.modes[name], list(self.modes).index(name)
        if mode.active:
            return
        self._studio.viewport.set_tool(None)
        if self.current.active:
            self.current.active = False
            self.current.leave()
        self.current, mode.active = mode, True
        self._studio.actions[f"mode_{name}"].setChecked(True)
        self.tabs.setCurrentIndex(place)
        self.panels.setCurrentIndex(place)
        mode.enter()
        self._refresh()

    def _refresh(self) -> None:
        self._describe(None)
        self.current.refresh()

    def _refresh_while_waiting(self) -> None:
        document = self._studio.session.document
        # When the scan has just changed, the viewport and the modes hear of it after the predictor does.
        if document and document.prediction is None and document.display is self._studio.viewport.display:
            self._refresh()

    def _describe(self, index: int | None) -> None:
        if self._studio.session.document is None:
            index = None  # The picture of a file that is still being read.
        self._hovered = index
        self._studio.status.under_cursor.setText("" if index is None else self.current.describe(index))

    def _cancel(self) -> None:
        if not self._studio.viewport.cancel_gesture() and not self.current.cancel():
            self._studio.status.cancel_latest()
