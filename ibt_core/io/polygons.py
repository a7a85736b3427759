"""Faces of any number of corners, and the triangles that stand for them."""

from collections.abc import Iterator

import numpy as np

from ibt_core.cloud import Cloud, Lists
from ibt_core.io.checks import FormatError


def as_lists(rows: np.ndarray | Lists) -> Lists:
    """(n, width) rows as lists of one length."""
    return rows if isinstance(rows, Lists) else Lists(np.full(len(rows), rows.shape[1]), rows.reshape(-1))


def each_list(lists: Lists) -> Iterator[list[float]]:
    values, end = lists.values.tolist(), 0
    for count in lists.counts.tolist():
        end += count
        yield values[end - count : end]


def triangles(polygons: np.ndarray | Lists) -> np.ndarray:
    """(F, 3) int32: a fan over each polygon."""
    if isinstance(polygons, np.ndarray) and polygons.shape[1] == 3:
        return polygons.astype(np.int32, copy=False)
    lists = as_lists(polygons)
    counts = lists.counts.astype(np.int64)
    fans = np.maximum(counts - 2, 0)
    first = np.repeat(np.cumsum(counts) - counts, fans)
    step = np.arange(len(first)) - np.repeat(np.cumsum(fans) - fans, fans)
    return lists.values[np.stack([first, first + step + 1, first + step + 2], axis=1)].astype(np.int32)


def set_faces(cloud: Cloud, polygons: np.ndarray | Lists) -> None:
    """Give a cloud that has just been read its faces, if there are any."""
    lists = as_lists(polygons)
    if lists.counts.max(initial=0) < 3:
        return
    outside = lists.values[~((lists.values >= 0) & (lists.values < len(cloud.xyz)))]
    if len(outside):
        raise FormatError(f"is damaged: a face uses vertex {outside[0]}, but there are {len(cloud.xyz):,}")
    cloud.faces = triangles(polygons)
    cloud.source.polygons = lists if (lists.counts != 3).any() else None


def faces_to_write(cloud: Cloud) -> np.ndarray | Lists | None:
    """The file's own polygons while they still match `cloud.faces`; otherwise those triangles."""
    polygons = cloud.source.polygons
    if polygons is not None and cloud.faces is not None and np.array_equal(triangles(polygons), cloud.faces):
        return polygons
    return cloud.faces
