"""Puts a prepared cloud on disk: in its format's file, and beside it whatever that cannot hold."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud, Legend
from ibt_core.errors import FileError
from ibt_core.fields import is_unnamed
from ibt_core.io import companions, label_files
from ibt_core.io.annotation import Annotation, is_annotation
from ibt_core.io.atomic import atomic_path
from ibt_core.io.checks import FormatError
from ibt_core.io.columns import Columns, exactly_as
from ibt_core.io.formats import Request, Stored
from ibt_core.io.labels import as_ids, find_label_field, legend_of
from ibt_core.io.new_labels import Draft
from ibt_core.io.reading import read_points
from ibt_core.progress import Progress


def annotation_of(cloud: Cloud) -> Annotation:
    """What must be said about a prepared cloud for it to open again as it is."""
    legends = {name: legend for name, legend in cloud.legends.items() if legend != Legend()}
    chosen = cloud.label_field
    if chosen and (legend_of(cloud, chosen).predicted or (not legends and _is_obvious(cloud, chosen))):
        chosen = None
    annotation = Annotation(legends, chosen, cloud.category, crs=cloud.source.crs)
    return replace(annotation, up=cloud.up) if annotation != Annotation() else annotation


def _is_obvious(cloud: Cloud, field: str) -> bool:
    """Whether a reader would take this field for the labels without being told."""
    return find_label_field(replace(cloud, legends={})) == field


def _make_folder(path: Path) -> None:
    """Make ready to write the file `path`."""
    if path.is_dir():
        raise FileError(path, "is a folder. Give the name of a file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}") from error


def store(path: Path, draft: Draft, progress: Progress) -> tuple[Path, ...]:
    """The paths written. Every file is complete before any replaces an old one."""
    if draft.target.name == "STL":
        _unweld(draft)
    cloud, target, notes = draft.cloud, draft.target, draft.notes
    annotation = annotation_of(
        replace(cloud, source=replace(cloud.source, crs=None)) if _keeps_crs(draft) else cloud
    )
    comments = tuple(line for comment in cloud.source.comments for line in comment.splitlines() or [""])
    commented = replace(cloud, source=replace(cloud.source, comments=(*comments, *annotation.to_comments())))
    _make_folder(path)
    paths = [path]
    with ExitStack() as files:

        def beside(other: Path) -> Path:
            paths.append(other)
            return files.enter_context(atomic_path(other))

        scan = files.enter_context(atomic_path(path))
        stored = _copy_original(scan, draft) or target.load().write(scan, commented, progress)
        notes += stored.notes
        left = {name: values for name, values in cloud.fields.items() if name not in stored.fields}
        faces = None if stored.faces else cloud.faces
        if target.name == "KITTI":
            _add_kitti_labels(path, cloud, left, beside)
        if left or faces is not None:
            xyz = read_points(scan, Request()).xyz
            if len(xyz) != len(cloud.xyz):
                raise FormatError(
                    f"cannot be written: as {target.name}, it would not open with the same points"
                )
            companions.write_fields(beside(companions.fields_path(path)), left, faces, xyz)
            what = ", ".join([*left, *(["faces"] if faces is not None else [])])
            notes.append(
                f"{target.name} cannot hold {what}: see {paths[-1].name}, which opens with the scan."
            )
        if not stored.names and not all(map(is_unnamed, stored.fields)):
            annotation.columns = list(stored.fields)
        if not stored.comments and annotation != Annotation():
            beside(companions.annotation_path(path)).write_text(annotation.to_json(indent=1) + "\n")
    for stale in {companions.fields_path(path), companions.annotation_path(path)} - set(paths):
        stale.unlink(missing_ok=True)
    if comments and not (stored.comments or stored.kept_comments):
        notes.append(f"The comments are left out, as a {path.suffix} file has no place for them.")
    if cloud.source.arrays and not stored.arrays:
        notes.append(
            f"{target.name} cannot hold arrays that are not per point: {', '.join(cloud.source.arrays)}."
        )
    return tuple(paths)


def store_shapes(path: Path, drafts: Sequence[Draft]) -> None:
    clouds = [draft.cloud for draft in drafts]
    annotations = [annotation_of(cloud) for cloud in clouds]
    alike = all(annotation == annotations[0] for annotation in annotations)
    annotation = annotations[0] if alike else Annotation(shapes=annotations)
    _make_folder(path)
    with atomic_path(path) as scan:
        drafts[0].target.load().write_shapes(
            scan, clouds, (*clouds[0].source.comments, *annotation.to_comments())
        )


def _keeps_crs(draft: Draft) -> bool:
    return draft.target.name == "LAS" and "header" in draft.cloud.source.own


def _copy_original(scan: Path, draft: Draft) -> Stored | None:
    """Copy a file whose labels go beside it, if it still holds just this cloud.

    That keeps what we never read: an E57's pictures and poses, a mesh's materials and textures.
    """
    cloud = draft.cloud
    if draft.target.holds_labels or draft.target.name == "KITTI" or not draft.native or cloud.path is None:
        return None
    try:
        original = read_points(cloud.path, Request())
    except FileError:
        original = None
    if (
        original is not None
        and not (draft.painted or any(map(is_annotation, original.source.comments)))
        and _same(original.xyz, cloud.xyz)
        and (original.faces is None or _same(original.faces, cloud.faces))
        and all(_same(values, cloud.fields.get(name)) for name, values in original.fields.items())
    ):
        shutil.copyfile(cloud.path, scan)
        return Stored(original.fields, kept_comments=True, faces=original.faces is not None)
    # A file with our own annotation in it came from our writer, which can make it again.
    if original is None or not any(map(is_annotation, original.source.comments)):
        draft.notes.append(
            "It is written anew, without the original's materials, pictures or separate scans."
        )
    return None


def _same(first: np.ndarray, second: np.ndarray | None) -> bool:
    return second is not None and np.array_equal(first, second, equal_nan=True)


def _unweld(draft: Draft) -> None:
    """Give each triangle three points of its own."""
    cloud = draft.cloud
    if cloud.faces is None:
        raise FormatError("cannot be written: STL holds only triangles, and this scan has none. Use PLY")
    corners = cloud.faces.reshape(-1)
    if not np.array_equal(corners, np.arange(len(cloud.xyz))):
        fields = {name: values[corners] for name, values in cloud.fields.items()}
        faces = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
        draft.cloud = replace(cloud, xyz=cloud.xyz[corners], fields=fields, faces=faces)
        draft.notes.append(
            f"STL shares no vertices: the {len(cloud.xyz):,} points become {len(corners):,} corners."
        )


def _add_kitti_labels(path: Path, cloud: Cloud, left: Columns, beside: Callable[[Path], Path]) -> None:
    """Write SemanticKITTI's `.label` where the labels fit it, and take what it says in full out of `left`."""
    if cloud.label_field is None:
        return
    semantic = exactly_as(as_ids(cloud.fields[cloud.label_field])[0], ["u2"])
    instance = exactly_as(left["instance"], ["u2"]) if "instance" in left else None
    if semantic is None:
        return
    label_files.write_kitti_labels(beside(path.with_suffix(".label")), semantic, instance)
    if cloud.label_field == "semantic" and instance is not None:
        del left["semantic"], left["instance"]
