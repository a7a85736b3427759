"""The ways in which Parts mode can colour a scan."""

from dataclasses import dataclass

import numpy as np

from ibt_app.state.colouring import fit_scale, opaque, paint_labels, paint_rgb, paint_values
from ibt_app.state.document import Document
from ibt_app.state.labelling import Labelling
from ibt_app.state.views import View
from ibt_core.colour_scale import ColourScale

PARTS, CONFIDENCE, LABELS, RGB, HEIGHT = (
    "Predicted parts",
    "Confidence",
    "Labels in the file",
    "File colours",
    "Height",
)


@dataclass(frozen=True)
class Field:
    """One of the file's fields, or one column of a wide one."""

    name: str
    column: int | None = None

    def __str__(self) -> str:
        return self.name if self.column is None else f"{self.name}[{self.column}]"

    def values(self, document: Document) -> np.ndarray:
        values = document.cloud.fields[self.name]
        return values if self.column is None else values[:, self.column]


Choice = str | Field


def colour_choices(document: Document, predicts_parts: bool) -> list[Choice]:
    choices: list[Choice] = [PARTS, CONFIDENCE] if predicts_parts else []
    choices += [LABELS] * (document.cloud.labels is not None) + [RGB] * (document.display.rgb is not None)
    choices.append(HEIGHT)
    for name, values in document.cloud.fields.items():
        if values.dtype.kind in "biuf" and values.ndim <= 2:
            columns = [None] if values.ndim == 1 else range(min(values.shape[1], 8))
            choices += [Field(name, column) for column in columns]
    return choices


def plain_choice(document: Document) -> str:
    """What to show in place of a prediction."""
    return RGB if document.display.rgb is not None else HEIGHT


def labelling_for(choice: Choice, document: Document) -> Labelling | None:
    """The parts that the legend lists under this choice."""
    if choice == LABELS:
        return Labelling.of_file(document.cloud)
    return Labelling.of_prediction(document.prediction) if document.prediction else None


def view_for(choice: Choice, document: Document) -> View:
    if isinstance(choice, Field):
        scale = fit_scale(str(choice), choice.values(document))
        return View(paint_values(choice.values(document), scale), scale=scale)
    labelling = labelling_for(choice, document)
    if choice in (PARTS, LABELS) and labelling is not None:
        return View(paint_labels(labelling.labels, labelling.parts))
    if choice == CONFIDENCE and document.prediction is not None:
        confidence = document.prediction.confidence
        scale = ColourScale(CONFIDENCE, min(fit_scale("", confidence).low, 0.9), 1.0)
        return View(paint_values(confidence, scale), scale=scale)
    if choice != HEIGHT and document.display.rgb is not None:
        return View(paint_rgb(document.display.rgb))
    return _height_view(document, shown_as_chosen=choice == HEIGHT)


def _height_view(document: Document, shown_as_chosen: bool) -> View:
    display, up = document.display, document.up_vector()

    def height(points: np.ndarray) -> np.ndarray:
        return points @ (display.scale * up) + display.origin @ up

    heights = height(display.outline)
    low, high = float(heights.min()), float(heights.max())
    # While the parts are on their way, grey cannot be mistaken for them.
    grey = ColourScale("", 2 * low - high, 2 * high - low, "gray")
    scale = fit_scale(HEIGHT, heights) if shown_as_chosen else grey
    return View(
        lambda indices: opaque(scale.colours(height(display.points.take(indices, axis=0)))),
        scale=scale if shown_as_chosen else None,
    )
