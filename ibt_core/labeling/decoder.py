"""The small network that turns a click's cues into the region that the click means.

`tests/benchmarks/label_fit.py` fits its weights on simulated clicks.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from ibt_resources import ROOT

WEIGHTS_FILE = ROOT / "click-decoder.npz"
BLOCKS = 3


@cache
def bundled_weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS_FILE) as stored:
        return dict(stored)


def decode(weights: Mapping[str, Any], cues: Any, seeds: Any, average: Any, whitened: Any) -> Any:
    """(m,) log odds that each anchor belongs to the clicked part.

    Written in the operators that numpy and torch share, so that fitting runs this very code.
    """
    at_click = cues[seeds].mean(0) @ weights["click"] + weights["cues.bias"]
    hidden = (cues @ weights["cues"] + at_click).clip(min=0) @ weights["narrow"]
    for block in range(BLOCKS):
        name = f"block{block}."
        message = (hidden @ weights[name + "message"]).clip(min=0)
        nearby = average @ (average @ message)
        alike = whitened @ (whitened.T @ message / len(cues))
        overall = (
            message.mean(0) @ weights[name + "overall"]
            + hidden[seeds].mean(0) @ weights[name + "click"]
            + weights[name + "bias"]
        )
        mixed = hidden @ weights[name + "own"] + nearby @ weights[name + "nearby"]
        mixed = mixed + alike @ weights[name + "alike"] + overall
        hidden = hidden + mixed.clip(min=0) @ weights[name + "out"]
    return hidden @ weights["odds"]
