"""Which of a scan's fields holds its labels, and those labels as part ids."""

import re
import unicodedata
from dataclasses import replace

import numpy as np

from ibt_core.cloud import Cloud, Legend
from ibt_core.errors import FileError, IbtError
from ibt_core.fields import (
    colour_fields,
    is_unnamed,
    is_whole,
    looks_like_labels,
    normal_fields,
    plain_name,
)
from ibt_core.io.columns import Columns
from ibt_core.io.saved_labels import count_labels
from ibt_core.parts import UNLABELLED, Origin, Part, named_parts, part_colour

NO_LABELS = "none"
"""As a `label_field`, opens a scan without labels."""

# The likeliest first.
_LABEL_NAMES = tuple(
    re.compile(pattern)
    for pattern in (
        r"labels?|gt|groundtruth|truth|gtlabels?",
        r"(parts?|seg|segment|segmentation|semantics?|sem)(labels?|ids?|gt|class|names?|\d+)?|pid|labelseg",
        r"(raw)?(class|classes|classification|category|cls)(ids?|names?|codes?)?",
        r"(?!.*(instance|origin$)).*(labels?|class|classification)(ids?|names?|\d+)?",
        r"(instances?|inst|ins)(labels?|ids?|gt)?",
    )
)
_PREDICTED = re.compile(r"(pred|preds|predicted|predictions?)(labels?|class|parts?)?\d*|modellabel\d*")
_MEASURES = re.compile(
    r".*(intens|reflect|remission|amplitude|time|return|angle|flag|ring|channel|index|source|userdata|scandirection"
    r"|flightline|curvature|confidence|origin|normal|colou?r|temperature|valid|count|quality|range|distance).*"
    r"|[irgbat]|n[xyz]|red|green|blue|alpha|rgba?|gr[ae]y|nir|id|idx|pointid|row|col|column|frame|unnamed\d*"
)
_ASPRS = (
    "never classified", "unclassified", "ground", "low vegetation", "medium vegetation", "high vegetation",
    "building", "low noise", "model key point", "water", "rail", "road surface", "overlap", "wire guard",
    "wire conductor", "transmission tower", "wire connector", "bridge deck", "high noise",
)  # fmt: skip
_NO_NAME = ("", "na", "n/a", "nan", "null")
_MOST_NAMES = 10_000


def label_fields(cloud: Cloud) -> Columns:
    """The scan's fields and the arrays of the label file beside it."""
    return cloud.fields | cloud.source.beside


def legend_of(cloud: Cloud, name: str) -> Legend:
    """What the file says of a field; a field that is called a prediction is taken for one."""
    return cloud.legends.get(name) or Legend(predicted=bool(_PREDICTED.fullmatch(plain_name(name))))


def label_candidates(cloud: Cloud) -> list[str]:
    """The fields that the user may choose as labels: whole numbers or names, but no colours or normals."""
    taken = (*colour_fields(cloud.fields), *normal_fields(cloud.fields))
    return [
        name for name, values in label_fields(cloud).items() if name not in taken and _can_be_labels(values)
    ]


def find_label_field(cloud: Cloud) -> str | None:
    """The likeliest field of labels. Ground truth comes before a prediction."""
    fields = label_fields(cloud)
    predictions = [
        name for name in fields if legend_of(cloud, name).predicted and _can_be_labels(fields[name])
    ]
    named = [name for name in cloud.legends if name in fields]
    named += [
        name for pattern in _LABEL_NAMES[:-1] for name in cloud.fields if pattern.fullmatch(plain_name(name))
    ]
    beside = list(cloud.source.beside)[:1]
    named += [*beside, *(name for name in cloud.fields if _LABEL_NAMES[-1].fullmatch(plain_name(name)))]
    named = [name for name in named if name not in predictions and _can_be_labels(fields[name])]
    informative = (name for name in named if not is_blank(name, fields[name]))
    return (
        next(informative, None) or _guess(cloud, predictions) or next(iter(predictions[::-1] + named), None)
    )


def is_blank(name: str, values: np.ndarray) -> bool:
    """Whether a field is LAS's classification of a scan that nobody has classified."""
    return plain_name(name).endswith("classification") and values.dtype.kind in "iuf" and bool(
        values[0] in (0, 1) and values.min() == values.max()
    )  # fmt: skip


def _guess(cloud: Cloud, predictions: list[str]) -> str | None:
    """The last column of a table that holds a few whole numbers and is nothing else by name or by value."""
    if not any(map(is_unnamed, cloud.fields)) and cloud.source.format != "Text":
        return None
    taken = (*colour_fields(cloud.fields), *normal_fields(cloud.fields), *predictions)
    for name, values in reversed(cloud.fields.items()):
        if name in taken or _MEASURES.fullmatch(plain_name(name)):
            continue
        if looks_like_labels(values) and _can_be_labels(values) and not _is_row_number(values):
            return name
    return None


def _is_row_number(values: np.ndarray) -> bool:
    return values.dtype.kind != "U" and len(values) > 8 and bool((np.diff(values[:100]) == 1).all())


def _can_be_labels(values: np.ndarray) -> bool:
    if values.ndim != 1:
        return False
    if values.dtype.kind == "U":
        return len(np.unique(values[: 2 * _MOST_NAMES])) <= _MOST_NAMES
    if values.dtype.kind not in "iufb" or not is_whole(values):
        return False
    # The largest uint32 is how PCL and others write "no label".
    return values.dtype.itemsize < 4 or not np.any((values >= 2**31) & (values != 2**32 - 1))


def as_ids(values: np.ndarray) -> tuple[np.ndarray, tuple[Part, ...]]:
    """(N,) int32 ids, with -1 for an empty, NaN or negative value; and the parts, if the values are names."""
    if values.dtype.kind == "U":
        return _ids_of_names(values)
    with np.errstate(invalid="ignore"):
        ids = np.asarray(values).astype(np.int32)
    ids[~(values >= 0) | (values == 2**32 - 1) if values.dtype.kind == "f" else ids < 0] = UNLABELLED
    return ids, ()


def _ids_of_names(values: np.ndarray) -> tuple[np.ndarray, tuple[Part, ...]]:
    """Parts in alphabetical order. `Leaf` and `leaf` are one part, under its commonest spelling."""
    spellings, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    keys = [unicodedata.normalize("NFKC", name).casefold().strip(" .") for name in spellings.tolist()]
    names = {
        keys[at]: str(spellings[at]) for at in np.argsort(counts, kind="stable") if keys[at] not in _NO_NAME
    }
    ids = {key: label for label, key in enumerate(sorted(names))}
    labels = np.array([ids.get(key, UNLABELLED) for key in keys], np.int32)[inverse]
    return labels, named_parts(names[key] for key in ids)


def standard_parts(format_name: str, name: str, labels: np.ndarray) -> tuple[Part, ...]:
    """The names that a format itself gives to the ids that are in use."""
    if (format_name, name) != ("LAS", "classification"):
        return ()
    return tuple(
        Part(label, _ASPRS[label] if label < len(_ASPRS) else f"class {label}", part_colour(label))
        for label in count_labels(labels)
        if label != UNLABELLED
    )


def with_labels(cloud: Cloud, field: str | None) -> Cloud:
    """The same scan with its labels taken from `field`, in any letter case; with none for None."""
    fields = label_fields(cloud)
    if field is None or (field.lower() == NO_LABELS and field not in fields):
        return replace(cloud, labels=None, label_field=None, parts=(), origins=None)
    name = _resolve(cloud, field, fields)
    labels, parts = as_ids(fields[name])
    legend = legend_of(cloud, name)
    origins = None
    if legend.origins in fields:
        origins = fields[legend.origins].astype(np.uint8)
        labels[origins == Origin.NONE] = UNLABELLED
    elif legend.predicted:
        origins = (labels != UNLABELLED) * np.uint8(Origin.PREDICTED)
    parts = parts or legend.parts or standard_parts(cloud.source.format, name, labels)
    return replace(cloud, labels=labels, label_field=name, parts=parts, origins=origins)


def _resolve(cloud: Cloud, field: str, fields: Columns) -> str:
    matches = (
        [field] if field in fields else [name for name in fields if plain_name(name) == plain_name(field)]
    )
    if not matches and field.lstrip("-").isdecimal():
        matches = [name for name in cloud.source.columns[int(field) :][:1] if name in fields]
    if matches and _can_be_labels(fields[matches[0]]):
        return matches[0]
    problem = f"the field {field!r} does not hold whole numbers" if matches else f"has no field {field!r}"
    problem += f". Fields that can be labels: {', '.join(label_candidates(cloud)) or 'none'}"
    raise FileError(cloud.path, problem) if cloud.path else IbtError(f"The scan {problem}")
