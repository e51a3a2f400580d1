"""What is reported of each period, each change and each topic."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np

from harness.analysis.statistics import Z, mean_interval
from harness.formats.traces.times import moment
from harness.monitoring import mix
from harness.monitoring.changes import AMOUNTS, Change, Observations
from harness.monitoring.diagnosis import ADVICE, Diagnosis
from harness.monitoring.records import ChangeReport, Conversation, PeriodFigure, TopicPeriod, TopicReport
from harness.monitoring.samples import Sampled
from harness.monitoring.topics import Topic

TOPICS_SHOWN = 60  # each later one keeps one conversation
_EXAMPLES = 8
_SMALLEST_TOPIC = 3  # traces; smaller ones are compared together
_NEW_BY_CHANCE = 0.005


def figure_of(metric: str, observed: Observations) -> PeriodFigure:
    """The mean over the traces. Its 95% interval is as wide as the number of sessions makes it."""
    sessions = observed.by_session
    if metric in AMOUNTS:
        half = Z * float(sessions.std(ddof=1)) / math.sqrt(len(sessions)) if len(sessions) > 1 else 0.0
        low, high = max(0.0, observed.mean - half), observed.mean + half
    else:
        estimate = mean_interval(sessions.tolist())
        shift = observed.mean - estimate.value
        low, high = max(0.0, estimate.low + shift), min(1.0, estimate.high + shift)
    return PeriodFigure(mean=observed.mean, low=low, high=high, traces=observed.traces, sessions=len(sessions))


def described_change(change: Change, sample: Sequence[Sampled], sizes: Mapping[str, int]) -> ChangeReport:
    """Describes a change, with the verdict `mix` if only the questions changed. `sizes` counts topics' traces.

    No question excuses an error, so a rise in errors is never `mix`.
    """

    def readings(periods: Sequence[str]) -> list[mix.TopicValue]:
        values = []
        for item in sample:
            if item.period in periods and not math.isnan(value := item.value(change.metric)):
                topic = item.topic.id if item.topic and sizes[item.topic.id] >= _SMALLEST_TOPIC else None
                values.append(mix.TopicValue(topic, item.session, value))
        return values

    explanation = mix.explain(readings(change.against), readings([change.period]), change.after - change.before)
    is_mix = explanation.is_mix and change.metric != "errors"
    excused = {"verdict": "mix", "lasts": False} if is_mix else {}
    return ChangeReport.model_validate(asdict(change) | excused | {"topics": explanation.topics})


def failed_users(members: Sequence[Sampled]) -> int:
    """The sessions that were failed, scaled up from the sample to the whole log."""
    return round(sum({item.session: item.failures for item in members if item.failures}.values()))


def new_in(members: Sequence[Sampled], sampled: Mapping[str, int], topics: int) -> str | None:
    """The period from which a topic is asked at least five times as often as before, beyond what chance explains.

    `sampled` has the size of each period's sample, in order.
    """
    from scipy.special import bdtrc

    sessions: dict[str, set[int]] = defaultdict(set)
    for item in members:
        sessions[item.period].add(item.session)
    counts, sizes = np.array([len(sessions[key]) for key in sampled]), np.array(list(sampled.values()))
    chances = {}
    for start, key in list(enumerate(sampled))[1:]:
        before, after = counts[:start].sum(), counts[start:].sum()
        if after / sizes[start:].sum() > 5 * before / sizes[:start].sum():
            chances[key] = float(bdtrc(after - 1, before + after, sizes[start:].sum() / sizes.sum()))
    first = min(chances, key=chances.__getitem__, default=None)
    return first if first and chances[first] < _NEW_BY_CHANCE / (topics * len(sampled)) else None


def newest_failures(members: Sequence[Sampled]) -> list[Sampled]:
    """A topic's failures from the newest back, with each wording once before any is repeated."""
    ranked, seen = [], Counter[str]()
    for item in sorted((item for item in members if item.failed), key=_age):
        ranked.append((seen[item.wording], item))
        seen[item.wording] += 1
    return [item for _, item in sorted(ranked, key=lambda pair: pair[0])]


def _age(item: Sampled) -> tuple[float, str]:
    time = moment(item.trace.traced.time)
    return -time.timestamp() if time and item.period else 0.0, item.trace.key


def _failed_share(members: Sequence[Sampled]) -> float:
    return min(1.0, sum(item.failures for item in members) / sum(item.weight for item in members))


def described_topic(
    topic: Topic, members: Sequence[Sampled], failures: Sequence[Sampled], diagnosis: Diagnosis, traces: int, rank: int
) -> TopicReport:
    """`failures` are those to show, `traces` is the size of the whole log, and `rank` the topic's place."""
    own = sum(item.weight for item in members)
    by_period: dict[str, list[Sampled]] = defaultdict(list)
    for item in members:
        by_period[item.period].append(item)
    examples: dict[str, Sampled] = {}
    for item in [*failures, *sorted(members, key=_age)]:
        examples.setdefault(item.wording, item)
    return TopicReport(
        id=topic.id,
        name=topic.name,
        traces=round(own),
        share=own / traces,
        failed_users=failed_users(members),
        failed_share=_failed_share(members),
        periods={
            key: TopicPeriod(traces=round(sum(item.weight for item in items)), failed_share=_failed_share(items))
            for key, items in by_period.items()
            if key
        },
        new_in=None,
        goldens=0,
        golden_ids=[],
        cause=diagnosis.cause,
        confidence=diagnosis.confidence,
        causes=diagnosis.causes,
        advice=ADVICE.get(diagnosis.cause or ""),
        entries=diagnosis.entries,
        questions=topic.questions,
        conversations=[
            _conversation(item) for item in list(examples.values())[: _EXAMPLES if rank < TOPICS_SHOWN else 1]
        ],
    )


def _conversation(item: Sampled) -> Conversation:
    trace, reasons = item.masked, list(item.masked.complaints)
    if item.judged and item.judged.declined:
        reasons.append("it declined")
    elif item.judged and item.judged.passed is False and not trace.error:
        reasons.append(item.judged.reason)
    return Conversation(
        key=trace.key,
        source=trace.source,
        period=item.period,
        failed=item.failed,
        reasons=reasons,
        question=trace.question,
        data=trace.data,
        history=trace.history,
        correction=trace.correction,
        exchange=trace.exchange,
    )
