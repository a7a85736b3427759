"""Tasks of training. A job has a child of its own, and only there does `train` bring in torch."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty

import ibt_core
from ibt_app.state.jobs import Job, Outline, Saved
from ibt_app.workers.child import Cancelled, Link
from ibt_app.workers.inference import ModelChoice, warm_model
from ibt_core.datasets import open_dataset
from ibt_core.errors import IbtError
from ibt_core.runs.events import Event, Note, Stopped
from ibt_core.runs.folder import Run, known_runs
from ibt_core.runs.plan import make_plan
from ibt_core.runs.prelabel import Prelabelled, prelabel
from ibt_core.runs.presets import choose_settings
from ibt_core.runs.settings import Choices
from ibt_core.runs.speed import Machine
from ibt_core.runs.survey import Survey, candidates, survey_dataset

_MOST_RUNS_LISTED = 40
_last_survey: dict[tuple[Path, int], Survey] = {}


def outline(link: Link, folder: Path, serial: int, machine: Machine, choices: Choices) -> Outline:
    """The folder is read again only when it or `serial` changes."""
    if (folder, serial) not in _last_survey:
        _last_survey.clear()
        _last_survey[folder, serial] = survey_dataset(open_dataset(folder), link.progress)
    survey = _last_survey[folder, serial]
    dataset, task = survey.dataset, choices.get("task", survey.task)
    idle = [finding for finding in survey.findings if not finding.problem and not finding.teaches(task)]
    found = Outline(
        name=dataset.categories[0].name if len(dataset.categories) == 1 else dataset.name,
        layout=dataset.layout,
        task=task,
        scans=len(dataset.scans),
        tests=len(dataset.scans) - len(candidates(dataset)),
        unlabelled=sum(not finding.predicted for finding in idle),
        unreviewed=sum(finding.predicted for finding in idle),
        partly_labelled=sum(finding.partly_labelled for finding in survey.findings),
        partly_reviewed=sum(f.predicted and bool(f.counts) for f in survey.findings) * (task == "parts"),
        problems=[finding.problem for finding in survey.findings if finding.problem] + list(dataset.notes),
        balance=survey.balance(task),
        sampled=survey.sampled,
    )
    try:
        found.settings = choose_settings(dataset, task, machine, choices)
        plan = make_plan(survey, machine, choices)
    except IbtError as error:
        found.obstacle = str(error).replace(f"{dataset.path}: ", "This folder ")
        return found
    found.settings = plan.settings
    found.train, found.validation = map(len, plan.split)
    found.beyond_budget = found.scans - found.tests - len(plan.survey.findings)
    found.epochs, found.seconds, found.reading_seconds = plan.epochs, plan.seconds, plan.reading_seconds
    found.balance = found.balance if survey.sampled else plan.survey.balance(task)
    return found


def list_runs(link: Link) -> list[Job]:
    jobs = []
    for run in known_runs()[:_MOST_RUNS_LISTED]:
        try:
            jobs.append(_read_job(run))
        except IbtError as error:
            jobs.append(Job(run.path, run.path, "unreadable", message=str(error)))
    return jobs


def train(link: Link, data: Path, folder: Path, choices: Choices) -> Job | None:
    """Starts or resumes. Reports the run as its folder holds it, then each event.

    The window tells it "pause", "go" or "stop". Returns None if it was stopped before it began.
    """
    run, order, begun = Run(folder), "go", False

    def keep_going() -> bool:
        nonlocal order
        while order != "stop" and (order == "pause" or not link.told.empty()):
            if link.cancelled:
                raise Cancelled
            with suppress(Empty):
                order = link.told.get(timeout=0.2)
        return order != "stop"

    def listen(event: Event) -> None:
        nonlocal begun
        if not begun:
            begun = True
            link.report(_read_job(run))
        link.report(event)
        if isinstance(event, Note):
            link.report(run.status())

    link.progress(0, "Starting")
    job = partial(ibt_core.train, resume=True, listen=listen, keep_going=keep_going, progress=link.progress)
    try:
        return _read_job(job(data, folder, **choices))
    except Stopped:
        return None


def prelabel_folder(link: Link, choice: ModelChoice, folder: Path) -> Prelabelled:
    link.progress(0, "Loading the model")
    return prelabel(warm_model(choice), open_dataset(folder), link.progress)


def _read_job(run: Run) -> Job:
    config, status = run.config(), run.status()
    saved = Saved(
        config.settings,
        config.command,
        config.score_name,
        config.scored_on,
        status.score,
        run.records(),
        run.preview(),
        run.log().splitlines(),
    )
    return Job(run.path, Path(config.data), status.state, status.fraction, status.message, saved)
