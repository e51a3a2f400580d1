"""A trace of the sample, with all that is known of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.formats.traces import Trace
from harness.monitoring.topics import Topic
from harness.monitoring.traffic import counted_values, session_of
from harness.records import CaseScores, TestCase
from harness.scoring.scorer import Scorer


@dataclass
class Sampled:
    """It stands for `weight` traces of its period.

    One that counts in the judged metrics stands for `scored_weight` traces there. Others may have scores too, if they
    were judged to find out why their topic fails. `mask` takes people's names and addresses out of a trace.
    """

    trace: Trace
    period: str
    weight: float
    scored_weight: float
    mask: Callable[[Trace], Trace]
    wording: str = ""
    topic: Topic | None = None
    case: TestCase | None = None
    scores: CaseScores | None = None

    @cached_property
    def masked(self) -> Trace:
        """The trace as it may be judged, shown and stored."""
        return self.mask(self.trace)

    @cached_property
    def counted(self) -> dict[str, float]:
        return counted_values(self.trace)

    @property
    def session(self) -> int:
        return session_of(self.trace)

    @property
    def judge_error(self) -> str | None:
        scores = self.scores.scores.values() if self.scores and not self.trace.error else ()
        return next((score.reason for score in scores if score.status == "error"), None)

    @property
    def judged(self) -> CaseScores | None:
        """The trace's scores, unless the judge failed to give them."""
        return None if self.judge_error else self.scores

    @property
    def is_reported(self) -> bool:
        """Whether the log itself shows a failure: an error or a complaint."""
        return bool(self.counted["thumbs_down"] == 1 or self.counted["errors"] == 1)

    @property
    def failed(self) -> bool:
        """Whether the log shows a failure, or the judge saw a decline or was sure that it fails."""
        judged = self.judged
        is_judged_bad = judged is not None and (judged.declined or (judged.passed is False and not judged.is_unsure))
        return self.is_reported or is_judged_bad

    @property
    def failures(self) -> float:
        """How many failed traces it stands for. A failure that only the judge sees is known for the scored ones."""
        if self.is_reported:
            return self.weight
        return self.scored_weight if self.failed else 0.0

    def value(self, metric: str) -> float:
        """NaN where it has none. A trace that could not be checked has not passed."""
        if metric in self.counted:
            return self.counted[metric]
        if not self.scored_weight or not (scores := self.judged):
            return math.nan
        value = scores.declined if metric == "declines" else scores.value(metric)
        if metric == "pass_rate" and scores.is_unchecked(metric):
            return 0.0
        return math.nan if value is None else float(value)


def judge(sample: Sequence[Sampled], scorer: Scorer, suite: str) -> None:
    """Scores those of a sample that have no scores yet."""
    waiting = [item for item in sample if item.scores is None]
    cases = [
        item.masked.as_case(item.masked.question or "").replace(suite=suite, data=item.masked.data) for item in waiting
    ]
    for item, row in zip(waiting, scorer.judged(cases), strict=True):
        item.case, item.scores = row
