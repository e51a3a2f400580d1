"""Reads a log once: what can be counted of every trace, and a seeded sample of the traces themselves."""

import heapq
import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from harness.errors import HarnessError
from harness.formats.traces import Trace
from harness.formats.traces.times import moment

COUNTED = ("thumbs_down", "errors", "latency_s", "cost")
UNDATED = ""  # the key of the traces that belong to no period
MOST_PERIODS = 1000
_KEPT_FOR_TOPICS = 2000
_FAR_AHEAD = timedelta(days=366)  # a time further in the future than this is a clock's fault


def counted_values(trace: Trace) -> dict[str, float]:
    """NaN stands for what a trace does not say."""
    exchange = trace.exchange
    cost = exchange.usage.cost if exchange.usage else None
    return {
        "thumbs_down": float(bool(trace.complaints or trace.correction)) if trace.takes_feedback else math.nan,
        "errors": float(bool(trace.error)) if trace.shows_errors else math.nan,
        "latency_s": math.nan if exchange.latency_s is None else exchange.latency_s,
        "cost": math.nan if cost is None else cost,
    }


def session_of(trace: Trace) -> int:
    """A trace that names no session is a session of its own."""
    return hash(trace.traced.session or (trace.key,))


class _Sample:
    """The traces with the lowest keys. A key is a hash, so the sample is random, and stays as the log grows."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._heap: list[tuple[int, str, Trace]] = []
        self._offered = 0

    def offer(self, trace: Trace, period: str) -> None:
        self._offered += 1
        entry = (-((int(trace.key, 16) << 32) + self._offered), period, trace)
        if len(self._heap) < self._size:
            heapq.heappush(self._heap, entry)
        else:
            heapq.heappushpop(self._heap, entry)

    def taken(self) -> list[tuple[str, Trace]]:
        return [(period, trace) for _, period, trace in sorted(self._heap, reverse=True)]


@dataclass
class Period:
    """`sessions` and each of `values` have an entry for every trace. `kept` is a random sample, in random order."""

    key: str
    starts: float = math.inf
    ends: float = -math.inf
    sessions: "array[int]" = field(default_factory=lambda: array("q"))
    values: "dict[str, array[float]]" = field(default_factory=lambda: {name: array("d") for name in COUNTED})
    kept: list[Trace] = field(default_factory=list)

    @property
    def traces(self) -> int:
        return len(self.sessions)

    def is_young(self, by: str) -> bool:
        """Whether it is a day or a week of which the log has no more than the first half."""
        if by not in ("day", "week") or not math.isfinite(self.ends):
            return False
        last = datetime.fromtimestamp(self.ends, UTC)
        return last.hour < 12 if by == "day" else last.weekday() * 24 + last.hour < 84

    def count(self, trace: Trace) -> None:
        self.sessions.append(session_of(trace))
        for name, value in counted_values(trace).items():
            self.values[name].append(value)


def read_periods(traces: Iterable[Trace], by: str, sample_size: int) -> list[Period]:
    """The periods in the order of their first traces. Each keeps at least `sample_size` traces, if it has so many."""
    periods: dict[str, Period] = {}
    samples: dict[str, _Sample] = {}
    for_topics = _Sample(_KEPT_FOR_TOPICS)
    for trace in traces:
        key, starts = _place_of(trace, by)
        if key not in periods:
            if len(periods) == MOST_PERIODS:
                raise HarnessError(f"--by {by} gives more than {MOST_PERIODS} periods. Choose a coarser one.")
            periods[key], samples[key] = Period(key), _Sample(sample_size)
        periods[key].starts = min(periods[key].starts, starts)
        periods[key].ends = max(periods[key].ends, starts)
        periods[key].count(trace)
        samples[key].offer(trace, key)
        for_topics.offer(trace, key)
    for key, trace in for_topics.taken():
        periods[key].kept.append(trace)
    for key, period in periods.items():
        if len(period.kept) < sample_size:
            period.kept = [trace for _, trace in samples[key].taken()]
    return sorted(periods.values(), key=lambda period: period.starts)


def _place_of(trace: Trace, by: str) -> tuple[str, float]:
    """A trace's period and its time. Days and ISO weeks are in UTC."""
    time = moment(trace.traced.time)
    if time and time > datetime.now(UTC) + _FAR_AHEAD:
        time = None
    starts = time.timestamp() if time else math.inf
    if by not in ("day", "week"):
        return trace.group or UNDATED, starts
    if time is None:
        return UNDATED, starts
    return time.strftime("%Y-%m-%d" if by == "day" else "%G-W%V"), starts
