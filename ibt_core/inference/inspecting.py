"""A forward pass that keeps what each layer computed."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ibt_core.config import LAYERS, WIDTH, ModelCard
from ibt_core.errors import IbtError
from ibt_core.geometry.frame import Frame
from ibt_core.geometry.transfer import find_sites, nearest
from ibt_core.inference.heads import name_parts
from ibt_core.inference.runner import Passes, Runner, to_numpy
from ibt_core.inspection.result import EdgeArrays, within
from ibt_core.nn import find_neighbours
from ibt_core.nn.layer import Internals

ForcedGates = Mapping[int, float | Mapping[int, float]]
"""For each layer, one value for all its gates or a value for each chosen channel: `{0: 1, 2: {17: 0}}`."""


def gate_table(forced: ForcedGates) -> np.ndarray:
    """(3, 128) forced values, with NaN for the gates that are left alone."""
    table = np.full((LAYERS, WIDTH), np.nan, np.float32)
    for layer, values in forced.items():
        chosen = values if isinstance(values, Mapping) else dict.fromkeys(range(WIDTH), values)
        for channel, value in chosen.items():
            if not 0 <= value <= 1:
                raise IbtError(f"A gate takes values from 0 to 1, not {value}.")
            table[within(layer, LAYERS, "layer"), within(channel, WIDTH, "channel")] = value
    return table


def watch_pass(
    runner: Runner, card: ModelCard, points: np.ndarray, category: str | None, forced_gates: np.ndarray
) -> tuple[Passes, dict[str, Any]]:
    """One float32 pass over (n, 3) prepared points, and the fields of `Inspection` that come from it."""

    def work() -> tuple[Passes, dict[str, Any]]:
        layers: list[Internals] = []
        xyz = runner.tensor(points)[None]
        around = find_neighbours(xyz, card.neighbour_count(len(points)))
        features = runner.network.features(
            xyz, neighbours=around, forced_gates=runner.tensor(forced_gates), watch=layers.append
        )
        return Passes(*map(to_numpy, runner.heads(features))), {
            "neighbours": around.rows.gather(2, around.distance.argsort(dim=2))[0].int().cpu().numpy(),
            "edges": tuple(EdgeArrays(*map(to_numpy, layer.edges)) for layer in layers if layer.edges),
            "gates": _first_clouds(layer.gates for layer in layers),
            "queries": _first_clouds(layer.query for layer in layers),
            "keys": _first_clouds(layer.key for layer in layers),
        }

    passes, fields = runner.run(work, full_precision=True)
    named = name_parts(runner, card, passes, category)
    probabilities = named.probabilities()
    return passes, fields | {
        "xyz": points,
        "labels": probabilities.argmax(1).astype(np.int32),
        "confidence": probabilities.max(1),
        "part_names": named.part_names,
        "category": named.category,
        "category_scores": named.category_scores,
        "forced_gates": forced_gates,
        "attention_pooling": card.config.attention_pooling,
        "max_pooling": card.config.max_pooling,
    }


def link_to_scan(
    xyz: np.ndarray, frame: Frame, points: np.ndarray, rows: np.ndarray | None
) -> dict[str, Any]:
    """The fields of `Inspection` that join (n, 3) seen `points` to the scan, where they are `rows` if any."""
    sites = find_sites(xyz, frame)
    seen_of_row = sites.spread(nearest(points, sites.points), -1)
    if rows is None:
        row_of_site = np.empty(len(sites.points) + 1, np.intp)
        row_of_site[sites.of_row] = np.arange(len(xyz))
        return {
            "seen_of_row": seen_of_row,
            "row_of_seen": row_of_site[nearest(sites.points, points)],
            "scan_xyz": frame.undo(points),
        }
    seen_of_row[rows] = np.arange(len(rows))
    return {"seen_of_row": seen_of_row, "row_of_seen": rows, "scan_xyz": xyz[rows].astype(np.float64)}


def _first_clouds(tensors: Iterable[Any]) -> tuple[np.ndarray, ...]:
    return tuple(to_numpy(tensor[0]) for tensor in tensors if tensor is not None)
