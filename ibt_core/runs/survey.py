"""What there is to learn from in a data set: the labelled scans, their parts, and what cannot be used."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.datasets import Dataset, Scan
from ibt_core.datasets.dataset import numbered_name
from ibt_core.errors import FileError, IbtError
from ibt_core.parts import Category, Origin, Part, part_positions
from ibt_core.progress import Progress, no_progress

MOST_PARTS = 256
_BENCHMARK_SAMPLE = 160


@dataclass(frozen=True)
class Finding:
    """What one scan holds for training."""

    scan: Scan
    counts: dict[Part, int] = field(default_factory=dict, hash=False)
    """Points of each part, for the labels that count as truth."""
    points: int = 0
    category: str | None = None
    """The scan's class, unless a model gave it and nobody has reviewed it."""
    predicted: bool = False
    """It holds predictions that nobody has reviewed."""
    problem: str = ""
    """Why it cannot be read."""

    @property
    def partly_labelled(self) -> bool:
        return 0 < sum(self.counts.values()) < 0.9 * self.points

    def teaches(self, task: str) -> bool:
        return not self.problem and bool(self.counts if task == "parts" else self.category)


@dataclass(frozen=True, eq=False)
class Survey:
    """The findings in every scan outside the test split, or in a sample of a benchmark's."""

    dataset: Dataset
    findings: list[Finding]
    sampled: bool = False

    @property
    def task(self) -> Literal["parts", "classes"]:
        """What the layout says; but classes where the only parts are a classifier's accepted answers."""
        classes = {finding.category for finding in self.findings if finding.category}
        parts = {part.name for finding in self.findings for part in finding.counts}
        return "classes" if len(classes) > 1 and parts and parts <= classes else self.dataset.task

    def category_of(self, finding: Finding, task: str) -> str:
        if task == "classes":
            return finding.category or ""
        # Which parts a scan may have follows from its place, not from what a model once took it for.
        return finding.scan.category or (self.dataset.categories or [Category(self.dataset.name)])[0].name

    def categories(self, task: str) -> tuple[Category, ...]:
        """What a model of these scans tells apart. Parts are matched by name, as ids differ between scans."""
        groups: dict[str, list[Finding]] = defaultdict(list)
        for finding in self.findings:
            if finding.teaches(task):
                groups[self.category_of(finding, task)].append(finding)
        if not groups:
            raise FileError(self.dataset.path, self._nothing_to_learn(task))
        known = {category.name: category.parts for category in self.dataset.categories}
        names = [name for name in known if name in groups] + sorted(groups.keys() - known.keys())
        if task == "classes":
            if len(names) < 2:
                raise FileError(
                    self.dataset.path, f"has only the class {names[0]!r}. A classifier needs two or more."
                )
            return tuple(map(Category, names))
        categories = tuple(Category(name, _part_names(known.get(name, ()), groups[name])) for name in names)
        used = {part.name for group in groups.values() for finding in group for part in finding.counts}
        if len(used) < 2:
            raise FileError(
                self.dataset.path,
                f"has labels for only one part, {used.pop()!r}. Unlabelled points teach nothing, "
                "so label the rest as a second part.",
            )
        return categories

    def balance(self, task: str) -> list[tuple[str, int, str | None]]:
        """(name, count, colour or None): points of each part, or scans of each of several categories."""
        usable = [finding for finding in self.findings if finding.teaches(task)]
        scans = Counter(self.category_of(finding, task) for finding in usable)
        if task == "classes" or len(scans) > 1:
            if self.sampled:
                scans = Counter(scan.category for scan in candidates(self.dataset) if scan.category)
            return [(name, count, None) for name, count in scans.items()]
        points: Counter[str] = Counter()
        colours: dict[str, str] = {}
        for finding in usable:
            for part, count in finding.counts.items():
                points[part.name] += count
                colours.setdefault(part.name, part.colour)
        return [(name, count, colours[name]) for name, count in points.items()]

    def smallest_share(self) -> float:
        """Of the labelled points, in the rarest part. 0 where there are several categories, or no parts."""
        points = [count for _, count, colour in self.balance("parts") if colour]
        return min(points) / sum(points) if points else 0.0

    def _nothing_to_learn(self, task: str) -> str:
        problems = [finding.problem for finding in self.findings if finding.problem]
        if not self.findings:
            return (
                "has only a test split, which training never reads. Choose the folder that holds train too."
            )
        if len(problems) == len(self.findings):
            return f"has no scan that can be read. The first: {problems[0]}"
        if any(finding.predicted for finding in self.findings):
            return "has only predictions that nobody has reviewed. Accept or correct some in the Label mode."
        if task == "classes":
            return "has no scans with a class. Put them in one folder per class."
        return "has no labelled scans. Label a few in the Label mode and save them, then train."


def _part_names(known: tuple[str, ...], findings: list[Finding]) -> tuple[str, ...]:
    ids: dict[str, int] = {}
    for finding in findings:
        for part in finding.counts:
            if known and part.name not in known and part.name == numbered_name(part.id):
                raise FileError(
                    finding.scan.path,
                    f"has the label {part.id}, which is out of range: the parts are {', '.join(known)}. "
                    "Correct the scan, or give the label a name in classes.txt.",
                )
            ids.setdefault(part.name, part.id)
        if len(ids) > MOST_PARTS:
            raise FileError(
                finding.scan.path,
                f"takes the number of different labels past the limit of {MOST_PARTS}. "
                "Check that the label field holds parts, not instances or measurements.",
            )
    return (*known, *sorted(ids.keys() - set(known), key=lambda name: (ids[name], name)))


def candidates(dataset: Dataset) -> list[Scan]:
    """The scans that training may read. The test split never reaches it."""
    return [scan for scan in dataset.scans if scan.split != "test"]


def spread_over_categories(scans: Sequence[Scan], count: int) -> list[Scan]:
    """About `count` of the scans, in their order: each category's share, and at least two of each."""
    if not count or len(scans) <= count:
        return list(scans)
    groups = defaultdict(list)
    for place, scan in enumerate(scans):
        groups[scan.category].append(place)
    chosen: set[int] = set()
    for places in groups.values():
        share = max(round(count * len(places) / len(scans)), 2)
        chosen.update(places[step * len(places) // share] for step in range(share))
    return [scans[place] for place in sorted(chosen)]


def examine(dataset: Dataset, scan: Scan) -> tuple[Finding, Cloud | None]:
    """Read one scan. One that cannot be read gives a finding with its problem, and no cloud."""
    try:
        cloud = dataset.read(scan)
    except IbtError as error:
        return Finding(scan, problem=str(error)), None
    counts = {}
    if (truth := cloud.truth()) is not None:
        tally = np.bincount(part_positions(truth, cloud.parts), minlength=len(cloud.parts))
        counts = {part: int(count) for part, count in zip(cloud.parts, tally, strict=False) if count}
    predicted = cloud.origins is not None and bool((cloud.origins == Origin.PREDICTED).any())
    return Finding(scan, counts, len(cloud.xyz), cloud.category, predicted), cloud


def survey_dataset(dataset: Dataset, progress: Progress = no_progress) -> Survey:
    """Read the scans that training would. A benchmark is labelled throughout, so a sample of it will do."""
    every = candidates(dataset)
    scans = spread_over_categories(every, _BENCHMARK_SAMPLE) if dataset.benchmark else every
    findings = []
    for place, scan in enumerate(scans):
        progress(place / len(scans), "Reading the scans")
        findings.append(examine(dataset, scan)[0])
    return Survey(dataset, findings, sampled=len(scans) < len(every))
