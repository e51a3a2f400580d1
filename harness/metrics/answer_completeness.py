"""The share of the reference's claims that the response states."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Finding, Verify
from harness.metrics.base import Metric, p_share, share_of_reference, with_verdict_on_whole
from harness.records import Score, TestCase


@dataclass(frozen=True)
class AnswerCompleteness(Metric):
    threshold = 0.6
    needs = ("response", "reference")
    if_declined = "zero"
    shows = "omission"
    default_for = ("rag",)
    about = "How much of the reference the answer states."
    order, headline = 6, 2

    def asks(self, case: TestCase) -> list[Ask]:
        return [Verify(case.reference or "", [case.response or ""], "reference", "answer")]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        return with_verdict_on_whole(share_of_reference(findings[0], "stated"), findings[0])

    def p_pass(self, score: Score, findings: Sequence[Finding], threshold: float) -> float | None:
        if threshold == self.threshold and findings[0].probability is not None:
            return findings[0].probability
        return p_share(score, threshold)
