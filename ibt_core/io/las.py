"""LAS, LAZ and COPC, through laspy. Labels go in extra bytes, so that no class id can touch a flag."""

import struct
from pathlib import Path
from typing import IO, Any

import laspy
import numpy as np

from ibt_core.cloud import Cloud, Source
from ibt_core.io import las_records
from ibt_core.io.checks import FormatError, check_count, check_room, laspy_errors
from ibt_core.io.formats import Request
from ibt_core.io.las_writer import INVALID
from ibt_core.io.las_writer import write as write
from ibt_core.io.records import blocks

_BLOCK_POINTS = 500_000
_UNCHUNKED_LASZIP = 1


def read(path: Path, request: Request) -> Cloud:
    with path.open("rb") as stream, laspy_errors("is cut off or damaged"):
        source = las_records.read_records(stream)
        stream.seek(0)
        header = laspy.LasHeader.read_from(stream)
        check_count(count := header.point_count)
        backend = _checked_backend(stream, header, path.stat().st_size)
        stream.seek(0)
        with laspy.open(stream, closefd=False, laz_backend=backend, read_evlrs=False) as reader:
            cloud = _read_points(reader, count, source, request)
    source.own["point_format"] = header.point_format.id
    if (invalid := cloud.fields.pop(INVALID, None)) is not None:
        cloud.xyz[invalid != 0] = np.nan
    if source.in_degrees:
        cloud.notes += ("Its x and y are degrees, so its shape is distorted. Project it before predicting.",)
    source.columns = (*source.axes, *cloud.fields)
    return cloud


def _checked_backend(stream: IO[bytes], header: Any, size: int) -> Any:
    """The decompressor to use, once the file is known to be as long as its header says."""
    start, count = header.offset_to_point_data, header.point_count
    if not header.are_points_compressed:
        check_room(count, (size - start) // header.point_format.size)
        return None
    if not (laszip := header.vlrs.get("LasZipVlr")):
        raise FormatError("is damaged: its points are compressed, but it does not say how")
    compressor, chunk_size = struct.unpack_from("<H10xI", laszip[0].record_data)
    if compressor == _UNCHUNKED_LASZIP or not count:
        return laspy.LazBackend.Laszip
    # lazrs allocates whatever the table of chunks asks for, and aborts the process if that fails.
    stream.seek(start)
    (table,) = struct.unpack("<q", stream.read(8))
    if table == -1:
        stream.seek(size - 8)
        (table,) = struct.unpack("<q", stream.read(8))
    if not start < table <= size - 8:
        raise FormatError(f"is cut off: its compressed points should end at byte {table:,} of {size:,}")
    stream.seek(table + 4)
    (chunks,) = struct.unpack("<I", stream.read(4))
    if chunks > (table - start) // 8:
        raise FormatError("is damaged: its table of chunks is longer than the file")
    check_room(count, chunks * chunk_size)
    parallel = count > chunk_size and chunk_size <= _BLOCK_POINTS
    return laspy.LazBackend.LazrsParallel if parallel else laspy.LazBackend.Lazrs


def _read_points(reader: Any, count: int, source: Source, request: Request) -> Cloud:
    header = reader.header
    names = [name for name in header.point_format.dimension_names if name not in ("X", "Y", "Z")]
    cloud = Cloud(np.empty((count, 3)), up="z", source=source)
    for rows in blocks(count, request.progress, "Reading", _BLOCK_POINTS):
        points = reader.read_points(rows.stop - rows.start)
        if len(points) < rows.stop - rows.start:
            check_room(count, rows.start + len(points))
        with np.errstate(over="ignore", invalid="ignore"):
            for axis, name in enumerate("XYZ"):
                cloud.xyz[rows, axis] = points[name] * header.scales[axis] + header.offsets[axis]
        if request.preview:
            request.preview(cloud.xyz[rows])
        for name in names:
            values = np.asarray(points[name])
            if name not in cloud.fields:
                cloud.fields[name] = np.empty((count, *values.shape[1:]), values.dtype)
            cloud.fields[name][rows] = values
    return cloud
