"""What a run trains on: read for a new run, or read again for a resumed one."""

from dataclasses import asdict, replace
from datetime import datetime
from typing import NamedTuple

from ibt_core.config import ModelCard
from ibt_core.datasets import Dataset
from ibt_core.errors import FileError
from ibt_core.evaluation.seen import seen_record
from ibt_core.models import bundled_models, read_card
from ibt_core.progress import Progress
from ibt_core.ranks import Ranks
from ibt_core.runs.command import train_command
from ibt_core.runs.events import Note
from ibt_core.runs.folder import Run, RunConfig
from ibt_core.runs.plan import make_plan, network_config, preparation
from ibt_core.runs.presets import choose_settings
from ibt_core.runs.settings import SETTINGS, Choices
from ibt_core.runs.speed import Machine
from ibt_core.runs.split import scans_to_read
from ibt_core.runs.survey import Finding, Survey
from ibt_core.training.examples import Example, data_fingerprint, read_examples

_PROBLEMS_NAMED = 10


class Material(NamedTuple):
    config: RunConfig
    train: list[Example]
    held_out: list[Example]
    notes: list[Note]


def new_material(
    dataset: Dataset, run: Run, machine: Machine, choices: Choices, ranks: Ranks, progress: Progress
) -> Material:
    settings = choose_settings(dataset, dataset.task, machine, choices)
    scans = scans_to_read(dataset, settings)
    findings, examples = read_examples(dataset, scans, preparation(settings), ranks, progress)
    plan = make_plan(Survey(dataset, findings), machine, choices)
    task = plan.settings.task
    train, held_out = (
        [examples[f.scan].in_category(plan.categories, plan.survey.category_of(f, task)) for f in part]
        for part in plan.split
    )
    config = RunConfig(
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        data=str(dataset.path),
        command=train_command(dataset.path, run.path, choices),
        settings=plan.settings,
        categories=plan.categories,
        fingerprint=data_fingerprint(train + held_out),
        train=tuple(example.finding.scan.name for example in train),
        validation=tuple(example.finding.scan.name for example in held_out),
    )
    notes = [Note(text, warning=True) for text in dataset.notes] + _left_out(findings, task)
    if not held_out:
        notes.append(
            Note("No scan is set aside for validation, so scores are on training scans.", warning=True)
        )
    return Material(config, train, held_out, notes)


def resumed_material(dataset: Dataset, config: RunConfig, ranks: Ranks, progress: Progress) -> Material:
    """The run's own scans in its own split, whatever else has been labelled since."""
    by_name, task = {scan.name: scan for scan in dataset.scans}, config.settings.task
    advice = "Put it back as it was, or start a new run from this one's model, with --from."
    for name in config.train + config.validation:
        if name not in by_name:
            raise FileError(dataset.path, f"no longer has {name}, which this run trains on. {advice}")
    scans = [by_name[name] for name in config.train + config.validation]
    findings, examples = read_examples(dataset, scans, preparation(config.settings), ranks, progress)
    survey, every = Survey(dataset, findings), []
    for finding in findings:
        if not finding.teaches(task):
            cause = finding.problem or "it has no reviewed labels"
            raise FileError(dataset.path, f"this run trains on {finding.scan.name}, but {cause}. {advice}")
        # A folder's one category goes by the folder's name, which may have changed.
        name = config.categories[0].name if len(config.categories) == 1 else survey.category_of(finding, task)
        every.append(examples[finding.scan].in_category(config.categories, name))
    notes, fingerprint = [], data_fingerprint(every)
    if fingerprint != config.fingerprint:
        notes = [Note("Some scans or labels have changed. The run goes on with them as they are now.", True)]
    config = replace(config, data=str(dataset.path), fingerprint=fingerprint)
    return Material(config, every[: len(config.train)], every[len(config.train) :], notes)


def model_card(dataset: Dataset, run: Run, material: Material, base: ModelCard | None) -> ModelCard:
    config, train, held_out, _ = material
    settings = config.settings
    # Scans drawn from the training split to validate on are not new to the model either: they chose it.
    seen = train + [example for example in held_out if example.finding.scan.split != "val"]
    scans = [example.finding.scan for example in seen]
    whole = seen_record(dataset, scans, (), None)["splits"].get(dataset.benchmark, ())
    fingerprints = [example.fingerprint for example in seen if example.finding.scan.split not in whole]
    recipe = {
        name: value
        for name, value in asdict(settings).items()
        if SETTINGS[name].group != "Machine"
        and (value or name not in ("epochs", "minutes", "start_from", "category"))
    }
    # The data's terms are those that a bundled model of the same benchmark carries.
    bundled = map(read_card, bundled_models())
    sources = [card for card in bundled if dataset.benchmark in card.training["seen"]["splits"]]
    sources += [base] if base else []
    start = f"fine-tuned from {base.name}" if base else "trained from scratch"
    return ModelCard(
        name=run.name,
        categories=config.categories,
        config=network_config(settings, config.categories, all(example.up.any() for example in train)),
        preparation=preparation(settings),
        description=f"{'Parts' if settings.task == 'parts' else 'Classes'} of {dataset.name}, {start}.",
        trained_on=f"{dataset.benchmark or dataset.name} ({len(train):,} scans)",
        training={
            "command": train_command("DATA", "RUN", recipe),
            "seen": seen_record(dataset, scans, fingerprints, base),
        },
        terms=" ".join(dict.fromkeys(card.terms for card in sources if card.terms)),
    )


def _left_out(findings: list[Finding], task: str) -> list[Note]:
    problems = [finding.problem for finding in findings if finding.problem]
    notes = [Note(f"Left out: {problem}", warning=True) for problem in problems[:_PROBLEMS_NAMED]]
    if len(problems) > _PROBLEMS_NAMED:
        notes.append(Note(f"Left out: {len(problems) - _PROBLEMS_NAMED:,} more that cannot be read.", True))
    if unlabelled := sum(not finding.problem and not finding.teaches(task) for finding in findings):
        notes.append(Note(f"Left out: {unlabelled:,} without reviewed labels."))
    return notes
