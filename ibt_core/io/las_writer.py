"""Writes LAS and LAZ: under the header that the cloud was read with, or else as LAS 1.4."""

import io
from pathlib import Path
from typing import Any

import laspy
import numpy as np

from ibt_core.cloud import Cloud
from ibt_core.io import las_records
from ibt_core.io.checks import FormatError, laspy_errors
from ibt_core.io.columns import Columns, storable
from ibt_core.io.formats import Stored
from ibt_core.io.las_fields import fits, is_legacy
from ibt_core.io.records import blocks
from ibt_core.progress import Progress

INVALID = "ibt_invalid"
"""The extra byte that marks a row whose coordinates are not finite, which LAS cannot express."""
_TYPES = ("u1", "i1", "u2", "i2", "i4", "u4", "i8", "u8", "f4", "f8")
_LARGEST_STEP_COUNT = 2**31 - 2
_LONGEST_RECORD = 65535
_MOST_EXTRA_FIELDS = _LONGEST_RECORD // 192 - 1


@laspy_errors("cannot be written")
def write(path: Path, cloud: Cloud, progress: Progress) -> Stored:
    notes: list[str] = []
    header, fields = _header(cloud, notes), dict(cloud.fields)
    finite = np.isfinite(cloud.xyz).all(axis=1)
    if not finite.any():
        raise FormatError("cannot be written: no point has finite coordinates")
    if not finite.all():
        fields = {INVALID: (~finite).view(np.uint8), "withheld": (~finite).view(np.uint8)} | fields
        notes.append(
            f"LAS has no NaN: {np.count_nonzero(~finite):,} such rows lie on the first point, "
            f"marked in {INVALID}."
        )
    _set_grid(header, cloud, finite, notes)
    fields = _declare(header, fields, is_legacy(cloud))
    stand_in = cloud.xyz[finite.argmax()]
    compress = path.suffix.lower() == ".laz"
    # lazrs garbles the wave packets of the point formats 9 and 10, and writes others that LASzip cannot read.
    backend = laspy.LazBackend.Laszip if compress and header.point_format.has_waveform_packet else None
    with laspy.open(
        path, "w", header=header, do_compress=compress, laz_backend=backend, encoding_errors="ignore"
    ) as writer:
        for rows in blocks(len(finite), progress, "Writing", 500_000):
            points = laspy.ScaleAwarePointRecord.zeros(rows.stop - rows.start, header=header)
            steps = (np.where(finite[rows, None], cloud.xyz[rows], stand_in) - header.offsets) / header.scales
            points["X"], points["Y"], points["Z"] = np.rint(steps).astype(np.int32).T
            if "header" not in cloud.source.own:
                points["return_number"] = points["number_of_returns"] = np.ones(len(points), np.uint8)
            for name, values in fields.items():
                dimension = header.point_format.dimension_by_name(name)
                whole = dimension.is_standard and dimension.kind != laspy.DimensionKind.FloatingPoint
                points[name] = values[rows].astype(dimension.dtype or np.uint8) if whole else values[rows]
            writer.write_points(points)
    las_records.append_extended_records(path, cloud)
    return Stored(fields, comments=True, notes=tuple(notes))


def _header(cloud: Cloud, notes: list[str]) -> Any:
    coloured = {"red", "green", "blue"} <= cloud.fields.keys()
    if "header" in cloud.source.own:
        header = laspy.LasHeader.read_from(io.BytesIO(cloud.source.own["header"]))
        if any(record.user_id == "copc" for record in header.vlrs):
            notes.append("It is written without COPC's index, in the same point order.")
        dropped = ("copc", "laszip encoded", las_records.COMMENTS[0])
        header.vlrs[:] = [record for record in header.vlrs if record.user_id not in dropped]
        with_colour = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}.get(header.point_format.id) if coloured else None
        version = max(header.version, laspy.header.Version(1, 2 if with_colour else 1))
        if with_colour or version != header.version:
            point_format = laspy.PointFormat(with_colour or header.point_format.id)
            point_format.dimensions.extend(header.point_format.extra_dimensions)
            header.set_version_and_point_format(version, point_format)
    else:
        number = (
            (3 if coloured else 1)
            if is_legacy(cloud)
            else 8
            if "nir" in cloud.fields
            else 7
            if coloured
            else 6
        )
        header = laspy.LasHeader(version="1.4", point_format=number)
        header.generating_software = "IBT Studio"
        header.global_encoding.wkt = not is_legacy(cloud)
        if record := las_records.crs_record(cloud.source.crs or ""):
            header.vlrs.append(laspy.VLR(*record[:2], record_data=record[2]))
    text = "\n".join(cloud.source.comments).encode()
    for start in range(0, len(text), _LONGEST_RECORD):
        header.vlrs.append(
            laspy.VLR(*las_records.COMMENTS, "Part names", text[start : start + _LONGEST_RECORD])
        )
    return header


def _set_grid(header: Any, cloud: Cloud, finite: np.ndarray, notes: list[str]) -> None:
    """Keep the file's own grid; or take the coarsest exact power of ten, or the finest that fits."""
    axes = [values if finite.all() else values[finite] for values in cloud.xyz.T]
    low, high = np.array([values.min() for values in axes]), np.array([values.max() for values in axes])

    def exact(offsets: np.ndarray, scales: np.ndarray) -> bool:
        if (
            np.maximum(np.abs(high - offsets), np.abs(low - offsets)) / scales > _LARGEST_STEP_COUNT + 1
        ).any():
            return False
        slack = 4 * np.spacing(np.maximum(np.maximum(-low, high), np.abs(offsets)))
        for rows in (slice(64), slice(None)):
            for values, offset, scale, allowed in zip(axes, offsets, scales, slack, strict=True):
                if (
                    np.abs(np.rint((values[rows] - offset) / scale) * scale + offset - values[rows]).max()
                    > allowed
                ):
                    return False
        return True

    if "header" in cloud.source.own and exact(header.offsets, header.scales):
        return
    reach = float((high - low).max()) or 1.0
    header.offsets = np.round((low + high) / 2, -int(np.floor(np.log10(reach))) + 1)
    finest = int(np.floor(np.log10(_LARGEST_STEP_COUNT / (0.56 * reach))))
    for decimals in range(min(2, finest), finest + 1):
        header.scales = np.full(3, 10.0**-decimals)
        if exact(header.offsets, header.scales):
            return
    notes.append(f"LAS holds coordinates on a grid: they are rounded to {header.scales[0]:g}.")


def _declare(header: Any, fields: Columns, legacy: bool) -> Columns:
    """Make the header's extra bytes those of `fields`, and give the fields that LAS can hold."""
    point_format = header.point_format
    described = {
        item.name: item for record in header.vlrs.get("ExtraBytesVlr") for item in record.extra_bytes_structs
    }
    gone = [
        extra.name
        for extra in point_format.extra_dimensions
        if extra.name not in fields or (not extra.is_scaled and fields[extra.name].dtype != extra.dtype.base)
    ]
    if gone:
        header.remove_extra_dims(gone)
    held: Columns = {}
    for name, values in fields.items():
        if name in point_format.dimension_names:
            if fits(name, values, legacy):
                held[name] = values
        elif (cast := storable(values, _TYPES)) is not None and len(held) < _MOST_EXTRA_FIELDS:
            held[name] = cast
            header.add_extra_dim(laspy.ExtraBytesParams(name, np.dtype((cast.dtype, cast.shape[1:]))))
    # laspy describes all extra bytes anew, without their no-data values, and would give each the range of its
    # first point alone. As plain bytes, the record is left as we make it.
    for record in header.vlrs.extract("ExtraBytesVlr"):
        items = record.extra_bytes_structs
        for item in (item for item in items if item.data_type):
            item.options &= ~(item.MIN_BIT_MASK | item.MAX_BIT_MASK)
        data = b"".join(bytes(i if i.format_name() in gone else described.get(i.name, i)) for i in items)
        header.vlrs.append(laspy.VLR(record.user_id, record.record_id, record.description, data))
    return held
