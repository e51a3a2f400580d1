"""Claim F1 against the reference, blended with the similarity of the two texts."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Finding, Similarity, Verify
from harness.metrics import formulas
from harness.metrics.base import Metric
from harness.records import Score, TestCase


@dataclass(frozen=True)
class AnswerCorrectness(Metric):
    similarity_weight: float = 0.25

    needs = ("response", "reference")
    if_declined = "zero"
    default_for = ("rag",)
    about = "How closely the answer matches the reference."
    order = 5

    def asks(self, case: TestCase) -> list[Ask]:
        response, reference = case.response or "", case.reference or ""
        return [
            Verify(response, [reference], "response", "answer"),
            Verify(reference, [response], "reference", "answer"),
            Similarity(response, reference),
        ]

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        own, stated, similarity = findings[0].claims, findings[1].claims, findings[2].value
        if similarity is None or not stated:
            return Score.error("The judge found no claims in the reference.")
        right, covered = ([claim.supported for claim in claims] for claims in (own, stated))
        f1 = formulas.claim_f1(right, covered)
        return Score.of(
            formulas.correctness(right, covered, similarity, self.similarity_weight),
            f"Claim F1 {f1:.2f}, similarity {similarity:.2f}.",
            claims=own,
            reference_claims=stated,
            details={"f1": f1, "similarity": similarity},
        )
