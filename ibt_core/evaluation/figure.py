"""Scans side by side under several labellings, like the paper's Figure 3."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ibt_core import metrics
from ibt_core.errors import FileError
from ibt_core.evaluation.comparison import AGREE, DIFFER, Comparison, Side
from ibt_core.evaluation.picture import Picture
from ibt_core.io.atomic import atomic_path
from ibt_core.parts import Part, label_colours
from ibt_core.progress import Progress, no_progress

FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
_WIDTH_INCHES = 7.16  # Two columns of a journal's page.
_LEGEND_INCHES = 1.1
_CAPTION_INCHES = 0.24


@dataclass(frozen=True, eq=False)
class Strip:
    """One scan, seen from one direction, under each of its labellings."""

    name: str
    xyz: np.ndarray
    axes: np.ndarray
    """(3, 3), as `view_axes` gives them."""
    sides: tuple[Side, ...]
    caption: str = ""

    @classmethod
    def of(cls, name: str, xyz: np.ndarray, axes: np.ndarray, comparison: Comparison) -> "Strip":
        if comparison.confusion is None:
            return cls(name, xyz, axes, (comparison.first, comparison.second), "labels not matched")
        sides = (comparison.first, comparison.second, comparison.errors())
        miou, accuracy = metrics.shape_miou(comparison.confusion), metrics.accuracy(comparison.confusion)
        return cls(name, xyz, axes, sides, f"mIoU {100 * miou:.1f}, accuracy {100 * accuracy:.1f}")

    def images(self, size: int) -> list[np.ndarray]:
        """A (size, size, 4) uint8 picture of each side."""
        picture = Picture(self.xyz, self.axes, size)
        return [picture.paint(label_colours(side.labels, side.parts)) for side in self.sides]

    def legend(self) -> list[Part]:
        """The parts that can be seen in any picture."""
        parts = [part for side in self.sides for part in side.parts if (side.labels == part.id).any()]
        parts.sort(key=lambda part: (part == DIFFER, part.id))
        shown = {(part.name, part.colour): part for part in parts if part != AGREE}
        return list(shown.values())


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        raise FileError(path, f"a figure's name must end in {', '.join(FIGURE_SUFFIXES)}")


def write_figure(
    path: Path, strips: Sequence[Strip], dpi: int = 400, progress: Progress = no_progress
) -> Path:
    """A row for each strip, 7.16 inches wide. In PDF and SVG the text stays text."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    check_figure_path(path)
    cell = (_WIDTH_INCHES - _LEGEND_INCHES) / max(3, *(len(strip.sides) for strip in strips))
    height = len(strips) * (cell + _CAPTION_INCHES) + _CAPTION_INCHES
    with rc_context({"text.parse_math": False, "font.size": 8, "pdf.fonttype": 42, "svg.fonttype": "none"}):
        figure = Figure((_WIDTH_INCHES, height), dpi=dpi)
        for row, strip in enumerate(strips):
            progress(row / len(strips), strip.name)
            bottom = 1 - (row + 1) * (cell + _CAPTION_INCHES) / height
            for column, image in enumerate(strip.images(round(cell * dpi))):
                axes = figure.add_axes(
                    (column * cell / _WIDTH_INCHES, bottom, cell / _WIDTH_INCHES, cell / height)
                )
                axes.imshow(image, interpolation="none")
                axes.set_axis_off()
                if row == 0:
                    axes.set_title(strip.sides[column].title, fontsize=9, fontweight="bold", pad=3)
            parts = strip.legend()[:12]
            dots = [Line2D([], [], color=part.colour, marker="o", linestyle="") for part in parts]
            names = [part.name for part in parts]
            axes.legend(
                dots, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, handletextpad=0.1
            )
            middle = len(strip.sides) * cell / 2 / _WIDTH_INCHES
            caption = ": ".join(filter(None, (strip.name, strip.caption)))
            figure.text(middle, bottom - 0.02 / height, caption, ha="center", va="top", color="#444444")
        with atomic_path(path) as draft:
            figure.savefig(draft, dpi=dpi)
    return path
