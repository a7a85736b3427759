"""The work on a scan that needs no category: the votes, and their way back to every point."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array

from ibt_core.config import ModelCard
from ibt_core.geometry.prepare import Prepared
from ibt_core.geometry.transfer import Sites, blend, find_sites, nearest
from ibt_core.inference.runner import Passes, Runner
from ibt_core.progress import Progress

MOST_ANCHORS = 8192
# The network was trained on every choice of signs. Votes in turn flip two axes, then one or three.
FLIPS = np.array(
    [[1, 1, 1], [-1, -1, 1], [1, -1, -1], [-1, 1, -1], [1, 1, -1], [-1, -1, -1], [1, -1, 1], [-1, 1, 1]],
    np.float32,
)


@dataclass(frozen=True, eq=False)
class Encoding:
    """What `Model.decode` needs to give a scan's parts for any category."""

    passes: Passes
    up: np.ndarray | None
    """(3,) in the scan's frame."""
    sites: Sites
    to_sites: csr_array
    """(sites, V * n) interpolation from the seen points."""
    anchor_xyz: np.ndarray
    anchor_owner: np.ndarray
    anchor_features: np.ndarray
    to_anchors: csr_array


def run_votes(
    runner: Runner, card: ModelCard, prepared: Prepared, points: int, votes: int, progress: Progress
) -> tuple[np.ndarray, Passes]:
    """The (V, n, 3) points of each vote and their passes, with `up` turned back into the prepared frame."""
    any_pose = card.preparation.pose == "pca"
    if not any_pose and len(prepared.points) <= points:
        votes = 1  # They would all be the same.
    flips = FLIPS[np.arange(votes) % len(FLIPS) * any_pose]
    seen = np.stack([prepared.points[prepared.sample(points, vote, votes)] for vote in range(votes)])
    clouds, k = seen * flips[:, None], card.neighbour_count(seen.shape[1])
    # A GPU is idle on one cloud. A CPU gains nothing from a batch, and can be cancelled between votes.
    step = 1 if runner.device.type == "cpu" else len(FLIPS)
    batches = []
    for start in range(0, votes, step):
        progress(0.1 + 0.8 * start / votes, "Running the network")
        batches.append(runner.passes(clouds[start : start + step], k))
    passes = Passes(*map(np.concatenate, zip(*batches, strict=True)))
    return seen, passes._replace(up=passes.up * flips)


def spread_votes(
    xyz: np.ndarray, prepared: Prepared, seen: np.ndarray, passes: Passes, up: np.ndarray | None, blended: int
) -> Encoding:
    """Join the (V, n, 3) `seen` points to the scan's (N, 3), each of which blends its `blended` nearest."""
    seen = seen.reshape(-1, 3)
    sites = find_sites(xyz, prepared.frame)
    to_sites = blend(seen, sites.points, blended)
    if len(xyz) <= MOST_ANCHORS:
        anchors, owner, to_anchors = sites.points, sites.of_row, to_sites
    else:
        anchors = prepared.points[prepared.sample(MOST_ANCHORS)]
        owner = sites.spread(nearest(anchors, sites.points), -1)
        to_anchors = blend(seen, anchors, blended)
    features = _as_half(to_anchors @ passes.points.reshape(len(seen), -1))
    return Encoding(passes, up, sites, to_sites, anchors.astype(np.float32), owner, features, to_anchors)


def _as_half(values: np.ndarray) -> np.ndarray:
    # torch converts with vector instructions, ten times faster than numpy.
    return torch.from_numpy(values).half().numpy()
