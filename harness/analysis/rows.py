"""Scored cases, grouped and folded by golden."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from harness.metrics import in_order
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


def by_id(rows: Iterable[ScoredCase]) -> dict[str, list[ScoredCase]]:
    """The repeats of each golden, or of each turn of a conversation."""
    return group(rows, lambda case: [case.id])


def by_golden(rows: Iterable[ScoredCase]) -> dict[str, list[ScoredCase]]:
    """All the repeats and turns of each golden."""
    return group(rows, lambda case: [case.unit])


def attempts(rows: Iterable[ScoredCase]) -> dict[tuple[str, int], list[ScoredCase]]:
    """Each repeat of each golden: its one case, or the turns of its conversation."""
    grouped: dict[tuple[str, int], list[ScoredCase]] = defaultdict(list)
    for case, scores in rows:
        grouped[case.unit, case.repeat].append((case, scores))
    return dict(grouped)


def all_pass(verdicts: Sequence[bool | None], *, is_unchecked: bool) -> bool | None:
    """A conversation passes when all of its turns do. A turn that nothing decides, such as a greeting, is left out."""
    if False in verdicts:
        return False
    return True if True in verdicts and not is_unchecked else None


def attempt_passed(turns: Sequence[ScoredCase]) -> bool | None:
    if len(turns) == 1:
        return turns[0][1].passed
    return all_pass([scores.passed for _, scores in turns], is_unchecked=is_attempt_unchecked(turns))


def is_attempt_unchecked(turns: Sequence[ScoredCase]) -> bool:
    has_failed = any(scores.passed is False for _, scores in turns)
    return not has_failed and any(scores.is_unchecked("pass_rate") for _, scores in turns)


def is_lost(scores: CaseScores, metric: str) -> bool:
    """Whether a metric applies to a case and has no value."""
    return scores.is_unchecked(metric) or (metric in scores.scores and scores.scores[metric].status == "error")


def golden_means(rows: Sequence[ScoredCase], metric: str, lost: float | None = None) -> dict[str, float]:
    """Each golden's mean over its repeats, turns and variants. All statistics start here, so those narrow no interval.

    A score that was lost counts as `lost`, if that is given. For `pass_rate`, a conversation counts once in a repeat.
    """
    values: dict[str, list[float]] = defaultdict(list)
    if metric == "pass_rate":
        for turns in attempts(rows).values():
            name = turns[0][0].family
            if (passed := attempt_passed(turns)) is not None:
                values[name].append(float(passed))
            elif lost is not None and is_attempt_unchecked(turns):
                values[name].append(lost)
    else:
        for case, scores in rows:
            if (value := scores.value(metric)) is not None:
                values[case.family].append(value)
            elif lost is not None and is_lost(scores, metric):
                values[case.family].append(lost)
    return {name: own[0] if len(own) == 1 else fmean(own) for name, own in values.items()}


def merits(rows: Sequence[ScoredCase], metric: str, traits: Traits, lost: float | None = None) -> dict[str, float]:
    """`golden_means` turned so that higher is better, as `lost` is too."""
    if traits.higher_is_better:
        return golden_means(rows, metric, lost)
    return {name: 1 - value for name, value in golden_means(rows, metric, None if lost is None else 1 - lost).items()}


def waived(rows: Iterable[ScoredCase]) -> set[str]:
    return {name for _, scores in rows for name in scores.waived}


def withheld(rows: Sequence[ScoredCase], metric: str, traits: Traits) -> list[TestCase]:
    """The cases that have no value for a metric because they declined, or claimed nothing, where an answer was due."""
    return [
        case
        for case, scores in rows
        if case.expect == "answer" and metric in scores.scores and scores.value(metric) is None
        if (scores.declined and traits.silent_if_declined) or scores.scores[metric].details.get("silent")
    ]


def metric_names(rows: Sequence[ScoredCase]) -> list[str]:
    return ["pass_rate", *in_order({name for _, scores in rows for name in scores.scores})]
