"""A large scan's arrays in temporary files, which the window and its children map and never copy.

The window draws from its own small form of the points, so it reads hardly any of these pages.
"""

import mmap
import multiprocessing
import os
import shutil
import tempfile
import uuid
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

_LEAST_BYTES = 4_000_000
_PREFIX = "ibt-studio-scans-"
_open: weakref.WeakValueDictionary[Path, np.memmap] = weakref.WeakValueDictionary()


def new_folder() -> tempfile.TemporaryDirectory[str]:
    """For one window. It also removes the folders of windows that were killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        owner = folder.name.removeprefix(_PREFIX).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
    return tempfile.TemporaryDirectory(prefix=f"{_PREFIX}{os.getpid()}-", ignore_cleanup_errors=True)


def to_file(array: np.ndarray, folder: Path) -> np.ndarray:
    """The array, read-only, in a file of `folder`. It stays in memory if it is small or the disk is full."""
    if array.nbytes < _LEAST_BYTES or array.dtype.kind not in "biuf":
        return array
    path = folder / f"{uuid.uuid4().hex}.npy"
    try:
        np.save(path, array)
        return _map(path)
    except OSError:
        _remove(path)
        return array


def by_reference(value: object) -> Any:
    """As `Pickler.reducer_override`: a whole mapped array crosses as its path."""
    if isinstance(value, np.memmap) and isinstance(value.base, mmap.mmap):
        path = Path(str(value.filename))
        # Systems clear old temporary files, but what is mapped stays readable.
        return (_map, (path,)) if path.exists() else (np.asarray, (np.asarray(value),))
    return NotImplemented


def _map(path: Path) -> np.memmap:
    if (array := _open.get(path)) is None:
        array = _open[path] = np.load(path, mmap_mode="r")
        if multiprocessing.parent_process() is None:
            # A call holds its arguments until it ends, so no child is left with the path of a lost file.
            weakref.finalize(array, _remove, path)
    return array


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
