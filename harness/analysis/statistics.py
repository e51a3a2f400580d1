"""Intervals and tests for means of scores between 0 and 1, each over independent goldens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)
_EXACT_UP_TO = 14


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def mean_interval(values: Sequence[float]) -> Estimate:
    """Wilson's 95% interval, narrowed for scores that vary less than passes and fails would.

    One extra observation of the largest possible variance keeps a few equal scores from looking certain.
    """
    mean = fmean(values)
    spread = (sum((value - mean) ** 2 for value in values) + 0.25) / (len(values) * mean * (1 - mean) + 0.25)
    size = len(values) / min(1.0, spread)
    centre = (mean + Z**2 / (2 * size)) / (1 + Z**2 / size)
    half = Z * math.sqrt(mean * (1 - mean) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    return Estimate(mean, max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half)))


def _smoothed(differences: Sequence[float]) -> tuple[float, float]:
    """The mean and variance after adding half a gain, half a loss and one tie, as Agresti and Min do for pairs.

    The gain and the loss are as large as the largest difference seen, and at least a half.
    """
    size = max(0.5, *map(abs, differences)) if any(differences) else 1.0
    mean = sum(differences) / (len(differences) + 2)
    return mean, (sum(value**2 for value in differences) + size**2) / (len(differences) + 2) - mean**2


def difference_interval(differences: Sequence[float]) -> Estimate:
    """The mean of paired differences, with its 95% interval."""
    centre, variance = _smoothed(differences)
    half = Z * math.sqrt(variance / (len(differences) + 2))
    mean = fmean(differences)
    return Estimate(mean, max(-1.0, min(mean, centre - half)), min(1.0, max(mean, centre + half)))


def _at_most(heads: int, tosses: int) -> float:
    """The chance of so few heads from a fair coin."""
    total, ways = 0, 1
    for count in range(heads + 1):
        total += ways
        ways = ways * (tosses - count) // (count + 1)
    return total / (1 << tosses)


def paired_p(differences: Sequence[float]) -> float:
    """The two-sided sign-flip test, which is McNemar's exact test for passes and fails.

    It is exact for differences of one size and for a few of any size, and by the normal approximation otherwise.
    """
    values = [value for value in differences if abs(value) > 1e-9]
    if not values:
        return 1.0
    if all(math.isclose(abs(value), abs(values[0]), rel_tol=1e-5) for value in values):
        gains = sum(value > 0 for value in values)
        return min(1.0, 2 * _at_most(min(gains, len(values) - gains), len(values)))
    observed = abs(sum(values))
    if len(values) <= _EXACT_UP_TO:
        sums = [0.0]
        for value in values:
            sums = [total + sign * value for total in sums for sign in (1, -1)]
        return fmean(abs(total) >= observed - 1e-9 for total in sums)
    return math.erfc(observed / math.sqrt(2 * sum(value**2 for value in values)))


def holm(p_values: Sequence[float]) -> list[float]:
    """p-values corrected so that the chance of any false alarm among them is at most the level."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=lambda index: p_values[index])):
        adjusted[index] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def corrected_p(tests: Sequence[Sequence[float]]) -> tuple[list[float], int]:
    """The paired p-value of each list of differences, by Holm's method, and the number of tests corrected for.

    Tests with the same differences are one. As in Tarone's method, one in which too few goldens moved ever to reach the
    level is none. Neither depends on which way a golden moved, so false alarms stay as rare.
    """
    keys = [tuple(round(value, 9) for value in differences) for differences in tests]
    alone = {key: paired_p(key) for key in keys}
    real = [key for key in alone if 2 * 0.5 ** sum(map(bool, key)) <= ALPHA]
    corrected = alone | dict(zip(real, holm([alone[key] for key in real]), strict=True))
    return [corrected[key] for key in keys], len(real)


def detectable(differences: Sequence[float], comparisons: int) -> float | None:
    """The smallest true difference that these goldens would show four times in five. None if there is none."""
    level = ALPHA / comparisons
    count = len(differences)
    least_moved = math.ceil(math.log2(2 / level))  # fewer cannot reach the level, even if all move one way
    if count < least_moved:
        return None
    z = NormalDist().inv_cdf(1 - level / 2) + NormalDist().inv_cdf(0.8)
    size = z * math.sqrt(_smoothed(differences)[1] / count)
    if all(value in (-1, 0, 1) for value in differences):
        size = max(size, (least_moved + math.sqrt(least_moved)) / count)
    return min(1.0, size)


def corrected_rate(judged: Sequence[float], labelled: Sequence[tuple[float, float]]) -> Estimate:
    """Prediction-powered inference: the judge's rate on all goldens, plus its bias on a random sample of them.

    `labelled` holds (the judge's verdict, the person's) for that sample.
    """
    errors = [person - judge for judge, person in labelled]
    total, count = len(judged), len(labelled)
    rate = min(1.0, max(0.0, fmean(judged) + fmean(errors)))
    smooth = (rate * total + 2) / (total + 4)
    half = Z * math.sqrt(smooth * (1 - smooth) / total + _smoothed(errors)[1] * max(0.0, 1 / count - 1 / total))
    return Estimate(rate, max(0.0, rate - half), min(1.0, rate + half))
