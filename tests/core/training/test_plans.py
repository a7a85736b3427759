"""What is found in the data, and the settings, split and command that follow from it."""

import shlex
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ibt_core.cli.main import app
from ibt_core.datasets import open_dataset
from ibt_core.errors import IbtError
from ibt_core.io import read_cloud
from ibt_core.io.saved_labels import SavedLabels, fingerprint, save_labels, saved_labels_path
from ibt_core.parts import Category, Origin, Part
from ibt_core.runs.command import train_command
from ibt_core.runs.plan import make_plan, preparation
from ibt_core.runs.settings import Settings
from ibt_core.runs.speed import Machine, remember_speed
from ibt_core.runs.survey import survey_dataset
from ibt_core.synthetic import write_shapes

CPU, GPU = Machine(gpu=False, cores=2), Machine(gpu=True, cores=8)


def plan(folder, machine=CPU, **choices):
    return make_plan(survey_dataset(open_dataset(folder)), machine, choices)


def names(findings):
    return [finding.scan.name for finding in findings]


def label(path, parts, origin=Origin.HAND, category=None):
    """Save labels that give each of `parts`, a dict of ids and names, an equal share of the points."""
    xyz = read_cloud(path).xyz
    labels, origins = np.resize(list(parts) or [-1], len(xyz)), np.full(len(xyz), origin)
    named = tuple(Part(number, name, "#112233") for number, name in parts.items())
    save_labels(saved_labels_path(path), SavedLabels(labels, origins, named, fingerprint(xyz), category))


@pytest.fixture
def unlabelled(tmp_path):
    return sorted(write_shapes(tmp_path, ["plant"], {"": 5}, points=100, labelled=False).glob("plant/*.txt"))


def test_a_folder_alone_gives_a_short_fine_tune_with_a_validation_split_and_no_test_scan(plants):
    (plants / "train" / "broken.ply").write_bytes(b"ply\nformat nonsense")
    found = plan(plants)
    assert (found.settings.start_from, found.settings.minutes, found.seconds) == ("shapenetpart", 3, 180)
    assert found.categories == (Category("plant", ("stem", "leaf")),)
    assert [len(part) for part in found.split] == [5, 1]
    assert all(name.startswith("train/plant") for part in found.split for name in names(part))
    assert ["broken.ply" in f.problem for f in found.survey.findings if f.problem] == [True]
    assert sum(count for _, count, _ in found.survey.balance("parts")) == 6 * 300


def test_the_datas_own_val_split_is_used_unless_validation_is_off(tmp_path):
    folder = write_shapes(tmp_path, ["mug"], {"train": 3, "val": 2, "test": 1}, points=100) / "mug"
    assert names(plan(folder).split.validation) == ["val/mug-03.txt", "val/mug-04.txt"]
    assert [len(part) for part in plan(folder, validation=0).split] == [5, 0]
    with pytest.raises(IbtError, match="only a test split"):
        plan(folder / "test")


def test_every_class_has_its_share_of_the_validation_scans(furniture):
    found = plan(furniture, validation=0.2)
    assert found.settings.task == "classes"
    assert sorted(f.category for f in found.split.validation) == ["chair", "lamp", "mug"]


def test_parts_match_by_name_and_unreviewed_predictions_are_no_truth(unlabelled):
    folder = unlabelled[0].parent
    with pytest.raises(IbtError, match="no labelled scans"):
        plan(folder)
    label(unlabelled[0], {0: "wing", 1: "tail"}, Origin.PREDICTED)
    with pytest.raises(IbtError, match="only predictions"):
        plan(folder)
    label(unlabelled[1], {0: "stem"})
    with pytest.raises(IbtError, match="only one part, 'stem'"):
        plan(folder)
    label(unlabelled[2], {5: "stem", 3: "leaf"}, Origin.ACCEPTED, category="airplane")
    label(unlabelled[3], {0: "stem", 1: "leaf", 2: "ear"})
    for seed in range(8):
        found = plan(folder, seed=seed)
        assert found.categories == (Category("plant", ("stem", "ear", "leaf")),)
        assert len(found.split.train) == 2
        assert "plant-03.txt" in names(found.split.train), "the only scan with an ear must be trained on"


def test_classes_given_in_the_window_make_a_classification_task(unlabelled):
    for path, name in zip(unlabelled, ["sick", "well", "sick", "well"], strict=False):
        label(path, {}, Origin.NONE, category=name)
    label(unlabelled[4], {0: "guess"}, Origin.PREDICTED, category="guess")
    assert plan(unlabelled[0].parent).categories == (Category("sick"), Category("well"))


def test_a_label_out_of_range_names_the_scan_and_the_cure(plants):
    path = plants / "train" / "plant-02.txt"
    path.write_text(path.read_text() + "0 0 0 7\n")
    with pytest.raises(IbtError, match=r"plant-02.txt: has the label 7, which is out of range.*classes.txt"):
        plan(plants)


def test_the_papers_recipe_is_the_same_on_any_machine(plants, furniture):
    for machine in (CPU, GPU):
        chosen = asdict(plan(plants, machine, preset="paper").settings)
        expected = {
            "optimiser": "sgd", "learning_rate": 0.1, "momentum": 0.9, "weight_decay": 1e-4, "epochs": 250,
            "schedule": "cosine", "smoothing": 0.2, "dropout": 0.5, "points": 1024, "k": 80, "start_from": "",
        }  # fmt: skip
        assert {name: chosen[name] for name in expected} == expected
    assert plan(furniture, preset="paper").settings.k == 40


def test_settings_follow_the_machine_and_the_users_choices(plants):
    assert plan(plants, GPU).settings.points > plan(plants).settings.points
    chosen = plan(plants, preset="scratch", points=512, epochs=2).settings
    assert (chosen.k, chosen.epochs, chosen.minutes) == (40, 2, 0)


def test_large_parts_train_on_fewer_points_and_predict_with_as_many(unlabelled):
    folder = unlabelled[0].parent
    for names, points in (("ab", 256), ("abcdefg", 512)):
        for path in unlabelled:
            label(path, dict(enumerate(names)))
        assert plan(folder).settings.points == plan(folder, k=10).settings.points == points
        assert preparation(plan(folder).settings).points == 1024
    assert preparation(plan(folder, points=100).settings).points == 100


def test_the_estimate_follows_the_speed_of_the_last_run(plants):
    remember_speed(plan(plants).settings, CPU, scans=100, seconds=50)
    assert plan(plants, epochs=8).seconds == pytest.approx(8 * 5 / 2)
    assert plan(plants, minutes=1).epochs == pytest.approx(60 * 2 / 5)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"epochs": 2, "minutes": 1}, "not both"),
        ({"epochs": 0}, "more than zero"),
        ({"minutes": float("nan")}, "--minutes must be a number"),
        ({"batch_size": 1}, "--batch-size must be a whole number from 2"),
        ({"points": 32, "k": 40}, "cannot be more than --points"),
        ({"preset": "best"}, "one of fine-tune, scratch, paper"),
        ({"max_pooling": False, "attention_pooling": False}, "Pooling needs"),
        ({"start_from": "no-such-model"}, "no-such-model"),
        ({"speed": 1}, "no setting 'speed'"),
    ],
)
def test_bad_choices_are_refused_by_name(plants, choices, message):
    with pytest.raises(IbtError, match=message):
        plan(plants, **choices)


_NAMES = st.text(st.sampled_from("ab é$`'\";&-*\n(=#"), min_size=1, max_size=8)


@settings(max_examples=20)
@given(_NAMES, _NAMES, st.floats(1e-7, 1), st.booleans())
def test_the_command_gives_back_the_very_same_settings(data, start, rate, gates):
    choices = asdict(
        Settings(epochs=3, start_from=start, learning_rate=rate, gates=gates, up="-y", category="a")
    )
    _, bound, _ = app.parse_args(shlex.split(train_command(data, "my run", choices))[1:], exit_on_error=False)
    assert (bound.arguments["data"].name, str(bound.arguments["output"])) == (data, "my run")
    assert vars(bound.arguments["options"]) == choices
