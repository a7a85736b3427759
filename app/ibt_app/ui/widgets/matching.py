"""Shows which part each label stands for, and lets the user change it."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFrame, QGridLayout, QWidget

from ibt_app.ui.theme import set_role
from ibt_app.ui.widgets.basics import ElidedLabel, button, column, combo, label
from ibt_app.ui.widgets.controls import fill, row
from ibt_app.ui.widgets.legend import swatch
from ibt_core.datasets.matching import Matching


class MatchingEditor(QFrame):
    chosen = Signal(object)
    """A part name, or None, for each label; or None in place of them all, to match automatically again."""

    def __init__(self) -> None:
        super().__init__()
        set_role(self, "card")
        self.boxes: dict[str, QComboBox] = {}
        self._shown: tuple[object, ...] = ()
        self.advice, self._rows = label(wrap=True), QWidget()
        self.accept = button("Use This Matching", self._accept, "primary")
        self.automatic = button("Automatic", lambda: self.chosen.emit(None))
        self.automatic.setToolTip("Forget your matching")
        buttons = row(self.accept, self.automatic)
        buttons.setStretch(0, 2)
        self._layout = column(self, self.advice, self._rows, buttons, margin=10)

    def show_matching(
        self, matching: Matching, parts: Sequence[str], owner: str, colours: Mapping[str, str]
    ) -> None:
        """`owner` names whose `parts` these are. `colours` are the labels' own, where they are drawn."""
        self.automatic.setVisible(matching.certain)
        self.advice.setText(
            f"Which part of {owner} is each label?"
            if matching.certain
            else f"No score yet: these labels may not be those of {owner}. Check the guesses below."
        )
        # Arriving scores must not undo what the user is in the middle of choosing.
        if self._shown == (
            shown := (list(matching.targets), list(parts), matching.certain and matching.targets)
        ):
            return
        self._shown, rows = shown, QWidget()
        self._layout.replaceWidget(self._rows, rows)
        self._rows.hide()
        self._rows.deleteLater()
        self._rows, self.boxes, grid = rows, {}, QGridLayout(rows)
        grid.setContentsMargins(0, 0, 0, 0)
        for place, (name, target) in enumerate(matching.targets.items()):
            box = self.boxes[name] = combo(f"The part that {name} stands for", 6)
            fill(box, [("Does not count", None), *((part, part) for part in parts)], target)
            dot = label()
            if name in colours:
                dot.setPixmap(swatch(colours[name]).pixmap(16, 16))
            for position, widget in enumerate((dot, ElidedLabel(name), label("→", "muted"), box)):
                grid.addWidget(widget, place, position)
        grid.setColumnStretch(1, 2)
        grid.setColumnStretch(3, 3)

    def _accept(self) -> None:
        self.chosen.emit({name: box.currentData() for name, box in self.boxes.items()})
