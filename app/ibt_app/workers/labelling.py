"""Label mode's tasks in the reader's process."""

from pathlib import Path

from ibt_app.state.document import Source
from ibt_app.state.labelling import Labelling
from ibt_app.workers.child import Link
from ibt_core.datasets import Dataset, Scan, open_dataset
from ibt_core.errors import FileError


def labels_in_file(link: Link, source: Source) -> Labelling | None:
    """The labels that the scan itself holds, whatever was saved beside it."""
    options = {"label_field": source.label_field, "xyz_columns": source.xyz_columns}
    return Labelling.of_file(source.dataset.read(source.scan, saved=False, progress=link.progress, **options))


def find_scan(link: Link, path: Path, shape: int | None, folder: Path | None) -> tuple[Dataset, Scan]:
    """A scan with its data set: `folder` if that still holds it, or else its own file."""
    for place in (folder, path) if folder and path.is_relative_to(folder) and folder.exists() else (path,):
        dataset = open_dataset(place)
        for scan in dataset.scans:
            if (scan.path.resolve(), scan.shape) == (path, shape):
                return dataset, scan
    raise FileError(path, "no longer holds the shape that was being labelled")
