import pickle

import numpy as np
import pytest
import torch

from ibt_core.errors import IbtError
from ibt_core.inference import Model, load_model
from ibt_core.inspection import VIEWS, show
from ibt_core.metrics import confusion_matrix, shape_miou
from tests.core.nn.direct_form import direct_form
from tests.core.nn.reference import ABLATIONS, MODELS, error, expected_outputs, small_model


@pytest.fixture(scope="module")
def seen(model, chair):
    return pickle.loads(pickle.dumps(model.inspect(np.concatenate([[[np.nan] * 3], chair.xyz * 50 + 1000]))))


@pytest.mark.parametrize("name", MODELS)
def test_each_layer_matches_the_expected_outputs(name):
    expected = expected_outputs(name)
    seen = load_model(name).inspect(expected["xyz"], prepare=False)
    assert np.array_equal(seen.xyz, expected["xyz"]) and seen.k == expected["neighbours"].shape[1]
    for layer in range(3):
        rows = expected[f"attention_{layer}"]
        assert error(seen.gates[layer][:8], expected[f"gates_{layer}"]) < 1e-4
        assert error(np.stack([seen.attention(layer, point) for point in range(8)]), rows) < 1e-4
        assert error(np.stack([seen.attention_to(layer, key)[:8] for key in range(1024)], 1), rows) < 1e-4
        # The matrix is far from symmetric, so rows and columns could not be swapped unnoticed.
        assert error(np.stack([seen.attention_to(layer, point) for point in range(8)]), rows) > 0.1
        for point, around in enumerate(expected["neighbours"]):
            ours, theirs = seen.neighbours[point].argsort(), around.argsort()
            assert np.array_equal(seen.neighbours[point][ours], around[theirs])
            assert error(seen.pooling(layer, point)[ours], expected[f"pooling_{layer}"][point][theirs]) < 1e-4
    assert np.array_equal(seen.neighbours[:, 0], np.arange(1024))


def test_max_pool_winners_are_those_of_the_direct_form(small, chair):
    seen, network, edge_features = small.inspect(chair.xyz), small.runner.network, []
    network.layers[1].edge.norm.register_forward_hook(lambda *call: edge_features.append(call[2]))
    with torch.no_grad():
        direct_form(network, torch.tensor(seen.xyz)[None], torch.tensor([0]))
    winners = edge_features[0].view(96, 7, 128)[40].argmax(0).numpy()
    assert np.array_equal(seen.max_winners(1, 40), winners)
    assert seen.max_wins(1, 40) * 128 == pytest.approx(np.bincount(winners, minlength=7))
    assert seen.max_wins(1, 40, channel=9).argmax() == winners[9]


def test_seen_points_and_rows_map_both_ways(seen, chair):
    scan = chair.xyz * 50 + 1000
    assert np.array_equal(scan[seen.row_of_seen - 1], seen.scan_xyz)
    assert np.array_equal(seen.seen_of_row[seen.row_of_seen], np.arange(1024))
    distances = np.linalg.norm(scan[:200, None] - seen.scan_xyz, axis=2)
    assert distances[np.arange(200), seen.seen_of_row[1:201]] == pytest.approx(distances.min(1), abs=0.01)
    labels = seen.spread(seen.labels, -1)
    assert labels[0] == -1 and (labels[1:] == chair.labels).mean() > 0.93
    assert np.isnan(seen.spread(seen.gate(0))[0])


def test_summaries_of_attention(seen):
    rows = np.stack([seen.attention(2, point) for point in range(1024)]).astype(float)
    assert seen.attention_received(2) == pytest.approx(rows.sum(0), rel=1e-3)
    assert seen.attention_entropy(2)[5] == pytest.approx(-(rows[5] * np.log2(rows[5])).sum(), rel=1e-4)
    assert seen.strongest_keys(2, 5, 3).tolist() == np.argsort(-rows[5])[:3].tolist()
    back_to_legs = rows[seen.labels == 0][:, seen.labels == 2].sum(1).mean()
    assert seen.part_attention(2)[0, 2] == pytest.approx(back_to_legs, rel=1e-3)
    assert seen.part_attention(2).sum(1) == pytest.approx(1, rel=1e-4)
    assert np.isnan(seen.part_attention(2, seen.labels, 5)[4]).all()


def test_summaries_of_gates(seen):
    gates = seen.gates[1]
    halves = (gates[:, 77] > np.median(gates[:, 77])).astype(int)
    means, separation, order = seen.part_gates(1, halves)
    assert means[1] == pytest.approx(gates[halves == 1].mean(0), rel=1e-4)
    assert separation[77] == pytest.approx(np.corrcoef(halves, gates[:, 77])[0, 1] ** 2, rel=1e-3)
    assert np.all(np.diff(separation[order]) <= 0)
    components, shares = seen.gate_components(1)
    strengths = np.linalg.svd(gates - gates.mean(0), compute_uv=False)
    assert np.linalg.norm(components, axis=0) == pytest.approx(strengths[:3], rel=1e-3)
    assert shares == pytest.approx(strengths[:3] ** 2 / (strengths**2).sum(), rel=1e-3)


def test_colours_follow_the_values(seen):
    shown = show(seen, "pooling", 0, point=9, channel=3)
    around, scores = seen.neighbours[9], seen.pooling(0, 9)[:, 3]
    assert shown.limits == (scores.min(), scores.max())
    assert shown.colours[around[scores.argmax()]].tolist() == [253, 231, 36]
    assert shown.colours[around[scores.argmin()]].tolist() == [72, 35, 116]  # A tenth of the way up viridis.
    assert np.unique(np.delete(shown.colours, around, 0), axis=0).tolist() == [[0x8D, 0x93, 0x9C]]


def test_what_if_is_the_real_pass_with_those_gates(small, chair):
    seen = small.inspect(chair.xyz, category="rake")
    after = small.what_if(seen, {0: 1, 2: {5: 0, 9: 1}})
    forced = torch.full((3, 128), torch.nan)
    forced[0], forced[2, 5], forced[2, 9] = 1, 0, 1
    with torch.no_grad():
        logits = direct_form(small.runner.network, torch.tensor(seen.xyz)[None], torch.tensor([1]), forced)[1]
    expected = logits[0, :, 2:].softmax(1).amax(1)
    assert error(after.confidence, expected) < 1e-5 < error(seen.confidence, expected)
    assert after.gates[0].min() == 1 and not after.gate(2, 5).any()
    assert show(after, "gates", 0).limits == (0, 1)


def test_what_if_scores_the_change_and_never_leaks(model, seen, chair):
    truth = np.append(-1, chair.labels)
    after = model.what_if(seen, {0: 0, 1: 0})
    change = seen.change_to(after, truth)
    assert np.array_equal(change.changed, seen.labels != after.labels) and change.changed.any()
    assert change.miou_after == pytest.approx(
        shape_miou(confusion_matrix(truth, after.spread(after.labels, -1), 4))
    )
    assert change.miou_before > change.miou_after + 0.05
    assert np.array_equal(model.what_if(after, {}).confidence, seen.confidence)


@pytest.mark.parametrize(
    ("variant", "lacking"),
    [
        ("whole", set()),
        ("model A", set(VIEWS) - {"pooling", "max-pool"}),
        ("model B", set()),
        ("model C", {"pooling", "max-pool"}),
        ("no max pooling", {"max-pool"}),
        ("no attention pooling", {"pooling"}),
        ("no W", {"gates", "gate-components"}),
    ],
)
def test_an_ablated_model_shows_what_it_has(variant, lacking, chair):
    seen = Model(*small_model(**ABLATIONS[variant])).inspect(chair.xyz[:200])
    for view in VIEWS:
        if view in lacking:
            with pytest.raises(IbtError, match="was built without"):
                show(seen, view, 1)
        else:
            assert len(np.unique(show(seen, view, 1).colours, axis=0)) > 2


def test_numbers_out_of_range_are_refused(model, seen):
    for call in (
        lambda: seen.attention(3, 0),
        lambda: seen.attention(0, -1),
        lambda: seen.gate(0, 128),
        lambda: model.what_if(seen, {-1: 0}),
    ):
        with pytest.raises(IbtError, match="they run from 0 to"):
            call()
