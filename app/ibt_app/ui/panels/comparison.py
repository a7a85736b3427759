"""The panel of Compare mode for the open scan."""

from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QWidget

from ibt_app.ui.actions import Actions
from ibt_app.ui.theme import set_role
from ibt_app.ui.widgets.basics import ElidedLabel, button, column, combo, label
from ibt_app.ui.widgets.confusion import Cell, ConfusionMatrix
from ibt_app.ui.widgets.controls import Tile, action_button, row
from ibt_app.ui.widgets.legend import Legend
from ibt_app.ui.widgets.matching import MatchingEditor
from ibt_core import metrics
from ibt_core.evaluation.comparison import Comparison


class ComparisonPanel(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.sides = combo("Take as the truth", 6), combo("Compare with", 6)
        self.miou, self.accuracy = Tile(), Tile()
        self.legend, self.matrix, self.editor = Legend(), ConfusionMatrix(), MatchingEditor()
        self.notice, self.hint = label(role="warning", wrap=True), label(role="muted", wrap=True)
        self.basis, self.edit = ElidedLabel(role="muted"), button("Change", self._toggle_editor, "link")
        self.headline, self.message = ElidedLabel(role="title"), label(wrap=True)
        self.label_button = button("Label This Scan", actions["mode_label"].trigger)
        self.pin_button = action_button(actions["pin_figure"])
        self.card, self.scores = QFrame(), QWidget()
        set_role(self.card, "card")
        column(self.card, self.headline, self.message, self.label_button)

        choosers = QGridLayout()
        choosers.setVerticalSpacing(6)
        choosers.setColumnStretch(1, 1)
        for place, (text, box) in enumerate(zip(("Truth", "Prediction"), self.sides, strict=True)):
            choosers.addWidget(label(text, "muted"), place, 0)
            choosers.addWidget(box, place, 1)
        matched = QHBoxLayout()
        matched.addWidget(self.basis, 1)
        matched.addWidget(self.edit)
        figure = row(self.pin_button, action_button(actions["export_figure"]))
        column(
            self.scores, row(self.miou, self.accuracy), self.legend, self.matrix, self.hint, matched, margin=0
        )
        column(
            self, choosers, self.notice, self.card, self.editor, self.scores, figure, margin=0
        ).addStretch()

    def show_message(self, headline: str, text: str, *, offer_labelling: bool = False) -> None:
        self.headline.setText(headline)
        self.headline.setVisible(bool(headline))
        self.message.setText(text)
        self.label_button.setVisible(offer_labelling)
        self.card.show()
        self.scores.hide()
        self.editor.hide()

    def show_comparison(self, comparison: Comparison, cell: Cell | None) -> None:
        confusion, parts = comparison.confusion, comparison.first.parts
        self.card.hide()
        for side in (comparison.first, comparison.second):
            if not side.familiar:
                self.add_notice(f"This scan is unlike the training data of {side.title}.")
        self.scores.setVisible(confusion is not None)
        self.editor.setVisible(confusion is None)
        unmatched = comparison.second if comparison.first.title == comparison.owner else comparison.first
        colours = {part.name: part.colour for part in unmatched.parts} if confusion is None else {}
        self.editor.show_matching(comparison.matching, comparison.targets, comparison.owner, colours)
        if confusion is None:
            return
        self.miou.show_score("mIoU", 100 * metrics.shape_miou(confusion))
        self.accuracy.show_score(
            "Agreement" if comparison.first.category else "Accuracy", 100 * metrics.accuracy(confusion)
        )
        self.miou.setToolTip("The mean IoU of the parts. A part absent from both sides scores 100.")
        self.accuracy.setToolTip(
            f"The share of the {confusion.sum():,} labelled points on which the sides agree"
        )
        points = [f"{count:,}" for count in confusion.sum(1)]
        self.legend.set_parts(
            parts, {"Points": points, "IoU": [f"{100 * iou:.1f}" for iou in metrics.part_ious(confusion)]}
        )
        self.matrix.set_counts(confusion, [part.name for part in parts], cell)
        self.basis.setText(f"Labels matched {comparison.matching.basis}")
        self.show_cell(cell)

    def show_cell(self, cell: Cell | None) -> None:
        self.matrix.cell = cell
        self.matrix.update()
        self.hint.setText(
            "Rows are the truth, columns the prediction. Click a cell to see just its points."
            if cell is None
            else f"{self.matrix.describe(*cell)}. Esc shows all again."
        )

    def add_notice(self, text: str) -> None:
        self.notice.setText(f"{self.notice.text()} {text}".strip())
        self.notice.setVisible(bool(self.notice.text()))

    def clear_notice(self) -> None:
        self.notice.clear()
        self.notice.hide()

    def _toggle_editor(self) -> None:
        self.editor.setVisible(self.editor.isHidden())
