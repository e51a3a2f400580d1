"""The judged metrics about the retrieved contexts."""

from harness.phase2.judges.base import Finding
from harness.phase2.metrics import formulas
from harness.phase2.metrics.answers import reference_share
from harness.phase2.metrics.base import NO_CONTEXTS, Subject, metric
from harness.records import Score


def _without_judge(subject: Subject) -> Score | None:
    case = subject.case
    if not case.references:
        return Score.not_applicable("The golden has no reference.")
    if case.retrieved_contexts is None:
        return NO_CONTEXTS
    return None if any(text.strip() for text in case.retrieved_contexts) else Score.of(0, "Nothing was retrieved.")


def _precise(finding: Finding) -> Score:
    ranks = ", ".join(str(rank) for rank, useful in enumerate(finding.useful, 1) if useful)
    reason = (
        f"Useful at rank {ranks} of {len(finding.useful)}." if ranks else "No context helps to reach the reference."
    )
    return Score.of(formulas.average_precision(finding.useful), reason, details={"useful": finding.useful})


@metric("rag", formula=_precise, needs_response=False)
def context_precision(subject: Subject) -> Score | None:
    return _without_judge(subject)


@metric("rag", formula=lambda finding: reference_share(finding, "in the contexts"), needs_response=False)
def context_recall(subject: Subject) -> Score | None:
    return _without_judge(subject)
