"""Data sets: one file for each layout, and the matching of their label ids to a model's parts."""

from os import PathLike
from pathlib import Path

from ibt_core.datasets.dataset import SPLITS, Dataset, Scan
from ibt_core.errors import FileError

__all__ = ["SPLITS", "Dataset", "Scan", "open_dataset"]


def open_dataset(path: str | PathLike[str]) -> Dataset:
    """List the scans of a folder or a file, in whichever layout it has.

    A lone file is a data set too, with the category, split and part names that its place gives it.
    """
    from ibt_core.datasets.folder import open_folder
    from ibt_core.datasets.hdf5 import open_hdf5
    from ibt_core.datasets.modelnet import open_modelnet
    from ibt_core.datasets.shapenet import open_shapenet

    given = Path(path).expanduser()
    try:
        if not given.exists():
            raise FileError(path, "does not exist")
        # A linked file keeps its own name and place, so that its labels are looked for beside it.
        place = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        return open_shapenet(place) or open_modelnet(place) or open_hdf5(place) or open_folder(place)
    except OSError as error:
        raise FileError(error.filename or path, f"cannot be listed: {error.strerror}") from error
