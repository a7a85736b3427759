import numpy as np
import pytest

from ibt_core.datasets.matching import match_labels

CHAIR = ("back", "seat", "leg", "arm")
GOOD = np.array([[90, 5, 0, 0], [4, 80, 6, 0], [0, 3, 40, 0]])


def match(ids, overlap=GOOD, **options):
    labels = [f"label {label}" if isinstance(label, int) else label for label in ids]
    matching = match_labels(labels, CHAIR, overlap, category="chair", **options)
    return list(matching.targets.values()), matching.certain


@pytest.mark.parametrize("ids", [(0, 1, 2), (1, 2, 3), (12, 13, 14), ("Back", " SEAT", "legs")])
def test_usual_numberings_and_names_need_no_help(ids):
    assert match(ids) == (["back", "seat", "leg"], True)


@pytest.mark.parametrize("ids", [(12, 13, 14), ("back", "seat", "leg")])
def test_a_bad_prediction_does_not_bend_a_certain_matching(ids):
    assert match(ids, GOOD[::-1]) == (["back", "seat", "leg"], True)


def test_ids_in_another_order_are_only_a_suggestion():
    assert match((0, 1, 2), GOOD[[1, 0, 2]]) == (["seat", "back", "leg"], False)
    assert match((10, 20, 30)) == (["back", "seat", "leg"], False)


def test_ids_of_an_unfamiliar_scan_or_of_one_part_prove_nothing():
    assert not match((0, 1, 2), familiar=False)[1]
    assert not match((1,), GOOD[:1])[1]


def test_choices_merge_and_leave_out():
    assert match(("back", "cushion", "floor"))[1] is False
    assert match(("back", "cushion", "floor"), chosen={"cushion": "back", "floor": None}) == (
        ["back", "back", None],
        True,
    )


def test_a_model_trained_on_bare_ids_notices_another_numbering():
    labels = ["label 0", "label 1"]
    assert match_labels(labels, labels, np.array([[5, 6], [2, 80]]), familiar=False).certain
    assert not match_labels(labels, labels, np.array([[1, 10], [80, 2]])).certain
