"""Labels in a file of their own: ShapeNet's `.seg`, SemanticKITTI's `.label`, Semantic3D's `.labels`."""

from pathlib import Path

import numpy as np

from ibt_core.io.checks import FormatError, blaming
from ibt_core.io.columns import Columns
from ibt_core.io.npz import open_arrays
from ibt_core.io.records import load_lines
from ibt_core.io.table import read_table
from ibt_core.progress import no_progress

SUFFIXES = (".seg", ".label", ".labels")
_FOLDERS = ("points_label", "labels")
_QUICK_BYTES = 1 << 20


def find_label_file(scan: Path) -> Path | None:
    """The file with the scan's stem in its own folder, or in `points_label/` or `labels/` next to it."""
    stem, folder = scan.stem, scan.absolute().parent
    for place in (folder, *(folder.parent / name for name in _FOLDERS)):
        for suffix in SUFFIXES:
            if (path := place / f"{stem}{suffix}").is_file():
                return path
    return None


def scan_of(label_file: Path) -> Path | None:
    """The KITTI or ShapeNet scan that a label file belongs to."""
    folder = label_file.absolute().parent
    places = (folder, folder.parent / "velodyne", folder.parent / "points")
    scans = (place / f"{label_file.stem}{suffix}" for place in places for suffix in (".bin", ".pts", ".txt"))
    return next((scan for scan in scans if scan.is_file()), None)


def read_label_file(path: Path, count: int) -> Columns:
    """(count,) arrays, the labels first: SemanticKITTI's `semantic` and `instance`, or else `label`."""
    with blaming(path, "a file of labels"):
        columns = _columns(path, count)
        found = len(next(iter(columns.values())))
        if found != count:
            raise FormatError(f"holds {found:,} labels, but the scan has {count:,} points")
    return columns


def _columns(path: Path, count: int) -> Columns:
    size = path.stat().st_size
    with path.open("rb") as stream:
        head = stream.read(_QUICK_BYTES)
    if not head.strip():
        raise FormatError("is empty")
    if path.suffix.lower() in (".npy", ".npz"):
        with open_arrays(path) as arrays:
            name = next((name for name in arrays if "label" in name), next(iter(arrays)))
            values = arrays[name][()]
        if values.size != max(values.shape, default=0):
            raise FormatError(f"holds an array of shape {values.shape}, not one label for each point")
        return {"label": values.reshape(-1)}
    if path.suffix.lower() == ".bin" and size == count:
        return {"label": np.fromfile(path, np.uint8)}  # nuScenes-lidarseg
    if path.suffix.lower() == ".label" and (b"\0" in head or head.translate(None, b"0123456789.-+e \t\r\n")):
        if size % 4:
            raise FormatError("is cut off: its size is not a multiple of 4 bytes")
        packed = np.fromfile(path, "<u2").reshape(-1, 2)
        return {"semantic": packed[:, 0].copy(), "instance": packed[:, 1].copy()}
    if size == len(head):
        try:
            plain = load_lines(head.splitlines(), np.int32, ndmin=2)
            if plain.size == count and 1 in plain.shape:
                return {"label": plain.reshape(-1)}
        except ValueError:
            pass  # A header, decimals or another encoding: the reader of tables knows them all.
    columns = read_table(path, no_progress, least=1).columns
    if len(columns) > 2:
        raise FormatError(f"has {len(columns)} columns, not one of labels")
    return {"label": list(columns.values())[-1]}


def write_kitti_labels(path: Path, semantic: np.ndarray, instance: np.ndarray | None) -> None:
    packed = np.zeros((len(semantic), 2), "<u2")
    packed[:, 0] = semantic
    packed[:, 1] = 0 if instance is None else instance
    packed.tofile(path)
