"""Which tool is in the user's hand, and its options."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from ibt_app.state.label_options import LabelOptions
from ibt_app.tools.box import BoxTool
from ibt_app.tools.brush import BrushTool
from ibt_app.tools.clip import ClipTool
from ibt_app.tools.cut import CutTool
from ibt_app.tools.grow import GrowTool
from ibt_app.tools.label_tool import LabelTool
from ibt_app.tools.lasso import LassoTool
from ibt_app.tools.polygon import PolygonTool
from ibt_app.tools.spread import SpreadTool
from ibt_app.ui.labelling.keeper import Keeper
from ibt_app.ui.labelling.panel import LabelPanel
from ibt_app.ui.studio import Studio

_HAND_TOOLS: dict[str, type[LabelTool]] = {
    "brush": BrushTool,
    "lasso": LassoTool,
    "polygon": PolygonTool,
    "box": BoxTool,
    "grow": GrowTool,
}
_TOOLS = {"none": None, "spread": SpreadTool, **_HAND_TOOLS, "cut": CutTool, "clip": ClipTool}
_NAVIGATING = "Navigate", "Drag to turn, right-drag to pan, and scroll to zoom."


class ToolBox:
    def __init__(self, studio: Studio, keeper: Keeper, panel: LabelPanel, options: LabelOptions) -> None:
        self._studio, self._keeper, self._panel, self._options = studio, keeper, panel, options
        self._name, actions = "spread", studio.actions
        for name in _TOOLS:
            actions.bind(f"tool_{name}", partial(self._choose, name))
        actions["tool_spread"].setChecked(True)
        actions.bind("erase", self._erase_pressed).toggled.connect(self._set_erase)
        actions.bind("through", self._set_through)
        actions.bind("smaller_brush", lambda: panel.radius.setValue(int(options.radius / 1.25)))
        actions.bind("larger_brush", lambda: panel.radius.setValue(int(options.radius * 1.25) + 1))
        for name, slider in (("radius", panel.radius), ("crease", panel.crease)):
            slider.setValue(getattr(options, name))
            slider.valueChanged.connect(partial(self._set_option, name))
        panel.over.activated.connect(self._set_over)
        self._rest = QTimer(studio.window, singleShot=True, interval=120)
        self._rest.timeout.connect(self._prepare)
        studio.viewport.camera_changed.connect(self.prepare_soon)
        studio.closing.connect(lambda: self._rest.stop())
        self._describe()

    def actions(self) -> list[QAction]:
        names = [f"tool_{name}" for name in _TOOLS]
        names.insert(-2, "erase")
        return [self._studio.actions[name] for name in names]

    def hand_over(self) -> None:
        """Give the viewport the chosen tool for the present work. A gesture in progress goes on."""
        viewport, kind, work = self._studio.viewport, _TOOLS[self._name], self._keeper.work
        if kind is None or work is None:
            viewport.set_tool(None)
        elif not (
            isinstance(viewport.tool, LabelTool)
            and type(viewport.tool) is kind
            and viewport.tool.work is work
        ):
            tool = kind(work, viewport)
            viewport.set_tool(tool)
            tool.begin()

    def prepare_soon(self) -> None:
        self._rest.start()

    def _prepare(self) -> None:
        tool = self._studio.viewport.tool
        if isinstance(tool, LabelTool) and tool.work is self._keeper.work:
            tool.prepare()

    def _choose(self, name: str) -> None:
        self._name = name
        self._studio.actions["erase"].setChecked(self._options.erase and name in _HAND_TOOLS)
        self._studio.actions["mode_label"].trigger()
        self.hand_over()
        self._describe()

    def _erase_pressed(self) -> None:
        if self._options.erase:
            self._studio.actions[f"tool_{self._name if self._name in _HAND_TOOLS else 'brush'}"].trigger()

    def _set_erase(self, erase: bool) -> None:
        self._set_option("erase", erase)
        self._describe()

    def _set_through(self) -> None:
        self._set_option("through", self._studio.actions["through"].isChecked())

    def _set_option(self, name: str, value: int) -> None:
        setattr(self._options, name, value)
        self._studio.viewport.update_overlay()

    def _set_over(self) -> None:
        if self._keeper.work is not None:
            self._keeper.work.over = self._panel.over.currentData()

    def _describe(self) -> None:
        kind, panel = _TOOLS[self._name], self._panel
        name, hint = _NAVIGATING if kind is None else (kind.name, kind.hint)
        fields: list[QWidget] = [panel.over] * (self._name == "spread" or self._name in _HAND_TOOLS)
        fields += [panel.through] * (self._name in _HAND_TOOLS and kind is not GrowTool)
        fields += [panel.radius] * (kind is BrushTool) + [panel.crease] * (kind is GrowTool)
        panel.show_tool(f"{name}: erasing" if self._options.erase else name, hint, fields)
