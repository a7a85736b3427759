"""The one table of formats, and what a format's module is asked and answers.

Each module has `read(path, request) -> Cloud` and `write(path, cloud, progress) -> Stored`.
"""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from ibt_core.errors import FileError
from ibt_core.progress import Progress, no_progress


@dataclass(frozen=True)
class Format:
    """A kind of file. All can be read and written."""

    name: str
    suffixes: tuple[str, ...]
    module: str
    magic: bytes = b""
    """How such a file begins, where that tells it from the others."""
    holds_labels: bool = True
    """It takes fields of any name. Otherwise, labels go in a file beside it."""
    holds_text: bool = False
    holds_shapes: bool = False
    """One file may hold many shapes. Its module also has `count(path)`."""
    flat: bool = True
    """Its fields are single columns, each named in one word."""
    colours: tuple[str, ...] = ("red", "green", "blue", "alpha")
    normals: tuple[str, ...] = ("nx", "ny", "nz")
    prefix: str = ""
    """What the name of a new field starts with."""

    @property
    def writes_shapes(self) -> bool:
        """Whether `write_shapes` takes it."""
        return self.holds_shapes and self.name != "NPY"

    def load(self) -> ModuleType:
        return import_module(f"ibt_core.io.{self.module}")


FORMATS = (
    # CloudCompare loads a PLY property by itself only if its name has this prefix.
    Format("PLY", (".ply",), "ply", b"ply", prefix="scalar_"),
    Format("PCD", (".pcd",), "pcd", b"# .PCD", flat=False, colours=("rgb",),
           normals=("normal_x", "normal_y", "normal_z")),
    Format("LAS", (".las", ".laz"), "las", b"LASF", flat=False),
    Format("E57", (".e57",), "e57", b"ASTM-E57", holds_labels=False, flat=False,
           colours=("colorRed", "colorGreen", "colorBlue", "alpha"),
           normals=("nor:normalX", "nor:normalY", "nor:normalZ")),
    Format("Text", (".xyz", ".txt", ".csv", ".tsv", ".asc", ".pts", ".xyzn", ".xyzrgb"), "text",
           holds_text=True),
    Format("PTX", (".ptx",), "ptx", holds_labels=False),
    Format("KITTI", (".bin",), "kitti", holds_labels=False),
    Format("NPY", (".npy",), "npy", b"\x93NUMPY", holds_text=True, holds_shapes=True, flat=False),
    Format("NPZ", (".npz",), "npy", b"PK\x03\x04", holds_text=True, holds_shapes=True, flat=False),
    Format("HDF5", (".h5", ".hdf5"), "hdf5", b"\x89HDF", holds_text=True, holds_shapes=True, flat=False),
    Format("OFF", (".off",), "off", holds_labels=False),
    Format("OBJ", (".obj",), "obj", holds_labels=False),
    Format("STL", (".stl",), "stl", holds_labels=False),
    Format("GLB", (".glb",), "glb", b"glTF", holds_labels=False, flat=False,
           colours=("COLOR_0",), normals=("NORMAL",)),
)  # fmt: skip
_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes}

_NOT_SCANS = re.compile(
    r"\..*|~\$.*|.*\.(labels|fields)\.npz|.*_lidarseg\.bin"
    r"|((readme|licen[cs]e|copying|changelog)([-_. ].*)?|classes|class_names|labels|categories"
    r"|synsetoffset2category|all_object_categories|(.*_)?shape_names|(.*_)?file_?list|(train|val|test)_files"
    r"|modelnet\d+_(train|test)|calib|poses|times)\.txt"
)


@dataclass(frozen=True)
class Request:
    """What the caller asks of a reader."""

    shape: int | None = None
    xyz_columns: Sequence[str | int] | None = None
    progress: Progress = no_progress
    preview: Callable[[np.ndarray], None] | None = None
    """Slow readers call it with each (n, 3) block of coordinates as they get it."""


@dataclass(frozen=True)
class Stored:
    """What a writer put in its file. The rest is written beside it."""

    fields: Collection[str]
    comments: bool = False
    """It took the comments, and so the annotation among them."""
    kept_comments: bool = False
    """It takes no new comments, but has those that it was read with."""
    faces: bool = False
    arrays: bool = False
    names: bool = True
    """False where the columns were written without their names."""
    notes: tuple[str, ...] = ()


def format_of(path: str | os.PathLike[str]) -> Format:
    """The format that a file's suffix names, in any letter case."""
    suffix = Path(path).suffix.lower()
    if suffix not in _BY_SUFFIX:
        problem = f"the suffix {suffix} is not" if suffix else "its name has no suffix"
        raise FileError(path, f"{problem} of a known format. Use one of: {' '.join(_BY_SUFFIX)}")
    return _BY_SUFFIX[suffix]


def has_format(path: Path) -> bool:
    return path.suffix.lower() in _BY_SUFFIX


def is_scan(path: str | os.PathLike[str]) -> bool:
    """Whether a file's name is that of a scan: not hidden, a file of labels, a list or a read-me."""
    name = os.fspath(path).rpartition(os.sep)[2].lower()
    return name[name.rfind(".") :] in _BY_SUFFIX and not _NOT_SCANS.fullmatch(name)
