"""Seeded simulations of the intervals and tests: `python -m benchmarks.intervals`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.common import print_table
from harness.analysis import statistics
from harness.analysis.statistics import Estimate

GOLDENS = 50
RATES = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]
# The shares of goldens that a change fixes and breaks.
CHANGES = list(product([0.02, 0.05, 0.1, 0.2, 0.3], [0.0, 0.02, 0.05, 0.1, 0.2]))
Draw = Callable[[np.random.Generator], Estimate]


def _coverage(grid: Sequence[tuple[float, Draw]], trials: int) -> list[float]:
    rng = np.random.default_rng(0)
    return [fmean((found := draw(rng)).low <= truth <= found.high for _ in range(trials)) for truth, draw in grid]


def _scores(rate: float, rng: np.random.Generator) -> Any:
    """The share of four claims that hold, on goldens that differ in difficulty."""
    return rng.binomial(4, rng.beta(2 * rate, 2 * (1 - rate), GOLDENS)) / 4


def _passes(rate: float, rng: np.random.Generator) -> Estimate:
    return statistics.mean_interval((rng.random(GOLDENS) < rate).tolist())


def _graded(rate: float, rng: np.random.Generator) -> Estimate:
    return statistics.mean_interval(_scores(rate, rng))


def _flips(fixed: float, broke: float, rng: np.random.Generator) -> Estimate:
    return statistics.difference_interval(rng.choice([1, -1, 0], GOLDENS, p=[fixed, broke, 1 - fixed - broke]).tolist())


def _graded_change(rate: float, rng: np.random.Generator) -> Estimate:
    return statistics.difference_interval(_scores(rate, rng) - _scores(0.7, rng))


def _corrected(rate: float, lenient: float, rng: np.random.Generator) -> Estimate:
    """A judge that passes some bad answers and fails a twentieth of the good, on 300 goldens with 50 labelled."""
    truth = rng.random(300) < rate
    judged = rng.random(300) < np.where(truth, 0.95, lenient)
    return statistics.corrected_rate(
        judged.tolist(), list(zip(judged[:GOLDENS] * 1.0, truth[:GOLDENS] * 1.0, strict=True))
    )


def coverages(trials: int) -> dict[str, list[float]]:
    grids: dict[str, list[tuple[float, Draw]]] = {
        "a pass rate": [(rate, partial(_passes, rate)) for rate in RATES],
        "a graded mean": [(rate, partial(_graded, rate)) for rate in RATES],
        "a change in pass rate": [(fixed - broke, partial(_flips, fixed, broke)) for fixed, broke in CHANGES],
        "a change in a graded mean": [(rate - 0.7, partial(_graded_change, rate)) for rate in RATES],
        "a corrected pass rate": [
            (rate, partial(_corrected, rate, lenient)) for rate, lenient in product(RATES[3:10:2], [0.1, 0.3, 0.6])
        ],
    }
    return {name: _coverage(grid, trials) for name, grid in grids.items()}


def false_alarms(goldens: int, trials: int) -> float:
    """How often any of five metrics is called better or worse, between two equal systems."""
    rng = np.random.default_rng(0)

    def alarm() -> bool:
        difficulty = rng.beta(2, 1, goldens)
        differences = [
            (rng.binomial(claims, difficulty) - rng.binomial(claims, difficulty)) / claims
            for claims in (1, 1, 3, 4, 10)
        ]
        return min(statistics.corrected_p([item.tolist() for item in differences])[0]) <= statistics.ALPHA

    return fmean(alarm() for _ in range(trials))


if __name__ == "__main__":
    print_table(
        ["Interval of", "Mean coverage", "Lowest"],
        ([name, f"{fmean(found):.1%}", f"{min(found):.1%}"] for name, found in coverages(4000).items()),
    )
    print("False alarms:", ", ".join(f"{false_alarms(count, 4000):.1%} at {count} goldens" for count in (14, 50, 200)))
