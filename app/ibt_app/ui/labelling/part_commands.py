"""What the list of parts and its actions do."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QInputDialog

from ibt_app.ui.labelling.commands import Commands
from ibt_core.parts import UNLABELLED, Part

if TYPE_CHECKING:
    from ibt_app.state.label_work import LabelWork


class PartCommands(Commands):
    def bind(self) -> None:
        panel, table = self.panel, self.panel.table
        for place in range(9):
            self.action(f"part_{place + 1}", partial(self._choose_place, place))
        self.action("add_part", lambda work: panel.new_part.setFocus())
        self.action("rename_part", lambda work: table.rename_current())
        self._on_part("recolour_part", self._ask_colour)
        self._on_part("merge_part", self._ask_merge)
        self._on_part("lock_part", lambda work, part: self._toggle_lock(part.id, work))
        self._on_part("delete_part", lambda work, part: work.editor.merge_part(part.id, UNLABELLED))
        panel.new_part.returnPressed.connect(lambda: self.run(self._add))
        panel.category.editingFinished.connect(self._set_class)
        table.chosen.connect(lambda label: self.run(partial(self._choose, label)))
        table.lock_toggled.connect(lambda label: self.run(partial(self._toggle_lock, label)))
        table.renamed.connect(lambda label, name: self.run(lambda work: work.editor.rename_part(label, name)))
        table.hidden_changed.connect(lambda: self.run(self._hide))

    def _on_part(self, action_id: str, command: Callable[["LabelWork", Part], object]) -> None:
        self.action(action_id, lambda work: work.part and command(work, work.part))

    def _choose_place(self, place: int, work: "LabelWork") -> None:
        if place < len(work.editor.parts):
            self._choose(work.editor.parts[place].id, work)

    def _choose(self, label: int, work: "LabelWork") -> None:
        work.chosen = label
        self.studio.actions["erase"].setChecked(False)

    def _add(self, work: "LabelWork") -> None:
        if self.panel.new_part.text().strip():
            self._choose(work.editor.add_part(self.panel.new_part.text()).id, work)
            self.panel.new_part.clear()
        else:
            self.studio.viewport.setFocus()

    def _set_class(self) -> None:
        box = self.panel.category
        if box.isModified():
            box.setModified(False)
            self.run(lambda work: work.editor.set_category(box.text()))

    def _toggle_lock(self, label: int, work: "LabelWork") -> None:
        work.editor.locked ^= {label}

    def _hide(self, work: "LabelWork") -> None:
        work.scope.hidden = frozenset(self.panel.table.hidden)
        work.narrow()

    def _ask_colour(self, work: "LabelWork", part: Part) -> None:
        dialog = QColorDialog(QColor(part.colour), self.studio.window)
        dialog.colorSelected.connect(
            lambda colour: self.run(lambda work: work.editor.recolour_part(part.id, colour.name()), only=work)
        )
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _ask_merge(self, work: "LabelWork", part: Part) -> None:
        others = {other.name: other.id for other in work.editor.parts if other != part}
        if not others:
            return
        dialog = QInputDialog(self.studio.window)
        dialog.setWindowTitle("Merge Parts")
        dialog.setLabelText("Give the chosen part's points in this scan to:")
        dialog.setComboBoxItems(list(others))
        dialog.setOkButtonText("Merge")
        dialog.textValueSelected.connect(
            lambda name: self.run(lambda work: work.editor.merge_part(part.id, others[name]), only=work)
        )
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
