import errno
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ibt_core import read_cloud
from ibt_core.errors import FileError, IbtError
from ibt_core.labeling import journal
from ibt_core.labeling.journal import journalled_scans, replay
from ibt_core.labeling.session import ChangedOnDiskError, LabelSession, OpenElsewhereError
from ibt_core.parts import Origin, named_parts

POINTS = 200


def write_scan(path, seed=0, labelled=True):
    xyz = np.random.default_rng(seed).normal(size=(POINTS, 3))
    if labelled:
        np.savetxt(path, np.column_stack([xyz, np.arange(POINTS) % 3]), "%.5f %.5f %.5f %d")
    else:
        np.savetxt(path, xyz, "%.5f")
    return path


def contents(state):
    return state.labels.tolist(), state.origins.tolist(), state.facts


@pytest.fixture
def scan(tmp_path):
    return write_scan(tmp_path / "maïs 1.txt")


@pytest.fixture
def begin():
    sessions = []

    def begin(path):
        sessions.append(LabelSession(read_cloud(path)))
        return sessions[-1]

    yield begin
    for session in sessions:
        session.close()


def act(session, action, seed):
    editor, rng = session.editor, np.random.default_rng(seed)
    labels = [-1, *(part.id for part in editor.parts)]

    def paint():
        editor.paint(np.flatnonzero(rng.random(POINTS) < rng.choice([0.01, 0.5, 1])), rng.choice(labels))

    def stroke():
        editor.begin("brush")
        paint(), paint()
        rng.choice([editor.end, editor.cancel])()

    {
        "paint": paint,
        "stroke": stroke,
        "undo": editor.undo,
        "redo": editor.redo,
        "clear": editor.clear,
        "save": session.save,
        "fill": lambda: editor.fill("fill", rng.integers(-1, 2, POINTS), named_parts("ab"), Origin.PREDICTED),
        "done": lambda: editor.set_done(bool(seed % 2)),
        "class": lambda: editor.set_category(f"class\n{seed}"),
        "add": lambda: editor.add_part(f"pièce {seed}"),
        "rename": lambda: editor.rename_part(rng.choice(labels), f"name {seed}"),
        "merge": lambda: editor.merge_part(labels[-1], int(rng.choice(labels))),
        "lock": lambda: editor.locked.symmetric_difference_update(labels[-1:]),
    }[action]()


ACTIONS = [
    "paint",
    "paint",
    "stroke",
    "undo",
    "undo",
    "undo",
    "redo",
    "redo",
    "clear",
    "save",
    "fill",
    "done",
    "class",
    "add",
    "rename",
    "merge",
    "lock",
]


@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 99)), min_size=5, max_size=30))
def test_any_sequence_of_edits_undos_and_redos_comes_back_from_the_journal(steps):
    with tempfile.TemporaryDirectory() as folder:
        scan = write_scan(Path(folder) / "scan.txt")
        session = LabelSession(read_cloud(scan))
        first = contents(session.state)
        for action, seed in steps:
            try:
                act(session, action, seed)
            except IbtError as error:
                assert "locked" in str(error) or "already a part" in str(error)
        session.close()
        again = LabelSession(read_cloud(scan))
        assert contents(again.state) == contents(session.state)
        again.close()
        while session.editor.history.undo_name:
            session.state.apply(session.editor.history.undo())
        assert contents(session.state) == first


def test_a_journal_cut_anywhere_gives_the_last_whole_gesture(scan, begin, ibt_home, tmp_path):
    session, states = begin(scan), {0: None}
    for seed in range(4):
        session.editor.paint(np.arange(seed, POINTS, 3 + 20 * seed), seed % 3)
        (file,) = ibt_home.glob("journals/*.journal")
        states[file.stat().st_size] = contents(session.state)
    whole, cut = file.read_bytes(), tmp_path / "cut"
    for size in sorted({*range(0, len(whole), 7), *states, *(end - 1 for end in states if end)}):
        cut.write_bytes(whole[:size] + b"\0" * (size % 2 * 40))
        found = replay(cut)
        ends = [end for end in states if whole[:end] == cut.read_bytes()[:end]]
        assert (found and contents(found[1])) == states[max(ends)]


def test_a_long_journal_is_rewritten_short(scan, begin, ibt_home, monkeypatch):
    monkeypatch.setattr(journal, "_REWRITE_BYTES", 2000)
    session = begin(scan)
    for step in range(50):
        session.editor.paint(np.arange(step, POINTS), step % 3)
    (file,) = ibt_home.glob("journals/*.journal")
    assert file.stat().st_size < 2500
    assert contents(replay(file)[1]) == contents(session.state)


def test_a_newer_journal_is_refused_and_kept(scan, begin, ibt_home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(journal, "_VERSION", 2)
        session = begin(scan)
        session.editor.clear()
        session.close()
    for _ in range(2):
        with pytest.raises(FileError, match="newer IBT Studio"):
            begin(scan)


def test_saving_leaves_the_scan_and_is_what_reading_gives(scan, begin):
    before, session = scan.read_bytes(), begin(scan)
    session.editor.paint(np.arange(50), session.editor.add_part("ear").id)
    assert session.unsaved and journalled_scans() == [(scan, None)]
    session.save()
    assert not session.unsaved and not journalled_scans()
    cloud = read_cloud(scan)
    assert scan.read_bytes() == before
    assert (cloud.labels[:50] == 3).all() and cloud.parts[3].name == "ear"
    assert cloud.origins.tolist() == [Origin.HAND] * 50 + [Origin.ACCEPTED] * 150


def test_a_suggested_prediction_is_no_edit_and_no_truth(tmp_path, begin):
    scan = write_scan(tmp_path / "blank.txt", labelled=False)
    session = begin(scan)
    session.suggest(np.zeros(POINTS, int), named_parts(["wing"]))
    session.suggest(np.ones(POINTS, int), named_parts(["back", "seat"]))
    assert [part.name for part in session.editor.parts] == ["back", "seat"] and not session.unsaved
    session.editor.paint(np.array([7]), 0)
    session.suggest(np.zeros(POINTS, int), named_parts(["wing"]))
    session.save()
    assert np.flatnonzero(read_cloud(scan).truth() >= 0).tolist() == [7]


def test_a_folder_shares_its_parts_and_their_new_names(tmp_path, begin):
    one, two = (write_scan(tmp_path / f"{seed}.txt", seed, labelled=False) for seed in (1, 2))
    session = begin(one)
    session.editor.paint(np.arange(9), session.editor.add_part("stalk").id)
    session.save()
    session.close()
    session = begin(two)
    session.editor.rename_part(0, "stem")
    session.editor.recolour_part(0, "#112233")
    session.editor.add_part("leaf")
    session.save()
    parts = begin(one).editor.parts
    assert [part.name for part in parts] == ["stem", "leaf"] and parts[0].colour == "#112233"


def test_a_second_process_is_turned_away_until_the_first_lets_go(scan, begin):
    code = "import sys, ibt_core.labeling.session as s, ibt_core as i\n"
    code += "held = s.LabelSession(i.read_cloud(sys.argv[1])); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code, scan], stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        with pytest.raises(OpenElsewhereError):
            begin(scan)
        other.kill()
    assert not begin(scan).recovered


def test_labels_saved_by_another_are_not_overwritten_unasked(scan, begin, monkeypatch, tmp_path):
    stale = read_cloud(scan)
    mine = begin(scan)
    mine.editor.clear()
    monkeypatch.setenv("IBT_HOME", str(tmp_path / "another computer"))
    theirs = begin(scan)
    theirs.editor.paint(np.arange(POINTS), 2)
    theirs.save()
    theirs.close()
    assert mine.changed_on_disk() == mine.saved_path
    with pytest.raises(ChangedOnDiskError):
        mine.save()
    late = LabelSession(stale)
    late.close()
    assert (late.state.labels == 2).all()
    mine.save(overwrite=True)
    assert mine.changed_on_disk() is None


def test_work_on_other_coordinates_is_never_applied_and_never_lost(scan, begin):
    session = begin(scan)
    session.editor.paint(np.arange(POINTS), 2)
    os.utime(write_scan(scan, seed=1), ns=(1, 1))
    assert session.changed_on_disk() == scan
    session.close()
    other = begin(scan)
    assert not other.recovered
    other.editor.clear()
    other.close()
    assert (begin(write_scan(scan)).state.labels == 2).all()


def test_a_full_disk_keeps_the_work_and_the_journal_catches_up(scan, begin, monkeypatch):
    def half_written(file, head, arrays):
        file.write(b"\x99" * 30)
        raise OSError(errno.ENOSPC, "No space left on device")

    session = begin(scan)
    session.editor.paint(np.arange(10), 2)
    with monkeypatch.context() as patch:
        patch.setattr(journal, "_write", half_written)
        session.editor.paint(np.arange(10, 20), 2)
        session.editor.paint(np.arange(20, 30), 2)
        assert "No space left" in str(session.journal_error)
    session.editor.paint(np.arange(30, 40), 2)
    assert session.journal_error is None
    session.close()
    assert (begin(scan).state.labels[:40] == 2).all()
