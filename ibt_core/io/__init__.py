"""Reading and writing scans. A format's module, and its library, load when the format is first used."""

from ibt_core.io.atomic import atomic_path
from ibt_core.io.checks import MAX_POINTS
from ibt_core.io.formats import FORMATS, Format, format_of, is_scan
from ibt_core.io.labels import NO_LABELS, label_candidates, with_labels
from ibt_core.io.reading import count_shapes, read_cloud, read_labels
from ibt_core.io.writing import NewLabels, Written, write_cloud, write_shapes

__all__ = [
    "FORMATS",
    "MAX_POINTS",
    "NO_LABELS",
    "Format",
    "NewLabels",
    "Written",
    "atomic_path",
    "count_shapes",
    "format_of",
    "is_scan",
    "label_candidates",
    "read_cloud",
    "read_labels",
    "with_labels",
    "write_cloud",
    "write_shapes",
]
