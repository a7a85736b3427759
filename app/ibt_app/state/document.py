"""One open scan."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np

from ibt_app.state.display import DisplayPoints
from ibt_core.cloud import Cloud
from ibt_core.datasets import Dataset, Scan
from ibt_core.results import Prediction

_serials = count(1)


@dataclass(frozen=True, eq=False)
class Source:
    """Where a scan comes from, and the user's choices on how to read it."""

    dataset: Dataset
    """Cut down to this one scan, so that it is cheap to send to a child. A lone file is a data set too."""
    scan: Scan
    label_field: str | None = None
    xyz_columns: tuple[str, str, str] | None = None

    @property
    def name(self) -> str:
        return self.path.name if self.scan.shape is None else self.scan.name

    @property
    def path(self) -> Path:
        return self.scan.path


@dataclass(eq=False)
class Document:
    source: Source
    cloud: Cloud
    display: DisplayPoints
    fingerprint: str
    """Of the coordinates, as saved labels hold it."""
    prediction: Prediction | None = None
    """The current model's. None while it is on its way."""
    chosen_category: str | None = None
    chosen_up: str | None = None
    """The user's choices, which win over the file's and the model's."""
    serial: int = field(default_factory=lambda: next(_serials))

    @property
    def up(self) -> str | None:
        """The up axis, where the user or the file gives one."""
        return self.chosen_up or self.cloud.up

    def up_vector(self) -> np.ndarray:
        """(3,) the best knowledge of which way is up."""
        guess = self.prediction
        if self.up is None and guess is not None and guess.familiar and guess.up is not None:
            return np.asarray(guess.up, np.float64)
        axis = self.up or "z"
        return np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1)
