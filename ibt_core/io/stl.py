"""STL, binary or text. It has no shared vertices, so each corner of each triangle is a point."""

import re
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud, Source
from ibt_core.io.checks import FormatError, check_count
from ibt_core.io.formats import Request, Stored
from ibt_core.io.poses import fits_float32
from ibt_core.io.records import blocks, load_lines, read_binary, write_binary
from ibt_core.progress import Progress

_TRIANGLE = np.dtype([("normal", "<f4", (3,)), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_HEADER_BYTES = 84
_FACET = "facet normal %r %r %r\nouter loop\n" + "vertex %r %r %r\n" * 3 + "endloop\nendfacet\n"


def read(path: Path, request: Request) -> Cloud:
    with path.open("rb") as stream:
        head = stream.read(512)
        count = int.from_bytes(head[80:_HEADER_BYTES], "little")
        sized = path.stat().st_size == _HEADER_BYTES + count * _TRIANGLE.itemsize
        # Many binary files also begin with "solid".
        if not sized and b"solid" in head[:32].lower() and b"\0" not in head:
            xyz = _read_text(head + stream.read())
        elif len(head) < _HEADER_BYTES or (not sized and b"\0" not in head):
            raise FormatError("is cut off or is not an STL file")
        else:
            check_count(3 * count)
            stream.seek(_HEADER_BYTES)
            corners = read_binary(stream, _TRIANGLE, count, request.progress, "triangles")["corners"]
            with np.errstate(invalid="ignore"):
                xyz = corners.reshape(-1, 3).astype(np.float64)
            return _mesh(xyz, "float32")
    return _mesh(xyz, "float64")


def _mesh(xyz: np.ndarray, xyz_type: str) -> Cloud:
    faces = np.arange(len(xyz), dtype=np.int32).reshape(-1, 3)
    return Cloud(xyz, faces=faces, source=Source(columns=("x", "y", "z"), xyz_type=xyz_type))


def _read_text(data: bytes) -> np.ndarray:
    data = data.lower()
    lines = re.findall(rb"\svertex\s+(\S+[ \t]+\S+[ \t]+\S+)", data)
    if len(lines) % 3 or not re.search(rb"(endfacet|end ?solid[^\n]*)[\s\x1a]*$", data[-512:]):
        raise FormatError("is cut off: its last triangle is not whole")
    return load_lines(lines, np.float64, ndmin=2).reshape(-1, 3)


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    """Binary, unless float32 would move the points."""
    corners = cloud.xyz.reshape(-1, 3, 3)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    with path.open("wb") as stream:
        if fits_float32(cloud.xyz):
            stream.write(b"IBT Studio".ljust(80) + len(corners).to_bytes(4, "little"))
            columns = (normals.astype("f4"), corners.astype("f4"), np.zeros(len(corners), "u2"))
            write_binary(stream, dict(zip(_TRIANGLE.names or (), columns, strict=True)), progress)
        else:
            stream.write(b"solid scan\n")
            for rows in blocks(len(corners), progress, "Writing"):
                numbers = np.hstack([normals[rows], corners[rows].reshape(-1, 9)])
                stream.write((_FACET * len(numbers) % tuple(numbers.ravel().tolist())).encode())
            stream.write(b"endsolid scan\n")
    return Stored((), faces=True)
