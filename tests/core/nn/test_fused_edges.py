"""The Triton kernel: on a GPU where there is one, else in Triton's interpreter."""

import os

import pytest
import torch

from ibt_core.nn import edges, find_neighbours, load_network
from tests.core.nn.reference import ABLATIONS, error, expected_outputs, small_model

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this when it is first imported.


@pytest.fixture
def pool_fused():
    pytest.importorskip("triton")
    from ibt_core.nn.fused_edges import pool_fused

    return pool_fused


def terms_of_each_layer(network, xyz, k):
    layers, neighbours = [], find_neighbours(xyz.to(DEVICE), k)
    with torch.no_grad():
        network.to(DEVICE).features(xyz.to(DEVICE), neighbours=neighbours, watch=layers.append)
    for layer in layers:
        terms = layer.edges
        half = terms._replace(mix=terms.mix.half(), feature=terms.feature.half(), score=terms.score.half())
        yield half, neighbours, edges.pool_in_chunks(terms, neighbours)


@pytest.mark.parametrize("variant", ["whole", "model B", "no attention pooling"])
def test_the_kernel_matches_plain_torch_on_a_ragged_batch(pool_fused, variant):
    network, _ = small_model(**ABLATIONS[variant])
    terms, neighbours, expected = next(terms_of_each_layer(network, torch.rand(2, 21, 3), 7))
    assert error(pool_fused(terms, neighbours), expected) < 3e-3


def test_the_kernel_matches_plain_torch_with_trained_weights(pool_fused):
    xyz = torch.tensor(expected_outputs("shapenetpart")["xyz"][None, :90])
    for terms, neighbours, expected in terms_of_each_layer(load_network("shapenetpart").network, xyz, 20):
        assert error(pool_fused(terms, neighbours), expected) < 3e-3
