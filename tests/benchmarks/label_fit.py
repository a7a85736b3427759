"""Fit the click decoder on simulated clicks, and write the weights that ship with IBT Studio.

python -m tests.benchmarks.label_fit SHAPENETPART [FOLDER...] [--minutes 10] [--resume]

It uses ShapeNetPart's `val` split, on which the bundled model was not trained, and each folder's `train`.
The simulated user clicks on the errors that the decoder itself leaves, as it improves.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cyclopts
import numpy as np
import torch

from ibt_core.folders import cache_folder
from ibt_core.labeling.cues import Click, cues
from ibt_core.labeling.decoder import BLOCKS, WEIGHTS_FILE, bundled_weights, decode
from ibt_core.labeling.spread import Spreader, spreader_for
from ibt_core.labeling.surface import Surface
from tests.benchmarks.label_simulation import RULES, Case, cases

FIRST_WIDTH, WIDTH, MESSAGE = 64, 32, 16
BATCH = 4
REPLAYS = 2
MOST_KEPT = 8000
rng = np.random.default_rng(0)


@dataclass
class Example:
    surface: Surface
    cues: np.ndarray
    click: Click
    truth: np.ndarray
    parts: int


class Averaging(torch.autograd.Function):
    """A scipy matrix times a tensor: torch's own sparse gradients are several times slower."""

    @staticmethod
    def forward(context, matrix, values):
        context.matrix = matrix
        return torch.from_numpy(matrix @ values.numpy())

    @staticmethod
    def backward(context, gradient):
        return None, torch.from_numpy(context.matrix.T @ gradient.numpy())


@dataclass
class Average:
    matrix: object

    def __matmul__(self, values):
        return Averaging.apply(self.matrix, values)


def fresh_weights(inputs: int) -> dict[str, torch.Tensor]:
    shapes = {"cues": (inputs, FIRST_WIDTH), "click": (inputs, FIRST_WIDTH), "narrow": (FIRST_WIDTH, WIDTH)}
    weights = {"cues.bias": torch.zeros(FIRST_WIDTH), "odds": torch.randn(WIDTH) * 0.05}
    for block in (f"block{number}." for number in range(BLOCKS)):
        shapes |= {block + name: (WIDTH, WIDTH) for name in ("own", "click", "out")}
        shapes |= {block + name: (MESSAGE, WIDTH) for name in ("nearby", "alike", "overall")}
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
    return replace(case, truth=truth, parts=len(ids), predicted=None)


def play(
    case: Case, spreader: Spreader, weights: dict[str, torch.Tensor]
) -> Iterator[tuple[Example, object]]:
    """One user's clicks on one scan, each with the decoder's answer. Some are strokes, or several at once."""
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
            example = Example(surface, cues(surface, click).astype(np.float16), click, truth, case.parts)
            odds = forward(weights, example)
            labels = np.where((odds.detach().numpy() > 0) & ~given, label, labels)
            labels[seeds] = label
            yield example, odds
        given = given.copy()
        given[seeds] = True


def forward(weights: dict[str, torch.Tensor], example: Example) -> torch.Tensor:
    surface, table = example.surface, torch.from_numpy(example.cues).float()
    seeds, whitened = torch.from_numpy(example.click.seeds).long(), torch.from_numpy(surface.whitened)
    return decode(weights, table, seeds, Average(surface.average), whitened)


def loss_of(example: Example, odds: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, each anchor weighed by what it does to the mIoU, plus the soft mIoU after the click."""
    labels, label, truth, parts = example.click.labels, example.click.label, example.truth, example.parts
    free = (labels != label) & ~example.click.given
    sizes = np.bincount(truth, minlength=parts), np.bincount(labels, minlength=parts)
    worth = 1 / (np.where(sizes[0] > 0, sizes[0], sizes[1]) + 10)
    wanted = truth == label
    weight = free * (worth[label] + worth[labels]) * np.where(wanted | (truth == labels), 1, 0.2) / parts
    weight /= np.sqrt(weight[wanted].sum() + 0.005)
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(
        odds, torch.from_numpy(wanted).float(), torch.from_numpy(weight).float(), reduction="sum"
    )
    moved = (odds.sigmoid() * torch.from_numpy(free))[:, None]
    one_hot = torch.eye(parts)
    after, true = one_hot[labels] * (1 - moved) + one_hot[label] * moved, one_hot[truth]
    both = (after * true).sum(0)
    return entropy + 3 * (1 - ((both + 1) / (after.sum(0) + true.sum(0) - both + 1)).mean())


def stream(groups: list[tuple[list[Case], bool, float]], weights: dict[str, torch.Tensor]) -> Iterator[tuple]:
    """New examples, from several users at a time so that a batch is not all of one scan."""
    shares = np.array([share for _, _, share in groups])

    def user() -> Iterator[tuple]:
        while True:
            found, mending, _ = groups[rng.choice(len(groups), p=shares / shares.sum())]
            case = found[rng.integers(len(found))]
            yield from play(case if mending else own_parts(case), spreader_for(case.anchors), weights)

    users = [user() for _ in range(32)]
    while True:
        yield next(users[rng.integers(len(users))])


def main(
    shapenet: Path,
    *folders: Path,
    shapes: int = 934,
    minutes: float = 10,
    rate: float = 3e-3,
    resume: bool = False,
) -> None:
    torch.manual_seed(0)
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
        weights = fresh_weights(cues(surface, Click(blank[:1], 1, blank, blank > 0)).shape[1])
    values = [value.requires_grad_() for value in weights.values()]
    optimisers = [
        torch.optim.Muon(
            [v for v in values if v.ndim == 2], weight_decay=0.03, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW([v for v in values if v.ndim == 1], weight_decay=0),
    ]
    new, seen, losses = stream(groups, weights), [], []
    start = time.process_time()
    while (done := (time.process_time() - start) / (60 * minutes)) < 1:
        for _ in range(BATCH):
            example, odds = next(new)
            loss = loss_of(example, odds)
            losses.append(loss.item())
            loss.backward()
            seen.append(example)
            for old in (seen[place] for place in rng.integers(len(seen), size=REPLAYS)):
                loss_of(old, forward(weights, old)).backward()
        del seen[:-MOST_KEPT]
        torch.nn.utils.clip_grad_norm_(values, 10)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(1, 0.05 + 50 * done, 1.5 * (1 - done))
            optimiser.step()
            optimiser.zero_grad()
        if len(losses) % 1000 == 0:
            print(f"{done:4.0%} {len(losses)} clicks, loss {np.mean(losses[-1000:]):.3f}", flush=True)
    np.savez(WEIGHTS_FILE, **{name: value.detach().numpy() for name, value in weights.items()})


if __name__ == "__main__":
    cyclopts.App(default_command=main)()
