"""E57, through libE57Format. Its scans are joined in one cloud, each moved by its pose."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ibt_core.cloud import Cloud, Source
from ibt_core.io.checks import FormatError, check_count, first_line
from ibt_core.io.columns import Columns, exactly_as
from ibt_core.io.formats import Request, Stored
from ibt_core.io.poses import moved, rotation_matrix
from ibt_core.io.records import blocks
from ibt_core.progress import Progress

try:
    from pye57 import E57, libe57
except ImportError as error:
    raise FormatError(
        "needs the package pye57, which has no build for this platform. Convert it to LAS or PLY"
    ) from error

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_COLOURS = ("colorRed", "colorGreen", "colorBlue")
_NORMALS = ("nor:normalX", "nor:normalY", "nor:normalZ")
_WRITTEN = (
    "intensity",
    *_COLOURS,
    *_NORMALS,
    "timeStamp",
    "rowIndex",
    "columnIndex",
    "returnIndex",
    "returnCount",
)
_BLOCK_POINTS = 1 << 16


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[Any]:
    try:
        file = E57(str(path), mode)
        try:
            yield file
            file.close()
        finally:
            if file.image_file.isOpen():
                file.image_file.cancel()
    except libe57.E57Exception as error:
        problem = "is cut off, damaged or not an E57 file" if mode == "r" else "cannot be written"
        raise FormatError(f"{problem} ({first_line(error)})") from error


def read(path: Path, request: Request) -> Cloud:
    with _opened(path, "r") as file:
        scans = (
            [file.data3d[index] for index in range(file.data3d.childCount())]
            if file.root.isDefined("data3D")
            else []
        )
        check_count(count := sum(scan["points"].childCount() for scan in scans))
        kinds = [_field_types(scan) for scan in scans]
        source = Source(crs=(_value(file.root, "coordinateMetadata", "") or "").strip() or None)
        cloud = Cloud(np.empty((count, 3)), up="z", source=source)
        for name in dict.fromkeys(
            name for types in kinds for name in types if name not in _CARTESIAN + _SPHERICAL
        ):
            cloud.fields[name] = np.zeros(
                count, np.result_type(*(types[name] for types in kinds if name in types))
            )
        if partial := [name for name in cloud.fields if not all(name in types for types in kinds)]:
            cloud.notes += (f"Some of its scans lack {', '.join(partial)}. There, the value is 0.",)
        start = 0
        for scan, types in zip(scans, kinds, strict=True):
            for block in _scan_blocks(file, scan, list(types)):
                request.progress(start / count, "Reading")
                xyz = _coordinates(block, scan)
                rows = slice(start, start := start + len(xyz))
                cloud.xyz[rows] = xyz
                for name in block.keys() & cloud.fields.keys():
                    cloud.fields[name][rows] = block[name]
    if start != count:
        raise FormatError(f"is cut off: it promises {count:,} points, but holds {start:,}")
    source.columns = (*source.axes, *cloud.fields)
    return cloud


def _value(node: Any, name: str, default: Any) -> Any:
    return node[name].value() if node.isDefined(name) else default


def _field_types(scan: Any) -> dict[str, np.dtype]:
    prototype = libe57.StructureNode(scan["points"].prototype())
    types = {}
    for node in (prototype[index] for index in range(prototype.childCount())):
        if isinstance(node, libe57.IntegerNode):
            limits = np.array([node.minimum(), node.maximum()])
            narrow = exactly_as(limits, ("u1", "i1", "u2", "i2", "i4"))
            types[node.elementName()] = (limits if narrow is None else narrow).dtype
        elif isinstance(node, libe57.FloatNode | libe57.ScaledIntegerNode):
            single = isinstance(node, libe57.FloatNode) and node.precision() == libe57.E57_SINGLE
            types[node.elementName()] = np.dtype("f4" if single else "f8")
    return types


def _buffers(file: Any, names: list[str]) -> tuple[Columns, Any]:
    arrays, buffers = {name: np.empty(_BLOCK_POINTS) for name in names}, libe57.VectorSourceDestBuffer()
    for name, array in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, array, _BLOCK_POINTS, True, True))
    return arrays, buffers


def _scan_blocks(file: Any, scan: Any, names: list[str]) -> Iterator[Columns]:
    if not scan["points"].childCount():
        return
    arrays, buffers = _buffers(file, names)
    reader = scan["points"].reader(buffers)
    try:
        while count := reader.read():
            yield {name: array[:count] for name, array in arrays.items()}
    finally:
        if file.image_file.isOpen():
            reader.close()


def _coordinates(block: Columns, scan: Any) -> np.ndarray:
    if all(name in block for name in _CARTESIAN):
        xyz, invalid = (
            np.stack([block[name] for name in _CARTESIAN], axis=1),
            block.get("cartesianInvalidState"),
        )
    elif all(name in block for name in _SPHERICAL):
        distance, azimuth, elevation = (block[name] for name in _SPHERICAL)
        flat = distance * np.cos(elevation)
        xyz = np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), distance * np.sin(elevation)], axis=1)
        invalid = block.get("sphericalInvalidState")
    else:
        raise FormatError("has a scan with neither Cartesian nor spherical coordinates")
    if invalid is not None:
        xyz[invalid != 0] = np.nan
    if not scan.isDefined("pose"):
        return xyz
    pose, turn, shift = scan["pose"], [1.0, 0, 0, 0], [0.0, 0, 0]
    if pose.isDefined("rotation"):
        turn = [_value(pose["rotation"], name, 0.0) for name in "wxyz"]
    if pose.isDefined("translation"):
        shift = [_value(pose["translation"], name, 0.0) for name in "xyz"]
    return moved(xyz, rotation_matrix(*turn), np.array(shift))


def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    """One scan in double precision, with the fields that E57 defines."""
    fields = {
        name: values
        for name, values in cloud.fields.items()
        if name in _WRITTEN and values.ndim == 1 and values.dtype.kind in "iuf" and np.isfinite(values).all()
    }
    invalid = ~np.isfinite(cloud.xyz).all(axis=1)
    columns = dict(zip(_CARTESIAN, cloud.xyz.T, strict=True)) | fields
    if invalid.any():
        columns["cartesianInvalidState"] = invalid * np.uint8(2)
    with _opened(path, "w") as file:
        image = file.image_file
        if fields.keys() & set(_NORMALS):
            image.extensionsAdd("nor", "http://www.libe57.org/E57_NOR_surface_normals.txt")
        prototype, scan = libe57.StructureNode(image), libe57.StructureNode(image)
        for name, values in columns.items():
            prototype.set(name, _prototype_node(image, values))
        scan.set("guid", libe57.StringNode(image, f"{{{uuid.uuid4()}}}"))
        for group, names in (("colorLimits", _COLOURS), ("intensityLimits", ("intensity",))):
            if set(names) <= fields.keys():
                scan.set(group, _limits(image, {name: fields[name] for name in names}))
        points = libe57.CompressedVectorNode(image, prototype, libe57.VectorNode(image, True))
        scan.set("points", points)
        file.data3d.append(scan)
        arrays, buffers = _buffers(file, list(columns))
        writer = points.writer(buffers)
        try:
            for rows in blocks(len(invalid), progress, "Writing", _BLOCK_POINTS):
                for name, values in columns.items():
                    arrays[name][: rows.stop - rows.start] = np.nan_to_num(values[rows], posinf=0, neginf=0)
                writer.write(rows.stop - rows.start)
        finally:
            writer.close()
    return Stored([*fields, *columns.keys() & cloud.fields.keys()])


def _prototype_node(image: Any, values: np.ndarray) -> Any:
    if values.dtype.kind != "f":
        limits = np.iinfo(values.dtype if values.itemsize < 8 else np.int64)
        return libe57.IntegerNode(image, 0, int(limits.min), int(limits.max))
    precision, top = (
        (libe57.E57_DOUBLE, np.finfo("f8").max)
        if values.itemsize == 8
        else (libe57.E57_SINGLE, np.finfo("f4").max)
    )
    return libe57.FloatNode(image, 0.0, precision, -float(top), float(top))


def _limits(image: Any, fields: Columns) -> Any:
    """The range that a viewer maps to black and white."""
    node = libe57.StructureNode(image)
    high = max(float(values.max()) for values in fields.values())
    for name, values in fields.items():
        low, top = (
            (float(values.min()), high)
            if name == "intensity"
            else (0, 1 if high <= 1 else 255 if high <= 255 else 65535)
        )
        for end, value in (("Minimum", low), ("Maximum", top)):
            whole = values.dtype.kind != "f"
            node.set(
                name + end,
                libe57.IntegerNode(image, int(value)) if whole else libe57.FloatNode(image, float(value)),
            )
    return node
