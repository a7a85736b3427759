"""Small pieces that the scan list and the panels of Compare mode share."""

from collections.abc import Sequence

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QFrame, QHBoxLayout, QPushButton, QWidget

from ibt_app.ui.theme import set_role
from ibt_app.ui.widgets.basics import ElidedLabel, button, column, label
from ibt_core.datasets import Dataset

Entries = Sequence[tuple[str, object]]
"""The text and the value of each entry of a combo box."""


def row(*widgets: QWidget) -> QHBoxLayout:
    """Side by side, at equal widths."""
    layout = QHBoxLayout()
    layout.setSpacing(6)
    for widget in widgets:
        layout.addWidget(widget, 1)
    return layout


def fill(box: QComboBox, entries: Entries, current: object = None) -> None:
    box.clear()
    for text, value in entries:
        box.addItem(text, value)
    box.setCurrentIndex(max(box.findData(current), 0))
    box.view().setMinimumWidth(min(box.view().sizeHintForColumn(0) + 24, 420))


def fill_scope(split: QComboBox, category: QComboBox, dataset: Dataset) -> None:
    """The choices of split and of category. A box with nothing to choose is hidden."""
    categories = sorted({scan.category for scan in dataset.scans if scan.category}, key=str.casefold)
    fill(split, [("All splits", None), *((name, name) for name in dataset.splits)])
    every = "All categories" if dataset.task == "parts" else "All classes"
    fill(category, [(every, None), *((name, name) for name in categories)])
    split.setVisible(len({scan.split for scan in dataset.scans}) > 1)
    category.setVisible(len({scan.category for scan in dataset.scans}) > 1)


def action_button(action: QAction, role: str = "", text: str = "") -> QPushButton:
    """A button that does, says and allows what the action does."""
    widget = button(text or action.text(), action.trigger, role)
    widget.setToolTip(action.toolTip())
    widget.setEnabled(action.isEnabled())
    action.enabledChanged.connect(widget.setEnabled)
    return widget


class Tile(QFrame):
    """One headline figure."""

    def __init__(self) -> None:
        super().__init__()
        set_role(self, "card")
        self.name, self.value, self.aside = (
            ElidedLabel(role="muted"),
            label(role="title"),
            label(role="muted"),
        )
        line = QHBoxLayout()
        line.addWidget(self.value)
        line.addStretch()
        line.addWidget(self.aside)
        layout = column(self, self.name, line)
        layout.setContentsMargins(10, 6, 8, 6)
        layout.setSpacing(0)

    def show_score(self, name: str, percent: float, aside: str = "") -> None:
        self.name.setText(name)
        self.value.setText(f"{percent:.1f}")
        self.aside.setText(aside)
