"""A set of labels for the open scan, from whichever source."""

from dataclasses import dataclass

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.parts import Part
from ibt_core.results import Prediction


@dataclass(frozen=True, eq=False)
class Labelling:
    labels: np.ndarray
    """(N,) part ids; -1 for none."""
    parts: tuple[Part, ...]
    origins: np.ndarray | None = None
    """(N,) `Origin` of each label, where they differ."""
    confidence: np.ndarray | None = None
    """(N,). Only a prediction has it."""
    category: str | None = None

    @staticmethod
    def of_prediction(prediction: Prediction) -> "Labelling":
        return Labelling(
            prediction.labels,
            prediction.parts,
            confidence=prediction.confidence,
            category=prediction.category,
        )

    @staticmethod
    def of_file(cloud: Cloud) -> "Labelling | None":
        return None if cloud.labels is None else Labelling(cloud.labels, cloud.parts, cloud.origins)

    def name_at(self, index: int) -> str:
        return next((part.name for part in self.parts if part.id == self.labels[index]), "no label")
