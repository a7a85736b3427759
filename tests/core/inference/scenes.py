"""Synthetic landscapes and streets. The bundled banks keep seeds below 80 as shapes that are no object."""

import numpy as np


def make_scene(seed, points=6000):
    """(points, 3) rolling ground with trees and buildings, Z up, in metres."""
    rng = np.random.default_rng(seed)
    size = rng.uniform(40, 300) * np.array([1, rng.choice([1, rng.uniform(0.15, 1)])])
    xy = rng.random((points, 2)) * size
    waves = rng.normal(0, 5 / size[0], (2, 6))
    ground = np.sin(xy @ waves + rng.uniform(0, 7, 6)).sum(1) * size[0] * rng.uniform(0, 0.15) ** 2
    height = np.zeros(points)
    tallest = rng.uniform(8, 30)
    for _ in range(int(rng.choice([0, 0.1, 0.5, 2]) * size.prod() / 80)):
        crown = 1 - (np.linalg.norm(xy - rng.random(2) * size, axis=1) / rng.uniform(2, 7)) ** 2
        height = np.maximum(height, np.sqrt(crown.clip(0)) * tallest * rng.uniform(0.5, 1))
    height *= np.where(rng.random(points) < 0.15, 0, rng.beta(rng.uniform(1.5, 5), 1, points))
    for _ in range(rng.choice([0, 0, 4, 12])):
        centre, half = rng.random(2) * size, rng.uniform(0.04, 0.12, 2) * size[0]
        offset = (xy - centre) / half
        outward = np.abs(offset).max(1)
        roof = tallest * rng.uniform(0.3, 1)
        wall = (outward < 1) & (rng.random(points) < 0.5)
        height[outward < 1] = roof
        xy[wall] = centre + offset[wall] / outward[wall, None] * half
        height[wall] = roof * rng.random(wall.sum())
    return np.column_stack([xy, ground + height])
