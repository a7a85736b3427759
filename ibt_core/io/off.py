"""OFF meshes, with colours (COFF) or normals (NOFF), and ModelNet's header that runs into the counts."""

import io
import re
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud, Source
from ibt_core.fields import column_name
from ibt_core.io.checks import FormatError, check_count
from ibt_core.io.columns import cloud_from_columns
from ibt_core.io.formats import Request, Stored
from ibt_core.io.ply_elements import Element, read_element, write_element
from ibt_core.io.polygons import faces_to_write, set_faces
from ibt_core.io.records import read_text, take_lines, write_text
from ibt_core.progress import Progress

_HEADER = re.compile(rb"\s*(?:(ST)?(C)?(N)?(C)?OFF)?\s*(\d+)[ \t]+(\d+)[^\n]*\n")
_COLOURS, _NORMALS = ("red", "green", "blue", "alpha"), ("nx", "ny", "nz")


def read(path: Path, request: Request) -> Cloud:
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    comments = (text.decode(errors="replace").strip() for text in re.findall(rb"#([^\n]*)", data))
    source = Source(comments=tuple(filter(None, comments)))
    data = re.sub(rb"#[^\n]*", b"", data)
    if not (header := _HEADER.match(data)):
        raise FormatError("is not an OFF file in text: it does not begin with 'OFF' and the counts")
    check_count(count := int(header[5]))
    check_count(face_count := int(header[6]), "faces")
    stream = io.BytesIO(data)
    stream.seek(header.end())
    width = len(b"".join(take_lines(stream, 1)).split())
    stream.seek(header.end())
    names = ["x", "y", "z", *(_NORMALS if header[3] else ())]
    if header[2] or header[4]:
        names += _COLOURS[: max(width - len(names) - 2 * bool(header[1]), 0)]
    names += ("s", "t") if header[1] else ()
    names += map(column_name, range(len(names), width))
    row = np.dtype([(name, "u1" if name in _COLOURS else "f8") for name in names])
    cloud = cloud_from_columns(read_text(stream, row, count, request.progress), request.xyz_columns, source)
    faces = Element("face", face_count, {"corners": "i4"}, {"corners": "i4"})
    read_element(stream, faces, None, request.progress)
    set_faces(cloud, faces.values["corners"])
    return cloud


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    normals = _NORMALS if cloud.fields.keys() >= set(_NORMALS) else ()
    colours = [name for name in _COLOURS if name in cloud.fields and cloud.fields[name].dtype == np.uint8]
    colours = colours if len(colours) >= 3 else []
    polygons = faces_to_write(cloud)
    faces = Element("face", 0, {}, {"corners": "i4"})
    if polygons is not None:
        faces.values = {"corners": polygons}
        faces.count = len(polygons if isinstance(polygons, np.ndarray) else polygons.counts)
    with path.open("wb") as stream:
        stream.write(
            f"{'C' * bool(colours)}{'N' * bool(normals)}OFF\n{len(cloud.xyz)} {faces.count} 0\n".encode()
        )
        write_text(stream, [cloud.xyz, *(cloud.fields[name] for name in (*normals, *colours))], progress)
        write_element(stream, faces, None, progress)
    return Stored((*normals, *colours), faces=True)
