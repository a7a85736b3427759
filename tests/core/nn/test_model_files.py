import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from ibt_core.cli.main import app
from ibt_core.errors import FileError
from ibt_core.familiarity import build_bank
from ibt_core.models import bundled_models, model_fingerprint, model_path, read_card
from ibt_core.nn import load_network, save_network
from tests.core.nn.reference import MODELS, small_model


@pytest.fixture
def saved(tmp_path):
    shapes = np.random.default_rng(0).normal(size=(9, 1024)).astype(np.float32)
    network, card = small_model()
    bank = build_bank(shapes[:6], shapes[6:])
    save_network(tmp_path / "last.safetensors", network, card, bank)
    return tmp_path / "last.safetensors", network, card, bank


def rewrite(path, change):
    with safe_open(path, "np") as file:
        stored = json.loads(file.metadata()["ibt"])
    tensors = {name: array.copy() for name, array in load_file(path).items()}
    change(tensors, stored)
    save_file(tensors, path, {"ibt": json.dumps(stored)})


def test_a_model_comes_back_as_it_was_saved(saved):
    path, network, card, bank = saved
    seed = torch.get_rng_state()
    loaded = load_network(path)
    assert torch.equal(seed, torch.get_rng_state())
    assert loaded.card == card == read_card(path)
    torch.testing.assert_close(loaded.network.state_dict(), network.state_dict(), rtol=0, atol=0)
    np.testing.assert_equal(vars(loaded.bank), vars(bank))


def test_a_run_folder_gives_its_best_model_else_its_last(saved):
    path, network, card, _ = saved
    assert model_path(path.parent) == path
    save_network(path.with_name("best.safetensors"), network, card)
    assert model_path(path.parent).name == "best.safetensors"
    assert model_fingerprint(path.parent) != model_fingerprint(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _, stored: stored.update(version=2), "needs a newer IBT Studio"),
        (lambda _, stored: stored["card"].pop("config"), "damaged model card"),
        (lambda _, stored: stored["card"]["categories"].pop(), "names 1 categories and 2 parts"),
        (lambda _, stored: stored["card"]["preparation"].update(points=10**9), "damaged model card"),
        (lambda tensors, _: tensors.pop("lift.linear.weight"), "such as lift.linear.weight"),
        (lambda tensors, _: tensors["up.1.bias"].fill(np.nan), "not finite"),
        (lambda tensors, _: tensors.pop("familiar.centre"), "damaged bank"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_with_its_cause(saved, change, message):
    rewrite(saved[0], change)
    with pytest.raises(FileError, match=f"last.safetensors.*{message}"):
        load_network(saved[0])


def test_what_is_no_model_is_refused(saved, tmp_path):
    torch.save({"weight": torch.ones(2)}, tmp_path / "pickled.pt")
    save_file({"weight": np.ones(2)}, tmp_path / "bare.safetensors")
    (tmp_path / "cut.safetensors").write_bytes(saved[0].read_bytes()[:-100])
    (tmp_path / "empty").mkdir()
    for name, message in {
        "pickled.pt": "cannot be read as a safetensors",
        "cut.safetensors": "cannot be read as a safetensors",
        "bare.safetensors": "no IBT model card",
        "empty": "holds no model",
        "shapenet": "bundled model .shapenetpart, ",
    }.items():
        with pytest.raises(FileError, match=message):
            load_network(tmp_path / name)


def test_bundled_models_have_cards_and_banks():
    names = bundled_models()
    assert names == ("shapenetpart", "shapenetpart-aligned", "modelnet40", "modelnet40-aligned")
    assert [read_card(name).task for name in names] == ["parts", "parts", "classes", "classes"]
    for name in names:
        _, card, bank = load_network(name)
        assert card.name == name and "non-commercial" in card.terms
        assert 0.3 < bank.threshold < 0.9 and "The paper" in card.training["test_scores"]
        for command in card.training["command"].split(" && "):
            app.parse_args(shlex.split(command)[1:], exit_on_error=False)


def test_bundled_models_hold_the_published_weights(shared):
    for name in MODELS:
        bundled = load_file(model_path(name))
        for key, tensor in load_file(shared / "weights" / f"{name}.safetensors").items():
            assert np.array_equal(bundled[key], tensor)


def test_cards_and_inspections_need_no_torch():
    code = (
        "import sys, ibt_core.models as m, ibt_core.cli.inspect, ibt_core.cli.bench;"
        "m.read_card('shapenetpart'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_bank_raises_three_percent_false_alarms_and_catches_strangers():
    rng = np.random.default_rng(0)
    kinds = rng.normal(size=(5, 1024))
    known, held_out, fresh = (
        kinds[rng.integers(5, size=n)] + rng.normal(0, 0.5, (n, 1024)) for n in (60, 600, 600)
    )
    for bank in (build_bank(known, held_out), build_bank(known, held_out[:1])):
        assert 0.002 < (bank.similarity(fresh) < bank.threshold).mean() < 0.1
        assert (bank.similarity(rng.normal(size=(20, 1024))) < bank.threshold).all()


def test_a_scan_nearer_to_a_stranger_than_to_any_known_shape_is_unfamiliar():
    rng = np.random.default_rng(0)
    known = rng.normal(size=(40, 1024))
    held_out, lookalike = known + rng.normal(0, 1, known.shape), known[:1] + rng.normal(0, 0.5, (1, 1024))
    bank = build_bank(known, held_out, strangers=lookalike)
    assert build_bank(known, held_out).judge(lookalike)[0]
    assert not bank.judge(lookalike)[0] and bank.judge(known[:1])[0]
