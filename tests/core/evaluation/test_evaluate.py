import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from ibt_core import metrics
from ibt_core.cli.main import main
from ibt_core.datasets import open_dataset
from ibt_core.evaluation.seen import seen_record
from ibt_core.evaluation.summary import summarise, to_json
from ibt_core.inference import load_model
from ibt_core.inference.evaluation import evaluate
from ibt_core.io.saved_labels import SavedLabels, fingerprint, save_labels, saved_labels_path
from ibt_core.parts import Origin
from ibt_core.synthetic import make_shape, write_shapes
from tests.core.datasets.layouts import POINTS, SHAPES, save, save_labelled, write_shapenet


@pytest.fixture
def model():
    """The bundled model, with `predicted` counting its predictions."""
    model = load_model("shapenetpart", "cpu")
    predict, model.predicted = model.predict, 0

    def counted(*arguments, **options):
        model.predicted += 1
        return predict(*arguments, **options)

    model.predict = counted
    return model


def run(capsys, *arguments):
    code = main(["evaluate", *map(str, arguments), "--device", "cpu"])
    return code, *capsys.readouterr()


def test_layouts_the_command_and_a_script_agree(tmp_path, model, capsys):
    by_hand = []
    for kind, seed, _ in (shape for shape in SHAPES if shape[2] == "test"):
        shape = make_shape(kind, seed, POINTS)
        labels = model.predict(shape.xyz.round(5), category=kind).labels
        by_hand.append(
            100 * metrics.shape_miou(metrics.confusion_matrix(shape.labels, labels, len(shape.parts)))
        )
    expected = {"instance_miou": np.mean(by_hand), "class_miou": (np.mean(by_hand[:2]) + by_hand[2]) / 2}
    assert expected["instance_miou"] > 60
    for layout in ("text", "h5"):
        assert evaluate(model, write_shapenet(tmp_path / layout, layout)).totals() == pytest.approx(expected)
    code, out, _ = run(capsys, write_shapenet(tmp_path / "pts"), "--json")
    result = json.loads(out)
    assert code == 0 and {name: result[name] for name in expected} == pytest.approx(expected)
    assert result["paper"] == {}, "the paper's means are over 16 categories, not these two"
    assert result["categories"]["mug"]["paper"] == 95.4
    alone = evaluate(model, tmp_path / "pts/03797390/points/s4.pts")
    assert alone.totals()["instance_miou"] == pytest.approx(by_hand[2])


def test_scores_are_kept_until_the_file_or_the_model_changes(tmp_path, model, ibt_home):
    root = write_shapenet(tmp_path / "data")

    def stop(fraction, step):
        if model.predicted == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(model, root, points=128, progress=stop)
    with next(ibt_home.glob("scores/*/*.jsonl")).open("a") as kept:
        kept.write('\n{"stamp": "cut o')
    first = evaluate(model, root, points=128).totals()
    assert evaluate(model, root, points=128).totals() == first and model.predicted == 3
    save(root / "03797390/points_label/s4.seg", np.ones(POINTS), fmt="%d")
    assert evaluate(model, root, points=128).totals()["class_miou"] < first["class_miou"] - 10
    assert model.predicted == 4
    model.fingerprint = "retrained"
    evaluate(model, root, points=128)
    assert model.predicted == 7


def test_two_processes_share_the_scans(tmp_path, model, ibt_home):
    root = write_shapenet(tmp_path / "data")
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    command = [
        *torchrun,
        "-m",
        "ibt_core.cli.main",
        "evaluate",
        root,
        "--points=128",
        "--device=cpu",
        "--json",
    ]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert sorted(file.read_text().count("\n") for file in ibt_home.glob("scores/*/*.jsonl")) == [1, 2]
    alone = evaluate(model, root, points=128, fresh=True).totals()
    assert result["instance_miou"] == pytest.approx(alone["instance_miou"])


def test_an_unnamed_transform_neither_uses_nor_spoils_kept_scores(tmp_path, model):
    root = write_shapenet(tmp_path / "data")
    plain = evaluate(model, root, "val", points=128).totals()
    swapped = evaluate(model, root, "val", points=128, transform=lambda c: replace(c, labels=3 - c.labels))
    assert swapped.totals()["instance_miou"] < plain["instance_miou"] - 30
    assert evaluate(model, root, "val", points=128).totals() == plain


def test_own_ids_get_no_score_until_they_are_matched(tmp_path, capsys):
    for seed in range(2):
        chair = make_shape("chair", seed, 600)
        save_labelled(tmp_path / f"plain/{seed}.txt", chair)
        save_labelled(tmp_path / f"own/{seed}.txt", chair, np.array([2, 0, 1, 3])[chair.labels])
    code, out, err = run(capsys, tmp_path / "own", "--json", "--votes", 1)
    assert (code, out) == (1, "") and "0=seat 1=leg 2=back" in err
    _, matched, _ = run(
        capsys, tmp_path / "own", "--json", "--votes", 1, "--match", "0=seat", "1=leg", "2=back", "3=arm"
    )
    _, plain, _ = run(capsys, tmp_path / "plain", "--json", "--votes", 1)
    assert json.loads(matched)["instance_miou"] == json.loads(plain)["instance_miou"] > 70


def test_partly_labelled_folder_counts_only_reviewed_points(tmp_path, model):
    mug = make_shape("mug", 0, POINTS)
    for name in ("a", "b", "c"):
        save(tmp_path / f"{name}.xyz", mug.xyz)
    coordinates = fingerprint(np.loadtxt(tmp_path / "a.xyz"))
    for name, reviewed in (("a", 100), ("b", 0)):
        origins = np.where(np.arange(POINTS) < reviewed, Origin.HAND, Origin.PREDICTED)
        save_labels(
            saved_labels_path(tmp_path / f"{name}.xyz"),
            SavedLabels(mug.labels, origins, mug.parts, coordinates),
        )
    evaluation = evaluate(model, tmp_path)
    assert evaluation.confusion("mug").sum(1).tolist() == np.bincount(mug.labels[:100]).tolist()
    assert to_json(evaluation)["unlabelled"] == ["b.xyz", "c.xyz"] and model.predicted == 1


def test_report_with_a_mistake_an_unreadable_file_and_hostile_names(tmp_path, capsys):
    data = write_shapes(tmp_path / "data", ["table"], {"": 1}, points=900) / "table"
    table = make_shape("table", 1, 900)
    save_labelled(data / "=1+1.txt", table, 1 - table.labels)
    (data / "<img src=x>.ply").write_text("not a scan")
    code, out, err = run(capsys, data, "--report", tmp_path / "report", "--votes", 1)
    assert code == 0 and "=1+1.txt  (leg → top)" in out and "<img src=x>.ply" in err
    result = json.loads((tmp_path / "report/report.json").read_text())
    assert (result["scored"], result["likely_mistakes"]) == (2, ["=1+1.txt"])
    with (tmp_path / "report/scans.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["scan"], row["status"]) for row in csv.DictReader(file)]
    assert rows == [("'=1+1.txt", "scored"), ("table-00.txt", "scored"), ("<img src=x>.ply", "unreadable")]
    page = (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;.ply" in page and "<img src=x>" not in page
    assert page.count('src="data:image/png') == 6 and "://" not in page


def test_training_scans_are_told_by_split_or_by_their_points(tmp_path, model):
    root = write_shapenet(tmp_path / "data")
    assert "training data held every scan" in summarise(evaluate(model, root, "train", points=64)).notices[0]
    assert to_json(evaluate(model, root, "test", points=64))["in_training_data"] == 0
    own = open_dataset(write_shapes(tmp_path / "own", ["mug"], {"": 2}, points=64))
    seen = seen_record(own, own.scans[:1], [fingerprint(own.read(own.scans[0]).xyz)])
    model.card = replace(model.card, training={"seen": seen})
    shutil.move(own.scans[0].path, tmp_path / "own/mug/renamed.txt")
    assert "held 1 of these 2 scans" in summarise(evaluate(model, own.path)).notices[0]


@pytest.mark.parametrize(("options", "name"), [((), "modelnet40"), (("--up", "y"), "modelnet40-aligned")])
def test_class_folders_get_the_aligned_classifier_only_with_an_up_axis(tmp_path, capsys, options, name):
    write_shapes(tmp_path, ["chair", "table"], {"": 1}, points=512, labelled=False)
    assert json.loads(run(capsys, tmp_path, "--json", *options)[1])["model"] == name


def test_classes(tmp_path, capsys):
    for folder, kind in (("Lamps", "lamp"), ("Lamps", "table"), ("table", "table"), ("sapling", "plant")):
        save(tmp_path / folder / f"{kind}.xyz", make_shape(kind, 1, 1024).xyz[:, [0, 2, 1]])
    _, out, err = run(capsys, tmp_path, "--json", "--model", "modelnet40-aligned")
    result = json.loads(out)
    assert (result["accuracy"], result["mean_class_accuracy"]) == pytest.approx((200 / 3, 75))
    assert result["unmatched"] == ["sapling/plant.xyz"] and "could not be matched" in err
    lamp, table = map(result["confusion"]["classes"].index, ("lamp", "table"))
    assert result["confusion"]["counts"][lamp][table] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "no reviewed labels"),
        (["--split", "tset"], "no split 'tset'"),
        (["--points", 0], "from 2 to"),
        (["--match", "x"], "LABEL=PART"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, capsys, options, cause):
    code, out, err = run(capsys, save(tmp_path / "bare.xyz", make_shape("mug", 0, 50).xyz), *options)
    assert (code, out) == (1, "") and cause in err
