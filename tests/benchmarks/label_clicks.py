"""Mean mIoU after each simulated click, beside a baseline that knows only the geometry.

python -m tests.benchmarks.label_clicks DATA [--split test] [--scans 300] [--rule largest]

Scans whose parts the model knows are mended with `correct`; others are labelled from nothing with `spread`.
"""

from collections.abc import Callable
from pathlib import Path

import cyclopts
import numpy as np

from ibt_core.folders import cache_folder
from ibt_core.labeling.spread import correct, spread, spreader_for
from tests.benchmarks.label_simulation import Case, cases

CLICKS = 10
Method = Callable[[Case, list[int]], np.ndarray]


def ours(case: Case, clicks: list[int]) -> np.ndarray:
    if case.predicted is None:
        return spread(case.anchors, clicks, case.truth[clicks])
    return correct(case.anchors, case.predicted, clicks, case.truth[clicks])


def geometry_only(case: Case, clicks: list[int]) -> np.ndarray:
    """Kernel regression by distance along the surface, on what the clicks add to the model's belief."""
    anchors, mending = case.anchors, case.predicted is not None
    at = anchors.owner[clicks]
    distances = np.stack([spreader_for(anchors).surface.distance(np.array([anchor])) for anchor in at])
    kernel = np.exp(-distances / (0.1 if mending else 0.5))
    scores = anchors.probabilities if mending else np.zeros((len(anchors.xyz), case.parts))
    residual = np.eye(case.parts)[case.truth[clicks]] - scores[at]
    scores = scores + kernel.T @ np.linalg.solve(kernel[:, at] + 1e-3 * np.eye(len(at)), residual)
    return scores.argmax(axis=1)[anchors.owner]


def simulate(case: Case, method: Method, rule: str) -> list[float]:
    """The scan's mIoU after 0, 1... clicks."""
    rng = np.random.default_rng(0)
    labels = np.full(len(case.truth), -1) if case.predicted is None else case.predicted
    clicks, scores = [], [0.0 if case.predicted is None else case.score(labels)]
    for _ in range(CLICKS):
        click = case.next_click(labels, rule, rng)
        if click is not None:
            clicks.append(click)
            labels = method(case, clicks)
        scores.append(case.score(labels))
    return scores


def main(
    data: Path, *, split: str = "test", scans: int = 300, rule: str = "largest", baseline: bool = True
) -> None:
    methods = (ours, geometry_only) if baseline else (ours,)
    found = cases(data, split, scans, cache_folder("click-benchmark"))
    scores = np.array([[simulate(case, method, rule) for method in methods] for case in found])
    print(f"{data.name}/{split}: {len(scores)} scans, rule {rule!r}")
    print(f"{'clicks':14}", *(f"{count:5}" for count in range(CLICKS + 1)), " clicks that cost over 1 point")
    for method, table in zip(methods, scores.transpose(1, 0, 2), strict=True):
        harmful = (np.diff(table) < -1).mean()
        print(f"{method.__name__:14}", *(f"{mean:5.1f}" for mean in table.mean(axis=0)), f" {harmful:.1%}")


if __name__ == "__main__":
    cyclopts.App(default_command=main)()
