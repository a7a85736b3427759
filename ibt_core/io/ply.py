"""PLY, as text or binary of either byte order. Every element, property and comment is kept."""

from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from ibt_core.cloud import Cloud, Lists, Source
from ibt_core.fields import free_name
from ibt_core.io.checks import FormatError, check_count
from ibt_core.io.columns import cloud_from_columns, ordered_columns, storable
from ibt_core.io.formats import Request, Stored
from ibt_core.io.ply_elements import Element, read_element, write_element
from ibt_core.io.polygons import as_lists, faces_to_write, set_faces, triangles
from ibt_core.progress import Progress

_NAMES = {
    "i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort",
    "i4": "int", "u4": "uint", "f4": "float", "f8": "double"
}  # fmt: skip
# Libraries such as trimesh also write 64-bit integers, which the format does not define.
_TYPES = {name: code for code, name in _NAMES.items()} | {
    np.dtype(code).name: code for code in (*_NAMES, "i8", "u8", "f2")
}
_BYTE_ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}
_CORNERS = ("vertex_indices", "vertex_index")
_LONGEST_HEADER = 1 << 24


def read(path: Path, request: Request) -> Cloud:
    source = Source()
    with path.open("rb") as stream:
        elements = _read_header(stream, source)
        vertex = next(
            (element for element in elements if element.name.lower() in ("vertex", "vertices")), None
        )
        if vertex is None or not vertex.count:
            raise FormatError("holds no points")
        for element in elements:
            read_element(stream, element, _BYTE_ORDERS[source.own["encoding"]], request.progress)
    columns = {name: values for name, values in vertex.values.items() if isinstance(values, np.ndarray)}
    vertex.values = {name: values for name, values in vertex.values.items() if name not in columns}
    cloud = cloud_from_columns(columns, request.xyz_columns, source)
    source.own |= {"elements": elements, "vertex": vertex.name, "order": tuple(vertex.types)}
    if (corners := _corners(elements)) is not None:
        set_faces(cloud, corners)
    return cloud


def _corners(elements: list[Element]) -> np.ndarray | Lists | None:
    faces = (element for element in elements if element.name == "face")
    return next((face.values[name] for face in faces for name in face.count_types if name in _CORNERS), None)


def _read_header(stream: IO[bytes], source: Source) -> list[Element]:
    if stream.readline(16).strip().removeprefix(b"\xef\xbb\xbf").lower() != b"ply":
        raise FormatError("is not a PLY file: it does not begin with the line 'ply'")
    elements: list[Element] = []
    source.own = {"obj_info": []}
    while stream.tell() < _LONGEST_HEADER and (raw := stream.readline(_LONGEST_HEADER)).endswith(b"\n"):
        line = raw.decode(errors="backslashreplace").strip()
        match line.split():
            case ["end_header"] if "encoding" in source.own:
                return elements
            case ["comment", *_]:
                source.comments += (line[len("comment ") :],)
            case ["obj_info", *_]:
                source.own["obj_info"].append(line)
            case ["format", encoding, _] if encoding in _BYTE_ORDERS:
                source.own["encoding"] = encoding
            case ["element", name, count] if count.lstrip("-").isdecimal():
                elements.append(Element(name, int(count)))
                check_count(int(count), elements[-1].what)
            case ["property", "list", length, kind, name] if elements and {length, kind} <= _TYPES.keys():
                name = free_name(name, list(elements[-1].types))
                elements[-1].count_types[name], elements[-1].types[name] = _TYPES[length], _TYPES[kind]
            case ["property", kind, *words] if elements and words and kind in _TYPES:
                name = "_".join(words)
                types = elements[-1].types
                types[free_name(name, list(types)) if name in types else name] = _TYPES[kind]
            case []:
                pass
            case _:
                raise FormatError(f"has a line in its header that is not PLY: {line[:60]!r}")
    raise FormatError("is cut off: its header has no end")


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    encoding = cloud.source.own.get("encoding", "binary_little_endian")
    elements, stored = _elements(cloud)
    header = ["ply", f"format {encoding} 1.0", *(f"comment {line}" for line in cloud.source.comments)]
    header += cloud.source.own.get("obj_info", [])
    for element in elements:
        header.append(f"element {element.name} {element.count}")
        for name, values in element.values.items():
            kind = _type_name((values.values if isinstance(values, Lists) else values).dtype)
            length = (
                f"list {_type_name(np.dtype(element.count_types[name]))} "
                if name in element.count_types
                else ""
            )
            header.append(f"property {length}{kind} {name}")
    with path.open("wb") as stream:
        stream.write("\n".join([*header, "end_header", ""]).encode())
        for element in elements:
            write_element(stream, element, _BYTE_ORDERS[encoding], progress)
    return Stored(stored, comments=True, faces=True)


def _type_name(dtype: np.dtype) -> str:
    return _NAMES.get(dtype.str[1:], dtype.name)


def _elements(cloud: Cloud) -> tuple[list[Element], list[str]]:
    """The file's own elements around the cloud's vertices, and the names of the fields among them."""
    own = cloud.source.own
    kept: list[Element] = own.get("elements", [])
    old = next((element for element in kept if element.name == own["vertex"]), None)
    corners = _corners(kept)
    old_faces = triangles(corners) if corners is not None else np.empty((0, 3))
    faces = cloud.faces if cloud.faces is not None else np.empty((0, 3))
    # The other elements point at vertices and faces by number, so they hold only while those are unchanged.
    if old is None or old.count != len(cloud.xyz) or not np.array_equal(old_faces, faces):
        old = Element("vertex", len(cloud.xyz))
        kept = [old]
        if (polygons := faces_to_write(cloud)) is not None:
            lists = as_lists(polygons)
            values = (
                Lists(lists.counts, lists.values.astype("i4")) if polygons is lists else faces.astype("i4")
            )
            length = "u1" if lists.counts.max(initial=0) < 256 else "i4"
            kept.append(Element("face", len(lists.counts), {}, {_CORNERS[0]: length}, {_CORNERS[0]: values}))
    columns: dict[str, np.ndarray | Lists] = dict(old.values)
    for name, column in ordered_columns(cloud).items():
        as_read = column.dtype == old.types.get(name, "V")
        if (held := column if as_read else storable(column, list(_NAMES))) is not None:
            columns[name] = held
    columns = {name: columns[name] for name in own.get("order", ()) if name in columns} | columns
    lengths = {name: "i4" for name, v in columns.items() if isinstance(v, Lists) or v.ndim > 1}
    vertex = replace(old, values=columns, count_types={n: old.count_types.get(n, "i4") for n in lengths})
    return [vertex if element is old else element for element in kept], list(columns)
