"""One forward pass, kept open."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from ibt_core.config import SLOPE
from ibt_core.errors import IbtError
from ibt_core.metrics import confusion_matrix, shape_miou
from ibt_core.parts import Part, named_parts
from ibt_core.results import softmax

Item = TypeVar("Item")


class EdgeArrays(NamedTuple):
    """A layer's `nn.edges.EdgeTerms` as arrays: enough to work out any point's neighbourhood again."""

    centre: np.ndarray
    neighbour: np.ndarray
    distance: np.ndarray
    mix: np.ndarray
    feature: np.ndarray
    score: np.ndarray


class PartGates(NamedTuple):
    means: np.ndarray
    """(parts, 128) the mean gate of each part in each channel; NaN for a part with no points."""
    separation: np.ndarray
    """(128,) the share of a channel's variance that lies between the parts, 0 to 1."""
    order: np.ndarray
    """(128,) channels, from the one that separates the parts best."""


class Change(NamedTuple):
    """What forcing gates did to the labels of the seen points."""

    changed: np.ndarray
    """(n,) bool."""
    miou_before: float | None
    """0 to 1; None without ground truth."""
    miou_after: float | None


@dataclass(frozen=True, eq=False)
class Inspection:
    """The n points that the network saw, and what each layer did with them.

    `point` is always a place among the seen points, and layers and channels count from 0. What an ablated
    model lacks is an empty tuple, and a method that needs it raises `IbtError`.
    """

    xyz: np.ndarray
    """(n, 3) float32, as the network saw them."""
    scan_xyz: np.ndarray
    """(n, 3) float64: the same points in the scan's coordinates."""
    seen_of_row: np.ndarray
    """(N,) the seen point nearest to each row of the scan; -1 where xyz is not finite."""
    row_of_seen: np.ndarray
    """(n,) the scan's row at each seen point. For a mesh, the nearest vertex."""
    neighbours: np.ndarray
    """(n, k) each point's neighbours, nearest first."""
    gates: tuple[np.ndarray, ...]
    """(n, 128) for each layer: W of eq. 7."""
    queries: tuple[np.ndarray, ...]
    keys: tuple[np.ndarray, ...]
    edges: tuple[EdgeArrays, ...]
    labels: np.ndarray
    """(n,) this pass's own labels, as indices into `part_names`. A classifier has one part, its top class."""
    confidence: np.ndarray
    part_names: tuple[str, ...]
    category: str
    category_scores: dict[str, float]
    up: np.ndarray | None
    """(3,) the object's up direction in the scan's frame, where it is known."""
    forced_gates: np.ndarray
    """(3, 128) the value that `Model.what_if` gave each gate; NaN where it was left alone."""
    attention_pooling: bool
    max_pooling: bool
    _attention: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_attention": {}}

    @property
    def k(self) -> int:
        return self.neighbours.shape[1]

    @property
    def parts(self) -> tuple[Part, ...]:
        return named_parts(self.part_names)

    def spread(self, values: np.ndarray, missing: float = np.nan) -> np.ndarray:
        """(n, ...) values of seen points as (N, ...) of the scan; `missing` where xyz is not finite."""
        table = np.concatenate(
            [values, np.full((1, *values.shape[1:]), missing, np.result_type(values, missing))]
        )
        return table.take(self.seen_of_row, axis=0)

    def attention_matrix(self, layer: int) -> np.ndarray:
        """(n, n) eq. 10. Row i is what point i attends to, and sums to 1."""
        if layer not in self._attention:
            query, key = (
                _of_layer(arrays, layer, "global attention") for arrays in (self.queries, self.keys)
            )
            scores = query @ key.T / np.float32(np.sqrt(query.shape[1]))
            # Weights below e^-60 would be subnormal numbers, which make every later view slow.
            self._attention[layer] = softmax(np.maximum(scores, scores.max(1, keepdims=True) - 60))
            self._attention[layer].flags.writeable = False
        return self._attention[layer]

    def attention(self, layer: int, point: int) -> np.ndarray:
        """(n,) what `point` attends to; sums to 1."""
        return self.attention_matrix(layer)[self._point(point)]

    def attention_to(self, layer: int, point: int) -> np.ndarray:
        """(n,) how much each point attends to `point`."""
        return self.attention_matrix(layer)[:, self._point(point)]

    def strongest_keys(self, layer: int, point: int, count: int = 12) -> np.ndarray:
        """The `count` points that `point` attends to most, strongest first."""
        return np.argsort(-self.attention(layer, point), kind="stable")[:count]

    def attention_received(self, layer: int) -> np.ndarray:
        """(n,) the attention that each point gets from all points; 1 on average."""
        return self.attention_matrix(layer).sum(0)

    def attention_entropy(self, layer: int) -> np.ndarray:
        """(n,) in bits: 0 for a point that attends to one other, log2(n) if to all alike."""
        matrix = self.attention_matrix(layer)
        return -np.einsum("ij,ij->i", matrix, np.log2(matrix))

    def part_attention(
        self, layer: int, labels: np.ndarray | None = None, parts: int | None = None
    ) -> np.ndarray:
        """(parts, parts) the share of the row's attention that goes to the column; NaN for an empty part.

        The parts are this pass's own, unless (n,) `labels` below `parts` are given.
        """
        member = self._membership(labels, parts)
        return _mean_per_part(member, self.attention_matrix(layer) @ member.T)

    def pooling(self, layer: int, point: int) -> np.ndarray:
        """(k, 128) the scores of eq. 3 for `neighbours[point]`; each channel sums to 1."""
        edges = _of_layer(self.edges if self.attention_pooling else (), layer, "attention pooling")
        return softmax(self._edge_features(edges, point) @ edges.score, axis=0)

    def pooling_scores(self, layer: int, point: int, channel: int | None = None) -> np.ndarray:
        """(k,) the scores of `neighbours[point]` in one channel, or averaged over all."""
        return _channel_or_mean(self.pooling(layer, point), channel)

    def max_winners(self, layer: int, point: int) -> np.ndarray:
        """(128,) the place in `neighbours[point]` of the winner of each channel's max pool (eq. 4)."""
        edges = _of_layer(self.edges if self.max_pooling else (), layer, "max pooling")
        return self._edge_features(edges, point).argmax(0)

    def max_wins(self, layer: int, point: int, channel: int | None = None) -> np.ndarray:
        """(k,) the share of channels that each of `neighbours[point]` wins, of all or of one."""
        return _channel_or_mean(np.arange(self.k)[:, None] == self.max_winners(layer, point), channel)

    def gate(self, layer: int, channel: int | None = None) -> np.ndarray:
        """(n,) one channel's gate, or the mean of all."""
        return _channel_or_mean(self._gates(layer), channel)

    def gate_components(self, layer: int) -> tuple[np.ndarray, np.ndarray]:
        """The gates' first three principal components as (n, 3), and the (3,) share of variance in each."""
        centred = self._gates(layer) - self._gates(layer).mean(0)
        variances, vectors = np.linalg.eigh(centred.T @ centred)
        components = centred @ vectors[:, :-4:-1]
        signs = np.where((components**3).sum(0) < 0, np.float32(-1), np.float32(1))
        return components * signs, variances[:-4:-1] / (variances.sum() or 1)

    def part_gates(self, layer: int, labels: np.ndarray | None = None, parts: int | None = None) -> PartGates:
        """How the gates differ between parts. `labels` and `parts` are as for `part_attention`."""
        member, gates = self._membership(labels, parts), self._gates(layer)
        means, counts = _mean_per_part(member, gates), member.sum(1)
        labelled = gates[member.any(0)]
        centre = labelled.sum(0) / max(len(labelled), 1)
        between = counts @ np.nan_to_num(means - centre) ** 2
        separation = (between / ((labelled - centre) ** 2).sum(0).clip(min=1e-6)).clip(0, 1)
        return PartGates(means, separation, np.argsort(-separation, kind="stable"))

    def change_to(self, after: "Inspection", truth: np.ndarray | None = None) -> Change:
        """How a `Model.what_if` of this pass differs from it.

        `truth` is the scan's (N,) true indices into `part_names`, -1 where unknown. Both scores are over all
        of the scan's points, each taking the label of its nearest seen point.
        """
        changed = (after.labels != self.labels) | (after.category != self.category)
        if truth is None:
            return Change(changed, None, None)
        parts = len(self.part_names)
        true_near_seen = confusion_matrix(truth, self.seen_of_row, parts, len(self.xyz))
        if not true_near_seen.any():
            return Change(changed, None, None)
        return Change(changed, *(shape_miou(true_near_seen @ np.eye(parts)[i.labels]) for i in (self, after)))

    def _point(self, point: int) -> int:
        return within(point, len(self.xyz), "point")

    def _gates(self, layer: int) -> np.ndarray:
        return _of_layer(self.gates, layer, "gates")

    def _edge_features(self, edges: EdgeArrays, point: int) -> np.ndarray:
        """(k, 128) h of eq. 2."""
        around = self.neighbours[self._point(point)]
        distance = np.linalg.norm(self.xyz[around] - self.xyz[point], axis=1, keepdims=True)
        p = edges.centre[point] + edges.neighbour[around] + distance * edges.distance
        h = np.maximum(p, SLOPE * p) @ edges.mix + edges.feature[around]
        return np.maximum(h, SLOPE * h)

    def _membership(self, labels: np.ndarray | None, parts: int | None) -> np.ndarray:
        """(parts, n) float32: 1 where the point is of the part."""
        if labels is None:
            labels, parts = self.labels, len(self.part_names)
        return (np.arange(labels.max() + 1 if parts is None else parts)[:, None] == labels).astype(np.float32)


def within(number: int, count: int, what: str) -> int:
    """`number`, if it is one of `count` layers, points or channels. A negative one must not wrap around."""
    if not 0 <= number < count:
        raise IbtError(f"There is no {what} {number}: they run from 0 to {count - 1:,}.")
    return number


def _of_layer(items: tuple[Item, ...], layer: int, what: str) -> Item:
    if not items:
        raise IbtError(f"This model was built without {what}.")
    return items[within(layer, len(items), "layer")]


def _channel_or_mean(values: np.ndarray, channel: int | None) -> np.ndarray:
    if channel is None:
        return values.mean(1, dtype=np.float32)
    return values[:, within(channel, values.shape[1], "channel")].astype(np.float32)


def _mean_per_part(member: np.ndarray, values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return member @ values / member.sum(1, keepdims=True)
