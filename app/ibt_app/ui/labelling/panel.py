"""The side panel of Label mode."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QSlider,
    QWidget,
)

from ibt_app.state.label_options import LEAST_RADIUS, MOST_RADIUS, ORIGINS, PARTS, UNCERTAINTY
from ibt_app.ui.actions import Actions
from ibt_app.ui.labelling.part_table import PartTable
from ibt_app.ui.theme import set_role
from ibt_app.ui.widgets.basics import column, combo, icon_button, label
from ibt_app.ui.widgets.controls import action_button
from ibt_app.ui.widgets.legend import swatch
from ibt_core.parts import UNLABELLED, Part

PART_ACTIONS = ("rename_part", "recolour_part", "merge_part", "lock_part", "delete_part")
_FIELD_LABEL_WIDTH = 66


class LabelPanel(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self._actions = actions
        self.blocked = label(role="warning", wrap=True)
        self.body = QWidget()
        body = column(self.body, self._parts_section(), self._tool_card(), self._scope_card(), margin=0)
        body.addLayout(self._scan_form())
        body.addStretch()
        body.addWidget(self._review_section())
        column(self, self.blocked, self.body)
        self.blocked.setAlignment(Qt.AlignmentFlag.AlignTop)

    def show_tool(self, name: str, hint: str, fields: Sequence[QWidget]) -> None:
        self.tool_name.setText(name)
        self.hint.setText(hint)
        for field in (self.radius, self.crease, self.over, self.through):
            self._tool_form.setRowVisible(field, field in fields)

    def show_over(self, parts: Sequence[Part], over: int | None) -> None:
        self.over.clear()
        self.over.addItem("Anything")
        self.over.addItem("Unlabelled points", UNLABELLED)
        for part in parts[:500]:
            self.over.addItem(swatch(part.colour), part.name, part.id)
        self.over.setCurrentIndex(max(self.over.findData(over), 0))

    def show_opacity(self, shown: bool) -> None:
        self._form.setRowVisible(self.opacity, shown)

    def show_progress(self, shares: Mapping[str, float], done: bool) -> None:
        """`shares` of the points by how they came by their labels."""
        text = ", ".join(f"{_percent(share)} {name}" for name, share in shares.items() if share)
        self.progress.setText(f"Done: {text}" if done else text)

    def _tool_card(self) -> QFrame:
        card = QFrame()
        set_role(card, "card")
        self.tool_name, self.hint = label(), label(role="muted", wrap=True)
        self.tool_name.setStyleSheet("font-weight: 600")
        self.radius = _slider("Brush size", LEAST_RADIUS, MOST_RADIUS, "The brush's radius ([ and ])")
        self.crease = _slider(
            "Crease angle", 5, 90, "How sharp a bend it grows over. At the far right only gaps stop it"
        )
        self.over = combo("Paint over")
        self.over.setToolTip("Change only the points that have this label")
        self.through = QCheckBox("Also behind the visible surface")
        self.through.setToolTip(self._actions["through"].toolTip())
        self.through.clicked.connect(self._actions["through"].trigger)
        self._actions["through"].toggled.connect(self.through.setChecked)
        self._tool_form = _form({"Size": self.radius, "Bends": self.crease, "Paint over": self.over})
        self._tool_form.addRow(self.through)
        column(card, self.tool_name, self.hint, self._tool_form, margin=10).setSpacing(5)
        return card

    def _scope_card(self) -> QFrame:
        self.scope_card = card = QFrame()
        set_role(card, "card")
        self.scope_text = label(wrap=True)
        self.segment_as = combo("Segment as", 6)
        self.segment_as.setToolTip("What kind of object this is")
        self.segment_button = self._button("Segment", "segment", "primary")
        top = _row(self.scope_text, self._button("Show All", "show_all", "link"))
        column(card, top, _row(self.segment_as, self.segment_button), margin=10).setSpacing(4)
        return card

    def _parts_section(self) -> QWidget:
        section = QWidget()
        self.table = PartTable()
        menu = QMenu(self, toolTipsVisible=True)
        for owner in (self.table, menu):
            owner.addActions([self._actions[name] for name in PART_ACTIONS])
        self.more = icon_button(
            "dots-horizontal",
            "Change the chosen part",
            "Rename, recolour, merge, lock or delete the chosen part",
            lambda: menu.popup(self.more.mapToGlobal(self.more.rect().bottomLeft())),
        )
        self.no_parts = label(
            "Name the parts that you want to label. The folder's scans will share them.", wrap=True
        )
        self.new_part = QLineEdit(placeholderText="Type a name to add a part")
        self.new_part.setAccessibleName("New part")
        column(section, self.no_parts, self.table, _row(self.new_part, self.more), margin=0).setSpacing(6)
        return section

    def _scan_form(self) -> QFormLayout:
        start_from, choices = QWidget(), QHBoxLayout()
        for source in ("Prediction", "File", "Nothing"):
            choice = self._button(source, f"from_{source.lower()}")
            choice.setStyleSheet("padding: 5px 4px")
            choices.addWidget(choice, len(source) + 3)
        choices.setSpacing(4)
        column(start_from, choices, margin=0)
        self.colour_by = combo("Colour by")
        self.colour_by.addItems([PARTS, UNCERTAINTY, ORIGINS])
        self.opacity = _slider("Label opacity", 0, 100, "How strongly labels cover the scan's own colours")
        self.category = QLineEdit()
        self.category.setAccessibleName("Class")
        self.category.setToolTip("The class of the whole scan, for training")
        fields = {"Start from": start_from, "Colour by": self.colour_by, "Opacity": self.opacity}
        self._form = _form(fields | {"Class": self.category})
        return self._form

    def _review_section(self) -> QWidget:
        section = QWidget()
        self.progress = label(role="muted", wrap=True)
        self.doubt_button = self._button("Next Doubt", "next_doubt")
        self.done_button = self._button("Done and Next", "done_and_next", "primary")
        buttons = _row(self.doubt_button, self.done_button)
        buttons.setStretch(1, 1)
        column(section, self.progress, buttons, margin=0).setSpacing(6)
        return section

    def _button(self, text: str, action_id: str, role: str = "") -> QPushButton:
        return action_button(self._actions[action_id], role, text)


def _slider(name: str, least: int, most: int, tip: str) -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setRange(least, most)
    slider.setAccessibleName(name)
    slider.setToolTip(tip)
    return slider


def _form(fields: Mapping[str, QWidget]) -> QFormLayout:
    form = QFormLayout()
    form.setVerticalSpacing(6)
    for name, field in fields.items():
        caption = label(name, "muted")
        caption.setMinimumWidth(_FIELD_LABEL_WIDTH)
        form.addRow(caption, field)
    return form


def _row(wide: QWidget, narrow: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    row.setSpacing(6)
    row.addWidget(wide, 1)
    row.addWidget(narrow)
    return row


def _percent(share: float) -> str:
    return "<1%" if share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
