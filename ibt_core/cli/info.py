"""`ibt info`: what a scan holds."""

import re
from pathlib import Path
from typing import Any

from ibt_core.cli.console import out, print_json, warn
from ibt_core.cli.reading import AS_FOUND, Reading
from ibt_core.io import count_shapes, read_cloud
from ibt_core.io.summary import summarise

_LISTED_LABELS = 40


def info(file: Path, /, *, json: bool = False, reading: Reading = AS_FOUND) -> None:
    """Show a scan's points, bounds, fields and labels.

    Parameters
    ----------
    file
        The scan.
    json
        Print the result as one JSON object.
    """
    cloud = read_cloud(file, shape=reading.shape, **reading.options())
    shapes = 1 if cloud.shape is None else count_shapes(file)
    summary: dict[str, Any] = {"path": str(file), "shapes": shapes, "shape": cloud.shape, **summarise(cloud)}
    for note in cloud.notes:
        warn(note)
    if json:
        print_json(summary)
        return
    out.print(f"{file}  ({summary['format']})")
    for title, text in _rows(summary):
        printable = "".join(character if character.isprintable() else " " for character in text)
        out.print(f"  {title:<12}{printable}")


def _rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    points, invalid = summary["points"], summary["points"] - summary["finite_points"]
    rows = (
        [("Shape", f"{summary['shape']}, of 0 to {summary['shapes'] - 1}")] if summary["shapes"] > 1 else []
    )
    rows.append(("Points", f"{points:,}" + (f", of which {invalid:,} are not finite" if invalid else "")))
    if summary["triangles"]:
        rows.append(("Triangles", f"{summary['triangles']:,}"))
    for axis, column, low, high in zip(
        "xyz", summary["xyz_columns"], summary["min"], summary["max"], strict=True
    ):
        digits = 12 if max(abs(low), abs(high)) > 1e3 else 7
        rows.append(
            (
                axis,
                f"{low:.{digits}g} to {high:.{digits}g}"
                + ("" if column.lower() == axis else f"  ({column})"),
            )
        )
    if crs := summary["crs"]:
        rows.append(("CRS", name[1] if (name := re.match(r'\w+\["([^"]*)"', crs)) else crs))
    rows.append(
        ("Fields", ", ".join(f"{name} ({kind})" for name, kind in summary["field_types"].items()) or "none")
    )
    if summary["category"]:
        rows.append(("Class", summary["category"]))
    rows.append(("Labels", summary["label_field"] or "none found"))
    counts = list((summary["label_counts"] or {}).items())
    for label, count in counts[:_LISTED_LABELS]:
        part = summary["parts"].get(label, "no label" if label == "-1" else "")
        rows.append(("", f"{label:>4} {count:>12,} {count / points:>7.1%}  {part}".rstrip()))
    if len(counts) > _LISTED_LABELS:
        rows.append(("", f"and {len(counts) - _LISTED_LABELS:,} more"))
    if summary["label_field"] is None and summary["label_candidates"]:
        rows.append(("", f"--label-field can choose {', '.join(summary['label_candidates'])}"))
    for field, legend in summary["predictions"].items():
        parts = ", ".join(f"{label} {name}" for label, name in legend["parts"].items())
        rows.append(
            ("Prediction", "  ".join(filter(None, (field, legend["category"], parts and f"({parts})"))))
        )
    return rows
