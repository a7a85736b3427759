from pathlib import Path

import numpy as np
import pytest

from ibt_core.config import ModelCard, NetworkConfig
from ibt_core.datasets import Dataset, Scan
from ibt_core.errors import FileError
from ibt_core.evaluation.choices import load_choices, save_choices
from ibt_core.evaluation.evaluation import Evaluation
from ibt_core.evaluation.report import write_report
from ibt_core.evaluation.scores import ScanScore
from ibt_core.evaluation.summary import to_json
from ibt_core.models import read_card
from ibt_core.parts import Category


def evaluation_of(card, categories, benchmark=None):
    scans = [Scan(f"scan {n}", Path(f"{n}.txt"), None, "test", name) for n, name in enumerate(categories)]
    dataset = Dataset(
        name="data",
        path=Path("data"),
        layout="",
        task="parts",
        scans=scans,
        categories=card.categories,
        benchmark=benchmark,
    )
    return Evaluation(dataset, card)


def score(number, category, labels, counts):
    return ScanScore(f"scan {number}", tuple(labels), np.array(counts), np.array(counts), category)


def test_the_papers_means_stand_beside_ours_once_every_category_has_a_score():
    card = read_card("shapenetpart")
    evaluation = evaluation_of(card, [category.name for category in card.categories], "ShapeNetPart")
    for number, category in enumerate(card.categories):
        assert to_json(evaluation)["paper"] == {}
        evaluation.add([score(number, category.name, category.parts, np.eye(len(category.parts), dtype=int))])
    result = to_json(evaluation)
    assert result["paper"] == {"instance_miou": 86.2, "class_miou": 83.7}
    assert result["notices"] == ["The paper's figures are for the whole test split, of 2,874 scans."]


def test_good_scans_settle_the_ids_of_a_bad_one_so_that_it_still_counts():
    evaluation, ids = evaluation_of(read_card("shapenetpart"), ["mug"] * 2), ["label 1", "label 2"]
    evaluation.add([score(0, "mug", ids, [[0, 10], [10, 0]])])
    assert evaluation.totals() == {}
    evaluation.add([score(1, "mug", ids, [[30, 0], [0, 70]])])
    assert evaluation.totals()["instance_miou"] == 50
    assert [result.scan.name for result in evaluation.in_cell("mug", 0, 1)] == ["scan 0"]
    evaluation.add([score(1, "mug", ids, [[0, 30], [70, 0]])])
    assert evaluation.totals() == {}


def test_part_and_category_names_stay_text_in_a_report(tmp_path):
    parts = ("=1+1", "<b>x</b>")
    card = ModelCard("<i>mine", (Category("@sum", parts),), NetworkConfig(classes=1, parts=2))
    evaluation = evaluation_of(card, ["@sum"])
    evaluation.add([score(0, "@sum", parts, [[1, 9], [0, 5]])])
    page = write_report(tmp_path, evaluation, []).read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "<b>x" not in page and "<i>" not in page
    assert "'@sum,'=1+1,<b>x</b>,9" in (tmp_path / "confusion.csv").read_text(encoding="utf-8-sig")


def test_matchings_from_a_newer_version_are_refused(ibt_home):
    save_choices(Path("data"), {"mug": {"label 1": None}})
    assert load_choices(Path("data")) == {"mug": {"label 1": None}}
    (file,) = ibt_home.glob("matchings/*.json")
    file.write_text(file.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(FileError, match="newer"):
        load_choices(Path("data"))
