"""How directly the response addresses the question, true or not."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Finding, Relevance
from harness.metrics.base import Metric
from harness.records import Score, TestCase


@dataclass(frozen=True)
class AnswerRelevancy(Metric):
    if_declined = "zero"
    default_for = ("rag",)
    about = "How directly the answer addresses the question."
    order = 2

    def asks(self, case: TestCase) -> list[Ask]:
        return [Relevance(case.response or "")]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        value = findings[0].value
        return Score.error("The judge gave no value.") if value is None else Score.of(value, "As the judge rated it.")
