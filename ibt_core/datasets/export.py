"""Writing every scan of a data set, with its labels, into another folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ibt_core.datasets.dataset import Dataset
from ibt_core.errors import FileError, IbtError
from ibt_core.io import write_cloud
from ibt_core.io.batch import distinct_targets
from ibt_core.progress import Progress, no_progress


@dataclass
class Exported:
    written: int = 0
    unreviewed: int = 0
    """How many of those hold only a model's labels."""
    notes: dict[str, None] = field(default_factory=dict)
    """What the format could not hold, each said once."""
    problems: list[str] = field(default_factory=list)


def check_destination(dataset: Dataset, folder: Path) -> None:
    """Raises FileError unless an export to `folder` leaves all that exists as it is."""
    try:
        if folder.resolve().is_relative_to(dataset.path):
            raise FileError(folder, "is inside the open folder, whose scans would then be listed twice")
        if folder.exists() and not (folder.is_dir() and next(folder.iterdir(), None) is None):
            raise FileError(folder, "is in use. Choose a new or empty folder, so that nothing is replaced")
    except OSError as error:
        raise FileError(folder, f"cannot be used: {error.strerror}") from error


def export_dataset(
    dataset: Dataset, folder: Path, suffix: str, *, colours: bool = False, progress: Progress = no_progress
) -> Exported:
    """One file for each scan, in subfolders like its own. A bad scan stops no other."""
    check_destination(dataset, folder)
    root = Path(os.path.commonpath([dataset.path, *(scan.path.parent for scan in dataset.scans)]))
    places = []
    for scan in dataset.scans:
        name = scan.path.stem + ("" if scan.shape is None else f"-{scan.shape}") + suffix
        places.append((scan.path, scan.path.parent.relative_to(root) / name))
    outcome = Exported()
    for done, (scan, place) in enumerate(zip(dataset.scans, distinct_targets(places), strict=True)):
        progress(done / len(places), f"Writing {done + 1:,} of {len(places):,}")
        try:
            cloud = dataset.read(scan)
            written = write_cloud(folder / place, cloud, colours=colours)
        except IbtError as error:
            outcome.problems.append(str(error))
            continue
        outcome.written += 1
        outcome.unreviewed += cloud.labels is not None and cloud.truth() is None
        outcome.notes.update(dict.fromkeys(written.notes))
    return outcome
