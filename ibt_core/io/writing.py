"""Writing a scan, with labels, so that nothing is lost: in its file, or else beside it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud, Legend
from ibt_core.errors import FileError
from ibt_core.fields import is_unnamed
from ibt_core.io import companions, label_files
from ibt_core.io.annotation import Annotation
from ibt_core.io.atomic import atomic_path
from ibt_core.io.checks import FormatError
from ibt_core.io.formats import Request, Stored, format_of
from ibt_core.io.labels import as_ids, find_label_field, is_blank, label_fields, legend_of
from ibt_core.io.new_labels import Draft, extra_columns
from ibt_core.io.reading import read_cloud, read_points
from ibt_core.io.saved_labels import saved_labels_path
from ibt_core.io.translation import translated
from ibt_core.parts import Part, named_parts
from ibt_core.progress import Progress, no_progress


@dataclass(frozen=True)
class Written:
    paths: tuple[Path, ...]
    """The scan's file, then any beside it."""
    notes: tuple[str, ...] = ()
    """What the user should know, such as what the format could not hold."""
    field: str | None = None
    """The field that holds the labels."""


def write_cloud(
    path: str | os.PathLike[str],
    cloud: Cloud,
    *,
    labels: np.ndarray | None = None,
    parts: Sequence[Part] | Sequence[str] | None = None,
    confidence: np.ndarray | None = None,
    origins: np.ndarray | None = None,
    category: str | None = None,
    colours: bool = False,
    fields: Mapping[str, np.ndarray] | None = None,
    field: str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Written:
    """Write a scan in the format that the suffix names, with `labels` (N,), or else with its own.

    Labels go in a new field, unless `field` names one to replace. They count as a prediction if a model gave
    them, or by `origins` (N,), or, failing those, if they come with a `confidence` (N,). `parts` may be plain
    names for the ids 0, 1, 2... `colours` paints the points by part. `fields` are further (N, ...) arrays.
    Only with `overwrite` may the file that the cloud came from be replaced, or a prediction replace another
    file that holds ground truth.
    """
    path = Path(path)
    try:
        draft, name = prepare(path, cloud, labels, parts, confidence, origins, category, colours, field)
        extra_columns(draft, dict(fields or {}))
        if not overwrite:
            protect(path, cloud, predicted=name is not None and legend_of(draft.cloud, name).predicted)
        paths = _write(path, draft, progress)
    except FormatError as error:
        raise FileError(path, str(error)) from error
    if (saved := saved_labels_path(path)).exists() and name:
        draft.notes.append(f"The labels saved in {saved.name} still come first when this file is opened.")
    return Written(paths, tuple(draft.notes), name)


def prepare(
    path: Path,
    cloud: Cloud,
    labels: np.ndarray | None = None,
    parts: Sequence[Part] | Sequence[str] | None = None,
    confidence: np.ndarray | None = None,
    origins: np.ndarray | None = None,
    category: str | None = None,
    colours: bool = False,
    field: str | None = None,
) -> tuple[Draft, str | None]:
    """The cloud as `write_cloud` stores it in `path`, and the field that holds the labels."""
    xyz = np.asarray(cloud.xyz, np.float64)
    if xyz.ndim != 2 or xyz.shape[1] != 3 or not len(xyz):
        raise FormatError(f"cannot be written: the coordinates have shape {xyz.shape}, not (N, 3)")
    for name, values in (label_fields(cloud) | ({} if origins is None else {"origins": origins})).items():
        if len(values) != len(xyz):
            raise FormatError(f"cannot be written: {name} has {len(values):,} values for {len(xyz):,} points")
    # Labels that were saved beside the scan, or switched off, leave its own field of labels what it was.
    own = cloud.label_field if cloud.label_field in label_fields(cloud) else find_label_field(cloud)
    target = format_of(path)
    draft = Draft(translated(replace(cloud, xyz=xyz, label_field=own), target), target, [])
    name = None
    if labels is None:
        if cloud.labels is not None:
            legend = Legend(_parts(parts) or cloud.parts)
            name = draft.put_labels(cloud.labels, legend, cloud.origins if origins is None else origins, field)
    else:
        legend = getattr(labels, "legend", Legend(predicted=confidence is not None))
        legend = replace(legend, parts=_parts(parts) or legend.parts)
        # A prediction joins the scan's own labels, even those from beside it. Other labels succeed them.
        if legend.predicted and origins is None and cloud.labels is not None and cloud.truth() is not None:
            draft.put_labels(cloud.labels, Legend(cloud.parts), cloud.origins, None)
        name = draft.put_labels(labels, legend, origins, field)
    if name and category:
        draft.cloud.legends[name] = replace(legend_of(draft.cloud, name), category=category)
    if category and not (name and legend_of(draft.cloud, name).predicted):
        draft.cloud.category = category
    if confidence is not None:
        draft.put_confidence(confidence)
    if colours and name:
        draft.put_colours(as_ids(draft.cloud.fields[name])[0], legend_of(draft.cloud, name).parts or cloud.parts)
    elif colours:
        draft.notes.append("There are no labels, so the points are not coloured by part.")
    return draft, name


def _parts(parts: Sequence[Part] | Sequence[str] | None) -> tuple[Part, ...]:
    given = tuple(parts or ())
    return tuple(part for part in given if isinstance(part, Part)) or named_parts(map(str, given))


def protect(path: Path, cloud: Cloud, predicted: bool) -> None:
    """Refuse to replace the scan that was read, or to put a prediction over another file's ground truth."""
    if not path.is_file():
        return
    if cloud.path is not None and cloud.path.is_file() and path.samefile(cloud.path):
        raise FileError(path, "is the scan that was read. Choose another name, or ask to overwrite it")
    if not predicted:
        return
    try:
        old = read_cloud(path, saved=False)
    except FileError:
        return
    truth = old.truth()
    if truth is None or is_blank(old.label_field or "", truth):
        return
    ours = [values for values in (cloud.labels, *label_fields(cloud).values()) if values is not None]
    if old.shape is None and not any(
        values.shape == truth.shape and np.array_equal(as_ids(values)[0], old.labels) for values in ours
    ):
        raise FileError(path, f"holds ground truth, in {old.label_field}. Choose another name, or ask to overwrite it")


def annotation_of(cloud: Cloud) -> Annotation:
    """What must be said about a prepared cloud for it to open again as it is."""
    legends = {name: legend for name, legend in cloud.legends.items() if legend != Legend()}
    chosen = cloud.label_field
    if chosen and (legend_of(cloud, chosen).predicted or (not legends and find_label_field(cloud) == chosen)):
        chosen = None
    annotation = Annotation(legends, chosen, cloud.category, crs=cloud.source.crs)
    return replace(annotation, up=cloud.up) if annotation != Annotation() else annotation


def _write(path: Path, draft: Draft, progress: Progress) -> tuple[Path, ...]:
    cloud, target, notes = draft.cloud, draft.target, draft.notes
    if path.is_dir():
        raise FormatError("is a folder. Give the name of a file")
    annotation = annotation_of(cloud)
    if target.name in ("LAS", "E57"):
        annotation.crs = None
    comments = tuple(line for comment in cloud.source.comments for line in comment.splitlines() or [""])
    commented = replace(cloud, source=replace(cloud.source, comments=(*comments, *annotation.to_comments())))
    paths = [path]
    # Every file is complete before any replaces an old one, and the scan's own file comes last.
    with ExitStack() as files:

        def beside(other: Path) -> Path:
            paths.append(other)
            return files.enter_context(atomic_path(other))

        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FormatError(f"cannot be written: {error.strerror}") from error
        scan = files.enter_context(atomic_path(path))
        stored: Stored = target.load().write(scan, commented, progress)
        notes += stored.notes
        left = {name: values for name, values in cloud.fields.items() if name not in stored.fields}
        faces = None if stored.faces else cloud.faces
        if target.name == "KITTI" and (name := cloud.label_field):
            labels = as_ids(cloud.fields[name])[0]
            if labels.min() >= 0 and labels.max() < 1 << 16:
                label_files.write_kitti_labels(beside(path.with_suffix(".label")), labels, left.get("instance"))
                if name == "semantic":
                    left = {other: values for other, values in left.items() if other not in (name, "instance")}
        if left or faces is not None:
            xyz = read_points(scan, Request()).xyz
            companions.write_fields(beside(companions.fields_path(path)), left, faces, xyz)
            what = ", ".join([*left, *(["faces"] if faces is not None else [])])
            notes.append(f"{target.name} cannot hold {what}: see {paths[-1].name}, which opens with the scan.")
        if not stored.names and not all(map(is_unnamed, stored.fields)):
            annotation.columns = list(stored.fields)
        if not stored.comments and annotation != Annotation():
            beside(companions.annotation_path(path)).write_text(annotation.to_json(indent=1) + "\n")
    for stale in {companions.fields_path(path), companions.annotation_path(path)} - set(paths):
        stale.unlink(missing_ok=True)
    if comments and not (stored.comments or stored.kept_comments):
        notes.append(f"The comments are left out, as a {path.suffix} file has no place for them.")
    if cloud.source.arrays and not stored.arrays:
        notes.append(f"{target.name} cannot hold arrays that are not per point: {', '.join(cloud.source.arrays)}.")
    return tuple(paths)
