"""The bundled models' outputs in float64, and small networks with random weights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ibt_core.config import ModelCard, NetworkConfig, Preparation
from ibt_core.nn import IBTNetwork
from ibt_core.parts import Category

MODELS = ("shapenetpart", "shapenetpart-aligned", "modelnet40-aligned")
ABLATIONS = {
    "whole": {},
    "model A": {"transformer": False},
    "model B": {"position_encoding": False},
    "model C": {"position_encoding": False, "pooling": False},
    "no max pooling": {"max_pooling": False},
    "no attention pooling": {"attention_pooling": False},
    "no W": {"gates": False},
    "no position embedding": {"position_embedding": False},
}


def expected_outputs(name):
    return np.load(Path(__file__).with_name("expected") / f"{name}.npz")


def error(found, expected):
    found, expected = (
        np.asarray(a.detach().float().cpu()) if torch.is_tensor(a) else a for a in (found, expected)
    )
    assert found.shape == expected.shape
    return np.abs(found - expected).max() / np.abs(expected).max()


def small_model(**switches):
    """A network with no BatchNorm left at the identity, and its card."""
    config = replace(NetworkConfig(classes=2, parts=5, k=7, up_head=True, dropout=0), **switches)
    torch.manual_seed(0)
    network = IBTNetwork(config)
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm1d):
            for tensor in (norm.weight, norm.running_var):
                tensor.data.uniform_(0.5, 1.5)
            for tensor in (norm.bias, norm.running_mean):
                tensor.data.normal_(0, 0.2)
    categories = (Category("Jug", ("body", "ear")), Category("rake", ("head", "shaft", "grip")))
    return network.eval(), ModelCard(
        "small", categories, config, Preparation(points=96), training={"epochs": 0}
    )
