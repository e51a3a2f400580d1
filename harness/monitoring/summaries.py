"""What is reported of each period, each change and each topic."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np

from harness.analysis.statistics import Z, mean_interval
from harness.monitoring import mix
from harness.monitoring.changes import AMOUNTS, Change, Observations
from harness.monitoring.diagnosis import ADVICE, Diagnosis
from harness.monitoring.samples import Sampled
from harness.monitoring.topics import Topic, wording_of
from harness.records import Json

_EXAMPLES = 8
_SMALLEST_TOPIC = 3  # traces; smaller ones are compared together
_NEW_BY_CHANCE = 0.005


def figure_of(metric: str, observed: Observations) -> Json:
    """The mean over the traces. Its 95% interval is as wide as the number of sessions makes it."""
    sessions = observed.by_session
    if metric in AMOUNTS:
        half = Z * float(sessions.std(ddof=1)) / math.sqrt(len(sessions)) if len(sessions) > 1 else 0.0
        low, high = max(0.0, observed.mean - half), observed.mean + half
    else:
        estimate = mean_interval(sessions.tolist())
        shift = observed.mean - estimate.value
        low, high = max(0.0, estimate.low + shift), min(1.0, estimate.high + shift)
    return {"mean": observed.mean, "low": low, "high": high, "traces": observed.traces, "sessions": len(sessions)}


def described_change(change: Change, sample: Sequence[Sampled], sizes: Mapping[str, int]) -> Json:
    """Describes a change, with the verdict `mix` if only the questions changed. `sizes` counts topics' traces."""

    def readings(periods: Sequence[str]) -> list[mix.TopicValue]:
        phrases = []
        for item in sample:
            if item.period in periods and not math.isnan(value := item.value(change.metric)):
                topic = item.topic.id if item.topic and sizes[item.topic.id] >= _SMALLEST_TOPIC else None
                phrases.append(mix.TopicValue(topic, item.session, value))
        return phrases

    explanation = mix.explain(readings(change.against), readings([change.period]), change.after - change.before)
    verdict = "mix" if explanation.is_mix else change.verdict
    return asdict(change) | {"verdict": verdict, "against": list(change.against), "topics": explanation.topics}


def failed_users(members: Sequence[Sampled]) -> int:
    """The sessions that were failed, scaled up from the sample to the whole log."""
    return round(sum({item.session: item.weight for item in members if item.failed}.values()))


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


def described_topic(topic: Topic, members: Sequence[Sampled], diagnosis: Diagnosis, traces: int) -> Json:
    """`traces` is the size of the whole log."""
    own = sum(item.weight for item in members)
    return {
        "id": topic.id,
        "name": topic.name,
        "traces": round(own),
        "share": own / traces,
        "failed_users": failed_users(members),
        "failed_share": sum(item.weight for item in members if item.failed) / own,
        "goldens": len(topic.goldens),
        "golden_ids": topic.goldens,
        "cause": diagnosis.cause,
        "causes": diagnosis.causes,
        "advice": ADVICE.get(diagnosis.cause or ""),
        "entries": diagnosis.entries,
        "questions": list(dict.fromkeys(item.trace.question for item in _typical_first(topic, members))),
        "conversations": [_conversation(item) for item in _examples(topic, members)],
    }


def _typical_first(topic: Topic, members: Sequence[Sampled]) -> list[Sampled]:
    ranks = {wording: rank for rank, wording in enumerate(topic.questions)}
    return sorted(members, key=lambda item: (ranks[wording_of(item.trace)], not item.trace.complaints))


def _examples(topic: Topic, members: Sequence[Sampled]) -> list[Sampled]:
    """One trace for each wording: its most typical failures, and then others."""
    examples: dict[str, Sampled] = {}
    for item in sorted(_typical_first(topic, members), key=lambda item: not item.failed):
        examples.setdefault(wording_of(item.trace), item)
    return list(examples.values())[:_EXAMPLES]


def _conversation(item: Sampled) -> Json:
    trace, reasons = item.trace, list(item.trace.complaints)
    if item.declined:
        reasons.append("it declined")
    elif item.judged and item.judged.passed is False and not trace.error:
        reasons.append(item.judged.reason)
    shown = {"key": trace.key, "source": trace.source, "period": item.period, "failed": item.failed, "reasons": reasons}
    asked = {"question": trace.question, "data": trace.data, "history": trace.history, "correction": trace.correction}
    return shown | asked | {"exchange": trace.exchange.to_json()}
