"""What `ibt convert` and `ibt predict` share: working through files, past bad ones, and reporting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field

from ibt_core.cli.console import err, out, print_json, progress_bar, warn
from ibt_core.cloud import Cloud
from ibt_core.errors import FileError, IbtError
from ibt_core.io import NewLabels, write_cloud, write_shapes
from ibt_core.io.batch import Job
from ibt_core.progress import Progress, no_progress
from ibt_core.ranks import Ranks

_ALONE = Ranks()
_SHARE_BEFORE_WRITING = 0.8


@dataclass
class Outcome:
    input: str
    outputs: list[str] = field(default_factory=list)
    field_name: str | None = None
    """The field that holds the labels."""
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    remark: str = ""
    """What follows the paths on the file's line."""
    details: dict[str, object] = field(default_factory=dict)

    def to_json(self) -> dict[str, object]:
        plain = asdict(self)
        del plain["remark"]
        return {"label_field": plain.pop("field_name"), **plain.pop("details"), **plain}


def write_job(
    job: Job,
    labelled: Callable[[int | None, Progress], tuple[Cloud, NewLabels]],
    overwrite: bool,
    progress: Progress,
) -> Outcome:
    """Write the job's shapes, each as `labelled` gives it."""
    notes: dict[str, None] = {}

    def shapes() -> Iterator[tuple[Cloud, NewLabels]]:
        for done, shape in enumerate(job.shapes):
            progress(done / len(job.shapes), f"shape {shape}")
            cloud, new = labelled(shape, no_progress)
            notes.update(dict.fromkeys(cloud.notes))
            yield cloud, new

    if len(job.shapes) > 1:
        written = write_shapes(job.target, shapes(), overwrite=overwrite)
    else:
        first = _SHARE_BEFORE_WRITING
        cloud, new = labelled(job.shapes[0], lambda share, step: progress(first * share, step))
        notes.update(dict.fromkeys(cloud.notes))
        written = write_cloud(
            job.target,
            cloud,
            overwrite=overwrite,
            progress=lambda share, step: progress(first + (1 - first) * share, step),
            **vars(new),
        )
    # Where labels came from is worth saying once, by `ibt info`, and not for each of a thousand files.
    told = [note for note in notes if not note.startswith(("The labels come from", "It also holds"))]
    return Outcome(str(job.source), list(map(str, written.paths)), written.field, [*told, *written.notes])


def run_jobs(
    jobs: Sequence[Job], work: Callable[[Job, Progress], Outcome], ranks: Ranks = _ALONE, json: bool = False
) -> int:
    """Do this process's share of the jobs, list the failures at the end, and give the exit code."""
    mine, outcomes = ranks.share(jobs), []
    with progress_bar() as bar:
        for done, job in enumerate(mine):

            def progress(share: float, step: str, done: int = done, name: str = job.source.name) -> None:
                bar((done + share) / len(mine), f"{done + 1}/{len(mine)} {name}: {step}")

            outcomes.append(outcome := _attempt(job, work, progress))
            if outcome.outputs and not json:
                out.print(f"{outcome.input} -> {', '.join(outcome.outputs)}  {outcome.remark}".rstrip())
            for note in outcome.notes:
                warn(f"  {note}")
    outcomes = ranks.gather(outcomes)
    errors = [outcome.error for outcome in outcomes if outcome.error]
    if not ranks.first:
        return 0
    if json:
        print_json(
            {
                "written": len(outcomes) - len(errors),
                "failed": len(errors),
                "files": [o.to_json() for o in outcomes],
            }
        )
    if len(jobs) == 1 and errors:
        raise IbtError(errors[0])
    if errors:
        err.print("\n  ".join([f"{len(errors):,} of {len(jobs):,} files failed:", *errors]), style="red")
    elif len(jobs) > 1:
        err.print(f"Wrote {len(jobs):,} files.")
    return int(bool(errors))


def _attempt(job: Job, work: Callable[[Job, Progress], Outcome], progress: Progress) -> Outcome:
    if job.problem:
        return Outcome(str(job.source), error=job.problem)
    try:
        return work(job, progress)
    except FileError as error:
        return Outcome(str(job.source), error=str(error))
    except (IbtError, MemoryError) as error:
        return Outcome(str(job.source), error=f"{job.source}: {str(error) or 'there is not enough memory'}")
