"""A model's results on a data set, which grow as scores arrive."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ibt_core import metrics
from ibt_core.config import ModelCard
from ibt_core.datasets import Dataset, Scan
from ibt_core.datasets.dataset import number_in
from ibt_core.datasets.matching import Chosen, Matching, match_by_name, match_labels
from ibt_core.evaluation.choices import Choices
from ibt_core.evaluation.scores import ScanScore, Scoring, predicted_names

LIKELY_MISTAKE = 0.1
"""The share of a scan's labelled points on which a sure model must disagree."""

Status = Literal["scored", "unlabelled", "unmatched", "unreadable"]


@dataclass(frozen=True, eq=False)
class ScanResult:
    scan: Scan
    score: ScanScore
    status: Status
    places: np.ndarray | None = None
    """(labels,) the model's part or class for each of the score's labels; -1 where it does not count."""
    value: float = np.nan
    """0 to 1: the shape's mIoU, or whether its class is right."""
    accuracy: float = np.nan
    disputed: float = 0.0
    """The share of the counted points on which the model is sure and disagrees."""
    group: str = ""
    """Its row in the table of categories: its category, or its true class."""
    confusion_text: str = ""
    """The largest kind of error, such as "arm → seat"."""

    def rank(self) -> tuple[float, float, str]:
        """Sorts the worst first. Among wrong classes, those that the model is sure of lead."""
        return self.value, -self.disputed, self.scan.name

    @property
    def likely_mistake(self) -> bool:
        """A model that has never seen the like of a scan is no judge of its labels."""
        return self.disputed >= LIKELY_MISTAKE and self.score.familiar


@dataclass
class Pool:
    """The scans of one category whose labels have no names that settle them. They are matched together."""

    category: str
    scores: dict[str, ScanScore] = field(default_factory=dict)
    overlap: dict[str, np.ndarray] = field(default_factory=dict)
    matching: Matching | None = None

    @property
    def familiar(self) -> bool:
        return 2 * sum(score.familiar for score in self.scores.values()) >= len(self.scores)


class Evaluation:
    def __init__(
        self,
        dataset: Dataset,
        card: ModelCard,
        scoring: Scoring | None = None,
        choices: Choices | None = None,
        chosen: Chosen | None = None,
    ) -> None:
        """`dataset` holds just the scans to score. `chosen` holds for every category, over `choices`."""
        self.dataset = dataset
        self.card = card
        self.scoring = scoring or Scoring()
        self.choices = choices or {}
        self.results: dict[str, ScanResult] = {}
        self.pools: dict[tuple[str, bool], Pool] = {}
        self._chosen = chosen or {}
        self._scans = {scan.name: scan for scan in dataset.scans}

    def add(self, scores: Iterable[ScanScore]) -> None:
        """A score replaces the scan's earlier one."""
        arrived = defaultdict(list)
        for score in scores:
            self.discard(score.name)
            if not score.labels:
                status: Status = "unreadable" if score.error else "unlabelled"
                self.results[score.name] = ScanResult(self._scans[score.name], score, status)
            elif matching := match_by_name(
                score.labels, self.names(score.category), self.chosen(score.category)
            ):
                self._judge(score, matching)
            else:
                # Apart, so that one scan with an unknown name does not unsettle all those with bare ids.
                arrived[score.category, all(number_in(label) is not None for label in score.labels)].append(
                    score
                )
        for key, new in arrived.items():
            self._add_to_pool(self.pools.setdefault(key, Pool(key[0])), new)

    def discard(self, name: str) -> None:
        """Forget a scan's result, if it has one."""
        if self.results.pop(name, None) is None:
            return
        for key, pool in list(self.pools.items()):
            if score := pool.scores.pop(name, None):
                for label, row in zip(score.labels, score.counts, strict=True):
                    pool.overlap[label] = pool.overlap[label] - row
            if not pool.scores:
                del self.pools[key]

    def only(self, scans: list[Scan]) -> "Evaluation":
        """A snapshot of the results on some of the scans."""
        part = Evaluation(self.dataset.only(scans), self.card, self.scoring, self.choices, self._chosen)
        part.results = {scan.name: self.results[scan.name] for scan in scans if scan.name in self.results}
        part.pools = {
            key: pool for key, pool in self.pools.items() if not part.results.keys().isdisjoint(pool.scores)
        }
        return part

    def names(self, category: str) -> list[str]:
        """The model's parts of a category, or a classifier's classes."""
        return list(predicted_names(self.card, category))

    def chosen(self, category: str) -> Chosen:
        return {**self.choices.get(category, {}), **self._chosen}

    def pooled(self, category: str) -> Matching | None:
        """The matching of bare ids that all the scans together make certain: more than one scan can tell."""
        pool = self.pools.get((category, True))
        return pool.matching if pool and pool.matching and pool.matching.certain else None

    def settled(self, category: str) -> Chosen:
        """What is chosen, and what is certain from `pooled`."""
        pooled = self.pooled(category)
        return {**(pooled.targets if pooled else {}), **self.chosen(category)}

    def open_matchings(self) -> list[tuple[str, Matching]]:
        """Each category's suggestion that awaits the user. There is no sense in one for unfamiliar scans."""
        pools = sorted(self.pools.values(), key=lambda pool: -len(pool.scores))
        return [
            (p.category, p.matching) for p in pools if p.matching and not p.matching.certain and p.familiar
        ]

    def having(self, status: Status) -> list[ScanResult]:
        return [result for result in self.results.values() if result.status == status]

    def worst_first(self) -> list[ScanResult]:
        return sorted(self.having("scored"), key=ScanResult.rank)

    def likely_mistakes(self) -> list[ScanResult]:
        """The scans whose labels the model surely disagrees with, the most disputed first."""
        return sorted(
            (r for r in self.worst_first() if r.likely_mistake), key=lambda result: -result.disputed
        )

    def confusion(self, category: str = "") -> np.ndarray:
        """Points of one category by true and predicted part; for a classifier, scans by class."""
        size = len(self.names(category))
        results = [result for result in self.having("scored") if result.score.category == category]
        if not results:
            return np.zeros((size, size), np.int64)
        places = np.concatenate([result.places for result in results if result.places is not None])
        return _merge_rows(np.concatenate([result.score.counts for result in results]), places)

    def in_cell(self, category: str, row: int, column: int) -> list[ScanResult]:
        """The scans behind a cell of `confusion`: those with at least 1% of their points in it."""
        return [
            result
            for result in self.having("scored")
            if result.score.category == category
            and 100 * result.score.counts[result.places == row, column].sum() >= result.score.counts.sum()
        ]

    def totals(self) -> dict[str, float]:
        """The headline scores in percent, named as in `ibt evaluate --json`; none while nothing is scored."""
        values = [(result.group, 100 * result.value) for result in self.having("scored")]
        if not values:
            return {}
        # OA and mAcc are the same two means as the mIoUs, over scores that are 0 or 1.
        names = (
            ("instance_miou", "class_miou")
            if self.card.task == "parts"
            else ("accuracy", "mean_class_accuracy")
        )
        return {names[0]: metrics.instance_miou(values), names[1]: metrics.class_miou(values)}

    def _add_to_pool(self, pool: Pool, new: list[ScanScore]) -> None:
        for score in new:
            pool.scores[score.name] = score
            for label, row in zip(score.labels, score.counts, strict=True):
                pool.overlap[label] = pool.overlap.get(label, 0) + row
        labels = [label for label, row in pool.overlap.items() if row.any()]
        labels.sort(key=lambda label: (number_in(label) or 0, label))
        matching = match_labels(
            labels,
            self.names(pool.category),
            np.stack([pool.overlap[label] for label in labels]),
            category=pool.category,
            familiar=pool.familiar,
            chosen=self.chosen(pool.category),
        )
        unchanged = pool.matching and (
            matching == pool.matching or not (matching.certain or pool.matching.certain)
        )
        pool.matching = matching
        for score in new if unchanged else pool.scores.values():
            self._judge(score, matching)

    def _judge(self, score: ScanScore, matching: Matching) -> None:
        scan, names = self._scans[score.name], self.names(score.category)
        places = matching.places(score.labels, names)
        if not matching.certain or places.max() < 0:
            self.results[score.name] = ScanResult(
                scan, score, "unlabelled" if matching.certain else "unmatched"
            )
            return
        confusion, sure = _merge_rows(score.counts, places), _merge_rows(score.sure, places)
        accuracy = metrics.accuracy(confusion)
        errors = confusion * (1 - np.eye(len(names), dtype=np.int64))
        true, predicted = divmod(int(errors.argmax()), len(names))
        is_parts = self.card.task == "parts"
        self.results[score.name] = ScanResult(
            scan,
            score,
            "scored",
            places,
            value=metrics.shape_miou(confusion) if is_parts else accuracy,
            accuracy=accuracy,
            disputed=float((sure.sum() - sure.trace()) / confusion.sum()),
            group=score.category if is_parts else names[places[0]],
            confusion_text=f"{names[true]} → {names[predicted]}" if accuracy < 1 else "",
        )


def _merge_rows(counts: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(labels, parts) counts as a square confusion matrix, each row added to the row of its place."""
    merged = np.zeros((counts.shape[1] + 1, counts.shape[1]), np.int64)
    np.add.at(merged, places, counts)
    return merged[:-1]
