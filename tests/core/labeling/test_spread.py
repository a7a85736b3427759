from dataclasses import replace

import numpy as np
import pytest

from ibt_core import load_model
from ibt_core.errors import IbtError
from ibt_core.labeling.doubt import anchor_doubt, doubtful_regions
from ibt_core.labeling.editor import Editor
from ibt_core.labeling.spread import correct, spread, spreader_for
from ibt_core.labeling.state import Facts, LabelState
from ibt_core.parts import Origin
from ibt_core.results import Anchors
from ibt_core.synthetic import make_shape
from tests.benchmarks.label_clicks import geometry_only, ours, simulate
from tests.benchmarks.label_simulation import Case

BACK, SEAT, LEG = range(3)


@pytest.fixture(scope="module")
def model():
    return load_model(device="cpu")


@pytest.fixture(scope="module")
def chair(model):
    """More points than anchors, the last of them with no position."""
    shape = make_shape("chair", 1, 12_000)
    shape.xyz[-1] = np.nan
    return shape, model.predict(shape.xyz, category="chair")


def with_wrong_back(chair):
    """An editor in which the top of the back is called seat; those points; and the highest of them."""
    shape, prediction = chair
    wrong = np.flatnonzero((shape.labels == BACK) & (shape.xyz[:, 1] > np.nanquantile(shape.xyz[:, 1], 0.85)))
    labels = np.array(prediction.labels)
    labels[wrong] = SEAT
    origins = (labels >= 0) * np.uint8(Origin.PREDICTED)
    middle = wrong[np.linalg.norm(shape.xyz[wrong] - shape.xyz[wrong].mean(axis=0), axis=1).argmin()]
    return Editor(LabelState(labels, origins, Facts(prediction.parts))), wrong, np.array([middle])


def test_one_click_mends_its_region_and_gives_only_its_own_label(chair):
    editor, wrong, click = with_wrong_back(chair)
    before = editor.state.labels
    after = correct(chair[1].anchors, before, click, [BACK])
    assert (after[wrong] == BACK).mean() > 0.95
    assert (after[after != before] == BACK).all()
    harmed = (before == chair[0].labels) & (after != before)
    assert harmed.sum() < 0.15 * len(wrong)
    assert after[-1] == -1
    editor.spread(spreader_for(chair[1].anchors), click, BACK, model_parts=chair[1].part_names)
    assert np.array_equal(editor.state.labels, after)
    assert np.flatnonzero(editor.state.origins == Origin.HAND).tolist() == click.tolist()


def test_a_click_spares_hand_work_locked_parts_and_what_is_not_shown(chair):
    editor, wrong, click = with_wrong_back(chair)
    spreader, others = spreader_for(chair[1].anchors), np.setdiff1d(wrong, click)
    editor.locked.add(SEAT)
    assert not editor.spread(spreader, click, BACK)
    editor.locked.clear()
    editor.paint(others[:1], SEAT)
    editor.paint(others[1:2], -1)
    shown = np.ones(len(editor.state.labels), bool)
    shown[others[2:50]] = False
    assert editor.spread(spreader, click, BACK, within=shown)
    assert (editor.state.labels[others] == BACK).sum() > 100
    assert editor.state.labels[others[:50]].tolist() == [SEAT, -1] + [SEAT] * 48
    assert not editor.spread(spreader, others[:1], BACK)


def test_mending_ground_truth_leaves_it_ground_truth(chair):
    editor, wrong, click = with_wrong_back(chair)
    editor.set_done(True)
    editor.spread(spreader_for(chair[1].anchors), click, BACK)
    assert (editor.state.origins[wrong] >= Origin.ACCEPTED).all()


def test_clicks_label_an_unknown_object_better_than_geometry_alone(model):
    plant = make_shape("plant", 3, 3000)
    case = Case(model.predict(plant.xyz).anchors, plant.labels, 2, None)
    scores = simulate(case, ours, "largest")
    assert scores[-1] > 88 and np.mean(scores) > np.mean(simulate(case, geometry_only, "largest"))


@pytest.mark.parametrize(("count", "accuracy"), [(20, 0.85), (300, 0.9)])
def test_any_given_points_keep_their_labels_in_the_callers_own_numbers(chair, count, accuracy):
    shape, prediction = chair
    given, truth = np.random.default_rng(0).permutation(11_999)[:count], 70_000 * shape.labels + 5
    labels = prediction.spread(given, truth[given])
    assert np.array_equal(labels[given], truth[given]) and labels[-1] == -1
    assert (labels == truth).mean() > accuracy


def test_no_clicks_change_nothing(chair):
    assert np.array_equal(chair[1].correct([], []), chair[1].labels)
    assert (chair[1].spread([], []) == -1).all()


@pytest.mark.parametrize(
    ("indices", "labels", "cause"),
    [
        ([1, 2], [0], "one label for each"),
        ([12_000], [0], "no point 12000"),
        ([-1], [0], "no point -1"),
        ([1], [4], "not a predicted part"),
        ([1], [-1], "0 or more"),
        ([1.5], [0], "whole numbers"),
    ],
)
def test_bad_clicks_are_refused(chair, indices, labels, cause):
    with pytest.raises(IbtError, match=cause):
        chair[1].correct(indices, labels)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [2, 3, 9, 200])
@pytest.mark.parametrize("axes", [(1, 0, 0), (1, 1, 0), (0, 0, 0)])
def test_tiny_flat_and_featureless_scans_still_take_clicks(count, axes):
    xyz = (np.random.default_rng(0).uniform(-1, 1, (count, 3)) * axes).astype(np.float32)
    anchors = Anchors(xyz, np.ones((count, 384), np.float16), np.empty((count, 0)), np.arange(count))
    labels = spread(anchors, [0, count - 1], [3, 8])
    assert (labels[0], labels[-1]) == (3, 8) and set(labels) == {3, 8}


def test_doubt_leads_to_where_the_model_is_unsure_until_that_is_settled(chair):
    prediction = chair[1]
    anchors = prediction.anchors
    unsure = np.linalg.norm(anchors.xyz - anchors.xyz[0], axis=1) < 0.12
    sure = np.eye(4, dtype=np.float32)[anchors.probabilities.argmax(axis=1)]
    spreader = spreader_for(replace(anchors, probabilities=np.where(unsure[:, None], 0.2 + 0.2 * sure, sure)))
    labels = spreader.to_points(sure.argmax(axis=1), -1).astype(np.int32)
    editor = Editor(
        LabelState(labels, np.full(len(labels), Origin.PREDICTED, np.uint8), Facts(prediction.parts))
    )

    def regions():
        return doubtful_regions(anchor_doubt(editor.state, spreader, prediction.part_names), spreader)

    assert unsure[anchors.owner[regions()[0][0]]]
    editor.paint(np.flatnonzero(spreader.to_points(unsure, False)), LEG)
    assert not regions()
