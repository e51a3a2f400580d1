"""Says in which periods a metric changed, with few false alarms however many metrics and periods there are.

A session is one observation, since its messages rise and fall together. Each period is tested against the earlier ones.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Values = NDArray[np.float64]
AMOUNTS = ("latency_s", "cost")  # every other metric is between 0 and 1
# The chance of any false report in one run is shared out among all of its tests.
_FALSE_WORSE, _FALSE_BETTER = 0.04, 0.005
_FALSE_MENDED = 0.01
_RECENT = 0.8  # of that chance goes to the last two periods, since the last may have only just begun
_IMPORTANCE = {"pass_rate": 4, "thumbs_down": 3, "faithfulness": 3}
FEWEST_SESSIONS = 5
# With a million traces any drift is significant, so a change must also be this large.
_SMALLEST_SHARE, _SMALLEST_STEP = 0.1, 0.03


@dataclass(frozen=True)
class Observations:
    """One metric in one period: its mean over the traces, and its mean in each session."""

    mean: float
    traces: int
    by_session: Values

    @classmethod
    def of(cls, values: ArrayLike, sessions: ArrayLike) -> Self | None:
        """None if every value is NaN."""
        given = np.asarray(values, dtype=float)
        is_known = ~np.isnan(given)
        if not is_known.any():
            return None
        _, session = np.unique(np.asarray(sessions)[is_known], return_inverse=True)
        by_session = np.bincount(session, given[is_known]) / np.bincount(session)
        return cls(float(given[is_known].mean()), int(is_known.sum()), np.sort(by_session))

    @classmethod
    def pooled(cls, parts: Sequence["Observations"]) -> Self:
        traces = sum(part.traces for part in parts)
        mean = sum(part.mean * part.traces for part in parts) / traces
        return cls(mean, traces, np.concatenate([part.by_session for part in parts]))


@dataclass(frozen=True)
class Change:
    """`against` are the periods that it was compared with, and `since` the first in a row that were worse.

    `lasts` marks the last worse period of a fall that no later one shows to be mended.
    """

    metric: str
    period: str
    verdict: Literal["worse", "better"]
    before: float
    after: float
    p: float
    against: tuple[str, ...]
    since: str
    lasts: bool = False


def find_changes(
    series: Mapping[str, Mapping[str, Observations]], periods: Sequence[str], lower_is_better: set[str]
) -> list[Change]:
    """`series` has each metric's observations by period."""
    varying = {name: own for name, own in series.items() if len(own) > 1 and _varies(list(own.values()))}
    total = sum(_IMPORTANCE.get(name, 1) for name in varying)
    older, recent = periods[1:-2], periods[1:][-2:]
    looks = dict.fromkeys(older, (1 - _RECENT) / max(1, len(older)))
    looks |= dict.fromkeys(recent, (_RECENT if older else 1) / max(1, len(recent)))
    changes: list[Change] = []
    for name, own in varying.items():
        shares = {period: share * _IMPORTANCE.get(name, 1) / total for period, share in looks.items()}
        changes += _changes_of(name, own, shares, -1 if name in lower_is_better else 1)
    return sorted(changes, key=lambda change: (periods.index(change.period), change.p))


def _varies(parts: Sequence[Observations]) -> bool:
    return bool(np.ptp(Observations.pooled(parts).by_session) > 1e-12)


def _changes_of(
    metric: str, observed: Mapping[str, Observations], shares: Mapping[str, float], direction: int
) -> list[Change]:
    """A worse period never joins the baseline, so a fall that lasts stays an alarm. A better one starts a new one."""
    first, *later = observed
    baseline, fallen, since_fall, changes = [first], list[str](), list[str](), list[Change]()

    def moved(period: str, against: list[str], verdict: Literal["worse", "better"]) -> Change | None:
        before, after = Observations.pooled([observed[key] for key in against]), observed[period]
        sign = direction if verdict == "better" else -direction
        p = NormalDist().cdf(-sign * _z(metric, before.by_session, after.by_session))
        level = shares[period] * (_FALSE_BETTER if verdict == "better" else _FALSE_WORSE)
        step = sign * (after.mean - before.mean)
        if p > level or not _is_large(metric, step, before.mean):
            return None
        since = fallen[0] if fallen and verdict == "worse" else period
        return Change(metric, period, verdict, before.mean, after.mean, p, tuple(against), since)

    def is_mended() -> bool:
        """Whether the periods since a fall are, together, clearly above it and nearer to the baseline."""
        usual, low, now = (
            Observations.pooled([observed[key] for key in keys]) for keys in (baseline, fallen, since_fall)
        )
        p = NormalDist().cdf(-direction * _z(metric, low.by_session, now.by_session))
        return p < _FALSE_MENDED and direction * (now.mean - (usual.mean + low.mean) / 2) > 0

    for period in later:
        if change := moved(period, baseline, "worse"):
            fallen, since_fall = [*fallen, period], []
        elif change := moved(period, baseline, "better"):
            baseline, fallen, since_fall = [period], [], []
        elif fallen:
            since_fall.append(period)
            if is_mended():
                change = moved(period, fallen, "better")
                baseline, fallen, since_fall = [*baseline, period], [], []
        else:
            baseline.append(period)
        changes += [change] if change else []
    return [replace(change, lasts=change.period in fallen[-1:]) for change in changes]


def _is_large(metric: str, step: float, before: float) -> bool:
    if metric in AMOUNTS:
        return step > _SMALLEST_SHARE * before
    return step > min(_SMALLEST_STEP, _SMALLEST_SHARE * min(before, 1 - before))


def _z(metric: str, before: Values, after: Values) -> float:
    """How many standard deviations `after` lies above `before`."""
    if min(len(before), len(after)) < FEWEST_SESSIONS:
        return 0.0
    return _z_of_ranks(before, after) if metric in AMOUNTS else _z_of_shares(before, after)


def _z_of_ranks(before: Values, after: Values) -> float:
    """The Mann-Whitney test, which a few very slow answers do not sway."""
    from scipy.special import ndtri
    from scipy.stats import mannwhitneyu

    test = mannwhitneyu(after, before, method="asymptotic", use_continuity=False)
    size = -float(ndtri(max(float(np.nan_to_num(test.pvalue, nan=1.0)), 1e-300) / 2))
    return math.copysign(size, test.statistic - len(before) * len(after) / 2)


def _z_of_shares(before: Values, after: Values) -> float:
    """The likelihood-ratio test of two proportions, which holds for rare events, scaled to the spread of the values."""
    both = np.concatenate([before, after])
    common = float(both.mean())
    if both.var() < 1e-12 or not 0 < common < 1:
        return 0.0
    dispersion = float(both.var(ddof=1)) / (common * (1 - common))
    deviance = sum(2 * len(part) * _divergence(float(part.mean()), common) for part in (before, after))
    return math.copysign(math.sqrt(max(0.0, deviance) / dispersion), after.mean() - before.mean())


def _divergence(share: float, common: float) -> float:
    pairs = ((share, common), (1 - share, 1 - common))
    return sum(own * math.log(own / other) for own, other in pairs if own > 0)
