"""Which scans train and which validate. The test split is never among them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ibt_core.datasets import Dataset, Scan
from ibt_core.errors import FileError
from ibt_core.runs.settings import Settings
from ibt_core.runs.survey import Finding, Survey, candidates, spread_over_categories

MOST_VALIDATION_SCANS = 256


class Split(NamedTuple):
    train: list[Finding]
    validation: list[Finding]
    """Empty when the settings ask for none, or when no scan can be spared."""


def scans_to_read(dataset: Dataset, settings: Settings) -> list[Scan]:
    """The scans of a run, before it is known which of them have labels."""
    scans = candidates(dataset)
    if settings.category:
        scans = dataset.only(scans).select(category=settings.category)
    held_out = [scan for scan in scans if scan.split == "val" and settings.validation]
    rest = [scan for scan in scans if scan.split != "val" or not settings.validation]
    most_held_out = min(
        settings.max_scans // 20 + 1 if settings.max_scans else len(scans), MOST_VALIDATION_SCANS
    )
    return spread_over_categories(rest, settings.max_scans) + spread_over_categories(held_out, most_held_out)


def split_scans(survey: Survey, settings: Settings) -> Split:
    """The data's own val split if it has labelled scans; otherwise a seeded share of each category."""
    usable = [finding for finding in survey.findings if finding.teaches(settings.task)]
    if not settings.validation:
        return Split(usable, [])
    held_out = {finding.scan for finding in usable if finding.scan.split == "val"}
    if len(held_out) == len(usable):
        raise FileError(
            survey.dataset.path, "has labelled scans only in val. Training needs some outside it."
        )
    held_out = held_out or _draw(survey, usable, settings)
    return Split([f for f in usable if f.scan not in held_out], [f for f in usable if f.scan in held_out])


def _draw(survey: Survey, usable: Sequence[Finding], settings: Settings) -> set[Scan]:
    def lessons(finding: Finding) -> set[tuple[str, str]]:
        category = survey.category_of(finding, settings.task)
        return {(category, ""), *((category, p.name) for p in finding.counts if settings.task == "parts")}

    teachers = Counter(lesson for finding in usable for lesson in lessons(finding))
    sizes, met = teachers.copy(), Counter[str]()
    order = []
    for shuffled, place in enumerate(np.random.default_rng(settings.seed).permutation(len(usable))):
        category = survey.category_of(usable[place], settings.task)
        # A score on part of a scan says little, so such scans are the last to be taken.
        order.append(
            (usable[place].partly_labelled, (met[category] + 0.5) / sizes[category, ""], shuffled, place)
        )
        met[category] += 1
    wanted = min(max(round(settings.validation * len(usable)), 1), MOST_VALIDATION_SCANS)
    drawn: set[Scan] = set()
    for *_, place in sorted(order):
        # The only scan that shows a part or a class stays in training.
        if len(drawn) < wanted and all(teachers[lesson] > 1 for lesson in lessons(usable[place])):
            teachers.subtract(lessons(usable[place]))
            drawn.add(usable[place].scan)
    return drawn
