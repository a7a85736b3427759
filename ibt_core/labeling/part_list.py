"""The one list of parts that the scans of a folder share."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ibt_core.geometry.frame import chunks
from ibt_core.io.atomic import atomic_path
from ibt_core.io.checks import blaming, check_version
from ibt_core.io.saved_labels import parts_from_json, parts_to_json
from ibt_core.parts import UNLABELLED, Part, part_colour, part_positions

FILE_NAME = "parts.labels.json"
_VERSION = 1


@dataclass(frozen=True)
class PartList:
    parts: tuple[Part, ...] = ()
    renamed: dict[tuple[int, str], str] = field(default_factory=dict)
    """Today's name for each (id, name) that scans saved earlier may still hold."""

    def current(self, parts: Sequence[Part]) -> tuple[Part, ...]:
        """A scan's parts, with their ids, under the folder's present names and colours."""
        colours = {part.name: part.colour for part in self.parts}
        names = [self.renamed.get((part.id, part.name), part.name) for part in parts]
        return tuple(
            Part(part.id, name, colours.get(name, part.colour))
            for part, name in zip(parts, names, strict=True)
        )

    def updated(self, before: Sequence[Part], after: Sequence[Part]) -> "PartList":
        """The list once a user has changed one scan's parts from `before` to `after`."""
        now = {part.id: part.name for part in after}
        moves = {part.name: now[part.id] for part in before if now.get(part.id, part.name) != part.name}
        renamed = {old: moves.get(name, name) for old, name in self.renamed.items()}
        renamed |= {
            (part.id, part.name): moves[part.name] for part in (*self.parts, *before) if part.name in moves
        }
        for part in after:
            renamed.pop((part.id, part.name), None)
        known = {part.name for part in before}
        return PartList(with_parts(after, [part for part in self.parts if part.name not in known]), renamed)


def with_parts(parts: Sequence[Part], more: Sequence[Part]) -> tuple[Part, ...]:
    """`parts`, then each of `more` whose name is new. Those keep their id and colour unless it is taken."""
    result = list(parts)
    names, ids, colours = ({getattr(part, key) for part in parts} for key in ("name", "id", "colour"))
    for part in more:
        if part.name in names:
            continue
        if part.id in ids:
            part = replace(part, id=max(ids) + 1)
        if part.colour in colours:
            unused = (colour for colour in map(part_colour, range(len(result) + 1)) if colour not in colours)
            part = replace(part, colour=next(unused, part.colour))
        result.append(part)
        names.add(part.name)
        ids.add(part.id)
        colours.add(part.colour)
    return tuple(result)


def matched_by_name(
    parts: Sequence[Part], more: Sequence[Part], labels: np.ndarray
) -> tuple[tuple[Part, ...], np.ndarray]:
    """`with_parts(parts, more)`, and (n,) `labels`, which are ids of `more`, as ids of that list."""
    merged = with_parts(parts, more)
    ids = {part.name: part.id for part in merged}
    table = np.array([*(ids[part.name] for part in more), UNLABELLED], np.int32)
    matched = np.empty(len(labels), np.int32)
    # A prediction's labels are places in its list already, and looking them up takes ten times as long.
    placed = all(part.id == place for place, part in enumerate(more))
    for rows in chunks(len(labels)):
        places = labels[rows].clip(-1, len(more)) if placed else part_positions(labels[rows], more)
        matched[rows] = table.take(places)
    return merged, matched


def read_part_list(folder: Path) -> PartList:
    """The folder's list; an empty one if it has none."""
    path = folder / FILE_NAME
    if not path.is_file():
        return PartList()
    with blaming(path, "a list of parts"):
        stored = json.loads(path.read_bytes())
        check_version(stored["version"], _VERSION)
        parts = parts_from_json(stored["parts"])
        renamed = {(int(number), str(old)): str(new) for number, old, new in stored["renamed"]}
        return PartList(with_parts((), parts), renamed)


def write_part_list(folder: Path, part_list: PartList) -> None:
    stored = {
        "version": _VERSION,
        "parts": parts_to_json(part_list.parts),
        "renamed": [[*old, new] for old, new in part_list.renamed.items()],
    }
    with atomic_path(folder / FILE_NAME) as draft:
        draft.write_text(json.dumps(stored, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
