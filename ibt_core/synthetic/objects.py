"""Each kind of object as named surfaces with random proportions: Y up and facing +X, as in ShapeNet."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ibt_core.synthetic.surfaces import blade, curve, lathe, slab, tube

Surfaces = Iterator[tuple[str, np.ndarray]]


def chair(rng: Generator) -> Surfaces:
    depth, width, height, back, lean = rng.uniform(
        [0.44, 0.46, 0.40, 0.44, 0.08], [0.52, 0.56, 0.47, 0.58, 0.2]
    )
    x, z, splay = depth / 2 - 0.035, width / 2 - 0.03, rng.uniform(1.0, 1.2)
    yield "seat", slab((0, height, 0), (depth, rng.uniform(0.04, 0.07), width), corners=0.25)
    foot = np.array([-x, height + 0.035, 0])
    rise = back * np.array([-np.sin(lean), np.cos(lean), 0])
    if rng.random() < 0.5:
        yield "back", slab(foot + rise / 2, (0.04, back, width), lean=lean)
    else:
        yield "back", slab(foot + rise * 0.87, (0.035, back * 0.26, width), lean=lean)
        for offset in np.linspace(-z, z, rng.integers(4, 7)):
            start = foot + np.array([0, 0, offset])
            yield "back", tube(curve(start, start + rise * 0.75), 0.016)
    has_arms = rng.random() < 0.7
    for side in (-z, z):
        for end in (-x, x):
            yield "leg", tube(curve((end, height - 0.03, side), (end * splay, 0, side * splay)), 0.026, 0.017)
        if has_arms:
            out, top = side * 1.12, height + 0.23
            elbow = (x + 0.02, top, out)
            yield (
                "arm",
                tube(curve((-x - 0.02, top, out), elbow, elbow, elbow, (x, height + 0.03, out)), 0.021),
            )


def table(rng: Generator) -> Surfaces:
    height, depth, width = rng.uniform([0.55, 0.65, 1.0], [0.75, 0.85, 1.4])
    if rng.random() < 0.3:
        yield "top", slab((0, height, 0), (width * 0.8, 0.04, width * 0.8), corners=1)
        stand = curve((0.28, 0), (0.02, 0.03), (0.03, 0.1), (0.03, height * 0.8), (0.07, height - 0.02))
        yield "leg", lathe([(0, 0), *stand])
        return
    yield "top", slab((0, height, 0), (depth, 0.045, width))
    splay = rng.uniform(1.0, 1.15)
    for x in (0.08 - depth / 2, depth / 2 - 0.08):
        for z in (0.1 - width / 2, width / 2 - 0.1):
            yield "leg", tube(curve((x, height - 0.025, z), (x * splay, 0, z * splay)), 0.042, 0.026)


def lamp(rng: Generator) -> Surfaces:
    height, shade, radius, taper, base = rng.uniform(
        [0.85, 0.26, 0.2, 0.5, 0.14], [1.1, 0.34, 0.27, 0.8, 0.19]
    )
    yield "base", lathe([(0, 0), (base, 0), *curve((base, 0.025), (base * 0.4, 0.03), (0.02, 0.06))])
    swell, top = rng.uniform(0.02, 0.11), height - shade
    yield "pole", lathe(curve((0.02, 0.06), (swell, top * 0.3), (0.012, top * 0.6), (0.016, top + 0.02)))
    waist = radius * (1 + taper) / 2 * rng.uniform(0.85, 1.05)
    yield "shade", lathe(curve((radius, top), (waist, top + shade / 2), (radius * taper, height)))


def mug(rng: Generator) -> Surfaces:
    height, radius, taper, reach = rng.uniform([0.85, 0.36, 0.8, 0.38], [1.05, 0.44, 1.0, 0.48])
    wall = curve((radius * taper, 0), (radius, height * 0.3), (radius, height))
    inside = wall[::-1] * [0.92, 0.95] + [0, 0.05 * height]
    yield "body", lathe([(0, 0), *wall, *inside, (0, 0.05 * height)])
    top, bottom = height * 0.8, height * 0.22
    out = radius + reach
    yield (
        "handle",
        tube(
            curve((0, top, radius), (0, top + 0.1, out), (0, bottom, out), (0, bottom, radius * 0.95)), 0.048
        ),
    )


def plant(rng: Generator) -> Surfaces:
    height = rng.uniform(0.7, 1.0)
    stem = curve((0, 0, 0), (rng.uniform(-0.05, 0.05), height / 2, 0), (rng.uniform(-0.05, 0.05), height, 0))
    yield "stem", tube(stem, 0.024, 0.013)
    angle = rng.uniform(0, 2 * np.pi)
    for joint in np.linspace(7, len(stem) - 1, rng.integers(4, 7)).astype(int):
        angle += rng.uniform(2.2, 3.2)
        out, up = np.array([np.cos(angle), 0, np.sin(angle)]), np.array([0, 1, 0])
        start, length = stem[joint] + 0.015 * out, rng.uniform(0.45, 0.7)
        tip = start + length * (out + rng.uniform(-0.1, 0.4) * up)
        yield (
            "leaf",
            blade(curve(start, start + length * (0.35 * out + 0.75 * up), tip), rng.uniform(0.07, 0.11)),
        )
