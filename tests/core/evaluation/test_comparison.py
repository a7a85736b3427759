import numpy as np
import pytest
from PIL import Image

from ibt_core.evaluation.comparison import Side, compare
from ibt_core.evaluation.figure import Strip, write_figure
from ibt_core.evaluation.picture import Picture, view_axes
from ibt_core.parts import Part, named_parts
from ibt_core.synthetic import make_shape

CHAIR = named_parts(["back", "seat", "leg", "arm"])
PREDICTED = Side("model", np.array([0, 0, 0, 1, 1, 1, 2, 2, -1]), CHAIR, "chair")
TRUTH = np.array([0, 0, 1, 1, 1, 1, 2, -1, 2])
CONFUSION = [[2, 0, 0, 0], [1, 3, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]


def shifted(by):
    return np.where(TRUTH < 0, -1, TRUTH + by)


@pytest.mark.parametrize("by", [0, 1, 12])
def test_cells_and_errors(by):
    comparison = compare(Side.given("Truth", shifted(by), ()), PREDICTED)
    assert comparison.confusion.tolist() == CONFUSION
    assert np.flatnonzero(comparison.cell(1, 0)).tolist() == [2]
    assert comparison.errors().labels.tolist() == [0, 0, 1, 0, 0, 0, 0, -1, -1]
    assert comparison.first.parts == comparison.second.parts == CHAIR


def test_the_model_may_stand_on_either_side():
    comparison = compare(PREDICTED, Side.given("file", shifted(1), ()))
    assert comparison.confusion.T.tolist() == CONFUSION


def test_ids_that_share_a_name_count_as_one_part():
    parts = (
        Part(7, "Seat", "#000000"),
        Part(8, "Seat", "#000000"),
        Part(3, "back", "#000000"),
        Part(5, "legs", "#000000"),
    )
    assert (
        compare(Side("Truth", np.array([3, 3, 7, 8, 7, 8, 5, -1, 5]), parts), PREDICTED).confusion.tolist()
        == CONFUSION
    )


def test_no_score_until_mismatched_ids_are_settled():
    truth = Side.given("Truth", np.array([1, 0, 2, -1])[TRUTH], ())
    unsure = compare(truth, PREDICTED)
    assert unsure.confusion is None and (unsure.errors().labels == -1).all()
    assert compare(truth, PREDICTED, chosen=unsure.matching.targets).confusion.tolist() == CONFUSION


def test_leaving_every_label_out_is_no_perfect_score():
    nothing = dict.fromkeys(["label 0", "label 1", "label 2"])
    assert compare(Side.given("Truth", TRUTH, ()), PREDICTED, chosen=nothing).confusion is None


def test_two_label_files():
    same = compare(Side.given("a", np.array([1, 1, 2, 3]), ()), Side.given("b", np.array([1, 1, 2, 2]), ()))
    assert same.confusion.tolist() == [[2, 0, 0], [0, 1, 0], [0, 1, 0]]
    sides = Side.given("a", TRUTH, ()), Side.given("b", shifted(1), ())
    moved = compare(*sides, chosen=compare(*sides).matching.targets)
    assert moved.confusion.tolist() == np.diag([2, 4, 2]).tolist()


def test_a_picture_is_upright_hides_what_is_behind_and_ignores_strays():
    lamp = make_shape("lamp", 0, 2000)
    xyz = np.vstack([lamp.xyz * 1000 + 5e6, [[np.nan] * 3, [9e9] * 3]])
    colours = np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 0], [0, 0, 255]])[np.append(lamp.labels, [2, 2])]
    image = Picture(xyz, view_axes("y"), 100).paint(colours)
    assert image[20, 50, 1] > 120
    assert image[20, 50, 2] == 0 and image[91, 50, 0] > 120 and image[0, 0, 3] == 0


def test_figure_has_print_resolution_and_plain_text(tmp_path):
    chair = make_shape("chair", 0, 300)
    truth = Side.truth_of(chair)
    strip = Strip.of(r"$\no$ <b>", chair.xyz, view_axes("y"), compare(truth, truth))
    assert Image.open(write_figure(tmp_path / "f.png", [strip])).width == 2864
    assert r"$\no$ &lt;b&gt;: mIoU 100.0" in write_figure(tmp_path / "f.svg", [strip], dpi=50).read_text()
