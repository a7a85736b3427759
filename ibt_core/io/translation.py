"""A cloud's fields under the names and shapes that another format expects. No value is lost."""

import re
from dataclasses import replace

import numpy as np

from ibt_core.cloud import Cloud, Legend, Source
from ibt_core.fields import (
    channels,
    colour_fields,
    colours,
    free_name,
    is_unnamed,
    looks_like_labels,
    normal_fields,
    plain_name,
)
from ibt_core.io.columns import Columns, exactly_as
from ibt_core.io.formats import Format
from ibt_core.io.labels import as_ids, label_fields
from ibt_core.io.las_fields import is_legacy, las_name

_ARRAYS = ("NPY", "NPZ", "HDF5")


def is_native(cloud: Cloud, target: Format) -> bool:
    """Whether the cloud can be written as its own file was laid out."""
    alike = cloud.source.format == target.name or {cloud.source.format, target.name} == {"NPZ", "HDF5"}
    return alike and not cloud.source.axes_chosen


def storable_columns(name: str, values: np.ndarray, cloud: Cloud, target: Format) -> Columns:
    """A field under a name that the format can store; as `name_0`, `name_1`... if it is too wide for it."""
    shape = values.shape[1:]
    if shape and (
        target.flat
        or (len(shape) > 1 and target.name == "PCD")
        or (target.name == "LAS" and shape not in ((2,), (3,)))
    ):
        columns = enumerate(values.reshape(len(values), -1).T)
        return {
            n: v
            for at, column in columns
            for n, v in storable_columns(f"{name}_{at}", column, cloud, target).items()
        }
    if target.name == "LAS":
        name = las_name(name, values, is_legacy(cloud))
    elif target.name in ("PLY", "PCD"):
        name = re.sub(r"\s+", "_", name.strip())
    elif target.name != "Text":
        name = name.replace("/", "_")
    return {re.sub(r"[\r\n]+", " ", name) or "field": values}


def translated(cloud: Cloud, target: Format) -> Cloud:
    """A copy that shares the arrays, with the labels from beside the scan among its fields."""
    native, fields = is_native(cloud, target), label_fields(cloud)
    # Nameless columns may stay so in a table or a matrix, where their order is what tells them apart.
    nameless = (
        all(map(is_unnamed, cloud.fields)) and target.name in ("Text", "NPY") and not cloud.source.axes_chosen
    )
    nameless = nameless and (
        native or list(cloud.fields) == [f"column_{at + 3}" for at in range(len(cloud.fields))]
    )
    result = replace(cloud, fields={}, source=_source(cloud.source, target, native, nameless))
    changes = {} if native or nameless else _conventions(cloud, target)
    for name in cloud.source.beside:
        changes[name] = {target.prefix + (name if name.isidentifier() else "label"): fields[name]}
    legends = dict(cloud.legends)
    renamed: dict[str, str] = {}
    reserved = [*result.source.axes, *result.source.arrays, result.source.own.get("name", "xyz")]
    reserved += ["X", "Y", "Z"] if target.name == "LAS" else []
    for name, values in fields.items():
        columns = changes.get(name, {name: values})
        if (
            values.dtype.kind == "U"
            and not target.holds_text
            and (name == cloud.label_field or looks_like_labels(values))
        ):
            ids, parts = as_ids(values)
            columns = dict.fromkeys(columns, ids)
            legends[name] = replace(legends.get(name, Legend()), parts=parts)
        if not (native and name in cloud.source.columns):
            columns = {
                n: v for new in columns.items() for n, v in storable_columns(*new, result, target).items()
            }
        for new_name, column in columns.items():
            if new_name in result.fields or new_name in reserved:
                new_name = free_name(new_name, [*result.fields, *fields, *reserved])
            result.fields[new_name] = column
            renamed.setdefault(name, new_name)
    result.label_field = renamed.get(cloud.label_field or "")
    result.legends = {
        renamed[name]: replace(
            legend, origins=renamed.get(legend.origins or ""), confidence=renamed.get(legend.confidence or "")
        )
        for name, legend in legends.items()
        if name in renamed
    }
    return result


def _source(source: Source, target: Format, native: bool, nameless: bool) -> Source:
    if native:
        return replace(source, beside={})
    return Source(
        target.name,
        xyz_type="float32" if source.xyz_type == "float32" else "float64",
        named=not nameless,
        comments=source.comments,
        crs=source.crs,
        arrays=source.arrays,
        polygons=source.polygons,
    )


def _conventions(cloud: Cloud, target: Format) -> dict[str, Columns]:
    """What takes the place of each field that the target names or packs in its own way."""
    changes = _colours(cloud.fields, target) | _normals(cloud.fields, target)
    for name in {cloud.label_field or "", *cloud.legends} & cloud.fields.keys():
        if name == cloud.label_field and is_unnamed(name):
            changes[name] = {f"{target.prefix}label": cloud.fields[name]}
        # Lidar tools look for the classification under just that name.
        elif not name.startswith(target.prefix) and name.lower() != "classification":
            changes[name] = {target.prefix + name: cloud.fields[name]}
    return changes


def colour_columns(values: list[np.ndarray], target: Format) -> Columns:
    """Red, green, blue and perhaps alpha as the format's own colour fields."""
    if target.name == "PCD":
        red, green, blue, *alpha = values
        packed = np.stack([blue, green, red, *(alpha or [np.zeros_like(red)])], axis=1)
        return {"rgba": packed.view("<u4")[:, 0]} if alpha else {"rgb": packed.view("<f4")[:, 0]}
    if target.name == "LAS":
        values = [v.astype(np.uint16) * 257 if v.dtype == np.uint8 else v for v in values[:3]] + values[3:]
    return _named_as(target.colours, values)


def _named_as(names: tuple[str, ...], values: list[np.ndarray]) -> Columns:
    return {names[0]: np.stack(values, axis=1)} if len(names) == 1 else dict(zip(names, values, strict=False))


def _colours(fields: Columns, target: Format) -> dict[str, Columns]:
    names = colour_fields(fields)
    if not names or plain_name(names[0]) == "fdc0":
        return {}
    packed = len(names) == 1 and fields[names[0]].ndim == 1
    free_form = (target.name in _ARRAYS and not packed) or (target.name == "Text" and len(names) == 3)
    if free_form and not is_unnamed(names[0]):
        return {}
    values = channels(fields, names)
    as_bytes = values if target.name == "Text" else _as_bytes(values)
    if as_bytes is not None or not (
        target.name == "PCD" or (target.name == "LAS" and values[0].dtype.kind == "f")
    ):
        return {name: {} for name in names} | {names[0]: colour_columns(as_bytes or values, target)}
    # Viewers get the nearest colours that the format has, and the exact ones stay as fields.
    rgb = colours(fields)
    assert rgb is not None
    exact = {f"exact_{name}": channel for name, channel in zip(Format.colours, values, strict=False)}
    return {name: {} for name in names} | {names[0]: colour_columns(list(rgb.T), target) | exact}


def _as_bytes(values: list[np.ndarray]) -> list[np.ndarray] | None:
    """8-bit colours, if that is what these are under another type or scale."""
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
    free_form = target.name in _ARRAYS or (target.name in ("Text", "LAS") and len(names) == 3)
    if not names or (free_form and not is_unnamed(names[0])) or len(channels(fields, names)) != 3:
        return {}
    return {name: {} for name in names} | {names[0]: _named_as(target.normals, channels(fields, names))}
