"""Shows what a model file says about itself."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPlainTextEdit, QWidget

from ibt_app.ui.widgets.basics import ElidedLabel, column
from ibt_core.config import ModelCard


def show_model_card(parent: QWidget, card: ModelCard) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle("About This Model")
    dialog.finished.connect(dialog.deleteLater)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    column(dialog, ElidedLabel(card.name, "title"), QPlainTextEdit(_describe(card), readOnly=True), buttons)
    dialog.resize(640, 560)
    dialog.show()
    return dialog


def _describe(card: ModelCard) -> str:
    preparation = card.preparation
    pose = "any pose" if preparation.pose == "pca" else "an upright scan"
    knows = [f"{each.name}: {', '.join(each.parts)}" if each.parts else each.name for each in card.categories]
    training = {name: value for name, value in card.training.items() if name != "seen"}
    scores = training.pop("test_scores", "")
    sections = (
        card.description,
        f"Takes {pose}; {preparation.points:,} points a pass, k = {card.config.k}.",
        card.trained_on and f"Trained on: {card.trained_on}",
        scores and f"Test scores: {scores}",
        card.terms,
        *(f"{name.replace('_', ' ').capitalize()}: {value}" for name, value in training.items()),
        ("\n" if card.task == "parts" else ", ").join(knows),
    )
    return "\n\n".join(section for section in sections if section)
