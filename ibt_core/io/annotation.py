"""What we write about a scan that formats have no place for: part names, which labels are predicted, the CRS.

It is one JSON object: in comment lines where the format has them, and otherwise in a file beside the scan.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ibt_core.cloud import Legend
from ibt_core.io.checks import FormatError, check_version
from ibt_core.io.saved_labels import parts_from_json, parts_to_json

_VERSION = 1
_MARK = "ibt-studio: "


@dataclass
class Annotation:
    legends: dict[str, Legend] = field(default_factory=dict)
    labels: str | None = None
    """The field to open as the scan's labels."""
    category: str | None = None
    up: str | None = None
    crs: str | None = None
    columns: list[str] | None = None
    """The names of the fields, for a file that holds them by position alone."""
    shapes: list["Annotation"] = field(default_factory=list)
    """For a file of many shapes, one for each."""

    def to_json(self, indent: int | None = None) -> str:
        return json.dumps({"version": _VERSION, **self._plain()}, indent=indent)

    def to_comments(self) -> list[str]:
        """Short ASCII lines, as some PLY readers fail on long ones. None starts or ends with a space."""
        if self == Annotation():
            return []
        text = self.to_json().replace("  ", " \\u0020")
        return [_MARK + piece for piece in re.findall(r".{1,200}(?<! )(?! )|.{1,200}", text)]

    def _plain(self) -> dict[str, object]:
        legends = {
            name: _given(vars(legend) | {"parts": parts_to_json(legend.parts)})
            for name, legend in self.legends.items()
        }
        return _given(vars(self) | {"legends": legends, "shapes": [shape._plain() for shape in self.shapes]})


def is_annotation(comment: str) -> bool:
    return comment.startswith(_MARK)


def from_comments(comments: Iterable[str]) -> Annotation | None:
    text = "".join(comment.removeprefix(_MARK) for comment in comments if is_annotation(comment))
    return from_json(text) if text else None


def from_json(text: str) -> Annotation:
    try:
        plain = json.loads(text)
        check_version(plain["version"], _VERSION)
        return _from_plain(plain)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise FormatError(f"its record of part names is damaged ({error})") from error


def _from_plain(plain: dict[str, Any]) -> Annotation:
    legends = {
        name: Legend(
            parts_from_json(legend.get("parts", ())),
            bool(legend.get("predicted")),
            _text(legend.get("category")),
            _text(legend.get("origins")),
            _text(legend.get("confidence")),
        )
        for name, legend in plain.get("legends", {}).items()
    }
    labels, category, up, crs = (_text(plain.get(key)) for key in ("labels", "category", "up", "crs"))
    columns = list(map(str, plain.get("columns", ()))) or None
    return Annotation(
        legends, labels, category, up, crs, columns, list(map(_from_plain, plain.get("shapes", ())))
    )


def _given(values: dict[str, Any]) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}


def _text(value: object) -> str | None:
    return None if value is None else str(value)
