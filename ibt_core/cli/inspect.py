"""`ibt inspect`: look inside the network for one scan."""

import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ibt_core.cli.console import err, out, print_json, progress_bar, warn
from ibt_core.cli.reading import AS_FOUND, Reading
from ibt_core.cloud import Cloud
from ibt_core.config import LAYERS, WIDTH
from ibt_core.datasets import open_dataset
from ibt_core.errors import FileError, IbtError
from ibt_core.evaluation.comparison import Side, compare
from ibt_core.evaluation.scores import known_category
from ibt_core.inspection import Inspection
from ibt_core.inspection.export import check_export_path, export_inspection
from ibt_core.inspection.result import within
from ibt_core.inspection.views import find_view
from ibt_core.models import DEFAULT_MODEL, read_card
from ibt_core.parts import UNLABELLED

_LISTED = 5


def inspect(
    file: Path,
    /,
    *,
    output: Annotated[list[Path] | None, Parameter(name=["--output", "-o"])] = None,
    view: str | None = None,
    layer: int | None = None,
    point: int | None = None,
    channel: int | None = None,
    gate: list[str] | None = None,
    model: str = DEFAULT_MODEL,
    category: str | None = None,
    up: str | None = None,
    device: str = "auto",
    json: bool = False,
    reading: Reading = AS_FOUND,
) -> None:
    """Show what each layer does with a scan: attention, pooling scores and gates. All numbers count from 0.

    Parameters
    ----------
    file
        A scan.
    output
        A file to write, as often as you like: .npz (all arrays), .ply (a field for each view) or .png.
    view
        attention, attention-to, received, entropy, pooling, max-pool, gates or gate-components.
    layer
        0, 1 or 2. By default all three.
    point
        A row of the scan, which snaps to the nearest point that the network saw. By default the first.
    channel
        One of the 128 channels. By default their mean.
    gate
        What if gates were forced, as often as you like: `1=0` shuts layer 1, `2:17,40=1` opens two channels.
    model
        A bundled model's name, a model file or a run folder.
    category
        The category whose parts are wanted. By default the scan's own, else the detected one.
    up
        The scan's up axis, for the upright models: x, y, z, -x, -y or -z.
    device
        auto, cpu, cuda or mps.
    json
        Print the summary as one JSON object.
    """
    card, forced = read_card(model), _parse_gates(gate or [])
    layers = range(LAYERS) if layer is None else [within(layer, LAYERS, "layer")]
    within(channel or 0, WIDTH, "channel")
    find_view(view or "attention")
    for path in output or ():
        check_export_path(path, file)
    if file.is_dir():
        raise FileError(file, "is a folder. Inspect one scan at a time")
    dataset = open_dataset(file)
    scan = dataset.scans[within(reading.shape or 0, len(dataset.scans), "shape")]

    from ibt_core.inference import load_model

    with progress_bar() as progress:
        cloud = dataset.read(scan, progress=progress, **reading.options())
        loaded = load_model(model, device)
        try:
            category = category or known_category(card, cloud)
            seen = loaded.inspect(
                cloud.xyz, category=category, faces=cloud.faces, up=up or cloud.up, progress=progress
            )
            chosen = _seen_point(seen, point)
        except IbtError as error:
            raise FileError(file, str(error)) from error
        shown = loaded.what_if(seen, forced) if forced else seen
    for note in (*cloud.notes, *loaded.runner.notes):
        warn(note)
    for path in output or ():
        export_inspection(path, shown, cloud, view=view, layer=layer, point=chosen, channel=channel)
        err.print(f"Wrote {path}")
    summary = {
        "category": shown.category,
        "seen_points": len(seen.xyz),
        "k": seen.k,
        "point": chosen,
        "row": int(seen.row_of_seen[chosen]),
        "layers": [_describe_layer(shown, number, chosen) for number in layers],
    } | (_describe_change(seen, shown, cloud) if forced else {})
    if json:
        print_json(summary)
    else:
        _print(summary)


def _parse_gates(texts: list[str]) -> dict[int, dict[int, float]]:
    forced: dict[int, dict[int, float]] = {}
    for text in texts:
        found = re.fullmatch(r"(\d+)(?::(\d+(?:,\d+)*))?=(0|1|1\.0*|0?\.\d+)", text.replace(" ", ""))
        if not found:
            raise IbtError(f"--gate takes LAYER=VALUE or LAYER:CHANNEL,...=VALUE, from 0 to 1, not {text!r}.")
        channels = (
            [within(int(c), WIDTH, "channel") for c in found[2].split(",")] if found[2] else range(WIDTH)
        )
        forced.setdefault(within(int(found[1]), LAYERS, "layer"), {}).update(
            dict.fromkeys(channels, float(found[3]))
        )
    return forced


def _seen_point(seen: Inspection, row: int | None) -> int:
    if row is None:
        row = int((seen.seen_of_row >= 0).argmax())
    point = int(seen.seen_of_row[within(row, len(seen.seen_of_row), "row")])
    if point < 0:
        raise IbtError(f"Row {row} has no finite coordinates.")
    return point


def _describe_layer(seen: Inspection, layer: int, point: int) -> dict[str, object]:
    facts: dict[str, object] = {"layer": layer}
    if seen.queries:
        facts["mean_entropy_bits"] = round(float(seen.attention_entropy(layer).mean()), 3)
        facts["strongest_key_rows"] = seen.row_of_seen[seen.strongest_keys(layer, point, _LISTED)].tolist()
    if seen.gates:
        facts["mean_gate"] = round(float(seen.gate(layer).mean()), 4)
    if seen.gates and len(seen.part_names) > 1:
        facts["best_separating_channels"] = seen.part_gates(layer).order[:_LISTED].tolist()
    return facts


def _describe_change(before: Inspection, after: Inspection, cloud: Cloud) -> dict[str, object]:
    predicted = Side("Prediction", before.spread(before.labels, UNLABELLED), before.parts, before.category)
    matched = (
        compare(Side.truth_of(cloud), predicted)
        if len(before.parts) > 1 and cloud.truth() is not None
        else None
    )
    change = before.change_to(
        after, matched.first.labels if matched and matched.confusion is not None else None
    )
    facts: dict[str, object] = {"changed_points": int(change.changed.sum())}
    if change.miou_before is not None and change.miou_after is not None:
        facts |= {
            "miou_before": round(100 * change.miou_before, 2),
            "miou_after": round(100 * change.miou_after, 2),
        }
    return facts


def _print(facts: dict[str, object], indent: str = "") -> None:
    for name, value in facts.items():
        if name == "layers" and isinstance(value, list):
            for layer in value:
                out.print(f"layer {layer.pop('layer')}")
                _print(layer, "  ")
        else:
            out.print(f"{indent}{name.replace('_', ' ').replace('miou', 'mIoU')}: {value}")
