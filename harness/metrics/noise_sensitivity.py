"""The share of the response's claims that are wrong, and that it took from some context."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Finding, Verify
from harness.metrics import formulas
from harness.metrics.base import Metric, quoted
from harness.records import Score, TestCase


@dataclass(frozen=True)
class NoiseSensitivity(Metric):
    """The wrong claims that a context supports: the sum of ragas's modes for relevant and irrelevant contexts."""

    higher_is_better = False
    needs = ("response", "reference", "retrieved_contexts")
    about = "The share of claims that are wrong and came from a context."
    order = 8

    def asks(self, case: TestCase) -> list[Ask]:
        response = case.response or ""
        return [
            Verify(response, case.retrieved_contexts or ()),
            Verify(response, [case.reference or ""], against="answer"),
        ]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        claims = findings[0].claims
        if not claims:
            return Score.silent("The response makes no claims.")
        wrong = {(claim.start, claim.text) for claim in findings[1].claims if not claim.supported}
        right = [(claim.start, claim.text) not in wrong for claim in claims]
        misled = [claim.text for claim, is_right in zip(claims, right, strict=True) if claim.supported and not is_right]
        reason = (
            f"From the contexts, and not in the reference: {quoted(misled, 2)}" if misled else "No context misled it."
        )
        return Score.of(formulas.noise([claim.supported for claim in claims], right), reason)
