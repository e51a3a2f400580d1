"""A trace of the sample, with all that is known of it."""

import math
from dataclasses import dataclass
from functools import cached_property

from harness.formats.traces import Trace
from harness.monitoring.topics import Topic
from harness.monitoring.traffic import counted_values, session_of
from harness.monitoring.verdicts import TraceVerdict


@dataclass
class Sampled:
    """It stands for `weight` traces of its period. Only one that `is_scored` counts in the judged metrics.

    Others may have a verdict too, if they were judged to find out why their topic fails.
    """

    trace: Trace
    period: str
    weight: float
    is_scored: bool
    topic: Topic | None = None
    verdict: TraceVerdict | None = None

    @cached_property
    def counted(self) -> dict[str, float]:
        return counted_values(self.trace)

    @property
    def session(self) -> int:
        return session_of(self.trace)

    @property
    def judged(self) -> TraceVerdict | None:
        """The trace's verdict, unless the judge failed to give one."""
        return self.verdict if self.verdict and not self.verdict.error else None

    @property
    def declined(self) -> bool:
        if self.judged and self.judged.declined is not None:
            return self.judged.declined
        return self.counted["declines"] == 1

    @property
    def failed(self) -> bool:
        """Whether it ended in an error or a decline, the user complained, or the judge was sure that it fails."""
        judged = self.judged
        is_judged_bad = judged is not None and judged.passed is False and not judged.unsure
        return bool(self.counted["thumbs_down"] or self.counted["errors"] or self.declined or is_judged_bad)

    def value(self, metric: str) -> float:
        """NaN where it has none. A trace that could not be checked has not passed."""
        if metric in self.counted:
            return self.counted[metric]
        if not self.is_scored or not self.judged:
            return math.nan
        if metric != "pass_rate":
            return self.judged.values.get(metric, math.nan)
        is_undecided = self.judged.passed is None and not self.judged.unchecked
        return math.nan if is_undecided else float(bool(self.judged.passed))
