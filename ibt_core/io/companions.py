"""Two files beside a scan for what its format cannot hold: `<scan>.parts.json` and `<scan>.fields.npz`."""

from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.io.annotation import Annotation, from_json
from ibt_core.io.checks import blaming, check_version
from ibt_core.io.columns import Columns
from ibt_core.io.npz import open_arrays, write_arrays
from ibt_core.io.polygons import set_faces
from ibt_core.io.saved_labels import fingerprint

FIELDS_SUFFIX = ".fields.npz"
_VERSION = 1
_VERSION_KEY, _FINGERPRINT_KEY, _FACES_KEY = "ibt-version", "ibt-fingerprint", "ibt-faces"


def annotation_path(scan: Path) -> Path:
    return scan.with_name(f"{scan.name}.parts.json")


def fields_path(scan: Path) -> Path:
    return scan.with_name(scan.name + FIELDS_SUFFIX)


def read_annotation(scan: Path) -> Annotation | None:
    path = annotation_path(scan)
    if not path.is_file():
        return None
    with blaming(path, "a record of part names"):
        return from_json(path.read_text("utf-8-sig"))


def write_fields(path: Path, fields: Columns, faces: np.ndarray | None, xyz: np.ndarray) -> None:
    """`xyz` are the coordinates as the scan's file gives them back."""
    about = {_VERSION_KEY: np.array(_VERSION), _FINGERPRINT_KEY: np.array(fingerprint(xyz))}
    write_arrays(path, fields | about | ({} if faces is None else {_FACES_KEY: faces}))


def add_fields(cloud: Cloud, scan: Path) -> None:
    """Give a cloud that has just been read the fields and faces that were written beside its file."""
    path = fields_path(scan)
    if not path.is_file():
        return
    with blaming(path, "a file of fields"), open_arrays(path) as arrays:
        check_version(arrays.pop(_VERSION_KEY)[()].item(), _VERSION)
        if arrays.pop(_FINGERPRINT_KEY)[()].item() != fingerprint(cloud.xyz):
            cloud.notes += (f"{path.name} was written for other coordinates, so it is not used.",)
            return
        if _FACES_KEY in arrays:
            set_faces(cloud, arrays.pop(_FACES_KEY)[()])
        cloud.fields |= {
            name: array[()] for name, array in arrays.items() if array.shape[:1] == (len(cloud.xyz),)
        }
