"""A checkpoint's own check for unfamiliar scans. It must work for a handful of scans of one kind."""

from dataclasses import replace

import numpy as np

from ibt_core.familiarity import FALSE_ALARMS, Bank, build_bank

# The least similarity among a few scans, most of them trained on, is well above that among many new ones.
_MARGIN_FOR_FEW = 0.6


def plain_solids(points: int) -> np.ndarray:
    """(3, points, 3) float32 in the unit ball: the surfaces of a pebble, a plate and a rod."""
    cube = np.random.default_rng(0).uniform(-1, 1, (points, 3))
    ball, box = cube / np.linalg.norm(cube, axis=1)[:, None], cube / abs(cube).max(1)[:, None]
    solids = np.stack([ball * [1, 0.8, 0.6], box * [1, 0.7, 0.05], box * [1, 0.12, 0.08]])
    return (solids / np.linalg.norm(solids, axis=2).max(1)[:, None, None]).astype(np.float32)


def checkpoint_bank(known: np.ndarray, held_out: np.ndarray, solids: np.ndarray, categories: int) -> Bank:
    """From the (n, 1024) features of training scans, of validation scans and of `plain_solids`.

    Seen from their own mean, shapes of one kind point every way. So the solids count as one more category.
    """
    bank = build_bank(known, held_out, (categories * known.mean(0) + solids.mean(0)) / (categories + 1))
    if len(held_out) * FALSE_ALARMS < 1:
        # A lone scan has no other to be compared with, and comes out at -1.
        bank = replace(
            bank, threshold=np.array(max(_MARGIN_FOR_FEW * float(bank.threshold), 0.1), np.float32)
        )
    return bank
