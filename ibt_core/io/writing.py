"""Writing a scan, with labels, so that nothing is lost and no prediction takes the place of ground truth."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud, Legend
from ibt_core.errors import FileError
from ibt_core.io.checks import FormatError
from ibt_core.io.formats import format_of
from ibt_core.io.labels import as_ids, find_label_field, is_blank, label_fields, legend_of
from ibt_core.io.new_labels import Draft, with_origins
from ibt_core.io.reading import read_cloud
from ibt_core.io.saved_labels import saved_labels_path
from ibt_core.io.storing import store, store_shapes
from ibt_core.io.translation import is_native, translated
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


@dataclass(frozen=True, eq=False)
class NewLabels:
    """The arguments of `write_cloud` that say how one scan is labelled."""

    labels: np.ndarray | None = None
    parts: Sequence[Part] | Sequence[str] | None = None
    confidence: np.ndarray | None = None
    origins: np.ndarray | None = None
    category: str | None = None
    colours: bool = False
    field: str | None = None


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
    with _naming(path):
        draft, name = _prepare(
            path, cloud, NewLabels(labels, parts, confidence, origins, category, colours, field)
        )
        for extra, values in (fields or {}).items():
            draft.add(extra, values)
        if not overwrite:
            _protect(path, cloud, draft, name)
        paths = store(path, draft, progress)
    if name and (saved := saved_labels_path(path)).exists():
        draft.notes.append(f"The labels saved in {saved.name} still come first when this file is opened.")
    return Written(paths, tuple(draft.notes), name)


def write_shapes(
    path: str | os.PathLike[str], shapes: Iterable[tuple[Cloud, NewLabels]], *, overwrite: bool = False
) -> Written:
    """As `write_cloud`, for many shapes in one HDF5 or NPZ file that is laid out as theirs was."""
    path = Path(path)
    drafts: list[Draft] = []
    name = None
    with _naming(path):
        if not format_of(path).writes_shapes:
            raise FormatError("cannot hold many shapes. Use .h5 or .npz")
        for cloud, new in shapes:
            draft, name = _prepare(path, cloud, new)
            if not overwrite and not drafts:
                _protect(path, cloud, draft, name)
            drafts.append(draft)
        if not drafts:
            raise FormatError("cannot be written: there are no shapes")
        store_shapes(path, drafts)
    return Written((path,), tuple(dict.fromkeys(note for draft in drafts for note in draft.notes)), name)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise FileError(path, str(error)) from error


def _prepare(path: Path, cloud: Cloud, new: NewLabels) -> tuple[Draft, str | None]:
    """The cloud as it will be stored in `path`, and the field that holds the labels."""
    target, xyz = format_of(path), np.asarray(cloud.xyz, np.float64)
    if xyz.ndim != 2 or xyz.shape[1] != 3 or not len(xyz):
        raise FormatError(f"cannot be written: the coordinates have shape {xyz.shape}, not (N, 3)")
    fields = {name: np.asarray(values) for name, values in cloud.fields.items()}
    cloud = replace(cloud, xyz=xyz, fields=fields)
    for label, values in (
        label_fields(cloud) | ({} if new.origins is None else {"origins": new.origins})
    ).items():
        if values.shape[:1] != (len(xyz),):
            raise FormatError(f"cannot be written: {label} has shape {values.shape} for {len(xyz):,} points")
    # Labels that were saved beside the scan, or switched off, leave its own field of labels what it was.
    own = cloud.label_field if cloud.label_field in label_fields(cloud) else find_label_field(cloud)
    draft = Draft(translated(replace(cloud, label_field=own), target), target, is_native(cloud, target))
    name = _put_labels(draft, cloud, new)
    if new.category and name and legend_of(draft.cloud, name).predicted:
        draft.cloud.legends[name] = replace(legend_of(draft.cloud, name), category=new.category)
    elif new.category:
        draft.cloud.category = new.category
    if new.confidence is not None:
        draft.put_confidence(new.confidence, name)
    if new.colours and name:
        parts = legend_of(draft.cloud, name).parts or (cloud.parts if new.labels is None else ())
        draft.put_colours(as_ids(draft.cloud.fields[name])[0], parts)
    elif new.colours:
        draft.notes.append("There are no labels, so the points are not coloured by part.")
    return draft, name


def _put_labels(draft: Draft, cloud: Cloud, new: NewLabels) -> str | None:
    given = tuple(new.parts or ())
    parts = tuple(part for part in given if isinstance(part, Part)) or named_parts(map(str, given))
    if new.labels is None:
        if cloud.labels is None:
            return None
        origins = cloud.origins if new.origins is None else new.origins
        return draft.put_labels(cloud.labels, Legend(parts or cloud.parts), origins, new.field)
    legend = getattr(new.labels, "legend", Legend(predicted=new.confidence is not None))
    labels = draft.checked(new.labels)
    legend, origins = with_origins(replace(legend, parts=parts or legend.parts), labels, new.origins)
    # A prediction joins the scan's own labels, even those from beside it. Other labels succeed them.
    if legend.predicted and cloud.labels is not None and cloud.truth() is not None:
        draft.put_labels(cloud.labels, Legend(cloud.parts), cloud.origins, None)
    return draft.put_labels(labels, legend, origins, new.field)


def _protect(path: Path, cloud: Cloud, draft: Draft, field: str | None) -> None:
    """Refuse to replace the scan that was read, or to put a prediction over another file's ground truth."""
    advice = "Choose another name, or ask to overwrite it"
    if not path.is_file():
        if draft.target.name == "KITTI" and field and (labels := path.with_suffix(".label")).exists():
            raise FileError(labels, f"holds the labels of another scan. {advice}")
        return
    if cloud.path is not None and cloud.path.is_file() and path.samefile(cloud.path):
        raise FileError(path, f"is the scan that was read. {advice}")
    if field is None or not legend_of(draft.cloud, field).predicted:
        return
    try:
        old = read_cloud(path, saved=False)
    except FileError:
        return
    truth = old.truth()
    if truth is None or old.labels is None or is_blank(old.label_field or "", truth):
        return
    kept = (
        values for values in draft.cloud.fields.values() if values.ndim == 1 and values.dtype.kind in "iufbU"
    )
    if draft.target.name == "STL" and cloud.faces is not None:
        kept = (values[cloud.faces.reshape(-1)] for values in kept)
    if not any(np.array_equal(as_ids(values)[0], old.labels) for values in kept):
        raise FileError(path, f"holds ground truth, in {old.label_field}. {advice}")
