"""The side panel of Parts mode."""

from collections.abc import Mapping
from itertools import islice

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QProgressBar, QWidget

from ibt_app.state.labelling import Labelling
from ibt_app.ui.theme import set_role
from ibt_app.ui.widgets.basics import ElidedLabel, button, column, combo, label
from ibt_app.ui.widgets.legend import Legend
from ibt_core.io.saved_labels import count_labels

TOP_CLASSES = 5


class PartsPanel(QWidget):
    guess_wanted = Signal()
    labelling_wanted = Signal()
    cut_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.verdict, self.detail = ElidedLabel(role="title"), label(role="muted", wrap=True)
        self.unfamiliar = QFrame()
        set_role(self.unfamiliar, "card")
        self.guess_button = button("Show the Guess Anyway", self.guess_wanted.emit)
        column(
            self.unfamiliar,
            label(
                "Label a few such scans and train a model on them. In a scene, work on one object.",
                wrap=True,
            ),
            button("Label This Scan", self.labelling_wanted.emit, "primary"),
            button("Cut an Object Out of It", self.cut_wanted.emit),
            self.guess_button,
        )
        self.classes = _TopClasses()
        self.colour_by = combo("Colour by")
        self.legend_heading, self.legend = label(role="heading"), Legend()
        self.legend_hint = label(
            "Click an eye to hide a part. Double-click a part to see it alone.", "muted", True
        )
        self.file_heading, self.file_facts = label("File", "heading"), label(role="muted", wrap=True)
        self.file_facts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.file_notes = label(wrap=True)
        column(
            self, self.verdict, self.detail, self.unfamiliar, self.classes, label("Colour by", "heading"),
            self.colour_by, self.legend_heading, self.legend, self.legend_hint, self.file_heading,
            self.file_facts, self.file_notes,
        ).addStretch()  # fmt: skip

    def show_legend(self, heading: str, labelling: Labelling | None) -> None:
        for widget in (self.legend_heading, self.legend, self.legend_hint):
            widget.setVisible(labelling is not None)
        if labelling is None:
            return
        found = count_labels(labelling.labels)
        counts = [found.get(part.id, 0) for part in labelling.parts]
        shares = [f"{count / len(labelling.labels):.0%}" for count in counts]
        self.legend_heading.setText(heading)
        self.legend.set_parts(
            labelling.parts, {"Points": [f"{count:,}" for count in counts], "Share": shares}
        )


class _TopClasses(QWidget):
    def __init__(self) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 4, 0, 4)
        self.rows = [
            (ElidedLabel(), QProgressBar(maximum=1000), label(role="muted")) for _ in range(TOP_CLASSES)
        ]
        for row, widgets in enumerate(self.rows):
            widgets[2].setAlignment(Qt.AlignmentFlag.AlignRight)
            for place, widget in enumerate(widgets):
                grid.addWidget(widget, row, place)

    def show_scores(self, scores: Mapping[str, float]) -> None:
        """`scores` are probabilities, highest first."""
        self.setVisible(bool(scores))
        for place, widgets in enumerate(self.rows):
            for widget in widgets:
                widget.setVisible(place < len(scores))
        for (name, bar, share), (text, score) in zip(
            self.rows, islice(scores.items(), TOP_CLASSES), strict=False
        ):
            name.setText(text)
            bar.setValue(round(1000 * score))
            share.setText(f"{score:.1%}")
