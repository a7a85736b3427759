"""Whole runs, at a tiny size: what they learn, what they leave in their folder, and how they fail."""

import errno
import json
import struct
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from tensorboardX.proto.event_pb2 import Event

from ibt_core import load_model, read_cloud, train
from ibt_core.cli.main import main
from ibt_core.errors import IbtError
from ibt_core.metrics import confusion_matrix, shape_miou
from ibt_core.models import model_path, read_card
from ibt_core.runs.events import Note
from ibt_core.runs.folder import Run, known_runs
from ibt_core.runs.settings import ABLATIONS
from ibt_core.synthetic import make_shape, write_shapes
from ibt_core.training import loop
from ibt_core.training.losses import Objective
from ibt_core.training.validation import Validator, clearly_worse
from tests.core.datasets.layouts import write_shapenet


def after(steps):
    """Arguments that stop a run after this many steps."""
    taken = []
    return {
        "progress": lambda fraction, step: taken.append(step) if step.startswith("Epoch") else None,
        "keep_going": lambda: len(taken) < steps,
    }


def tensorboard_scalars(run, tag):
    found = []
    for path in sorted(run.events_folder.iterdir()):
        data = path.read_bytes()
        while data:
            (size,) = struct.unpack("<Q", data[:8])
            event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
            found += [(event.step, value.simple_value) for value in event.summary.value if value.tag == tag]
    return found


def test_a_model_predicts_with_denser_passes_than_it_trained_on(plants, tmp_path, tiny):
    usual, dense = (train(plants, tmp_path / str(n), **tiny, predict_points=n) for n in (0, 96))
    model = load_model(dense)
    seen = model.inspect(make_shape("plant", points=500).xyz)
    assert (len(seen.xyz), seen.k) == (96, 12)
    assert [r.loss for r in dense.records()] == [r.loss for r in usual.records()]


def test_a_run_of_the_first_release_resumes_with_the_settings_that_it_had(plants, tmp_path, tiny):
    choices = tiny | {"epochs": 4, "tilt": 0.0}
    whole = train(plants, tmp_path / "whole", **choices)
    run = train(plants, tmp_path / "old", **choices, **after(2))
    stored = json.loads((run.path / "config.json").read_text())
    del stored["settings"]["tilt"], stored["settings"]["predict_points"]
    (run.path / "config.json").write_text(json.dumps(stored))
    assert train(plants, run, resume=True).config().settings == whole.config().settings
    np.testing.assert_equal(load_file(run.last), load_file(whole.last))


def test_a_fine_tune_learns_new_parts_and_leaves_a_complete_run(plants, tmp_path, capsys):
    options = ["--points", "96", "--k", "8", "--epochs", "20", "--json"]
    assert main(["train", str(plants), "-o", str(tmp_path / "run"), *options]) == 0
    outcome, run = json.loads(capsys.readouterr().out), Run(tmp_path / "run")
    assert (outcome["state"], outcome["scored_on"]) == ("finished", "1 validation scan")

    model, scan = load_model(run), read_cloud(plants / "test" / "plant-06.txt")
    prediction = model.predict(scan.xyz[:, ::-1] * 1000 + 5e6)
    assert prediction.part_names == ("stem", "leaf")
    assert shape_miou(confusion_matrix(scan.labels, prediction.labels, 2)) > 0.7
    assert (model.card.preparation.points, model.card.config.k) == (96, 8)
    assert prediction.familiar
    assert model.predict(make_shape("lamp").xyz).similarity < prediction.similarity
    assert load_model(run.last).bank is not None

    scores = [(record.step, record.score) for record in run.records() if record.score is not None]
    assert scores[-1][1] > scores[0][1] + 20
    assert np.allclose(tensorboard_scalars(run, "val/mIoU"), scores)
    assert run.status().score == outcome["score"]
    assert run.config().settings.seed == 0
    assert run.preview().scan == run.config().validation[0]
    assert [known.path for known in known_runs()] == [run.path]
    assert not run.resume_file.exists()


def test_a_classifier_learns_with_its_orientation_kept(furniture, tmp_path):
    run = train(
        furniture, tmp_path / "run", points=64, k=6, batch_size=6, epochs=10, orientation="upright", up="y"
    )
    model = load_model(run)
    for kind in ("chair", "lamp", "mug"):
        x, y, z = make_shape(kind, 9, 400).xyz.T
        assert model.predict(np.c_[x, -z, y], up="z").category == kind


@pytest.mark.parametrize("ablation", ABLATIONS)
def test_every_ablation_trains_every_weight_it_has(tmp_path, tiny, ablation, monkeypatch):
    data = write_shapes(tmp_path / "data", ["chair", "mug"], {"": 2}, points=100)
    saved = []
    monkeypatch.setattr(loop, "save_network", lambda _, network, *rest: saved.append(network.state_dict()))
    monkeypatch.setattr(loop, "save_resume", lambda *arguments: None)
    first = {}

    def remember(*_):
        if saved and not first:
            first.update({name: tensor.clone() for name, tensor in saved[0].items()})
        return True

    choices = tiny | {"preset": "paper", "points": 64, "weight_decay": 0} | dict(ABLATIONS[ablation])
    train(data, tmp_path / "run", keep_going=remember, **choices)
    weights = [name for name in first if name.endswith("weight")]
    assert [name for name in weights if torch.equal(first[name], saved[-1][name])] == []
    assert any("edge" in name for name in weights) == choices.get("pooling", True)
    assert any("query" in name for name in weights) == choices.get("transformer", True)


def test_the_best_checkpoint_outlives_a_clearly_worse_one(plants, tmp_path, tiny, monkeypatch):
    scores, validate = iter([50.0, 90.0, 88.0, 70.0]), Validator.validate

    def scripted(*arguments):
        return validate(*arguments)._replace(score=(score := next(scores)), each=[score])

    monkeypatch.setattr(Validator, "validate", scripted)
    run = train(plants, tmp_path / "run", **tiny | {"batch_size": 2})
    assert [read_card(path).training["steps"] for path in (run.best, run.last)] == [2, 3]
    assert run.status().score == 88


def test_a_steady_drop_is_clear_however_much_the_scans_differ():
    assert clearly_worse([33, 53, 73, 88, 61], top=[40, 60, 80, 95, 68])
    assert not clearly_worse([0] + [100] * 19, top=[100] * 20), "one scan in twenty may be chance"


@pytest.mark.parametrize(("frozen_norm", "moves"), [(0.9, True), (1.0, False)])
def test_a_short_run_does_not_freeze_statistics_that_have_not_settled(
    plants, tmp_path, tiny, frozen_norm, moves
):
    run = train(plants, tmp_path / "run", **tiny, frozen_norm=frozen_norm, **after(1))
    before = load_file(run.last)["lift.norm.running_mean"]
    train(plants, run, resume=True)
    assert (load_file(run.last)["lift.norm.running_mean"] != before).any() == moves


@pytest.mark.parametrize(("batch_size", "moves"), [(3, False), (8, True)])
def test_fine_tuning_does_not_normalise_the_shape_heads_over_a_few_scans(tmp_path, tiny, batch_size, moves):
    data = write_shapenet(tmp_path / "data")
    run = train(data, tmp_path / "run", **tiny | {"batch_size": batch_size}, **after(1))
    before, after_it = load_file(model_path("shapenetpart")), load_file(run.last)
    moved = {
        name: (after_it[f"{name}.norm.running_mean"] != before[f"{name}.norm.running_mean"]).any()
        for name in ("lift", "classes.0", "up.0")
    }
    assert moved == {"lift": True, "classes.0": moves, "up.0": moves}


@pytest.mark.parametrize(("orientation", "choices"), [("any", 5), ("upright", 1)])
def test_the_bank_sees_its_scans_with_the_signs_that_votes_take(
    plants, tmp_path, tiny, monkeypatch, orientation, choices
):
    signs, see = set(), Validator._see

    def watched(self, example, passes):
        for kept in self.train:
            if kept.finding is example.finding:
                signs.add(tuple(np.sign((kept.points * example.points).sum(0))))
        return see(self, example, passes)

    monkeypatch.setattr(Validator, "_see", watched)
    train(plants, tmp_path / "run", **tiny, orientation=orientation)
    assert len(signs) == choices and (1, 1, 1) in signs


def test_a_pause_costs_none_of_the_budget(plants, tmp_path, tiny, monkeypatch):
    now = [0.0]

    def clock():
        now[0] += 10
        return now[0]

    def pause():
        now[0] += 3600
        return True

    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": staticmethod(clock)}))
    run = train(plants, tmp_path / "run", keep_going=pause, **tiny | {"epochs": 0, "minutes": 1})
    assert run.records()[-1].seconds == 60
    assert run.records()[-1].step == 5, "five steps and one validation, at ten seconds each"


def test_resuming_keeps_the_runs_own_scans_and_settings(plants, tmp_path, tiny):
    run = train(plants, tmp_path / "run", **tiny, **after(1))
    assert run.status().state == "stopped"
    before, notes = run.config(), []
    with pytest.raises(IbtError, match=r"already holds a run\. Add --resume"):
        train(plants, run, **tiny)
    with pytest.raises(IbtError, match="--points cannot change"):
        train(plants, run, resume=True, points=64)
    with run.claimed(), pytest.raises(IbtError, match="in use by another"):
        train(plants, run, resume=True)

    scan = plants / before.train[0]
    scan.rename(plants / "train" / "another.txt")
    with pytest.raises(IbtError, match=f"no longer has {before.train[0]}"):
        train(plants, run, resume=True)
    scan.write_text((plants / "test" / "plant-07.txt").read_text())
    train(plants, run, resume=True, listen=notes.append)
    assert (run.status().state, run.config().train) == ("finished", before.train)
    assert run.config().fingerprint != before.fingerprint
    assert any(isinstance(note, Note) and "have changed" in note.text for note in notes)


def _no_memory(monkeypatch):
    monkeypatch.setattr(Objective, "forward", lambda *_: torch.empty(2**55))


def _not_a_number(monkeypatch):
    forward = Objective.forward
    monkeypatch.setattr(Objective, "forward", lambda *arguments: forward(*arguments) * np.nan)


def _full_disk(monkeypatch):
    write = Path.write_bytes

    def half(path, data):
        write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (_no_memory, "--batch-size 2"),
        (_not_a_number, "lower learning rate"),
        (_full_disk, "disk is full. Free"),
    ],
)
def test_a_failure_says_what_to_do_and_leaves_the_last_checkpoint_good(plants, tmp_path, tiny, fault, advice):
    run = train(plants, tmp_path / "run", **tiny, **after(1))
    before = load_file(run.last)
    with pytest.MonkeyPatch.context() as patch:
        fault(patch)
        with pytest.raises(IbtError, match=f"{advice}.*last checkpoint is safe"):
            train(plants, run, resume=True)
    assert run.status().state == "failed"
    assert advice in run.status().message
    assert all(np.array_equal(array, before[name]) for name, array in load_file(run.last).items())
    assert not list(run.path.glob(".ibt-*"))
    assert train(plants, run, resume=True, batch_size=2, learning_rate=1e-4).status().state == "finished"


def test_a_run_from_a_newer_version_is_refused(plants, tmp_path):
    (tmp_path / "config.json").write_text('{"version": 99}')
    with pytest.raises(IbtError, match="newer IBT Studio"):
        train(plants, tmp_path, resume=True)


def test_mixed_precision_trains(plants, tmp_path, tiny):
    runs = [
        train(
            plants,
            tmp_path / precision,
            **tiny | {"precision": precision, "optimiser": "adamw", "batch_size": 5},
        )
        for precision in ("float32", "bfloat16")
    ]
    exact, mixed = ([record.loss for record in run.records() if record.loss] for run in runs)
    assert mixed == pytest.approx(exact, rel=0.05)
    assert not np.array_equal(*(load_file(run.last)["parts.3.weight"] for run in runs))
