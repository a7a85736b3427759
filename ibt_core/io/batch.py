"""Which file each of many inputs is written to, so that no two outputs share a name."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ibt_core.errors import FileError, IbtError
from ibt_core.io.formats import format_of, has_format, is_scan
from ibt_core.io.reading import count_shapes


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    shapes: tuple[int | None, ...] = (None,)
    """Those of a file of many that go in `target`."""
    problem: str | None = None
    """Why it cannot be done, where that is already plain."""


def plan_jobs(
    inputs: Sequence[Path],
    output: Path,
    suffix: str | None = None,
    shape: int | None = None,
    overwrite: bool = False,
) -> list[Job]:
    """One job for each output. `output` is a file for one input file, or a folder that mirrors the inputs.

    In a folder, a scan keeps its format unless `suffix` gives another, or its own cannot hold labels.
    """
    if suffix is not None:
        suffix = "." + suffix.lower().lstrip(".")
        format_of(f"*{suffix}")
    if not inputs:
        raise IbtError("Name at least one file or folder.")
    one_file = len(inputs) == 1 and not inputs[0].is_dir()
    if not output.is_dir() and (has_format(output) or (one_file and output.suffix[1:].isalpha())):
        return [_single_job(inputs, output, suffix, shape)]
    if output.exists() and not output.is_dir():
        raise FileError(output, "is a file, not a folder")
    found: dict[Path, tuple[Path, Path]] = {}
    for source, place in _sources(inputs, output):
        found.setdefault(source.resolve(), (source, place))
    if not found:
        raise FileError(inputs[0], "holds no scans")
    targets = distinct_targets([(source, _in_format(place, suffix)) for source, place in found.values()])
    jobs = [
        job
        for (source, _), target in zip(found.values(), targets, strict=True)
        for job in _jobs(source, output / target, shape)
    ]
    clash = "would be written over {}, which is an input. Choose another folder, or pass --overwrite"
    return [
        replace(job, problem=f"{job.source}: {clash.format(job.target)}")
        if job.target.resolve() in found and not (overwrite and job.target.resolve() == job.source.resolve())
        else job
        for job in jobs
    ]


def _single_job(inputs: Sequence[Path], output: Path, suffix: str | None, shape: int | None) -> Job:
    target = format_of(output)
    if len(inputs) > 1 or inputs[0].is_dir():
        raise FileError(
            output,
            f"is one file, but there are many inputs. Name a folder, with --format {output.suffix[1:]}",
        )
    if suffix not in (None, output.suffix.lower()):
        raise FileError(output, f"does not have the suffix {suffix} that --format asks for")
    count = 1 if shape is not None else count_shapes(inputs[0])
    if count > 1 and not target.writes_shapes:
        raise FileError(
            inputs[0], f"holds {count:,} shapes. Choose one with --shape, or write to .h5, .npz or a folder"
        )
    return Job(inputs[0], output, tuple(range(count)) if count > 1 else (shape,))


def _sources(inputs: Sequence[Path], output: Path) -> Iterator[tuple[Path, Path]]:
    """Each scan, and its place under the output folder."""
    for given in inputs:
        if not given.is_dir():
            yield given, Path(given.name)
            continue
        top = Path(given.resolve().name if len(inputs) > 1 else "")
        for folder, folders, names in os.walk(given):
            # What an earlier run wrote is no input.
            folders[:] = sorted(
                n for n in folders if n[0] != "." and Path(folder, n).resolve() != output.resolve()
            )
            for name in sorted(filter(is_scan, names)):
                yield Path(folder, name), top / Path(folder, name).relative_to(given)


def _in_format(place: Path, suffix: str | None) -> Path:
    if suffix is None:
        own = format_of(place) if has_format(place) else None
        if own and (own.holds_labels or own.name == "KITTI"):
            return place.with_name(place.name.replace(".copc.", "."))
    return place.with_suffix(suffix or ".ply")


def distinct_targets(pairs: list[tuple[Path, Path]]) -> list[Path]:
    """Targets that differ in any letter case: by the source's suffix, then its folder, then a number."""

    def clashing(paths: list[Path]) -> list[bool]:
        counts = Counter(str(path).casefold() for path in paths)
        return [counts[str(path).casefold()] > 1 for path in paths]

    suffixes: dict[str, set[str]] = {}
    for source, target in pairs:
        suffixes.setdefault(str(target).casefold(), set()).add(source.suffix)
    targets = [
        target.with_stem(f"{target.stem}_{source.suffix[1:]}")
        if len(suffixes[str(target).casefold()]) > 1 and source.suffix != target.suffix
        else target
        for source, target in pairs
    ]
    targets = [
        target.parent / source.resolve().parent.name / target.name if clash else target
        for (source, _), target, clash in zip(pairs, targets, clashing(targets), strict=True)
    ]
    while any(clashes := clashing(targets)):
        targets = [t.with_stem(f"{t.stem}_{at + 1}") if clashes[at] else t for at, t in enumerate(targets)]
    return targets


def _jobs(source: Path, target: Path, shape: int | None) -> list[Job]:
    try:
        count = 1 if shape is not None else count_shapes(source)
    except FileError as error:
        return [Job(source, target, problem=str(error))]
    if count <= 1:
        return [Job(source, target, (shape,))]
    if format_of(target).writes_shapes:
        return [Job(source, target, tuple(range(count)))]
    digits = len(str(count - 1))
    return [
        Job(source, target.with_suffix("") / f"{at:0{digits}}{target.suffix}", (at,)) for at in range(count)
    ]
