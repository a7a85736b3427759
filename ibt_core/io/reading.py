"""Opening a scan: its points, what was written beside it, and its labels."""

import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.errors import FileError
from ibt_core.io import annotation, companions, label_files, saved_labels
from ibt_core.io.checks import FormatError, blaming
from ibt_core.io.formats import FORMATS, Format, Request, format_of
from ibt_core.io.labels import find_label_field, label_fields, legend_of, with_labels
from ibt_core.parts import Part
from ibt_core.progress import Progress, no_progress

_FOREIGN = {
    **dict.fromkeys((b"\x80\x02", b"\x80\x03", b"\x80\x04\x95", b"\x80\x05\x95"), "a pickle"),
    **dict.fromkeys((b"\x89PNG", b"\xff\xd8\xff\xe0"), "a picture"),
    b"\x1f\x8b\x08": "a gzip archive",
    b"version https://git-lfs": "a Git LFS pointer",
    b"<!DOCTYPE": "a web page",
    b"%PDF-": "a PDF document",
}


def read_cloud(
    path: str | os.PathLike[str],
    *,
    shape: int | None = None,
    label_field: str | None = None,
    xyz_columns: Sequence[str | int] | None = None,
    saved: bool = True,
    progress: Progress = no_progress,
    preview: Callable[[np.ndarray], None] | None = None,
) -> Cloud:
    """Every point of a scan, with its fields and labels.

    `shape` picks one, from 0, in a file of many. `label_field` names the field of labels, or is "none".
    `xyz_columns` are three names or positions from 0. Labels saved beside the scan come before those in it,
    unless `saved` is false or `label_field` is given. The slow formats show `preview` each (n, 3) block of
    coordinates as they read it.
    """
    path = Path(path)
    label_file = None
    if path.suffix.lower() in label_files.SUFFIXES and path.is_file():
        label_file, scan = path, label_files.scan_of(path)
        if scan is None:
            raise FileError(path, "holds labels and no points. Open the scan that it belongs to")
        path = scan
    cloud = read_points(path, Request(shape, xyz_columns, progress, preview))
    companions.add_fields(cloud, path)
    chosen = _annotate(cloud, path)
    beside = _add_label_file(cloud, path, label_file, needed=label_field is None and chosen is None)
    if label_file is not None:
        chosen, saved = next(iter(cloud.source.beside), chosen), False
        cloud.fields, cloud.source.beside = label_fields(cloud), {}
    if label_field is not None:
        return with_labels(cloud, label_field)
    cloud = with_labels(cloud, chosen or find_label_field(cloud))
    if beside and cloud.label_field in cloud.source.beside:
        cloud.notes += (f"The labels come from {beside.name}.",)
    for name in cloud.legends:
        if name != cloud.label_field and legend_of(cloud, name).predicted:
            cloud.notes += (f"It also holds a prediction, in the field {name}.",)
    return _with_saved_labels(cloud, path) if saved else cloud


def read_points(path: Path, request: Request) -> Cloud:
    """What the file itself holds, with no labels chosen."""
    entry = _checked_format(path)
    with blaming(path, f"a valid {entry.name} file"):
        if request.shape and not entry.holds_shapes:
            raise FormatError(f"holds one shape, so it has no shape {request.shape}")
        cloud: Cloud = entry.load().read(path, request)
        if request.xyz_columns is not None and not cloud.source.axes_chosen:
            raise FormatError(f"x, y and z cannot be chosen in the format {entry.name}")
        if not len(cloud.xyz):
            raise FormatError("holds no points")
        if not (np.isfinite(cloud.xyz[0]).all() or np.isfinite(cloud.xyz).all(axis=1).any()):
            raise FormatError(
                f"holds no valid point: none of its {len(cloud.xyz):,} rows has a finite x, y and z"
            )
    cloud.path, cloud.source.format = path, entry.name
    return cloud


def count_shapes(path: str | os.PathLike[str]) -> int:
    """How many shapes a file holds, without reading them. It is 1 for every format that cannot hold many."""
    path = Path(path)
    if path.suffix.lower() in label_files.SUFFIXES or not format_of(path).holds_shapes:
        return 1
    entry = _checked_format(path)
    with blaming(path, f"a valid {entry.name} file"):
        return int(entry.load().count(path))


def read_labels(path: str | os.PathLike[str], count: int) -> tuple[np.ndarray, tuple[Part, ...]]:
    """(count,) labels and their parts from saved labels, a file of labels alone, or a labelled scan."""
    path = Path(path)
    if path.name.lower().endswith(saved_labels.SUFFIX):
        kept = saved_labels.load_labels(path)
        labels, parts = kept.labels, kept.parts
    else:
        cloud = _labelled(path, count)
        if cloud.labels is None:
            raise FileError(path, "holds no labels")
        labels, parts = cloud.labels, cloud.parts
    if len(labels) != count:
        raise FileError(path, f"holds {len(labels):,} labels, but the scan has {count:,} points")
    return labels, parts


def _labelled(path: Path, count: int) -> Cloud:
    """A scan, with its prediction as its labels if it has one; or a stand-in for a file of labels alone."""
    scan_error = None
    nuscenes = path.suffix.lower() == ".bin" and path.is_file() and path.stat().st_size == count
    if path.suffix.lower() not in label_files.SUFFIXES and not nuscenes:
        try:
            cloud = read_cloud(path)
            predictions = [name for name in label_fields(cloud) if legend_of(cloud, name).predicted]
            unsaved = cloud.label_field in label_fields(cloud)
            return with_labels(cloud, predictions[-1]) if predictions and unsaved else cloud
        except FileError as error:
            scan_error = error
    try:
        columns = label_files.read_label_file(path, count)
    except FileError as error:
        raise (error if scan_error is None or "labels, but" in error.cause else scan_error) from None
    return with_labels(Cloud(np.empty((0, 3)), columns, path=path), next(iter(columns)))


def _checked_format(path: Path) -> Format:
    """The format by suffix, once it is clear that the file is there and is not plainly something else."""
    with blaming(path, "a scan"):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise FormatError("is a folder, not a file" if path.is_dir() else "is not a plain file")
        if path.name.lower().endswith((saved_labels.SUFFIX, companions.FIELDS_SUFFIX)):
            raise FormatError("holds labels and no points. Open the scan beside it")
        if not status.st_size:
            raise FormatError("is empty")
        with path.open("rb") as stream:
            head = stream.read(32)
        foreign = next((kind for magic, kind in _FOREIGN.items() if head.startswith(magic)), None)
        # Raw floats and STL's free header may begin with any two or three bytes.
        if foreign == "a pickle" and path.suffix.lower() in (".bin", ".stl"):
            foreign = foreign if path.read_bytes()[-1:] == b"." else None
        if foreign == "a pickle":
            raise FormatError("is a Python pickle, which is never opened as it could run code")
        if foreign:
            raise FormatError(f"is {foreign}, not a scan")
        entry = format_of(path)
        for other in FORMATS:
            whole_word = other.name != "PLY" or head[3:4] in b"\r\n"
            if other.magic and head.startswith(other.magic) and whole_word and other.module != entry.module:
                if other.name == "NPZ":
                    raise FormatError(f"is a zip archive (NPZ, Excel or other), not {entry.name}")
                raise FormatError(
                    f"holds {other.name}, not {entry.name}. Give it the suffix {other.suffixes[0]}"
                )
    return entry


def _annotate(cloud: Cloud, path: Path) -> str | None:
    """Apply what we once wrote about this file, and give the field that it names as the labels."""
    source = cloud.source
    with blaming(path, "a scan"):
        written = annotation.from_comments(source.comments) or companions.read_annotation(path)
    source.comments = tuple(comment for comment in source.comments if not annotation.is_annotation(comment))
    if written is None:
        return None
    if written.shapes and (cloud.shape or 0) < len(written.shapes):
        written = written.shapes[cloud.shape or 0]
    unnamed = [name for name in source.columns if name in cloud.fields]
    if written.columns and not source.named and len(written.columns) == len(unnamed):
        names = dict(zip(unnamed, written.columns, strict=True))
        cloud.fields = {names.get(name, name): values for name, values in cloud.fields.items()}
        source.columns = tuple(names.get(name, name) for name in source.columns)
    cloud.legends, source.crs = written.legends, source.crs or written.crs
    cloud.category, cloud.up = written.category, written.up or cloud.up
    return written.labels if written.labels in cloud.fields else None


def _add_label_file(cloud: Cloud, path: Path, given: Path | None, needed: bool) -> Path | None:
    found = given or (label_files.find_label_file(path) if cloud.shape is None else None)
    if found is None:
        return None
    try:
        columns = label_files.read_label_file(found, len(cloud.xyz))
    except FileError as error:
        if given or (needed and find_label_field(cloud) is None):
            raise
        cloud.notes += (f"{found.name} is not used: it {error.cause}.",)
        return None
    # The same labels may be both in a field and beside the scan, once it has been written back.
    labels = next(iter(columns.values()))
    if not any(np.array_equal(labels, values) for values in cloud.fields.values()):
        cloud.source.beside = {
            name if name not in cloud.fields else found.name: v for name, v in columns.items()
        }
    return found


def _with_saved_labels(cloud: Cloud, path: Path) -> Cloud:
    sidecar = saved_labels.saved_labels_path(path, cloud.shape)
    if not sidecar.is_file():
        return cloud
    kept = saved_labels.load_labels(sidecar)
    if len(kept.labels) != len(cloud.xyz) or kept.fingerprint != saved_labels.fingerprint(cloud.xyz):
        note = f"{sidecar.name} was saved for other coordinates, so its labels are not used."
        return replace(cloud, notes=(*cloud.notes, note))
    instead = f", not from {cloud.label_field}" if cloud.label_field else ""
    notes = [note for note in cloud.notes if not note.startswith("The labels come from")]
    return replace(
        cloud,
        labels=kept.labels,
        origins=kept.origins,
        parts=kept.parts,
        label_field=sidecar.name,
        category=kept.category or cloud.category,
        done=kept.done,
        notes=(*notes, f"The labels come from {sidecar.name}{instead}."),
    )
