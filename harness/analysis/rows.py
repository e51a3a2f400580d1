"""Scored cases, grouped and folded by golden."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from harness.metrics import RETRIEVAL_MEASURE, in_order
from harness.records import CaseScores, TestCase, Traits

ScoredCase = tuple[TestCase, CaseScores]


def group(rows: Iterable[ScoredCase], keys: Callable[[TestCase], Iterable[str]]) -> dict[str, list[ScoredCase]]:
    groups: dict[str, list[ScoredCase]] = defaultdict(list)
    for row in rows:
        for key in keys(row[0]):
            groups[key].append(row)
    return dict(groups)


def by_suite(rows: Iterable[ScoredCase]) -> dict[str, list[ScoredCase]]:
    return group(rows, lambda case: [case.suite or "default"])


def by_tag(rows: Iterable[ScoredCase]) -> dict[str, list[ScoredCase]]:
    return dict(sorted(group(rows, lambda case: set(case.tags)).items()))


def by_golden(rows: Iterable[ScoredCase]) -> dict[str, list[ScoredCase]]:
    return group(rows, lambda case: [case.id])


def is_lost(scores: CaseScores, metric: str) -> bool:
    """Whether a metric applies to a case and has no value."""
    return scores.is_unchecked(metric) or (metric in scores.scores and scores.scores[metric].status == "error")


def golden_means(
    rows: Sequence[ScoredCase], metric: str, lost: float | None = None, *, by_turn: bool = False
) -> dict[str, float]:
    """Each golden's mean over its repeats and turns. All statistics start here, so those never narrow an interval.

    A score that was lost counts as `lost`, if that is given.
    """
    values: dict[str, list[float]] = defaultdict(list)
    for case, scores in rows:
        value = scores.value(metric)
        if value is None and lost is not None and is_lost(scores, metric):
            value = lost
        if value is not None:
            values[case.id if by_turn else case.unit].append(value)
    return {name: found[0] if len(found) == 1 else fmean(found) for name, found in values.items()}


def merits(rows: Sequence[ScoredCase], metric: str, traits: Traits, lost: float | None = None) -> dict[str, float]:
    """`golden_means` turned so that higher is better, as `lost` is too."""
    if traits.higher_is_better:
        return golden_means(rows, metric, lost)
    return {name: 1 - value for name, value in golden_means(rows, metric, None if lost is None else 1 - lost).items()}


def waived(rows: Iterable[ScoredCase]) -> set[str]:
    return {name for _, scores in rows for name in scores.waived}


def withheld(rows: Sequence[ScoredCase], metric: str, traits: Traits) -> list[TestCase]:
    """The cases that have no value for a metric because they declined a question that has an answer."""
    return [
        case
        for case, scores in rows
        if scores.declined and case.expect == "answer" and metric in scores.scores and scores.value(metric) is None
        if traits.silent_if_declined
    ]


def metric_names(rows: Sequence[ScoredCase]) -> list[str]:
    return ["pass_rate", *in_order({name for _, scores in rows for name in scores.scores})]


def succeeded(rows: Sequence[ScoredCase], lost: float | None = None) -> dict[str, bool]:
    """Whether most of each golden's repeats passed or, if it has no response, retrieved all of its evidence."""
    retrieved = golden_means([row for row in rows if row[0].response is None], RETRIEVAL_MEASURE, lost, by_turn=True)
    return {name: share == 1 for name, share in retrieved.items()} | {
        name: share > 0.5 for name, share in golden_means(rows, "pass_rate", lost, by_turn=True).items()
    }
