"""Predicting, inspecting and evaluating with a trained model."""

from ibt_core.inference.devices import available_devices
from ibt_core.inference.encoding import Encoding
from ibt_core.inference.evaluation import evaluate
from ibt_core.inference.model import Model, load_model

__all__ = ["Encoding", "Model", "available_devices", "evaluate", "load_model"]
