"""The one table of actions. Menus, the toolbar, tooltips and the shortcut sheet all come from it."""

from collections.abc import Callable

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from ibt_app.ui.actions import compare, general, inspect, label, training
from ibt_app.ui.actions.row import Row
from ibt_app.ui.theme import set_icon

TABLE = (*general.ROWS, *compare.ROWS, *inspect.ROWS, *label.ROWS, *training.ROWS)

_MENUS = ("File", "Edit", "View", "Label", "Model", "Help")
# Sections that must come first or last in their menu; the others keep the table's order.
_FIRST_SECTIONS = ("open", "Open Recent", "scans", "scan", "save", "history")
_LAST_SECTIONS = ("cancel", "window", "quit")


class Actions:
    """An action is disabled until something is bound to it."""

    def __init__(self, window: QMainWindow) -> None:
        self._actions: dict[str, QAction] = {}
        self._groups: dict[str, QActionGroup] = {}
        self.menus: dict[str, QMenu] = {}
        """By path, such as "File/Open Recent"."""
        for name in _MENUS:
            if any(_place(row)[0] == name for row in TABLE):
                self.menus[name] = window.menuBar().addMenu(f"&{name}")
        for row in TABLE:
            self._actions[row.id] = self._make(window, row)
        for name in list(self.menus):
            self._fill(name)

    def __getitem__(self, action_id: str) -> QAction:
        return self._actions[action_id]

    def bind(self, action_id: str, handler: Callable[[], object]) -> QAction:
        action = self[action_id]
        action.triggered.connect(lambda: handler())
        action.setEnabled(True)
        return action

    def enable(self, enabled: bool, *action_ids: str) -> None:
        for action_id in action_ids:
            self[action_id].setEnabled(enabled)

    def _make(self, window: QMainWindow, row: Row) -> QAction:
        action = QAction(row.text, window, checkable=row.checkable, enabled=False)
        action.setShortcuts([QKeySequence(keys) for keys in row.keys.split("; ") if keys])
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{row.tip} ({keys})" if keys else row.tip)
        if row.glyph:
            set_icon(action, row.glyph)
        if row.group:
            if row.group not in self._groups:
                self._groups[row.group] = QActionGroup(window)
            self._groups[row.group].addAction(action)
        return action

    def _fill(self, name: str) -> None:
        menu = self.menus[name]
        menu.setToolTipsVisible(True)
        rows = [row for row in TABLE if _place(row)[0] == name]
        found = dict.fromkeys(_place(row)[1] or _place(row)[2] for row in rows)
        ends = (*_FIRST_SECTIONS, *_LAST_SECTIONS)
        for section in (*_FIRST_SECTIONS, *(each for each in found if each not in ends), *_LAST_SECTIONS):
            members = [row for row in rows if (_place(row)[1] or _place(row)[2]) == section]
            if not members:
                continue
            target = menu
            if _place(members[0])[1]:
                target = self.menus[f"{name}/{section}"] = menu.addMenu(section)
                target.setToolTipsVisible(True)
            else:
                menu.addSeparator()
            target.addActions([self[row.id] for row in members])


def _place(row: Row) -> tuple[str, str, str]:
    """The row's menu, submenu and section."""
    path, _, section = row.menu.partition("|")
    menu, _, submenu = path.partition("/")
    return menu, submenu, section
