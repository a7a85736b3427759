"""A simulated user who clicks on errors, and the predicted scans that it works on."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ibt_core import load_model, open_dataset
from ibt_core.metrics import confusion_matrix, part_ious, shape_miou
from ibt_core.parts import part_positions
from ibt_core.results import Anchors

RULES = ("largest", "deepest", "worst part", "anywhere")


@dataclass(eq=False)
class Case:
    """One scan with its truth, as places 0, 1, 2... in its list of parts."""

    anchors: Anchors
    truth: np.ndarray
    parts: int
    predicted: np.ndarray | None
    """None where the model does not know the scan's parts."""

    def score(self, labels: np.ndarray) -> float:
        return 100 * shape_miou(confusion_matrix(self.truth, labels, self.parts))

    @cached_property
    def xyz(self) -> np.ndarray:
        return self.anchors.xyz[self.anchors.owner]

    @cached_property
    def _near(self) -> np.ndarray:
        return KDTree(self.xyz).query(self.xyz, 9)[1][:, 1:]

    def regions(self, keys: np.ndarray) -> np.ndarray:
        """(N,) a number for each connected region of points with one key."""
        start, rank = np.nonzero(keys[self._near] == keys[:, None])
        links = sparse.coo_array((np.ones(len(start)), (start, self._near[start, rank])), (len(keys),) * 2)
        return connected_components(links, directed=False)[1]

    def next_click(self, labels: np.ndarray, rule: str, rng: np.random.Generator) -> int | None:
        """The point deepest inside the worst error, which `rule` defines. None when nothing is wrong.

        largest: the largest connected region of one true part. deepest: all errors together. worst part: the
        largest region that touches the part with the lowest IoU. anywhere: any wrong point, however shallow.
        """
        wrong = labels != self.truth
        if not wrong.any():
            return None
        if rule == "anywhere":
            return int(rng.choice(np.flatnonzero(wrong)))
        if rule == "worst part" and labels.min() >= 0:
            worst = part_ious(confusion_matrix(self.truth, labels, self.parts)).argmin()
            wrong &= (self.truth == worst) | (labels == worst)
        if rule != "deepest" or wrong.all():
            regions = self.regions(np.where(wrong, self.truth, -1))
            wrong = regions == np.bincount(regions[wrong]).argmax()
        inside = np.flatnonzero(wrong)
        if wrong.all():
            return int(inside[0])
        return int(inside[KDTree(self.xyz[~wrong]).query(self.xyz[inside])[0].argmax()])


def cases(data: Path, split: str, count: int, kept: Path, model: str = "shapenetpart") -> Iterator[Case]:
    """Up to `count` scans, evenly spaced through the split. Predictions are kept in the folder `kept`."""
    dataset = open_dataset(data)
    scans = [scan for scan in dataset.scans if scan.split == split]
    kept.mkdir(parents=True, exist_ok=True)
    for place in np.unique(np.linspace(0, len(scans) - 1, count).round().astype(int)):
        file = kept / f"{model}-{data.name}-{split}-{place}.pickle"
        if not file.exists():
            cloud, network = dataset.read(scans[place]), _model(model)
            known = any(kind.name == cloud.category and kind.parts for kind in network.card.categories)
            prediction = network.predict(cloud.xyz, category=cloud.category if known else None, up=cloud.up)
            truth = part_positions(cloud.labels, cloud.parts)
            facts = (
                prediction.anchors,
                truth,
                len(cloud.parts),
                np.asarray(prediction.labels) if known else None,
            )
            file.write_bytes(pickle.dumps(facts))
        yield Case(*pickle.loads(file.read_bytes()))


_model = cache(load_model)
