"""A scan in a few figures."""

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.io.labels import label_candidates, label_fields, legend_of
from ibt_core.io.saved_labels import count_labels

_BLOCK_POINTS = 1 << 14


def finite_bounds(xyz: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """How many of (N, 3) rows are finite, and their (3,) least and greatest coordinates."""
    count, low, high = 0, np.full(3, np.inf), np.full(3, -np.inf)
    for start in range(0, len(xyz), _BLOCK_POINTS):
        # numpy reduces three long rows many times faster than many short ones.
        axes = np.ascontiguousarray(xyz[start : start + _BLOCK_POINTS].T)
        least, greatest = axes.min(axis=1), axes.max(axis=1)
        if not np.isfinite([least, greatest]).all():
            axes = axes.compress(np.isfinite(axes).all(axis=0), axis=1)
            least, greatest = axes.min(axis=1, initial=np.inf), axes.max(axis=1, initial=-np.inf)
        count, low, high = count + axes.shape[1], np.minimum(low, least), np.maximum(high, greatest)
    return count, low, high


def summarise(cloud: Cloud) -> dict[str, object]:
    """What `ibt info --json` prints."""
    finite, low, high = finite_bounds(cloud.xyz)
    legends = {name: legend_of(cloud, name) for name in label_fields(cloud)}
    counts = None if cloud.labels is None else count_labels(cloud.labels)
    return {
        "format": cloud.source.format,
        "points": len(cloud.xyz),
        "finite_points": finite,
        "min": low.tolist(),
        "max": high.tolist(),
        "triangles": 0 if cloud.faces is None else len(cloud.faces),
        "xyz_columns": list(cloud.source.axes),
        "fields": list(cloud.fields),
        "field_types": {
            name: ("text" if values.dtype.kind == "U" else values.dtype.name)
            + "".join(f"[{n}]" for n in values.shape[1:])
            for name, values in cloud.fields.items()
        },
        "label_field": cloud.label_field,
        "label_counts": None if counts is None else {str(label): count for label, count in counts.items()},
        "label_candidates": label_candidates(cloud),
        "parts": {str(part.id): part.name for part in cloud.parts},
        "predictions": {
            name: {"category": legend.category, "parts": {str(part.id): part.name for part in legend.parts}}
            for name, legend in legends.items()
            if legend.predicted
        },
        "category": cloud.category,
        "crs": cloud.source.crs,
        "notes": list(cloud.notes),
    }
