"""The small network that turns a click's cues into the region that the click means.

`tests/benchmarks/label_fit.py` fits its weights on simulated clicks.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from ibt_resources import ROOT

WEIGHTS_FILE = ROOT / "click-decoder.npz"
BLOCKS = 2
DIRECTIONS = 16
"""How many of the features' leading directions tell which anchors are alike."""


@cache
def bundled_weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS_FILE) as stored:
        return dict(stored)


def decode(weights: Mapping[str, Any], cues: Any, features: Any, at_click: Any, overall: Any) -> Any:
    """(..., m) log odds that each anchor belongs to the clicked part.

    `cues` is (..., m, c) and `features` (..., m, DIRECTIONS). `at_click` and `overall` are (..., 1, m)
    weights that average over the clicked anchors and over the scan. Only operators that numpy and torch
    share are used, so that fitting runs this very code.
    """
    hidden = cues @ weights["cues"] + (at_click @ cues @ weights["click"] + weights["bias"])
    hidden = hidden.clip(min=0) @ weights["narrow"]
    for block in (f"block{number}." for number in range(BLOCKS)):
        message = (hidden @ weights[block + "message"]).clip(min=0)
        # Anchors with like features hear each other, wherever they are: the other three legs of a chair.
        alike = (features.mT * overall) @ message @ weights[block + "alike"]
        common = overall @ message @ weights[block + "overall"] + at_click @ hidden @ weights[block + "click"]
        mixed = hidden @ weights[block + "own"] + features @ alike + (common + weights[block + "bias"])
        hidden = hidden + mixed.clip(min=0) @ weights[block + "out"]
    return hidden @ weights["odds"]
