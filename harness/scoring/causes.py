"""Finds why a case failed: for a run, a monitor and everything else."""

from collections.abc import Sequence

from harness.metrics.base import Metric, Shows, is_contradicted
from harness.metrics.silence import silence
from harness.records import CaseScores, Cause, Claim, Score, TestCase
from harness.retrieval.evidence import ranks
from harness.text import detection
from harness.text.phrases import has_phrase
from harness.text.words import is_number, share


class _Signs:
    """A case's scores, by what each metric says that it shows."""

    def __init__(self, scores: CaseScores, metrics: Sequence[Metric]) -> None:
        self._scores = [(metric, scores.scores[metric.name]) for metric in metrics if metric.name in scores.scores]

    def showing(self, *kinds: Shows, judged: bool = False) -> list[Score]:
        return [score for metric, score in self._scores if metric.shows in kinds and (metric.is_judged or not judged)]

    def failed(self, *kinds: Shows) -> Score | None:
        return next((score for score in self.showing(*kinds) if score.passed is False), None)

    def value(self, kind: Shows) -> float | None:
        return next((score.value for score in self.showing(kind)), None)

    def wanting(self, kind: Shows) -> list[Claim]:
        return [claim for score in self.showing(kind, judged=True) for claim in score.claims if not claim.supported]

    def only_checks_failed(self) -> bool:
        """Whether all that failed are checks that say nothing of where the pipeline went wrong."""
        failing = [metric for metric, score in self._scores if score.passed is False]
        return bool(failing) and all(metric.is_check for metric in failing)


def explain(case: TestCase, scores: CaseScores, kind: str, metrics: Sequence[Metric]) -> tuple[Cause | None, str]:
    """One cause for a failed case, the earliest in the pipeline, with its reason."""
    if scores.passed is not False:
        return None, scores.reason
    if scores.cause:  # a person has overruled the scores
        return scores.cause, scores.reason
    if case.error or scores.has_error:
        return "error", case.error or next(
            f"{name}: {s.reason}" for name, s in scores.scores.items() if s.status == "error"
        )
    reason = next((f"{name}: {score.reason}" for name, score in scores.scores.items() if score.passed is False), "")
    signs = _Signs(scores, metrics)
    if unreadable := next((score for score in scores.scores.values() if score.details.get("wrong_format")), None):
        return "wrong_format", unreadable.reason
    if tools := signs.failed("tools"):
        return "wrong_tool", tools.reason
    if signs.only_checks_failed() and not (scores.declined and case.is_due_to_answer):
        return "failed_check", reason
    if case.expect != "answer":
        return "wrong_answer" if scores.declined else "missed_abstention", reason
    if scores.contexts_relevant is False:
        return _explain_empty_handed(case, bool(scores.declined))
    return _explain_rag(case, bool(scores.declined), signs, reason) if kind == "rag" else ("wrong_answer", reason)


def _explain_empty_handed(case: TestCase, declined: bool) -> tuple[Cause, str]:
    """For a case with no reference, none of whose contexts bears on its question."""
    told = "It was right to decline: no" if declined else "No"
    told += " context bears on the question."
    if case.evidence_in_catalog is False:
        return "not_in_catalog", f"{told} Nor does the catalog."
    if case.evidence_in_catalog:
        return "not_retrieved", f"{told} The catalog has an entry that does."
    return "not_retrieved", f"{told} Retrieval missed the answer, or the documents lack it."


def _explain_rag(case: TestCase, declined: bool, signs: _Signs, reason: str) -> tuple[Cause, str]:
    phrases = signs.failed("phrases")
    omitted = signs.failed("omission") or (phrases if phrases and phrases.details.get("missing") else None)
    invented = signs.failed("invention")
    retrieved = _found(case, signs, declined=declined)
    is_missed = retrieved is not None and retrieved < 1 and case.has_evidence
    # Evidence that the catalog no longer holds was not missed: the document may have changed under the golden.
    is_missed = is_missed and case.evidence_in_catalog is not False
    if omitted and not invented and not is_missed and (doubted := _contradicted_by_contexts(case, signs)):
        return (
            "suspect_golden",
            f'The reference says "{doubted.span or doubted.text}", and the contexts "{" ".join(doubted.passages)}"',
        )
    starved = omitted or declined or not retrieved or signs.failed("ranking", "coverage")
    if retrieved is not None and retrieved < 1 and starved:
        if case.evidence_in_catalog is False:
            return "not_in_catalog", "The catalog does not hold the evidence."
        is_deeper = (case.evidence_rank or 0) > len(case.retrieved_contexts or ())
        where = f"; it is at rank {case.evidence_rank}" if is_deeper else ""
        alone = (
            f' A stand-alone question would have found it: "{case.standalone_question}"'
            if case.standalone_question
            else ""
        )
        return "not_retrieved", f"The evidence is not {'all ' if retrieved else ''}in the contexts{where}.{alone}"
    if declined:
        return "wrong_abstention", silence(case)
    if invented:
        return "contradicted" if is_contradicted(invented) else "invented", invented.reason
    if omitted and case.retrieved_contexts:
        return _explain_omission(case, omitted)
    return "wrong_answer", reason


def _explain_omission(case: TestCase, omitted: Score) -> tuple[Cause, str]:
    """A phrase can only be ignored if the contexts hold it."""
    contexts = "\n".join(case.retrieved_contexts or ())
    missing = omitted.details.get("missing")
    if not missing or any(has_phrase(contexts, phrase) for phrase in missing):
        return "ignored", omitted.reason
    if absent := [phrase for phrase in missing if phrase in (case.phrases_not_in_catalog or ())]:
        return "not_in_catalog", f'The catalog does not hold "{absent[0]}".'
    return "not_retrieved", f'The contexts do not hold "{missing[0]}".'


def _found(case: TestCase, signs: _Signs, *, declined: bool) -> float | None:
    """The share of what the answer needs that was retrieved, by the evidence or else by the judge."""
    if located := ranks(case, case.retrieved_contexts, case.retrieved_context_ids):
        # Another passage may say the same as the evidence, unless the application found no answer in it either.
        return 1.0 if signs.value("coverage") == 1 and not declined else sum(map(bool, located)) / len(located)
    recall = signs.value("coverage")
    # Gaps in the contexts explain nothing if the response left out other things than those.
    lacking = {claim.text for claim in signs.wanting("coverage")}
    omitted = {claim.text for claim in signs.wanting("omission")}
    return 1.0 if recall and lacking and omitted and not lacking & omitted else recall


def _contradicted_by_contexts(case: TestCase, signs: _Signs) -> Claim | None:
    """A claim of the reference that the right passage contradicts, while the response keeps to the contexts."""
    named, retrieved = case.reference_context_ids, case.retrieved_context_ids
    elsewhere = (case.evidence_rank or 0) > len(case.retrieved_contexts or ()) or (
        named and retrieved and not set(named) & set(retrieved)
    )
    if elsewhere or signs.value("invention") != 1:
        return None
    disputed = {claim.text for claim in signs.wanting("omission") if claim.verdict == "contradicted"}
    terms = detection.of_case([], case.retrieved_contexts or ()).terms
    present = set(terms(" ".join(case.retrieved_contexts or ())))
    for claim in signs.wanting("coverage"):
        about = {term for term in terms(claim.text) if not is_number(term)}
        if claim.verdict == "contradicted" and claim.text in disputed and share(about, present) >= 0.6:
            return claim
    return None
