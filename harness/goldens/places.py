"""Finds other places that state a golden's facts, among the contexts of a run that missed its quotations."""

from collections.abc import Sequence

from harness.metrics.context_recall import ContextRecall
from harness.records import Claim, Golden, Json, TestCase
from harness.retrieval.evidence import ranks
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer
from harness.text.words import share, terms


def missed_quotations(case: TestCase) -> list[str]:
    quotation_ranks = ranks(case, case.retrieved_contexts, None) or []
    return [
        quote for quote, rank in zip(dict.fromkeys(case.reference_contexts), quotation_ranks, strict=False) if not rank
    ]


def offers(cases: Sequence[TestCase], context: Context) -> list[Json]:
    """Finds the retrieved passages that hold a golden's whole reference, and so could be evidence too."""
    missing = {
        case.id: case for case in cases if case.reference and case.retrieved_contexts and missed_quotations(case)
    }
    offered = []
    for case, scores in Scorer.deciding_on(ContextRecall.name, context).judged(list(missing.values())):
        recall = scores.scores[ContextRecall.name]
        stating = [claim for claim in recall.claims if claim.passages] if recall.value == 1 else []
        if stating:
            places = {quote: [_nearest(quote, stating).passages[0]] for quote in missed_quotations(case)}
            asked = {"id": case.id, "user_input": case.user_input, "reference": case.reference}
            offered.append(asked | {"other_places": places})
    return offered


def _nearest(quote: str, claims: Sequence[Claim]) -> Claim:
    quoted = set(terms(quote))
    return max(claims, key=lambda claim: share(set(terms(claim.text)), quoted))


def with_places(golden: Golden, places: dict[str, list[str]]) -> Json:
    """The fields that give a golden these places too. A place for a quotation that it no longer has is left out."""
    merged = dict(golden.other_places)
    for quote in places.keys() & set(golden.reference_contexts):
        merged[quote] = list(dict.fromkeys([*merged.get(quote, ()), *places[quote]]))
    return {"other_places": merged}
