"""What the click decoder is told about each anchor.

Every cue is relative: a distance to the click, to earlier clicks or to the labels as they stand. None says
what the object or the part is, so that one decoder serves any scan and any list of parts.
"""

from dataclasses import dataclass

import numpy as np

from ibt_core.labeling.decoder import DIRECTIONS
from ibt_core.labeling.surface import Surface

_MOST_EXAMPLES = 16
_MOST_SKETCHED = 512
_FAR = 4.0


@dataclass(frozen=True, eq=False)
class Click:
    """A click or a stroke, on a scan of m anchors."""

    seeds: np.ndarray
    """The anchors under it."""
    label: int
    labels: np.ndarray
    """(m,) the labels before it."""
    given: np.ndarray
    """(m,) bool: the anchors whose label the user had set before."""
    belief: np.ndarray | None = None
    """(m, 2) the model's probability of `label` and of each anchor's present label, if it knows the parts."""


def decoder_inputs(surface: Surface, click: Click) -> tuple[np.ndarray, ...]:
    """What `decode` takes after its weights."""
    count = len(click.labels)
    at_click = np.zeros((1, count), np.float32)
    at_click[0, click.seeds] = 1 / len(click.seeds)
    overall = np.full((1, count), 1 / count, np.float32)
    return _cues(surface, click), surface.whitened[:, -DIRECTIONS:], at_click, overall


def _cues(surface: Surface, click: Click) -> np.ndarray:
    """(m, cues) float32, each of about unit size."""
    earlier = click.given.copy()
    earlier[click.seeds] = False
    inside = click.labels == click.label
    groups = click.seeds, np.flatnonzero(earlier & inside), np.flatnonzero(earlier & ~inside)
    rows = [
        *_along_the_surface(surface, groups),
        *_likeness(surface, groups, click),
        *_place(surface, click.seeds),
        *_present_labels(surface, click, inside),
        *_islands(surface, click),
        *_belief(click),
        *surface.shape.T,
        *(surface.average @ (surface.average @ surface.shape)).T,
        np.log(surface.spacing / 0.05),
        *(np.log1p(min(len(group), _MOST_EXAMPLES)) for group in groups),
    ]
    table = np.empty((len(rows), len(inside)), np.float32)
    for place, row in enumerate(rows):
        table[place] = row
    return table.T


def _log(distance: np.ndarray, floor: float = 0.02) -> np.ndarray:
    return np.log(distance.astype(np.float32) + np.float32(floor)) + 1


def _along_the_surface(surface: Surface, groups: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    rows = [_log(surface.distance(group, along)) for along in ("length", "features") for group in groups]
    rows.append(_log(surface.distance(groups[0], "creases")))
    heat = np.zeros((len(surface.xyz), len(groups)))
    for column, group in enumerate(groups):
        heat[group, column] = 1
    warmth = surface.diffuse(heat).T.clip(min=0)
    for row, group in zip(warmth, groups, strict=True):
        row /= row[group].mean() if len(group) else 1
    share = warmth / (warmth.sum(axis=0) + 1e-9)
    return [*rows, *(_log(warmth, 1e-4) / 2 + 1), *(3 * share[::2] - 1)]


def _likeness(surface: Surface, groups: tuple[np.ndarray, ...], click: Click) -> list[np.ndarray]:
    """Distances in space and in the network's features to each group, and kernel regressions on them."""
    groups = tuple(group[:: len(group) // _MOST_EXAMPLES + 1] for group in groups)
    examples = np.concatenate(groups)
    ends = np.cumsum([len(group) for group in groups])[:-1]
    space, first, second, third, whitened = (
        _distances(values, examples) for values in (surface.xyz, *surface.layers, surface.whitened)
    )
    whitened /= 6
    rows = [
        _log(block.min(axis=0, initial=_FAR), floor)
        for table, floor in ((space, 0.02), (first, 0.1), (second, 0.1), (third, 0.1), (whitened, 0.1))
        for block in np.split(table, ends)
    ]
    wanted = (np.arange(len(examples)) < ends[1]).astype(np.float32)
    expected = 0.5 if click.belief is None else click.belief[examples, 0]
    features = first**2 + second**2 + third**2
    for kernel in (np.exp(-np.sqrt(features / 3 + 4 * space**2)), np.exp(-whitened - space / 2)):
        among = kernel[:, examples] + 0.02 * np.eye(len(examples), dtype=np.float32)
        rows.extend(np.linalg.solve(among, np.stack([2 * wanted - 1, 2 * (wanted - expected)], 1)).T @ kernel)
    return rows


def sketched_labels(surface: Surface, given: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(m,) labels by kernel regression from the anchors `given`, wherever they lie and in any order."""
    some = slice(None, None, len(given) // _MOST_SKETCHED + 1)
    examples, (ids, places) = given[some], np.unique(labels[some], return_inverse=True)
    features = sum(_distances(layer, examples) ** 2 for layer in surface.layers)
    kernel = np.exp(-np.sqrt(features / 3 + _distances(surface.xyz, examples) ** 2))
    weights = np.linalg.solve(kernel[:, examples] + 0.01 * np.eye(len(examples)), np.eye(len(ids))[places])
    sketched = ids[(kernel.T @ weights).argmax(axis=1)]
    sketched[given] = labels
    return sketched


def _distances(values: np.ndarray, examples: np.ndarray) -> np.ndarray:
    squares = np.einsum("ij,ij->i", values, values)
    return np.sqrt((squares + squares[examples, None] - 2 * values[examples] @ values.T).clip(min=0))


def _place(surface: Surface, seeds: np.ndarray) -> list[np.ndarray]:
    """Where each anchor lies from the nearest seed, and from its mirror images in the principal planes."""
    seeds = seeds[:: len(seeds) // _MOST_EXAMPLES + 1]
    nearest = seeds[_distances(surface.xyz, seeds).argmin(axis=0)]
    offset = surface.xyz - surface.xyz[nearest]
    mirrored = np.abs(np.abs(surface.xyz) - np.abs(surface.xyz[nearest])).T
    normal = surface.normals[nearest]
    return [
        *_log(np.abs(offset.T)),
        *_log(mirrored),
        _log(np.sqrt((mirrored**2).sum(axis=0))),
        _log(np.abs(np.einsum("ij,ij->i", offset, normal))),
        2 * np.abs(np.einsum("ij,ij->i", surface.normals, normal)) - 1,
    ]


def _present_labels(surface: Surface, click: Click, inside: np.ndarray) -> list[np.ndarray]:
    """How each anchor stands to the part that is to grow, and to the part that was clicked on."""
    clicked = np.isin(click.labels, click.labels[click.seeds]) & ~inside
    gap = surface.distance(np.flatnonzero(inside))
    gap_at_click = gap[click.seeds].mean()
    # Borders are often flat cuts, so a click beyond one says how far the cut should move.
    beyond = np.zeros(len(inside), np.float32)
    if inside.any() and clicked.any():
        offset = surface.xyz - surface.xyz[click.seeds[0]]
        away = np.einsum("ij,ij->i", offset, offset)
        weight = np.exp(-away / (4 * away[inside].min() + 16 * surface.spacing**2)) + 1e-12
        across = _mean(offset, weight * clicked) - _mean(offset, weight * inside)
        beyond = np.arcsinh(offset @ across / (np.linalg.norm(across) + 1e-9) / surface.spacing) / 2
    sides = np.stack([inside, clicked], axis=1).astype(np.float32)
    means = sides.T @ surface.whitened / (sides.sum(axis=0)[:, None] + 1e-3)
    resemblance = means @ surface.whitened.T / (np.einsum("ij,ij->i", means, means)[:, None] + 0.1)
    _, place, sizes = np.unique(click.labels, return_inverse=True, return_counts=True)
    return [
        2.0 * inside,
        2.0 * clicked,
        *(surface.average @ (surface.average @ sides)).T,
        _log(gap),
        _log(gap) - _log(gap_at_click),
        beyond,
        *resemblance.clip(-3, 3),
        _log(sizes / len(inside), 0.002)[place],
        _log(inside.mean(), 0.002),
    ]


def _islands(surface: Surface, click: Click) -> list[np.ndarray]:
    """The connected regions of one label. A click at the heart of a small one usually means all of it."""
    island, shore = surface.islands(click.labels)
    sizes, depth = np.bincount(island), surface.distance(shore)
    deepest = np.zeros(len(sizes))
    np.maximum.at(deepest, island, depth)
    clicked = np.isin(island, island[click.seeds])
    return [2.0 * clicked, _log(sizes / len(island), 0.002)[island], _log(depth), _log(deepest)[island]]


def _mean(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return weight @ values / weight.sum()


def _belief(click: Click) -> list[np.ndarray | float]:
    if click.belief is None:
        return [0.0] * 6
    wanted, present = click.belief.T
    odds = np.log(wanted + 1e-3) - np.log(present + 1e-3)
    doubt = np.log(1.001 - present)
    return [1.0, 2 * wanted, 2 * present - 1, odds / 2, (odds - odds[click.seeds].mean()) / 2, doubt / 2 + 1]
