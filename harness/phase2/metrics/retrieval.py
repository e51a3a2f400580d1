"""Retrieval metrics, from the golden's evidence and with no model."""

from collections.abc import Callable

from harness.phase1.evidence import ranks
from harness.phase2.metrics import formulas
from harness.phase2.metrics.base import Subject, metric
from harness.records import Score

_NO_EVIDENCE = Score.not_applicable("The golden names no evidence.")


def _by_ranks(subject: Subject, formula: Callable[[list[int | None]], float]) -> Score:
    case = subject.case
    if not case.has_evidence:
        return _NO_EVIDENCE
    ids = [] if case.retrieved_contexts == [] else case.retrieved_context_ids
    found = ranks(case, case.retrieved_contexts, ids)
    if found is None:
        return Score.not_checked(
            "The case has no contexts, or no ids, to look for the evidence in.", "retrieved_contexts"
        )
    hits = sorted(rank for rank in found if rank)
    where = f", at rank {', '.join(map(str, hits))}" if hits else ""
    return Score.of(formula(found), f"{len(hits)} of {len(found)} pieces of evidence retrieved{where}.")


@metric("rag", needs_response=False)
def retrieval_hit(subject: Subject) -> Score:
    return _by_ranks(subject, lambda found: float(any(found)))


@metric("rag", needs_response=False)
def retrieval_recall(subject: Subject) -> Score:
    return _by_ranks(subject, lambda found: formulas.share([rank is not None for rank in found]))


@metric("rag", needs_response=False)
def mrr(subject: Subject) -> Score:
    return _by_ranks(subject, lambda found: max(1 / rank if rank else 0.0 for rank in found))


@metric("rag", needs_response=False)
def ndcg(subject: Subject) -> Score:
    count = max(len(subject.case.retrieved_contexts or ()), len(subject.case.retrieved_context_ids or ()))
    return _by_ranks(subject, lambda found: formulas.ndcg(found, count))
