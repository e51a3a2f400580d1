"""The share of the reference's claims that the contexts support."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Finding, Verify
from harness.metrics.base import Metric, has_contexts, p_share, share_of_reference
from harness.records import Score, TestCase


@dataclass(frozen=True)
class ContextRecall(Metric):
    needs = ("reference", "retrieved_contexts")
    about_retrieval = True
    shows = "coverage"
    default_for = ("rag",)
    about = "How much of the reference the contexts hold."
    order, headline = 4, 5

    def asks(self, case: TestCase) -> list[Ask]:
        return [Verify(case.reference or "", case.retrieved_contexts or (), "reference")] if has_contexts(case) else []

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        return share_of_reference(findings[0], "in the contexts") if findings else Score.of(0, "Nothing was retrieved.")

    def p_pass(self, score: Score, findings: Sequence[Finding], threshold: float) -> float | None:
        return p_share(score, threshold)
