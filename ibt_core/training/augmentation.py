"""Augmentation of a whole batch on its device. Only its 3 x 3 matrices are worked out on the CPU."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ibt_core.geometry.frame import axis_vector
from ibt_core.runs.settings import Settings
from ibt_core.training.batches import Batch

_MOST_NOISE = 0.015
_STRAY_SHARE = 0.01
_DEEPEST_CUT = 0.3
_VIEW_DEPTH = 0.1


def augment(batch: Batch, settings: Settings) -> Batch:
    """From a batch with points to spare, one of `settings.points` framed as `predict` would frame it."""
    xyz, labels, category, up = batch
    count, device = len(xyz), xyz.device

    def chance(share: float) -> Tensor:
        return torch.rand(count, 1, device=device) < share

    kept = torch.ones_like(labels, dtype=torch.bool)
    if settings.views:
        kept &= ~chance(settings.views) | _visible(xyz)
    if settings.cuts:
        kept &= ~chance(settings.cuts) | _uncut(xyz)
    rows = _spread_over(kept | (kept.sum(1, keepdim=True) < 16), settings.points)
    xyz, labels = xyz.take_along_dim(rows[:, :, None], 1), labels.gather(1, rows)

    xyz = xyz @ _stretches(count, settings).to(device)
    if settings.bend:
        waves = xyz @ (2 * torch.randn(count, 3, 3, device=device))
        waves += 2 * math.pi * torch.rand(count, 1, 3, device=device)
        xyz = xyz + settings.bend * torch.rand(count, 1, 1, device=device) * waves.sin()
    noise = _MOST_NOISE * chance(settings.noise) * torch.rand(count, 1, device=device)
    xyz = xyz + noise[:, :, None] * torch.randn_like(xyz)

    xyz = xyz - xyz.mean(1, keepdim=True)
    axes = _axes(xyz, settings)
    axes = (axes @ _tilts(count, settings.tilt) if settings.tilt else axes).to(device)
    xyz = xyz @ axes / xyz.norm(dim=2).amax(1).clamp(min=1e-9)[:, None, None]
    stray = chance(settings.strays) & (torch.rand(labels.shape, device=device) < _STRAY_SHARE)
    xyz = torch.where(stray[:, :, None], 1.2 * torch.rand_like(xyz) - 0.6, xyz)
    xyz += settings.shift * (2 * torch.rand(count, 1, 3, device=device) - 1)
    return Batch(xyz, labels.masked_fill(stray, -1), category, (up[:, None] @ axes)[:, 0])


def _directions(*shape: int, device: torch.device | None = None) -> Tensor:
    return functional.normalize(torch.randn(*shape, 3, device=device), dim=-1)


def _visible(xyz: Tensor) -> Tensor:
    """(B, n): the points near the front of their cell in a coarse depth image, seen from a random side."""
    ahead, other = _directions(2, len(xyz), device=xyz.device)
    across = functional.normalize(torch.linalg.cross(ahead, other), dim=1)
    view = xyz @ torch.stack([across, torch.linalg.cross(ahead, across), ahead], 2)
    side = max(round(math.sqrt(xyz.shape[1]) / 1.5), 2)
    cells = ((view[:, :, :2] + 1) * (side / 2)).long().clamp(0, side - 1)
    cells, depth = cells[:, :, 0] * side + cells[:, :, 1], view[:, :, 2]
    front = xyz.new_full((len(xyz), side * side), math.inf).scatter_reduce_(1, cells, depth, "amin")
    return depth <= front.gather(1, cells) + _VIEW_DEPTH


def _uncut(xyz: Tensor) -> Tensor:
    """(B, n): the points on the larger side of a random plane."""
    along = (xyz * _directions(len(xyz), 1, device=xyz.device)).sum(2)
    low, high = along.aminmax(dim=1, keepdim=True)
    return along <= high - _DEEPEST_CUT * torch.rand_like(high) * (high - low)


def _spread_over(kept: Tensor, count: int) -> Tensor:
    """(B, count) places at equal steps through the (B, n) kept ones."""
    ends = kept.cumsum(1)
    total = ends[:, -1:]
    offset = (torch.rand(len(kept), 1, device=kept.device) * total).long().minimum(total - 1)
    steps = (torch.arange(count, device=kept.device) * total + offset) // count
    return torch.searchsorted(ends, steps, right=True)


def _stretches(count: int, settings: Settings) -> Tensor:
    """(count, 3, 3): along the frame's own axes if the pose is kept, and otherwise along any."""
    along = _directions(count, 3) if settings.orientation == "any" else torch.eye(3).expand(count, 3, 3)
    logs = math.log(settings.stretch) * (2 * torch.rand(count, 3, 1) - 1)
    return torch.linalg.matrix_exp(along.mT @ (logs * along))


def _tilts(count: int, degrees: float) -> Tensor:
    """(count, 3, 3) turns about any axis."""
    turns = _directions(count, 1) * math.radians(degrees) * torch.rand(count, 1, 1)
    return torch.linalg.matrix_exp(torch.linalg.cross(turns, torch.eye(3)[None]))


def _axes(centred: Tensor, settings: Settings) -> Tensor:
    """(B, 3, 3) with each scan's new axes as columns."""
    count = len(centred)
    signs = 2.0 * torch.randint(2, (count, 1, 3)) - 1
    if settings.orientation == "any":
        return torch.linalg.eigh((centred.mT @ centred).cpu()).eigenvectors.flip(2) * signs
    # Left to right is Z in ShapeNet, whose up is Y, and X in ModelNet, whose up is Z.
    up = int(abs(axis_vector(settings.up)).argmax())
    sideways, ahead = (up + 1) % 3, (up + 2) % 3
    turns = torch.zeros(count, 3, 3)
    if settings.orientation == "upright":
        turns[:, sideways, ahead] = 2 * math.pi * torch.rand(count)
    axes = torch.linalg.matrix_exp(turns - turns.mT)
    if settings.mirror:
        axes[:, :, sideways] *= signs[:, :, 0]
    return axes
