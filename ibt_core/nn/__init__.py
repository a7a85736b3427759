"""The IBT network, its fast kernels and its model files."""

from ibt_core.nn.files import load_network, save_network
from ibt_core.nn.layer import IBTLayer
from ibt_core.nn.neighbours import Neighbours, find_neighbours
from ibt_core.nn.network import Features, IBTNetwork, Outputs

__all__ = [
    "Features",
    "IBTLayer",
    "IBTNetwork",
    "Neighbours",
    "Outputs",
    "find_neighbours",
    "load_network",
    "save_network",
]
