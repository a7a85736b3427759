"""Wavefront OBJ. A point is a `v` line: vertices are neither merged nor split along texture seams."""

import re
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud, Lists, Source
from ibt_core.io.checks import FormatError
from ibt_core.io.columns import cloud_from_columns
from ibt_core.io.formats import Request, Stored
from ibt_core.io.polygons import each_list, faces_to_write, set_faces
from ibt_core.io.records import load_lines, write_text
from ibt_core.progress import Progress

_COLOURS, _NORMALS = ("red", "green", "blue"), ("nx", "ny", "nz")
_BLOCK_BYTES = 1 << 21


def read(path: Path, request: Request) -> Cloud:
    vertices, normals, counts, corners, comments = [], [], [], [], []
    before, size = 0, path.stat().st_size
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
            request.progress(stream.tell() / size, "Reading")
            while block.rstrip(b"\r\n").endswith(b"\\") and (rest := stream.readline()):
                block += rest
            block = b"\n" + re.sub(rb"\\\r?\n", b" ", block.removeprefix(b"\xef\xbb\xbf")).replace(
                b"\r", b"\n"
            )
            comments += re.findall(rb"\n# ?([^\n]+)", block.partition(b"\nv ")[0]) if not before else []
            vertices.append(_rows(_lines(block, b"v"), "vertex"))
            normals.append(_rows(_lines(block, b"vn"), "normal")[:, :3])
            polygons = _polygons(block, before)
            counts.append(polygons.counts)
            corners.append(polygons.values)
            before += len(vertices[-1])
    if not before:
        raise FormatError("holds no points: it has no 'v' lines")
    width = min(rows.shape[1] for rows in vertices if len(rows))
    names = ("x", "y", "z", *(_COLOURS if width >= 6 else ()))
    columns = {
        name: np.concatenate([rows[:, at] for rows in vertices if len(rows)]) for at, name in enumerate(names)
    }
    faces = Lists(np.concatenate(counts), np.concatenate(corners))
    # In a mesh, a normal belongs to a face's corner; only a bare cloud has one for each point.
    if not len(faces.counts) and sum(map(len, normals)) == before:
        columns |= dict(zip(_NORMALS, np.concatenate(normals).T.copy(), strict=True))
    source = Source(comments=tuple(comment.decode(errors="replace") for comment in comments))
    cloud = cloud_from_columns(columns, request.xyz_columns, source)
    set_faces(cloud, faces)
    return cloud


def _lines(block: bytes, keyword: bytes) -> list[bytes]:
    return re.findall(rb"\n[ \t]*" + keyword + rb"[ \t]+([^\n#]*)", block)


def _rows(lines: list[bytes], what: str) -> np.ndarray:
    """(n, 3), or (n, 6) if every line has a colour."""
    for width in (6, 3) if lines else ():
        try:
            rows = load_lines(lines, np.float64, usecols=range(width), ndmin=2)
        except ValueError:
            continue
        if len(rows) == len(lines):
            return rows
    if lines:
        raise FormatError(f"is cut off or damaged: a {what} does not have three numbers")
    return np.empty((0, 3))


def _polygons(block: bytes, before: int) -> Lists:
    """A block's faces, with corners counted from 0. `before` vertices precede the block."""
    lines = re.sub(rb"/\S*", b"", b"\n".join(_lines(block, b"f"))).splitlines()
    counts = np.array([len(line.split()) for line in lines], np.int32)
    try:
        corners = np.array(b" ".join(lines).split(), np.int64)
    except (ValueError, OverflowError) as error:
        raise FormatError("is damaged: a face has a corner that is not a whole number") from error
    if (corners < 0).any():  # These count back from the last vertex so far.
        is_vertex = np.array(re.findall(rb"\n[ \t]*([vf])[ \t]", block)) == b"v"
        so_far = np.repeat((before + np.cumsum(is_vertex))[~is_vertex][: len(counts)], counts)
        corners = np.where(corners < 0, corners + so_far + 1, corners)
    return Lists(counts, corners - 1)


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    polygons = faces_to_write(cloud)
    normals = _NORMALS if polygons is None and cloud.fields.keys() >= set(_NORMALS) else ()
    colours: list[np.ndarray] = []
    exact = False
    if (rgb := cloud.rgb()) is not None:
        own = [cloud.fields[name] for name in _COLOURS if name in cloud.fields]
        fractions = len(own) == 3 and all(values.dtype.kind == "f" and values.max() <= 1 for values in own)
        exact = fractions or (len(own) == 3 and all(values.dtype == np.uint8 for values in own))
        colours = own if fractions else list(np.round(rgb.T / 255, 6))
    with path.open("wb") as stream:
        stream.write("".join(f"# {comment}\n" for comment in cloud.source.comments).encode())
        write_text(stream, [cloud.xyz, *colours], progress, "v ")
        if normals:
            write_text(stream, [cloud.fields[name] for name in normals], progress, "vn ")
        if isinstance(polygons, Lists):
            for corners in each_list(Lists(polygons.counts, polygons.values + 1)):
                stream.write(f"f {' '.join(map(str, corners))}\n".encode())
        elif polygons is not None:
            write_text(stream, [polygons + 1], progress, "f ")
    return Stored((*normals, *(_COLOURS if exact else ())), comments=True, faces=True)
