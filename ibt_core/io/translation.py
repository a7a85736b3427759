"""A cloud's fields under the names and shapes that another format expects. No value is lost."""

import re
from dataclasses import replace

import numpy as np

from ibt_core.cloud import Cloud, Legend, Source
from ibt_core.fields import (
    channels,
    colour_fields,
    free_name,
    is_unnamed,
    looks_like_labels,
    normal_fields,
    plain_name,
)
from ibt_core.io.columns import Columns, exactly_as
from ibt_core.io.formats import Format
from ibt_core.io.labels import as_ids, label_fields

_NAME_BYTES = {"LAS": 32}


def field_name(name: str, target: Format) -> str:
    """A name that the format can store."""
    if target.name in ("PLY", "PCD", "LAS"):
        name = re.sub(r"\s+", "_", name.strip()) if target.name != "LAS" else name
        return name.encode()[: _NAME_BYTES.get(target.name)].decode(errors="ignore") or "field"
    return re.sub(r"[\r\n]+", " ", name if target.name == "Text" else name.replace("/", "_")) or "field"


def translated(cloud: Cloud, target: Format) -> Cloud:
    """A copy that shares the arrays, with the labels from beside the scan among its fields."""
    source = cloud.source
    native = source.format == target.name and not source.axes_chosen
    fields = {name: np.asarray(values) for name, values in label_fields(cloud).items()}
    # Nameless columns may stay so in a table or a matrix, where their order is what tells them apart.
    nameless = all(map(is_unnamed, cloud.fields)) and target.name in ("Text", "NPY") and not source.axes_chosen
    changes: dict[str, Columns] = {}
    if not native and not nameless:
        changes = _colours(fields, target) | _normals(fields, target)
        if cloud.label_field in fields and is_unnamed(cloud.label_field):
            changes[cloud.label_field] = {f"{target.prefix}label": fields[cloud.label_field]}
    for name in source.beside:
        changes[name] = {target.prefix + (name if name.isidentifier() else "label"): fields[name]}
    legends = dict(cloud.legends)
    result: Columns = {}
    renamed: dict[str, str] = {}
    reserved = list(source.axes if native else ("x", "y", "z", "xyz")) + list(source.arrays)
    for name, values in fields.items():
        if values.dtype.kind == "U" and not target.holds_text and (name == cloud.label_field or looks_like_labels(values)):
            ids, parts = as_ids(values)
            changes[name] = {next(iter(changes.get(name, [name]))): ids}
            legends[name] = replace(legends.get(name, Legend()), parts=parts)
        as_read = native and name in source.columns
        for new_name, column in changes.get(name, {name: values}).items():
            for piece_name, piece in _pieces(new_name, column, target.flat and not as_read, target).items():
                piece_name = piece_name if as_read else field_name(piece_name, target)
                if piece_name in result or (piece_name in reserved and not as_read):
                    piece_name = free_name(piece_name, [*result, *fields, *reserved])
                result[piece_name] = piece
                renamed.setdefault(name, piece_name)
    if native:
        source = replace(source, beside={})
    else:
        source = Source(
            target.name,
            xyz_type=source.xyz_type if source.xyz_type == "float32" else "float64",
            named=not nameless,
            comments=source.comments,
            crs=source.crs,
            arrays=source.arrays,
            polygons=source.polygons,
        )
    legends = {
        renamed[name]: replace(legend, origins=renamed.get(legend.origins or ""))
        for name, legend in legends.items()
        if name in renamed
    }
    return replace(cloud, fields=result, legends=legends, label_field=renamed.get(cloud.label_field or ""), source=source)


def colour_columns(values: list[np.ndarray], target: Format) -> Columns:
    """Red, green, blue and perhaps alpha as the format's own colour fields."""
    if target.name == "PCD" and all(channel.dtype == np.uint8 for channel in values):
        red, green, blue, *alpha = values
        packed = np.stack([blue, green, red, *(alpha or [np.zeros_like(red)])], axis=1)
        return {"rgba": packed.view("<u4")[:, 0]} if alpha else {"rgb": packed.view("<f4")[:, 0]}
    if target.name == "LAS":
        values = [v.astype(np.uint16) * 257 if v.dtype == np.uint8 else v for v in values[:3]] + values[3:]
    names = target.colours if len(target.colours) > 1 else Format.colours
    return dict(zip(names, values, strict=False))


def _colours(fields: Columns, target: Format) -> dict[str, Columns]:
    names = colour_fields(fields)
    if not names or plain_name(names[0]) == "fdc0":
        return {}
    packed = len(names) == 1 and fields[names[0]].ndim == 1
    if target.name in ("NPY", "NPZ", "HDF5") and not packed and not is_unnamed(names[0]):
        return {}
    values = channels(fields, names)
    as_bytes = _as_bytes(values)
    # A table's colours keep their numbers, but viewers take only bytes from the other formats.
    values = as_bytes if as_bytes is not None and (target.name != "Text" or packed) else values
    if target.name == "Text" and len(names) == 3 and not is_unnamed(names[0]):
        return {}
    return {name: {} for name in names} | {names[0]: colour_columns(values, target)}


def _as_bytes(values: list[np.ndarray]) -> list[np.ndarray] | None:
    """8-bit colours, if these are such under another type or scale."""
    top = max(float(np.fmax.reduce(channel)) for channel in values)
    fractions = top <= 1 and values[0].dtype.kind == "f"
    for step in (257, 256) if top > 255 else (1 / 255,) if fractions else (1,):
        result = []
        for channel in values:
            scaled = channel if step == 1 else channel / step
            if fractions and np.abs(scaled - np.rint(scaled)).max() < 1e-3:
                scaled = np.rint(scaled)
            if (narrow := exactly_as(scaled, ["u1"])) is None:
                break
            result.append(narrow)
        else:
            return result
    return None


def _normals(fields: Columns, target: Format) -> dict[str, Columns]:
    names = normal_fields(fields)
    keeps_names = target.name in ("NPY", "NPZ", "HDF5") or (target.name in ("Text", "LAS") and len(names) == 3)
    if not names or (keeps_names and not is_unnamed(names[0])) or len(channels(fields, names)) != 3:
        return {}
    return {name: {} for name in names} | {names[0]: dict(zip(target.normals, channels(fields, names), strict=True))}


def _pieces(name: str, values: np.ndarray, flat: bool, target: Format) -> Columns:
    """A wide field as `name_0`, `name_1`... where the format has only single columns."""
    too_wide = values.ndim > 2 and target.name == "PCD" or target.name == "LAS" and values.shape[1:] > (3,)
    if values.ndim == 1 or not (flat or too_wide):
        return {name: values}
    return {f"{name}_{index}": column for index, column in enumerate(values.reshape(len(values), -1).T)}
