"""1 when the response answers or declines as the golden expects. Refusing and abstaining are both declining."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Declines, Finding
from harness.metrics.base import Metric
from harness.metrics.silence import is_silent
from harness.records import Golden, Score, TestCase


@dataclass(frozen=True)
class Abstention(Metric):
    threshold = 1.0
    if_declined = "score"
    for_unanswerable = True
    shows = "declining"
    about = "It answers, or declines, as the golden expects."
    order = 32

    def is_stated_by(self, golden: Golden) -> bool:
        return "expect" in golden.model_fields_set

    def asks(self, case: TestCase) -> list[Ask]:
        return [Declines(case.response or "")] if self.is_stated_by(case) and not is_silent(case) else []

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if not self.is_stated_by(case):
            return Score.not_applicable("The golden has no `expect`.")
        declined = findings[0].declined if findings else True
        if declined is None:
            return Score.error("The judge did not say whether the response declines.")
        reason = f"It {'declines' if declined else 'answers'}, and was expected to {case.expect}."
        return Score.of(float(declined == (case.expect != "answer")), reason)

    def p_pass(self, score: Score, findings: Sequence[Finding], threshold: float) -> float | None:
        if (declines := findings[0].probability) is None:
            return None
        return declines if findings[0].declined == bool(score.value) else 1 - declines
