"""The share of the contexts that bear on the question. It needs no reference."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Finding, RelevantPassages
from harness.metrics import formulas
from harness.metrics.base import Metric, has_contexts
from harness.records import Score, TestCase


@dataclass(frozen=True)
class ContextRelevance(Metric):
    needs = ("retrieved_contexts",)
    about_retrieval = True
    shows = "ranking"
    about = "The share of contexts that bear on the question."
    order = 7

    def asks(self, case: TestCase) -> list[Ask]:
        return [RelevantPassages(case.retrieved_contexts or ())] if has_contexts(case) else []

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if not findings:
            return Score.of(0, "Nothing was retrieved.")
        relevant = findings[0].useful
        reason = f"{sum(relevant)} of {len(relevant)} contexts bear on the question."
        return Score.of(formulas.share(relevant), reason, details={"relevant": relevant})
