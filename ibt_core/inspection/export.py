"""Writing an inspection to a file: its arrays, a scan with a field for each view, or a picture."""

from contextlib import suppress
from itertools import product
from os import PathLike
from pathlib import Path

import numpy as np

from ibt_core.cloud import Cloud, PredictedLabels
from ibt_core.config import LAYERS, WIDTH
from ibt_core.errors import FileError, IbtError
from ibt_core.evaluation.picture import Picture, view_axes
from ibt_core.inspection.result import Inspection, within
from ibt_core.inspection.views import VIEWS, find_view, show
from ibt_core.io import atomic_path, write_cloud
from ibt_core.parts import UNLABELLED

EXPORT_SUFFIXES = (".npz", ".ply", ".png")
FORMAT_VERSION = 1
_PANEL_INCHES, _DPI = 4, 160


def check_export_path(path: Path, scan: Path | None) -> None:
    if path.suffix.lower() not in EXPORT_SUFFIXES:
        raise FileError(path, f"an inspection's name must end in {', '.join(EXPORT_SUFFIXES)}")
    if scan and path.exists() and scan.exists() and path.samefile(scan):
        raise FileError(path, "is the scan itself. Choose another name")


def export_inspection(
    path: str | PathLike[str],
    seen: Inspection,
    cloud: Cloud,
    *,
    view: str | None = None,
    layer: int | None = None,
    point: int = 0,
    channel: int | None = None,
) -> Path:
    """Write NPZ, PLY or PNG, as the suffix says, for the seen `point` and one `channel` or the mean of all.

    Without `layer`, all three are written. Without `view`, a PLY file has a field for every view and a
    picture shows attention. An NPZ file always holds all arrays.
    """
    path = Path(path)
    check_export_path(path, cloud.path)
    within(point, len(seen.xyz), "point")
    within(channel or 0, WIDTH, "channel")
    layers = list(range(LAYERS)) if layer is None else [within(layer, LAYERS, "layer")]
    if path.suffix.lower() == ".png":
        _write_picture(
            path, seen, cloud, view or ("attention" if seen.queries else "max-pool"), layers, point, channel
        )
    elif path.suffix.lower() == ".ply":
        fields = {
            name: seen.spread(v) for name, v in _view_fields(seen, view, layers, point, channel).items()
        }
        labels = PredictedLabels.of(seen.spread(seen.labels, UNLABELLED), seen.parts, seen.category)
        write_cloud(path, cloud, labels=labels, fields=fields)
    else:
        arrays = _arrays(seen, layers, point) | {
            f"view_{name}": values
            for name, values in _view_fields(seen, None, layers, point, channel).items()
        }
        with atomic_path(path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    return path


def _view_fields(
    seen: Inspection, view: str | None, layers: list[int], point: int, channel: int | None
) -> dict[str, np.ndarray]:
    """(n,) float32 values of one view, or of each that this model has, named like `attention_to_2`."""
    wanted = None if view is None else find_view(view)
    fields = {}
    for key, known in VIEWS.items():
        for layer in layers if wanted in (None, known) else ():
            with suppress(*([] if wanted else [IbtError])):
                values, name = known.values(seen, layer, point, channel), f"{key.replace('-', '_')}_{layer}"
                if values.ndim == 1:
                    fields[name] = values
                else:
                    fields |= {f"{name}_pc{number}": column for number, column in enumerate(values.T, 1)}
    return fields


def _arrays(seen: Inspection, layers: list[int], point: int) -> dict[str, np.ndarray]:
    plain = (
        "xyz",
        "scan_xyz",
        "seen_of_row",
        "row_of_seen",
        "neighbours",
        "labels",
        "confidence",
        "forced_gates",
    )
    arrays = {name: np.asarray(getattr(seen, name)) for name in (*plain, "part_names", "category")}
    arrays |= {"version": np.array(FORMAT_VERSION), "point": np.array(point)}
    for layer in layers:
        if seen.gates:
            arrays[f"gates_{layer}"] = seen.gates[layer]
            arrays[f"part_gates_{layer}"] = seen.part_gates(layer).means
        if seen.queries:
            arrays[f"attention_{layer}"] = seen.attention_matrix(layer)
            arrays[f"part_attention_{layer}"] = seen.part_attention(layer)
        if seen.edges and seen.attention_pooling:
            arrays[f"pooling_{layer}"] = seen.pooling(layer, point)
        if seen.edges and seen.max_pooling:
            arrays[f"max_winners_{layer}"] = seen.max_winners(layer, point)
    return arrays


def _write_picture(
    path: Path, seen: Inspection, cloud: Cloud, name: str, layers: list[int], point: int, channel: int | None
) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, LogNorm, Normalize
    from matplotlib.figure import Figure

    view = find_view(name)
    # A mesh's vertices may be a handful of corners, while the seen points cover its surface.
    on_scan = cloud.faces is None
    rows = seen.seen_of_row if on_scan else np.arange(len(seen.xyz))
    xyz, up = cloud.xyz if on_scan else seen.scan_xyz, cloud.up if seen.up is None else seen.up
    picture, mark = _look(xyz, up, rows == point if view.uses_point else None)
    figure = Figure((_PANEL_INCHES * len(layers), _PANEL_INCHES + 1.5), dpi=_DPI, layout="constrained")
    details = [f"row {seen.row_of_seen[point]}"] * view.uses_point
    details += ["all channels" if channel is None else f"channel {channel}"] * view.uses_channel
    figure.suptitle(", ".join([view.title, *details]), fontweight="bold")
    figure.supxlabel(view.reading, fontsize=9, color="#444444", wrap=True)
    for layer, axes in zip(layers, figure.subplots(1, len(layers), squeeze=False)[0], strict=True):
        shown = show(seen, name, layer, point, channel)
        axes.imshow(picture.paint(shown.colours[rows]))
        axes.set_title(f"Layer {layer}", fontsize=10)
        axes.set_axis_off()
        if mark is not None:
            axes.scatter(*mark, s=130, facecolors="none", edgecolors="#e5383b", linewidths=2)
        if scale := shown.scale:
            norm = (LogNorm if scale.logarithmic else Normalize)(scale.low, scale.high)
            colours = ScalarMappable(norm, ListedColormap(scale.table / 255))
            bar = figure.colorbar(colours, ax=axes, location="bottom", shrink=0.8, pad=0.02, label=view.unit)
            if scale.logarithmic:
                bar.ax.locator_params(numticks=4)
            else:
                bar.ax.locator_params(nbins=4)
    with atomic_path(path) as draft:
        figure.savefig(draft, format="png")


def _look(
    xyz: np.ndarray, up: str | np.ndarray | None, wanted: np.ndarray | None
) -> tuple[Picture, np.ndarray | None]:
    """A picture from the first side that shows any of the (N,) `wanted` points, and their pixel as (x, y)."""
    size = _PANEL_INCHES * _DPI
    if wanted is not None:
        white = np.where(wanted[:, None], np.full(3, 255, np.uint8), 0)
        for elevation, azimuth in product((22, -30), (40, 220, 130, 310)):
            picture = Picture(xyz, view_axes(up, azimuth, elevation), size)
            if len(pixels := np.argwhere(picture.paint(white)[..., 0])):
                return picture, pixels.mean(0)[::-1]
    return Picture(xyz, view_axes(up), size), None
