"""Tasks that read and write scans, in the reader's process."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

from ibt_app.state.display import DisplayPoints, prepare_display, spread_sample
from ibt_app.state.document import Source
from ibt_app.workers.child import Link
from ibt_app.workers.mapped import to_file
from ibt_core.cloud import Cloud
from ibt_core.datasets import Dataset, open_dataset
from ibt_core.datasets.export import Exported, export_dataset
from ibt_core.folders import data_folder
from ibt_core.io import Written, atomic_path, write_cloud
from ibt_core.io.saved_labels import fingerprint
from ibt_core.synthetic import make_shape

_PREVIEW_POINTS = 60_000


def warm_up(link: Link) -> None:
    for module in ("scipy.spatial", "ibt_core.io", "ibt_core.datasets.folder"):
        import_module(module)


def list_scans(link: Link, path: Path) -> Dataset:
    return open_dataset(path)


class _Preview:
    """Shows the window a sample of a slow file's points while the rest are read."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._points = np.empty((0, 3))
        self._share = 1.0
        self._due = time.monotonic() + 0.3

    def __call__(self, xyz: np.ndarray) -> None:
        self._points = np.concatenate(
            [self._points, xyz[spread_sample(len(xyz), int(len(xyz) * self._share))]]
        )
        while len(self._points) > _PREVIEW_POINTS:
            self._points, self._share = self._points[::2], self._share / 2
        if time.monotonic() > self._due and len(self._points):
            self._link.report(prepare_display(Cloud(self._points)))
            self._due = time.monotonic() + 0.8


def read_scan(link: Link, source: Source, scratch: Path) -> tuple[Cloud, DisplayPoints, str]:
    """With the fingerprint of its coordinates. Large arrays go into files in `scratch`."""
    cloud = source.dataset.read(
        source.scan,
        label_field=source.label_field,
        xyz_columns=source.xyz_columns,
        progress=link.progress,
        preview=_Preview(link),
    )
    with ThreadPoolExecutor(1) as aside:
        digest = aside.submit(fingerprint, cloud.xyz)
        xyz = aside.submit(to_file, cloud.xyz, scratch)
        display = prepare_display(cloud)
        cloud.fields = {name: to_file(values, scratch) for name, values in cloud.fields.items()}
    cloud.xyz = xyz.result()
    return cloud, display, digest.result()


def make_sample(link: Link, name: str) -> Dataset:
    """One of the start screen's samples, in the user's folder, so that labels can be saved beside it."""
    folder = data_folder("samples")
    if name == "airplane":
        path = folder / "airplane.ply"
        if not path.exists():
            with atomic_path(path) as draft:
                shutil.copyfile(
                    str(distribution("pyvista").locate_file("pyvista/examples/airplane.ply")), draft
                )
    else:
        path = folder / f"synthetic-{name}.ply"
        if not path.exists():
            shape = make_shape(name, seed=2, points=6000)
            shape.xyz = shape.xyz[:, [2, 0, 1]]  # Z up, as the window assumes of a scan that no model knows.
            shape.category = shape.up = None
            write_cloud(path, shape)
    return open_dataset(path)


def export(link: Link, path: Path, cloud: Cloud, options: dict[str, Any]) -> Written:
    return write_cloud(path, cloud, progress=link.progress, **options)


def export_scans(link: Link, dataset: Dataset, folder: Path, suffix: str, colours: bool) -> Exported:
    return export_dataset(dataset, folder, suffix, colours=colours, progress=link.progress)
