"""Tells a worse application from a changed mix of questions, by comparing each topic with itself."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, pvariance

_Z_WITHIN = 2.33  # a move within topics that chance gives one time in a hundred
_NAMED = 3


@dataclass(frozen=True)
class TopicValue:
    """One trace's value of a metric. Questions that belong to no topic share the topic None."""

    topic: str | None
    session: int
    value: float


@dataclass(frozen=True)
class Explanation:
    """`topics` are those that account for most of a change."""

    is_mix: bool
    topics: list[str]


def explain(before: Sequence[TopicValue], after: Sequence[TopicValue], change: float) -> Explanation:
    """The mix explains a change if it accounts for over half of it, and topics show no clear move of their own."""
    earlier, later = _by_topic(before), _by_topic(after)
    if not earlier or not later:
        return Explanation(False, [])
    sign = math.copysign(1, change)
    earlier_size, later_size = (sum(map(len, side.values())) for side in (earlier, later))
    usual = fmean(value for values in earlier.values() for value in values)
    within: dict[str | None, float] = {}
    of_mix: dict[str | None, float] = {}
    variance = 0.0
    for topic in dict.fromkeys([*earlier, *later]):
        old, new = earlier.get(topic, []), later.get(topic, [])
        share = len(new) / later_size
        # A topic that was hardly asked before has nothing to be compared with.
        is_comparable = bool(new) and len(old) / earlier_size >= share / 10
        level = fmean(old if is_comparable or not new else new)
        of_mix[topic] = sign * (share - len(old) / earlier_size) * (level - usual)
        if is_comparable:
            within[topic] = sign * share * (fmean(new) - level)
            variance += share**2 * pvariance(old + new) * (1 / len(old) + 1 / len(new))
    moved_within = sum(within.values()) > _Z_WITHIN * math.sqrt(variance) + 1e-9
    # A topic can be new because the application is: a release may fail questions that nobody else asked.
    has_yardstick = sum(len(later[topic]) for topic in within) >= later_size / 5
    is_mix = has_yardstick and not moved_within and sum(of_mix.values()) > abs(change) / 2
    parts = of_mix if is_mix else {**{topic: of_mix[topic] for topic in later}, **within}
    largest = sorted(parts, key=parts.__getitem__, reverse=True)[:_NAMED]
    return Explanation(is_mix, [topic for topic in largest if topic and parts[topic] > abs(change) / 4])


def _by_topic(readings: Sequence[TopicValue]) -> dict[str | None, list[float]]:
    """For each topic, the mean of each session that asked about it."""
    sessions: dict[tuple[str | None, int], list[float]] = defaultdict(list)
    for reading in readings:
        sessions[reading.topic, reading.session].append(reading.value)
    topics: dict[str | None, list[float]] = defaultdict(list)
    for (topic, _), values in sessions.items():
        topics[topic].append(fmean(values))
    return topics
