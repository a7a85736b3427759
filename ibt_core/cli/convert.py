"""`ibt convert`: write scans in another format."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ibt_core.cli.batch import Outcome, run_jobs, write_job
from ibt_core.cli.reading import AS_FOUND, Reading
from ibt_core.cloud import Cloud
from ibt_core.io import NewLabels, read_cloud
from ibt_core.io.batch import Job, plan_jobs
from ibt_core.labeling.part_list import read_part_list
from ibt_core.progress import Progress


def convert(
    source: Path,
    target: Path,
    /,
    *,
    format: str | None = None,
    colours: Annotated[bool, Parameter(alias="--colors")] = False,
    field: str | None = None,
    overwrite: bool = False,
    reading: Reading = AS_FOUND,
) -> int:
    """Write a scan in the format that the target's suffix names, with all its fields and labels.

    Parameters
    ----------
    source
        A scan, or a folder of scans.
    target
        A file, or a folder.
    format
        The suffix of the files written to a folder, such as ply or laz.
    colours
        Colour the points by part. The scan's own colours are kept in other fields.
    field
        Put the labels in this field, such as LAS's classification.
    overwrite
        Allow the source itself to be replaced.
    """

    def work(job: Job, progress: Progress) -> Outcome:
        def labelled(shape: int | None, reporting: Progress) -> tuple[Cloud, NewLabels]:
            cloud = read_cloud(job.source, shape=shape, progress=reporting, **reading.options())
            cloud.parts = read_part_list(job.source.parent).current(cloud.parts)
            return cloud, NewLabels(colours=colours, field=field)

        return write_job(job, labelled, overwrite, progress)

    return run_jobs(plan_jobs([source], target, format, reading.shape, overwrite), work)
