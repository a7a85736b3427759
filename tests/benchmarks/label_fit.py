"""Fit the click decoder on simulated clicks, and write the weights that ship with IBT Studio.

python -m tests.benchmarks.label_fit SHAPENETPART [FOLDER...] [--minutes 10] [--resume]

It uses ShapeNetPart's `val` split, on which the bundled model was not trained, and each folder's `train`.
The simulated user clicks on the errors that the decoder itself leaves, as it improves.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np
import torch
from scipy.special import expit

from ibt_core.folders import cache_folder
from ibt_core.labeling.cues import Click, decoder_inputs
from ibt_core.labeling.decoder import BLOCKS, WEIGHTS_FILE, bundled_weights, decode
from ibt_core.labeling.spread import spreader_for
from ibt_core.runs.settings import Settings
from ibt_core.training.optimisers import Muon
from tests.benchmarks.label_simulation import RULES, Case, cases

FIRST_WIDTH, WIDTH, MESSAGE = 96, 48, 16
# An example keeps a few of its anchors: the clicked ones, an even sample, and those that matter most.
SEEDS, EVEN, TELLING = 4, 156, 160
MOST_PARTS = 12
BATCH, NEW_IN_A_BATCH = 24, 3
rng = np.random.default_rng(0)

Weights = dict[str, torch.Tensor]
Example = tuple[np.ndarray, ...]


def fresh_weights(inputs: int) -> Weights:
    shapes = {"cues": (inputs, FIRST_WIDTH), "click": (inputs, FIRST_WIDTH), "narrow": (FIRST_WIDTH, WIDTH)}
    weights = {"bias": torch.zeros(FIRST_WIDTH), "odds": torch.randn(WIDTH) * 0.05}
    for block in (f"block{number}." for number in range(BLOCKS)):
        shapes |= {block + name: (WIDTH, WIDTH) for name in ("own", "click", "out")}
        shapes |= {block + name: (MESSAGE, WIDTH) for name in ("alike", "overall")}
        shapes[block + "message"] = WIDTH, MESSAGE
        weights[block + "bias"] = torch.zeros(WIDTH)
    return weights | {name: torch.randn(shape) * 0.7 / shape[0] ** 0.5 for name, shape in shapes.items()}


def own_parts(case: Case) -> Case:
    """The scan as a user with other ideas would label it: each leg on its own, or two parts as one."""
    truth = case.truth.copy()
    chosen = rng.choice(np.unique(truth), 2)
    if rng.random() < 0.15:
        regions = case.regions(truth)
        apart = (truth == chosen[0]) & (np.bincount(regions)[regions] > 30)
        truth[apart] = case.parts + regions[apart]
    elif rng.random() < 0.2 and len(np.unique(truth)) > 2:
        truth[truth == chosen[0]] = chosen[1]
    ids, truth = np.unique(truth, return_inverse=True)
    return replace(
        case, truth=truth.clip(max=MOST_PARTS - 1), parts=min(len(ids), MOST_PARTS), predicted=None
    )


def play(case: Case, weights: dict[str, np.ndarray]) -> Iterator[Example]:
    """One user's clicks on one scan, answered by the decoder. Some are strokes, or several at once."""
    spreader = spreader_for(case.anchors)
    surface, truth = spreader.surface, case.truth[spreader.sample]
    rule = rng.choice(RULES, p=[0.45, 0.3, 0.15, 0.1])
    believed = case.predicted is not None and rng.random() < 0.93
    columns = {part: part for part in range(case.parts)} if believed else {}
    labels = np.full(len(truth), -1) if case.predicted is None else case.predicted[spreader.sample]
    given = np.zeros(len(truth), bool)
    if rng.random() < 0.06:
        given[rng.choice(len(truth), rng.integers(5, 80))] = True
    for _ in range(10):
        point = case.next_click(labels[spreader.owner], rule, rng)
        if point is None:
            return
        seeds = spreader.owner[[point]]
        label = int(truth[seeds[0]])
        if rng.random() < 0.08:
            reach = surface.distance(seeds) < rng.choice([0.06, 0.12, 0.25, 2])
            covered = np.flatnonzero(reach & (truth == label) & (labels != label))
            seeds = np.union1d(seeds, rng.permutation(covered)[: rng.integers(2, 30)])
        given &= labels == truth
        if labels.min() < 0:
            labels = np.full(len(truth), label)
        else:
            click = spreader.click(seeds, label, labels, given, columns)
            inputs = decoder_inputs(surface, click)
            odds = decode(weights, *inputs)
            yield example(click, inputs, odds, surface.xyz, truth, case.parts)
            labels = np.where((odds > 0) & ~given, label, labels)
            labels[seeds] = label
        given = given.copy()
        given[seeds] = True


def example(
    click: Click, inputs: tuple, odds: np.ndarray, xyz: np.ndarray, truth: np.ndarray, parts: int
) -> Example:
    """The decoder's inputs at a sample of the anchors, then what `loss_of` needs to know of them."""
    labels, label, count = click.labels, click.label, len(truth)
    free, wanted = (labels != label) & ~click.given, truth == label
    true_sizes, sizes = np.bincount(truth, minlength=parts), np.bincount(labels, minlength=parts)
    worth = 1 / (np.where(true_sizes > 0, true_sizes, sizes) + 10)
    # About what the mIoU gains or loses when an anchor takes the label.
    stake = free * (worth[label] + worth[labels]) * np.where(wanted | (truth == labels), 1, 0.2) / parts
    near = np.exp(-np.linalg.norm(xyz - xyz[click.seeds[0]], axis=1) / 0.1)
    reasons = stake * wanted, stake * (expit(odds) + 0.01), free * near, worth[truth] + worth[labels]
    chance = sum(reason / reason.sum() for reason in reasons)
    chance /= chance.sum()
    rows = np.concatenate(
        [rng.choice(click.seeds, SEEDS), rng.integers(count, size=EVEN), rng.choice(count, TELLING, p=chance)]
    )
    stands_for = 1 / (EVEN / count + TELLING * chance[rows])
    stands_for[:SEEDS] = 0
    weight = stands_for * stake[rows] / np.sqrt(stake[wanted].sum() + 0.005)
    return (
        *(values[rows].astype(np.float16) for values in inputs[:2]),
        *(values.astype(np.float32) for values in (weight, stands_for, free[rows], np.array(parts))),
        *(values.astype(np.int8) for values in (truth[rows], labels[rows], np.array([label]))),
    )


def loss_of(weights: Weights, examples: list[Example]) -> torch.Tensor:
    """Cross-entropy, each anchor weighed by its stake, plus the soft mIoU after the click."""
    cues, features, weight, stands_for, free, parts, *ids = (
        torch.from_numpy(np.stack(column)) for column in zip(*examples, strict=True)
    )
    truth, labels, label = (values.long() for values in ids)
    at_click, overall = torch.zeros(2, 1, 1, SEEDS + EVEN + TELLING)
    at_click[..., :SEEDS], overall[..., SEEDS:-TELLING] = 1 / SEEDS, 1 / EVEN
    odds = decode(weights, cues.float(), features.float(), at_click, overall)
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(
        odds, (truth == label).float(), weight, reduction="sum"
    )

    def by_part(ids: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(examples), MOST_PARTS).scatter_add(1, ids.expand_as(values), values)

    moved = odds.sigmoid() * free * stands_for
    after = by_part(labels, stands_for - moved) + by_part(label, moved)
    both = by_part(truth, (stands_for - moved) * (labels == truth) + moved * (label == truth))
    missed = 1 - (both + 1) / (after + by_part(truth, stands_for) - both + 1)
    return (entropy + 3 * (missed.sum(1) / parts).sum()) / len(examples)


def stream(groups: list[tuple[list[Case], bool, float]], weights: Weights) -> Iterator[Example]:
    """New examples, from several users at a time so that a batch is not all of one scan."""
    shares = np.array([share for _, _, share in groups])
    live = {name: value.detach().numpy() for name, value in weights.items()}

    def user() -> Iterator[Example]:
        while True:
            found, mending, _ = groups[rng.choice(len(groups), p=shares / shares.sum())]
            case = found[rng.integers(len(found))]
            yield from play(case if mending else own_parts(case), live)

    users = [user() for _ in range(32)]
    while True:
        yield next(users[rng.integers(len(users))])


def main(
    shapenet: Path,
    *folders: Path,
    shapes: int = 720,
    minutes: float = 10,
    rate: float = 5e-3,
    resume: bool = False,
) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    kept = cache_folder("click-benchmark")
    known = list(cases(shapenet, "val", shapes, kept))
    # A classifier's features know nothing of these parts, as on an object that a model has never seen.
    strange = list(cases(shapenet, "val", shapes // 6, kept, "modelnet40-aligned"))
    groups = [(known, True, 0.6), (known, False, 0.1), (strange, False, 0.15)]
    groups += [(list(cases(folder, "train", 100, kept)), False, 0.2 / len(folders)) for folder in folders]

    if resume:
        weights = {name: torch.tensor(values) for name, values in bundled_weights().items()}
    else:
        surface = spreader_for(known[0].anchors).surface
        blank = np.zeros(len(surface.xyz), int)
        weights = fresh_weights(decoder_inputs(surface, Click(blank[:1], 1, blank, blank > 0))[0].shape[1])
    values = [value.requires_grad_() for value in weights.values()]
    optimisers = [
        Muon([v for v in values if v.ndim == 2], Settings(minutes=minutes, weight_decay=0.03), torch.float32),
        torch.optim.AdamW([v for v in values if v.ndim == 1], weight_decay=0),
    ]
    new, losses = stream(groups, weights), []
    seen = [next(new) for _ in range(10 * BATCH)]
    start = time.process_time()
    while (done := (time.process_time() - start) / (60 * minutes)) < 1:
        seen += [next(new) for _ in range(NEW_IN_A_BATCH)]
        # Later examples come from a better decoder, and have been used less often.
        loss = loss_of(weights, [seen[int(share**0.5 * len(seen))] for share in rng.random(BATCH)])
        losses.append(loss.item())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(values, 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(1, 0.05 + 50 * done, 1.5 * (1 - done))
            optimiser.step()
            optimiser.zero_grad()
        if len(losses) % 300 == 0:
            print(f"{done:4.0%} {len(seen)} clicks, loss {np.mean(losses[-300:]):.3f}", flush=True)
    np.savez(WEIGHTS_FILE, **{name: value.detach().numpy() for name, value in weights.items()})


if __name__ == "__main__":
    cyclopts.App(default_command=main)()
