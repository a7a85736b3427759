"""Which scans of a data set the list shows, and in what order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ibt_core.datasets import Scan
from ibt_core.evaluation.evaluation import ScanResult

EVERY, MISTAKES, UNREADABLE, TO_LABEL, DONE = "All scans", "Likely mistakes", "Unreadable", "Not done", "Done"
BY_NAME, WORST_FIRST, BEST_FIRST, LEAST_LABELLED = "By name", "Worst first", "Best first", "Least labelled"
LEAST_SURE = "Least sure"


class LabelProgress(NamedTuple):
    """Of a scan's saved labels."""

    reviewed: float
    """The share of its points that were labelled by hand or accepted."""
    predicted: bool
    """Some labels are a model's, not yet reviewed."""
    done: bool
    confidence: float | None = None
    """Of the model that pre-labelled it, until somebody works on it."""


class Selection(NamedTuple):
    """Scans picked elsewhere, such as those behind a cell of a confusion matrix."""

    title: str
    names: frozenset[str]


@dataclass
class ScanFacts:
    """What is known about the scans, by name."""

    results: Mapping[str, ScanResult] = field(default_factory=dict)
    progress: dict[str, LabelProgress] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """Why a scan did not open."""

    def error(self, name: str) -> str:
        result = self.results.get(name)
        return self.failures.get(name) or (result.score.error if result else "")

    def scored(self, name: str) -> ScanResult | None:
        result = self.results.get(name)
        return result if result and result.status == "scored" else None

    def is_done(self, name: str) -> bool:
        return name in self.progress and self.progress[name].done


@dataclass(frozen=True)
class Query:
    text: str = ""
    """Every word must be in the scan's name or category."""
    split: str | None = None
    category: str | None = None
    kind: str | Selection = EVERY
    order: str = BY_NAME

    def apply(self, scans: list[Scan], facts: ScanFacts) -> list[Scan]:
        if self.split:
            scans = [scan for scan in scans if scan.split == self.split]
        if self.category:
            scans = [scan for scan in scans if scan.category == self.category]
        for word in self.text.casefold().split():
            scans = [scan for scan in scans if word in f"{scan.name} {scan.category or ''}".casefold()]
        if self.kind != EVERY:
            wanted = self._test(facts)
            scans = [scan for scan in scans if wanted(scan.name)]
        if self.order == LEAST_LABELLED:
            unsaved = LabelProgress(0, False, False)
            return sorted(
                scans, key=lambda s: (facts.is_done(s.name), facts.progress.get(s.name, unsaved).reviewed)
            )
        if self.order == LEAST_SURE:
            sure = {name: each.confidence for name, each in facts.progress.items() if each.confidence}
            return sorted(scans, key=lambda scan: (facts.is_done(scan.name), sure.get(scan.name, 2.0)))
        if self.order == BY_NAME:
            return scans
        scored = sorted(filter(None, (facts.scored(scan.name) for scan in scans)), key=ScanResult.rank)
        ranked = [result.scan for result in (scored if self.order == WORST_FIRST else reversed(scored))]
        return ranked + [scan for scan in scans if not facts.scored(scan.name)]

    def _test(self, facts: ScanFacts) -> Callable[[str], object]:
        if isinstance(self.kind, Selection):
            return self.kind.names.__contains__
        tests: dict[str, Callable[[str], object]] = {
            MISTAKES: lambda name: name in facts.results and facts.results[name].likely_mistake,
            UNREADABLE: facts.error,
            TO_LABEL: lambda name: not facts.is_done(name),
            DONE: facts.is_done,
        }
        return tests[self.kind]
