import copy

import pytest
import torch

from ibt_core.config import NetworkConfig
from ibt_core.errors import IbtError
from ibt_core.inference import load_model
from ibt_core.nn import IBTLayer, edges, find_neighbours, load_network
from tests.core.nn.direct_form import direct_form
from tests.core.nn.reference import ABLATIONS, MODELS, error, expected_outputs, small_model

CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
MPS = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs an Apple GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=CUDA), pytest.param("mps", marks=MPS)]


def clouds():
    return torch.rand(3, 50, 3, generator=torch.Generator().manual_seed(1)) * 2 - 1, torch.tensor([1, 0, 1])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", MODELS)
def test_float32_reproduces_the_expected_outputs(name, device):
    model, expected = load_model(name, device, precision="float32"), expected_outputs(name)
    passes = model.runner.passes(expected["xyz"][None], model.card.config.k)
    assert error(passes.class_logits[0], expected["class_logits"]) < 1e-4
    if model.card.task == "parts":
        assert error(model.runner.part_logits(passes, 0)[0], expected["part_logits"]) < 1e-4
    if model.card.config.up_head:
        assert error(passes.up[0], expected["up"]) < 1e-4
    assert model.device.startswith(device)


@pytest.mark.parametrize(
    ("device", "precision", "fused"),
    [
        ("cpu", "bfloat16", False),
        ("cpu", "float16", False),
        pytest.param("cuda", "bfloat16", False, marks=CUDA),
        pytest.param("cuda", "float16", False, marks=CUDA),
        pytest.param("cuda", "float16", True, marks=CUDA),
    ],
)
@pytest.mark.parametrize("name", MODELS)
def test_reduced_precision_keeps_the_labels(name, device, precision, fused):
    model, expected = load_model(name, device, precision=precision, fused=fused), expected_outputs(name)
    for _ in range(2 * fused):  # A graph is recorded on other points, and must then follow its input.
        model.runner.passes(-expected["xyz"][None], model.card.config.k)
    passes = model.runner.passes(expected["xyz"][None], model.card.config.k)
    assert 1e-4 < error(passes.class_logits[0], expected["class_logits"]) < 0.05
    assert passes.class_logits.argmax() == expected["class_logits"].argmax()
    if model.card.task == "parts":
        labels = model.runner.part_logits(passes, 0)[0, :, :4].argmax(1)
        assert (labels == expected["part_logits"][:, :4].argmax(1)).mean() >= 0.995


def test_the_oracle_itself_reproduces_the_expected_outputs():
    expected = expected_outputs("shapenetpart")
    with torch.no_grad():
        outputs = direct_form(
            load_network("shapenetpart").network, torch.tensor(expected["xyz"])[None], torch.tensor([0])
        )
    for found, name in zip(outputs, ("class_logits", "part_logits", "up"), strict=True):
        assert error(found[0], expected[name]) < 1e-4


@pytest.mark.parametrize("variant", ABLATIONS)
def test_inference_matches_the_direct_form(variant, monkeypatch):
    monkeypatch.setattr(edges, "_CPU_EDGES", 7 * 32)  # Several chunks, the last one short.
    network, _ = small_model(**ABLATIONS[variant])
    with torch.no_grad():
        for found, expected in zip(network(*clouds()), direct_form(network, *clouds()), strict=True):
            assert error(found, expected) < 1e-4


@pytest.mark.parametrize("variant", ABLATIONS)
def test_training_matches_the_direct_form_and_reaches_every_weight(variant):
    network = small_model(**ABLATIONS[variant])[0].train()
    oracle = copy.deepcopy(network)
    for outputs in (network(*clouds()), direct_form(oracle, *clouds())):
        sum(output.sin().mean() for output in outputs).backward()
    found, expected = (torch.cat([w.grad.flatten() for w in n.parameters()]) for n in (network, oracle))
    assert (found - expected).norm() / expected.norm() < 0.01


def test_scores_beyond_the_range_of_exp_still_pool_rightly():
    network, _ = small_model()
    with torch.no_grad():
        network.layers[0].score.weight *= 2000
        assert error(network(*clouds()).parts, direct_form(network, *clouds())[1]) < 1e-3


def test_the_layer_plugs_into_another_network():
    layer, (xyz, _) = IBTLayer(32, NetworkConfig(k=200)), clouds()
    features = torch.randn(3, 50, 32, requires_grad=True)
    layer(xyz, features).square().sum().backward()
    assert features.grad.abs().sum(2).min() > 0
    order = torch.randperm(50)
    with torch.no_grad():
        assert error(layer.eval()(xyz[:, order], features[:, order]), layer(xyz, features)[:, order]) < 1e-5


def test_neighbours_are_the_nearest_within_each_cloud():
    xyz, _ = clouds()
    found, (distance, index) = (
        find_neighbours(xyz, 5),
        torch.cdist(xyz.double(), xyz.double()).topk(5, largest=False),
    )
    assert torch.equal(found.rows.sort().values, index.sort().values + 50 * torch.arange(3)[:, None, None])
    assert error(found.distance.sort().values, distance) < 1e-6


def test_pooling_with_neither_branch_is_refused():
    with pytest.raises(IbtError, match="max pooling, attention pooling or both"):
        NetworkConfig(max_pooling=False, attention_pooling=False)
