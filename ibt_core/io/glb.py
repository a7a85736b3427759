"""Binary glTF: the vertices of every mesh in the scene, as stored, moved by their nodes' transforms."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ibt_core.cloud import Cloud, Source
from ibt_core.io.checks import FormatError, check_count, check_room
from ibt_core.io.columns import Columns
from ibt_core.io.formats import Request, Stored
from ibt_core.io.polygons import set_faces
from ibt_core.io.poses import fits_float32, moved, rotation_matrix
from ibt_core.progress import Progress

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "i2", 5123: "u2", 5125: "u4", 5126: "f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_COMPRESSION = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}


def read(path: Path, request: Request) -> Cloud:
    scene, buffer = _chunks(path.read_bytes())
    if needed := _COMPRESSION & set(scene.get("extensionsRequired", ())):
        raise FormatError(f"is compressed with {needed.pop()}. Export it again without compression")
    placed = [
        (p, at) for mesh, at in _meshes(scene) for p in mesh["primitives"] if "POSITION" in p["attributes"]
    ]
    check_count(sum(scene["accessors"][p["attributes"]["POSITION"]]["count"] for p, _ in placed))
    if not placed:
        raise FormatError("holds no points")
    pieces: list[Columns] = []
    faces, before = [], 0
    for primitive, transform in placed:
        request.progress(len(pieces) / len(placed), "Reading")
        piece = {
            name: _accessor(scene, buffer, index, name) for name, index in primitive["attributes"].items()
        }
        count = len(piece["POSITION"])
        if any(len(values) != count for values in piece.values()):
            raise FormatError("is damaged: a mesh's attributes differ in length")
        piece["POSITION"] = moved(piece["POSITION"], transform[:3, :3], transform[:3, 3])
        if "NORMAL" in piece:
            piece["NORMAL"] = _turned_normals(piece["NORMAL"], transform[:3, :3])
        order = _accessor(scene, buffer, primitive["indices"]) if "indices" in primitive else np.arange(count)
        faces.append(_triangles(order.astype(np.int64), primitive.get("mode", _TRIANGLES)) + before)
        pieces.append(piece)
        before += count
    fields = {
        name: _joined(pieces, name) for name in dict.fromkeys(name for piece in pieces for name in piece)
    }
    cloud = Cloud(fields.pop("POSITION"), fields, up="y", source=Source(columns=("x", "y", "z", *fields)))
    set_faces(cloud, np.concatenate(faces))
    return cloud


def _chunks(data: bytes) -> tuple[dict[str, Any], memoryview]:
    magic, version, size, json_size = struct.unpack_from("<4sIII", data.ljust(16))
    if magic != b"glTF" or version != 2:
        raise FormatError("is not a GLB file of glTF 2")
    check_room(size, len(data), "bytes")
    return dict(json.loads(data[20 : 20 + json_size])), memoryview(data)[28 + json_size :]


def _meshes(scene: dict[str, Any]) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """Each use of a mesh, with its (4, 4) transform."""
    if not scene.get("scenes"):
        yield from ((mesh, np.eye(4)) for mesh in scene.get("meshes", ()))
        return
    waiting = [
        (index, np.eye(4)) for index in reversed(scene["scenes"][scene.get("scene", 0)].get("nodes", ()))
    ]
    seen = set()
    while waiting:
        index, parent = waiting.pop()
        if index in seen:
            raise FormatError("is damaged: its nodes do not form a tree")
        seen.add(index)
        node = dict(scene["nodes"][index])
        own = np.array(node.get("matrix", np.eye(4)), np.float64).reshape(4, 4).T
        if "matrix" not in node:
            x, y, z, w = node.get("rotation", (0, 0, 0, 1))
            own[:3, :3] = rotation_matrix(w, x, y, z) * node.get("scale", 1)
            own[:3, 3] = node.get("translation", 0)
        transform = (parent[:, :, None] * own).sum(axis=1)
        if "mesh" in node:
            yield scene["meshes"][node["mesh"]], transform
        waiting += [(child, transform) for child in reversed(node.get("children", ()))]


def _accessor(scene: dict[str, Any], buffer: memoryview, index: int, name: str = "") -> np.ndarray:
    accessor = dict(scene["accessors"][index])
    if "sparse" in accessor or "bufferView" not in accessor:
        raise FormatError("stores a mesh in a sparse accessor, which cannot be read. Export it again")
    view = dict(scene["bufferViews"][accessor["bufferView"]])
    if "uri" in scene["buffers"][view["buffer"]]:
        raise FormatError("keeps its vertices in another file. Export it as one GLB file")
    dtype, width = np.dtype(_COMPONENTS[accessor["componentType"]]), _WIDTHS[accessor["type"]]
    start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
    strides = (view.get("byteStride") or width * dtype.itemsize, dtype.itemsize)
    values = np.ndarray((accessor["count"], width), dtype, buffer, start, strides).copy()
    if accessor.get("normalized") and not name.startswith("COLOR"):
        values = np.maximum(values / np.float32(np.iinfo(dtype).max), -1)
    return values[:, 0] if width == 1 else values


def _turned_normals(normals: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    if np.array_equal(matrix, np.eye(3) * abs(matrix[0, 0])):
        return normals
    turned = normals @ np.linalg.pinv(matrix)
    return (turned / np.maximum(np.linalg.norm(turned, axis=1, keepdims=True), 1e-300)).astype(np.float32)


def _triangles(order: np.ndarray, mode: int) -> np.ndarray:
    if mode == _TRIANGLES:
        return order[: len(order) // 3 * 3].reshape(-1, 3)
    step = np.arange(len(order) - 2 if mode in (_STRIP, _FAN) else 0)
    odd = step % 2
    return order[
        np.stack(
            [step + odd, step + 1 - odd, step + 2] if mode == _STRIP else [0 * step, step + 1, step + 2],
            axis=1,
        )
    ]


def _joined(pieces: list[Columns], name: str) -> np.ndarray:
    """One attribute over all meshes; 0 where a mesh lacks it."""
    widest = max((piece[name] for piece in pieces if name in piece), key=lambda values: values.shape[1:])
    dtype = np.result_type(*(piece[name].dtype for piece in pieces if name in piece))
    joined = []
    for piece in pieces:
        joined.append(np.zeros((len(piece["POSITION"]), *widest.shape[1:]), dtype))
        if name in piece:
            joined[-1][tuple(map(slice, piece[name].shape))] = piece[name]
    return np.concatenate(joined)


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    """One mesh or set of points. Far from the origin, its node carries the offset that float32 cannot."""
    if not np.isfinite(cloud.xyz).all():
        raise FormatError("cannot be written: GLB has no place for rows that are not finite. Use PLY")
    origin = np.zeros(3) if fits_float32(cloud.xyz) else (cloud.xyz.min(axis=0) + cloud.xyz.max(axis=0)) / 2
    arrays = {"POSITION": (cloud.xyz - origin).astype("f4")}
    for name, width in (("NORMAL", 3), ("TEXCOORD_0", 2)):
        if name in cloud.fields and cloud.fields[name].shape[1:] == (width,):
            arrays[name] = cloud.fields[name].astype("f4")
    if (rgb := cloud.rgb()) is not None:
        own = cloud.fields.get("COLOR_0", rgb)
        arrays["COLOR_0"] = own if own.dtype == np.uint8 else rgb
    stored = [name for name, values in arrays.items() if np.array_equal(values, cloud.fields.get(name, ()))]
    primitive: dict[str, Any] = {"attributes": {name: at for at, name in enumerate(arrays)}, "mode": _POINTS}
    if cloud.faces is not None:
        primitive |= {"indices": len(arrays), "mode": _TRIANGLES}
        arrays["indices"] = cloud.faces.astype("u4").reshape(-1, 1)
    buffer, views = bytearray(), []
    accessors: list[dict[str, Any]] = []
    for name, values in arrays.items():
        padded = np.pad(values, ((0, 0), (0, -values[0].nbytes % 4)))  # Rows start on multiples of 4 bytes.
        stride = {} if padded.shape == values.shape else {"byteStride": padded[0].nbytes}
        views.append({"buffer": 0, "byteOffset": len(buffer), "byteLength": padded.nbytes, **stride})
        buffer += padded.tobytes()
        accessors.append(
            {
                "bufferView": len(accessors),
                "componentType": next(code for code, kind in _COMPONENTS.items() if values.dtype == kind),
                "type": next(kind for kind, width in _WIDTHS.items() if width == values.shape[1]),
                "count": len(values),
                "normalized": name == "COLOR_0",
            }
        )
    accessors[0] |= {
        "min": arrays["POSITION"].min(axis=0).tolist(),
        "max": arrays["POSITION"].max(axis=0).tolist(),
    }
    scene = {
        "asset": {"version": "2.0", "generator": "IBT Studio"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": origin.tolist()}],
        "meshes": [{"primitives": [primitive]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(buffer)}],
    }
    text = json.dumps(scene).encode()
    text += b" " * (-len(text) % 4)
    if (size := 28 + len(text) + len(buffer)) >= 2**32:
        raise FormatError("cannot be written: a GLB file ends at 4 GB. Use PLY")
    with path.open("wb") as stream:
        stream.write(struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON") + text)
        stream.write(struct.pack("<I4s", len(buffer), b"BIN\0"))
        stream.write(buffer)
    return Stored(stored, faces=True)
