"""What a run would do, worked out before it starts."""

from dataclasses import dataclass, replace

from ibt_core.config import NetworkConfig, Preparation
from ibt_core.parts import Category
from ibt_core.runs.presets import choose_settings
from ibt_core.runs.settings import SWITCHES, Choices, Settings
from ibt_core.runs.speed import Machine, scans_per_second
from ibt_core.runs.split import Split, scans_to_read, split_scans
from ibt_core.runs.survey import Survey

_SECONDS_TO_READ_A_SCAN = 0.012


@dataclass(frozen=True, eq=False)
class Plan:
    settings: Settings
    survey: Survey
    """Of the scans that the settings take."""
    categories: tuple[Category, ...]
    split: Split
    epochs: float
    seconds: float
    """Of training. The settings give this or `epochs`, and the other is an estimate."""
    reading_seconds: float


def make_plan(survey: Survey, machine: Machine, choices: Choices) -> Plan:
    """Raises `IbtError`, with what to do, if these choices cannot train on this data."""
    dataset = survey.dataset
    settings = choose_settings(dataset, survey.task, machine, choices)
    scans = scans_to_read(dataset, settings)
    if survey.sampled:
        # Every scan of a benchmark is labelled like the one of its category that was read.
        like = {f.scan.category: f for f in survey.findings if not f.problem}
        findings = [replace(like[scan.category], scan=scan) for scan in scans if scan.category in like]
        findings += [finding for finding in survey.findings if finding.problem]
    else:
        taken = set(scans)
        findings = [finding for finding in survey.findings if finding.scan in taken]
    survey = Survey(dataset, findings)
    categories = survey.categories(settings.task)
    settings = choose_settings(dataset, settings.task, machine, choices, survey.smallest_share())
    network_config(settings, categories, knows_up=False)
    split = split_scans(survey, settings)
    epoch_seconds = len(split.train) / scans_per_second(settings, machine)
    seconds = 60 * settings.minutes or settings.epochs * epoch_seconds
    return Plan(
        settings,
        survey,
        categories,
        split,
        epochs=settings.epochs or seconds / epoch_seconds,
        seconds=seconds,
        reading_seconds=_SECONDS_TO_READ_A_SCAN * len(scans),
    )


def network_config(settings: Settings, categories: tuple[Category, ...], knows_up: bool) -> NetworkConfig:
    return NetworkConfig(
        classes=len(categories),
        parts=sum(len(category.parts) for category in categories),
        k=max(round(settings.k * preparation(settings).points / settings.points), 1),
        up_head=knows_up and settings.orientation == "any" and settings.up_weight > 0,
        dropout=settings.dropout,
        **{name: getattr(settings, name) for name in SWITCHES},
    )


def preparation(settings: Settings) -> Preparation:
    any_pose = settings.orientation == "any"
    points = settings.predict_points or settings.points
    return Preparation("pca" if any_pose else "upright", settings.up, points, settings.votes)
