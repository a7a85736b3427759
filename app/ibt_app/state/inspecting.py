"""What Inspect mode shows of a pass, and the 3D views that follow from it."""

import re
from dataclasses import dataclass, field

import numpy as np

from ibt_app.state.colouring import opaque
from ibt_app.state.display import DisplayPoints
from ibt_app.state.views import Marks, Paint, View
from ibt_core.config import LAYERS, WIDTH
from ibt_core.errors import IbtError
from ibt_core.inspection import VIEWS, Inspection, show
from ibt_core.parts import Part, label_colours

WHAT_IF = "what-if"
_CHANGES = (Part(0, "same", "#8d939c"), Part(1, "changed", "#e5383b"))
_POINT_COLOUR = "#ff4d6d"


@dataclass
class InspectChoices:
    view: str = "attention"
    """A key of `VIEWS`, or `WHAT_IF`."""
    layer: int = 0
    all_layers: bool = False
    """The three layers side by side. The charts stay on `layer`."""
    point: int = 0
    """Among the points that the network saw."""
    channel: int | None = None
    """None is the mean of all."""
    lines: bool = False
    forced: dict[int, dict[int, float]] = field(default_factory=dict)
    """The what-if: for each layer, the value of each forced gate."""

    @property
    def layers(self) -> list[int]:
        return list(range(LAYERS)) if self.all_layers else [self.layer]


def parse_channels(text: str) -> list[int]:
    """From "all", or numbers and ranges such as "3, 17, 20-25"."""
    if text.strip().casefold() in ("", "all"):
        return list(range(WIDTH))
    channels: set[int] = set()
    for word in re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").replace(";", " ").split():
        found = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", word)
        ends = sorted(int(number) for number in found.groups() if number) if found else [WIDTH]
        if ends[-1] >= WIDTH:
            raise IbtError(f"“{word}” is not a channel or a range of them. They run from 0 to {WIDTH - 1}.")
        channels.update(range(ends[0], ends[-1] + 1))
    return sorted(channels)


def describe_forced(forced: dict[int, dict[int, float]]) -> str:
    lines = []
    for layer, gates in sorted(forced.items()):
        for value in sorted(set(gates.values())):
            channels = sorted(channel for channel in gates if gates[channel] == value)
            which = "all" if len(channels) == WIDTH else ", ".join(map(str, channels))
            which = which if len(which) < 30 else f"{len(channels)} channels"
            lines.append(f"Layer {layer}: {which} set to {value:g}")
    return "\n".join(lines)


def seen_positions(seen: Inspection, display: DisplayPoints) -> np.ndarray:
    """(n, 3) where the seen points are drawn."""
    return ((seen.scan_xyz - display.origin) / display.scale).astype(np.float32)


def pass_views(seen: Inspection, display: DisplayPoints, choices: InspectChoices) -> list[View]:
    """Raises IbtError when the model lacks what the view shows."""
    kind, views = VIEWS[choices.view], []
    positions = seen_positions(seen, display)
    for layer in choices.layers:
        shown = show(seen, choices.view, layer, choices.point, choices.channel)
        title = f"Layer {layer} · {kind.title}"
        if kind.uses_channel:
            title += ", mean of channels" if choices.channel is None else f", channel {choices.channel}"
        if np.isfinite(seen.forced_gates).any():
            title += " (what if)"
        marks = [Marks(_POINT_COLOUR, rings=positions[[choices.point]], ring_radius=9)]
        if choices.lines and kind.uses_point and kind.group == "Global attention":
            strongest = positions[np.argsort(-shown.values, kind="stable")[:12]]
            starts = np.broadcast_to(positions[choices.point], strongest.shape)
            marks.insert(
                0, Marks(lines=np.stack([starts, strongest], axis=1), rings=strongest, ring_radius=2.5)
            )
        has_point = kind.uses_point or kind.group == "Gates"
        views.append(
            View(_spread(seen, shown.colours), title, shown.scale, tuple(marks) if has_point else ())
        )
    return views


def what_if_views(seen: Inspection, altered: Inspection | None) -> list[View]:
    before = View(_spread(seen, label_colours(seen.labels, seen.parts)), "With the network's own gates")
    if altered is None:
        return [before]
    changed = seen.change_to(altered).changed.astype(np.int32)
    return [
        before,
        View(_spread(seen, label_colours(altered.labels, altered.parts)), "With the forced gates"),
        View(_spread(seen, label_colours(changed, _CHANGES)), "Red points changed their label"),
    ]


def _spread(seen: Inspection, colours: np.ndarray) -> Paint:
    """Each of the scan's points takes the colour of the nearest point that the network saw."""
    table = opaque(colours)
    return lambda indices: table.take(seen.seen_of_row[indices], axis=0)
