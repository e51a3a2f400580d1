"""The mean of precision@i over the ranks whose context helps to reach the reference."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Ask, Finding, Usefulness
from harness.metrics import formulas
from harness.metrics.base import Metric, has_contexts
from harness.records import Score, TestCase


@dataclass(frozen=True)
class ContextPrecision(Metric):
    needs = ("reference", "retrieved_contexts")
    about_retrieval = True
    default_for = ("rag",)
    about = "Whether the useful contexts come first."
    order = 3

    def asks(self, case: TestCase) -> list[Ask]:
        return [Usefulness(case.reference or "", case.retrieved_contexts or ())] if has_contexts(case) else []

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if not findings:
            return Score.of(0, "Nothing was retrieved.")
        useful = findings[0].useful
        ranks = ", ".join(str(rank) for rank, helps in enumerate(useful, 1) if helps)
        reason = f"Useful at rank {ranks} of {len(useful)}." if ranks else "No context helps to reach the reference."
        return Score.of(formulas.average_precision(useful), reason, details={"useful": useful})
