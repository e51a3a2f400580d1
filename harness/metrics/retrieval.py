"""Retrieval metrics, from the golden's evidence and with no model."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.judges.base import Finding
from harness.metrics import formulas
from harness.metrics.base import Metric
from harness.records import Score, TestCase
from harness.retrieval.evidence import ranks

Ranks = list[int | None]  # for each piece of evidence, the first rank that holds it


class _ByRanks(Metric):
    needs = ()
    about_retrieval = True
    reads_golden_evidence = True
    default_for = ("rag",)

    def of_ranks(self, found: Ranks, case: TestCase) -> float:
        raise NotImplementedError

    def score(self, case: TestCase, findings: Sequence[Finding]) -> Score:
        if not case.has_evidence:
            return Score.not_applicable("The golden names no evidence.")
        ids = [] if case.retrieved_contexts == [] else case.retrieved_context_ids
        if case.grades and ids:  # a collection judges documents, so their further chunks take no rank
            ids = list(dict.fromkeys(ids))
        if (evidence_ranks := ranks(case, case.retrieved_contexts, ids)) is None:
            return Score.not_checked(
                "The case has no contexts, or no ids, to look for the evidence in.", "retrieved_contexts"
            )
        hits = sorted(rank for rank in evidence_ranks if rank)
        where = f", at rank {', '.join(map(str, hits))}" if hits else ""
        value = self.of_ranks(evidence_ranks, case)
        return Score.of(value, f"{len(hits)} of {len(evidence_ranks)} pieces of evidence retrieved{where}.")


@dataclass(frozen=True)
class RetrievalHit(_ByRanks):
    about = "Some of the evidence was retrieved."
    order = 20

    def of_ranks(self, found: Ranks, case: TestCase) -> float:
        return float(any(found))


@dataclass(frozen=True)
class RetrievalRecall(_ByRanks):
    shows = "ranking"
    about = "The share of the evidence that was retrieved."
    order, headline = 21, 4

    def of_ranks(self, found: Ranks, case: TestCase) -> float:
        return formulas.share([rank is not None for rank in found])


@dataclass(frozen=True)
class Mrr(_ByRanks):
    about = "How high the first evidence ranks: 1 for first, 0.5 for second."
    order = 22

    def of_ranks(self, found: Ranks, case: TestCase) -> float:
        return max(1 / rank if rank else 0.0 for rank in found)


@dataclass(frozen=True)
class Ndcg(_ByRanks):
    shows = "ranking"
    about = "How high all of the evidence ranks."
    order = 23

    def of_ranks(self, found: Ranks, case: TestCase) -> float:
        retrieved = max(len(case.retrieved_contexts or ()), len(case.retrieved_context_ids or ()))
        if case.grades and not case.reference_contexts:
            gains = [case.grades.get(name, 1) for name in dict.fromkeys(case.reference_context_ids)]
            return formulas.graded_ndcg(found, gains, retrieved)
        return formulas.ndcg(found, retrieved)
