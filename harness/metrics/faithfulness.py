"""The share of the response's claims that the contexts support."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Finding, Verify
from harness.metrics.base import Metric, quoted, share_supported
from harness.records import Score, TestCase


@dataclass(frozen=True)
class Faithfulness(Metric):
    threshold = 0.8
    needs = ("response", "retrieved_contexts")
    shows = "invention"
    default_for = ("rag",)
    order, headline = 1, 1

    def asks(self, case: TestCase) -> list[Ask]:
        return [Verify(case.response or "", case.retrieved_contexts or ())]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        (found,) = findings
        if not found.claims:
            return Score.not_applicable("The response makes no claims.")
        aside = f" Not taken for a claim: {quoted(found.set_aside, 2)}" if found.set_aside else ""
        return share_supported(found.claims, "claims supported", "Unsupported", aside)
