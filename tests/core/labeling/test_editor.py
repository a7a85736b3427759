import numpy as np
import pytest

from ibt_core.errors import IbtError
from ibt_core.labeling.editor import Editor
from ibt_core.labeling.history import History
from ibt_core.labeling.part_list import PartList, read_part_list, with_parts, write_part_list
from ibt_core.labeling.state import Facts, LabelState
from ibt_core.parts import Origin, Part, named_parts

PREDICTED, ACCEPTED, HAND = Origin.PREDICTED, Origin.ACCEPTED, Origin.HAND


def editor_of(labels, **options):
    labels = np.array(labels, np.int32)
    origins = (labels >= 0) * np.uint8(PREDICTED)
    return Editor(LabelState(labels, origins, Facts(named_parts(["stem", "leaf", "pot"]))), **options)


def test_painting_marks_points_as_set_by_hand_and_undo_gives_back_both():
    editor = editor_of([0, 0, 1, -1])
    editor.paint(np.array([1, 2, 3]), 1)
    assert editor.state.labels.tolist() == [0, 1, 1, 1]
    assert editor.state.origins.tolist() == [PREDICTED, HAND, HAND, HAND]
    editor.undo()
    assert editor.state.labels.tolist() == [0, 0, 1, -1]
    assert editor.state.origins.tolist() == [PREDICTED, PREDICTED, PREDICTED, Origin.NONE]


def test_paint_over_one_part_only():
    editor = editor_of([0, 1, -1, 1])
    editor.paint(np.arange(4), 2, over=1)
    assert editor.state.labels.tolist() == [0, 2, -1, 2]


def test_a_locked_part_neither_loses_nor_gains_points():
    editor = editor_of([0, 1, 2])
    editor.locked.add(0)
    editor.paint(np.arange(3), 0)
    editor.paint(np.arange(3), 1)
    editor.fill("predict", np.array([1, 1, 0]), editor.parts, PREDICTED)
    assert editor.state.labels.tolist() == [0, 1, 1]
    editor.clear()
    assert editor.state.labels.tolist() == [0, -1, -1]
    with pytest.raises(IbtError, match="“stem” is locked"):
        editor.merge_part(1, 0)


def test_a_gesture_is_one_step_and_can_be_cancelled():
    editor = editor_of([0] * 4)
    for finish, expected in ((editor.cancel, [0, 0, 0, 0]), (editor.end, [1, 1, 1, 0])):
        editor.begin("brush")
        editor.paint(np.array([0, 1]), 1)
        editor.paint(np.array([1, 2]), 1)
        finish()
        assert editor.state.labels.tolist() == expected
    editor.undo()
    assert editor.state.labels.tolist() == [0] * 4
    assert (editor.history.undo_name, editor.history.redo_name) == (None, "brush")


def test_a_new_prediction_is_matched_by_name_and_spares_hand_work():
    editor = editor_of([0, 0, 0])
    editor.paint(np.array([0]), 2)
    editor.fill("predict", np.array([0, 0, 1]), named_parts(["leaf", "flower"]), PREDICTED)
    names = {part.id: part.name for part in editor.parts}
    assert [names[label] for label in editor.state.labels] == ["pot", "leaf", "flower"]
    assert len({part.colour for part in editor.parts}) == 4


def test_done_accepts_predictions_and_merging_keeps_origins():
    editor = editor_of([0, 1, 2, -1])
    editor.paint(np.array([1]), 1)
    editor.set_done(True)
    editor.merge_part(1, 0)
    editor.merge_part(2, -1)
    assert editor.state.labels.tolist() == [0, 0, -1, -1]
    assert editor.state.origins.tolist() == [ACCEPTED, HAND, Origin.NONE, Origin.NONE]
    assert [part.name for part in editor.parts] == ["stem"]


@pytest.mark.parametrize("name", ["", "  ", "Leaf", " leaf "])
def test_a_part_needs_a_name_of_its_own(name):
    with pytest.raises(IbtError):
        editor_of([0]).rename_part(0, name)


def test_history_stays_within_its_bytes_and_keeps_the_latest_steps():
    editor = editor_of(np.zeros(80_000), history=History(100_000))
    for step in range(30):
        editor.paint(np.arange(80_000), 1 + step % 2)
        assert editor.history.nbytes <= 100_000
    undone = 0
    while editor.history.undo_name:
        editor.undo()
        undone += 1
    assert undone == 4
    assert (editor.state.labels == 2).all()


def test_large_ids_survive_undo():
    editor = editor_of([127, 128, 70_000, 2**31 - 1])
    for count in range(1, 5):
        editor.paint(np.arange(count), 0)
        editor.undo()
        assert editor.state.labels.tolist() == [127, 128, 70_000, 2**31 - 1]


def test_renames_reach_scans_saved_earlier_even_when_names_swap_or_return(tmp_path):
    first, swapped = named_parts(["a", "b"]), named_parts(["b", "a"])
    write_part_list(tmp_path, PartList(first).updated(first, swapped))
    listed = read_part_list(tmp_path)
    assert listed.current(first) == listed.current(swapped) == swapped
    back = listed.updated(swapped, first)
    assert back.current(first) == back.current(swapped) == first


def test_added_parts_get_an_id_and_a_colour_of_their_own():
    assert with_parts(named_parts(["a"]), named_parts(["b", "a"]))[1] == Part(
        1, "b", named_parts("xy")[1].colour
    )
