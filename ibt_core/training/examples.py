"""Scans as training keeps them in memory: prepared just as `predict` prepares them, with their labels."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import torch

from ibt_core.cloud import Cloud
from ibt_core.config import Preparation
from ibt_core.datasets import Dataset, Scan
from ibt_core.errors import FileError, IbtError
from ibt_core.geometry.frame import axis_vector
from ibt_core.geometry.prepare import prepare_scan
from ibt_core.geometry.transfer import nearest
from ibt_core.io.saved_labels import fingerprint
from ibt_core.parts import UNLABELLED, Category, part_positions
from ibt_core.progress import Progress
from ibt_core.ranks import Ranks
from ibt_core.runs.survey import Finding, examine

_KEPT_PASSES = 16
# Each reader may hold a scan of many millions of points.
_MOST_READERS = 4


@dataclass(frozen=True, eq=False)
class Example:
    finding: Finding
    points: np.ndarray
    """(m, 3) float32 in the network's frame, in the order that `even_sample` needs."""
    weights: np.ndarray
    """(m,) float32: the share of the surface that each point stands for."""
    labels: np.ndarray
    """(m,) int16; -1 for none. Places in `finding.counts`, or after `in_category` in its parts."""
    up: np.ndarray
    """(3,) float32 in the same frame; zeros where it is not known."""
    fingerprint: str
    category: int = 0

    def in_category(self, categories: Sequence[Category], name: str) -> "Example":
        """The example with the class and the part numbers of a model that has these `categories`."""
        names, path = [category.name for category in categories], self.finding.scan.path
        advice = "Change it back, or start a new run."
        if name not in names:
            raise FileError(path, f"now has the class {name!r}, which is out of range for this run. {advice}")
        parts = categories[names.index(name)].parts
        table = np.full(len(self.finding.counts) + 1, UNLABELLED, np.int16)
        for place, part in enumerate(self.finding.counts if parts else ()):
            if part.name not in parts:
                raise FileError(
                    path, f"now has the part {part.name!r}, which is out of range for this run. {advice}"
                )
            table[place] = parts.index(part.name)
        return replace(self, labels=table[self.labels], category=names.index(name))


def read_examples(
    dataset: Dataset, scans: Sequence[Scan], preparation: Preparation, ranks: Ranks, progress: Progress
) -> tuple[list[Finding], dict[Scan, Example]]:
    """What every scan holds, and an example for each with labels or a class. Processes share the work."""

    def read(scan: Scan) -> tuple[Finding, Example | None]:
        finding, cloud = examine(dataset, scan)
        if cloud is None or not (finding.counts or finding.category):
            return finding, None
        try:
            return finding, _prepare(finding, cloud, preparation)
        except IbtError as error:
            return Finding(scan, problem=str(FileError(scan.path, str(error)))), None

    share, results = ranks.share(scans), []
    readers = ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_READERS))
    try:
        for result in readers.map(read, share):
            results.append(result)
            progress(len(results) / len(share), "Reading the scans")
    finally:
        readers.shutdown(cancel_futures=True)
    results = ranks.gather(results)
    return [finding for finding, _ in results], {f.scan: example for f, example in results if example}


def _prepare(finding: Finding, cloud: Cloud, preparation: Preparation) -> Example:
    prepared = prepare_scan(cloud.xyz, preparation, faces=cloud.faces, up=cloud.up)
    kept = prepared.sample(_KEPT_PASSES * preparation.points)
    points, weights = prepared.points[kept], prepared.weights[kept]
    if len(kept) < len(prepared.points):
        # A light point that was drawn stands for those around it that were not.
        weights = np.maximum(weights, 1 / len(kept))
    labels = np.full(len(kept), UNLABELLED, np.int16)
    if (truth := cloud.truth()) is not None:
        if prepared.rows is None:
            finite = np.flatnonzero(np.isfinite(cloud.xyz).all(1))
            rows = finite[nearest(prepared.frame.apply(cloud.xyz[finite]), points)]
        else:
            rows = prepared.rows[kept]
        places = part_positions(truth[rows], list(finding.counts))
        labels = np.where(places < len(finding.counts), places, UNLABELLED).astype(np.int16)
    up = prepared.frame.axes @ axis_vector(cloud.up) if cloud.up else np.zeros(3)
    return Example(
        finding, points, weights.astype(np.float32), labels, up.astype(np.float32), fingerprint(cloud.xyz)
    )


def data_fingerprint(examples: Iterable[Example]) -> str:
    """A digest that changes when a point, a label or a class of these examples does."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(f"{example.fingerprint} {example.category}".encode())
        digest.update(example.labels.astype("<i2").data)
    return digest.hexdigest()[:32]
