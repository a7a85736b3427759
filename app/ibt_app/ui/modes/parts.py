"""Parts mode: the prediction, or anything else that the file holds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ibt_app.state import colour_choices as colours
from ibt_app.state.colour_choices import CONFIDENCE, LABELS, PARTS, Choice, Field
from ibt_app.state.colouring import hiding
from ibt_app.state.document import Document
from ibt_app.state.labelling import Labelling
from ibt_app.ui.modes.mode import Mode
from ibt_app.ui.panels.parts import PartsPanel
from ibt_app.ui.studio import Studio
from ibt_core.parts import Part


class PartsMode(Mode):
    panel: PartsPanel

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self.panel = PartsPanel()
        self._choices: list[Choice] = []
        self._preferred: Choice = PARTS
        self._choice: Choice = PARTS
        self._labelling: Labelling | None = None
        self._guess_shown_for: int | None = None
        self.panel.colour_by.activated.connect(lambda place: self._colour_by(self._choices[place]))
        self.panel.guess_wanted.connect(lambda: self._colour_by(PARTS))
        self.panel.labelling_wanted.connect(studio.actions["mode_label"].trigger)
        self.panel.cut_wanted.connect(studio.actions["tool_cut"].trigger)
        self.panel.legend.hidden_changed.connect(self._draw)
        self.session.document_changed.connect(self.panel.legend.show_all_quietly)

    def refresh(self) -> None:
        document = self.session.document
        self._labelling = None
        self.panel.setVisible(document is not None)
        if document is None:
            return
        trusted = self._shows_prediction(document)
        self._choices = colours.colour_choices(document, self.session.card.task == "parts")
        self._choice = self._preferred if self._preferred in self._choices else self._choices[0]
        if self._choice in (PARTS, CONFIDENCE) and not trusted and not self.studio.predictor.busy:
            self._choice = LABELS if document.cloud.truth() is not None else colours.plain_choice(document)
        if self._choice == LABELS or (trusted and self.session.card.task == "parts"):
            self._labelling = colours.labelling_for(self._choice, document)
        box = self.panel.colour_by
        box.clear()
        box.addItems(
            [f"Field: {choice}" if isinstance(choice, Field) else choice for choice in self._choices]
        )
        box.setCurrentIndex(self._choices.index(self._choice))
        self.panel.show_legend(LABELS if self._choice == LABELS else PARTS, self._labelling)
        self._show_verdict(document, trusted)
        self._show_file(document)
        self._draw()

    def describe(self, index: int) -> str:
        document, facts = self.session.document, []
        if document is None:
            return ""
        if self._labelling is not None:
            confidence = self._labelling.confidence
            sure = "" if confidence is None else f", {confidence[index]:.0%} confident"
            facts.append(self._labelling.name_at(index) + sure)
        if isinstance(self._choice, Field):
            facts.append(f"{self._choice} = {self._choice.values(document)[index]}")
        facts.append(
            "at " + ", ".join(f"{value:.{_decimals(document)}f}" for value in document.cloud.xyz[index])
        )
        return "   ·   ".join(facts)

    def isolate(self, index: int | None) -> None:
        if self._labelling is not None:
            self.panel.legend.isolate_at(None if index is None else int(self._labelling.labels[index]))

    def picture_legend(self) -> Sequence[Part]:
        if self._labelling is None or self._choice not in (PARTS, LABELS):
            return ()
        return [part for part in self._labelling.parts if part.id not in self.panel.legend.hidden]

    def _shows_prediction(self, document: Document) -> bool:
        """An unfamiliar scan's parts are shown only to a user who asks for them."""
        asked = self._guess_shown_for == document.serial or self.session.known_category is not None
        return document.prediction is not None and (document.prediction.familiar or asked)

    def _colour_by(self, choice: Choice) -> None:
        self._preferred = choice
        if choice in (PARTS, CONFIDENCE) and self.session.document is not None:
            self._guess_shown_for = self.session.document.serial
        self.refresh()

    def _draw(self) -> None:
        if self.session.document is None or not self.active:
            return
        view = colours.view_for(self._choice, self.session.document)
        if self._labelling is not None:
            view = replace(view, paint=hiding(view.paint, self._labelling.labels, self.panel.legend.hidden))
        self.viewport.show_views([view])

    def _show_verdict(self, document: Document, trusted: bool) -> None:
        panel, prediction, card = self.panel, document.prediction, self.session.card
        if prediction is None:
            waiting = self.studio.predictor.busy
            verdict = "Predicting…" if waiting else "No prediction"
            detail = f"With {card.name}." if waiting else "Choose Model > Predict Again to run the model."
        elif not prediction.familiar:
            verdict = "Unfamiliar scan"
            detail = f"This is unlike anything that {card.name} was trained on"
            detail += (
                f", so “{prediction.category}” is only a guess." if trusted or card.task == "classes" else "."
            )
        else:
            verdict = prediction.category[:1].upper() + prediction.category[1:]
            detected, score = next(iter(prediction.category_scores.items()))
            detail = f"Detected by {card.name}, {score:.0%} sure."
            if self.session.known_category is not None:
                detail = (
                    "Your choice of category."
                    if document.chosen_category
                    else "The category comes with the scan."
                )
                if detected != prediction.category:
                    detail += f" The model would say {detected} ({score:.0%})."
            if len(card.categories) == 1:
                detail = f"Predicted by {card.name}."
        panel.verdict.setText(verdict)
        panel.detail.setText(detail)
        panel.unfamiliar.setVisible(prediction is not None and not trusted)
        panel.guess_button.setVisible(card.task == "parts")
        panel.classes.show_scores(prediction.category_scores if prediction and card.task == "classes" else {})

    def _show_file(self, document: Document) -> None:
        cloud, display = document.cloud, document.display
        extent = " × ".join(f"{side:.4g}" for side in np.ptp(display.outline, axis=0) * display.scale)
        facts = [document.source.name, f"Size: {extent}", f"Labels: {cloud.label_field or 'none'}"]
        self.panel.file_facts.setText("\n".join(facts))
        self.panel.file_notes.setText("\n".join(cloud.notes))


def _decimals(document: Document) -> int:
    """Enough to tell apart a thousand steps across the scan."""
    return int(np.clip(3 - np.floor(np.log10(document.display.scale.min())), 2, 12))
