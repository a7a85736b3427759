import numpy as np
import pytest

from ibt_core import metrics


def test_hand_worked_shape():
    truth = np.array([0, 0, 0, 0, 1, 1, 1, 2, -1, -1])
    predicted = np.array([0, 0, 0, 1, 1, 1, 0, 1, 2, 3])
    confusion = metrics.confusion_matrix(truth, predicted, 4)
    assert confusion.tolist() == [[3, 1, 0, 0], [1, 2, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    # Part 3 is predicted only on an unlabelled point, so it is absent from both and scores 1.
    assert metrics.part_ious(confusion) == pytest.approx([3 / 5, 2 / 5, 0, 1])
    assert metrics.shape_miou(confusion) == pytest.approx(0.5)
    assert metrics.accuracy(confusion) == pytest.approx(5 / 8)


def test_a_part_that_is_only_predicted_scores_nothing():
    confusion = metrics.confusion_matrix(np.zeros(4, int), np.array([0, 0, 0, 1]), 2)
    assert metrics.part_ious(confusion).tolist() == [0.75, 0]


def test_instance_and_class_means():
    scores = [("chair", 0.9), ("chair", 0.7), ("chair", 0.8), ("mug", 0.4)]
    assert metrics.instance_miou(scores) == pytest.approx(0.7)
    assert metrics.class_miou(scores) == pytest.approx(0.6)


def test_small_integer_types_do_not_overflow():
    ids = np.array([49], np.uint8)
    assert metrics.confusion_matrix(ids, ids, 50)[49, 49] == 1
