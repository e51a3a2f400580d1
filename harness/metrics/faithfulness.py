"""The share of the response's claims that the contexts support."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Finding, Verify
from harness.metrics.base import (
    Metric,
    is_contradicted,
    is_decided_as_a_whole,
    quoted,
    share_supported,
    with_verdict_on_whole,
)
from harness.records import Score, TestCase


@dataclass(frozen=True)
class Faithfulness(Metric):
    threshold = 0.8
    needs = ("response", "retrieved_contexts")
    reads_all_evidence = True
    shows = "invention"
    default_for = ("rag",)
    about = "The share of the answer's claims that the contexts support."
    order, headline = 1, 1

    def asks(self, case: TestCase) -> list[Ask]:
        return [Verify(case.response or "", case.retrieved_contexts or ())]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        (finding,) = findings
        if not finding.claims:
            return Score.silent("The response makes no claims.")
        aside = f" Not taken for a claim: {quoted(finding.set_aside, 2)}" if finding.set_aside else ""
        return with_verdict_on_whole(share_supported(finding.claims, "claims supported", "Unsupported", aside), finding)

    def outlives_decline(self, findings: Sequence[Finding]) -> bool:
        """One claim may be a pointer to where to ask. With more, it has gone on to say things of its own."""
        return bool(findings) and len(findings[0].claims) > 1

    def passes(self, score: Score, threshold: float, *, chosen: bool) -> bool:
        """Where a share decides, one contradicted claim still spoils an answer, however many true ones it has."""
        if threshold and is_contradicted(score) and not is_decided_as_a_whole(score, chosen=chosen):
            return False
        return super().passes(score, threshold, chosen=chosen)

    def p_pass(self, score: Score, findings: Sequence[Finding], threshold: float) -> float | None:
        return findings[0].probability
