"""Why a case failed, and what to do next."""

from collections import Counter
from collections.abc import Sequence

from harness.analysis.rows import ScoredCase
from harness.metrics.base import Metric, Shows, is_contradicted
from harness.metrics.silence import silence
from harness.records import CaseScores, Cause, Claim, Json, Score, TestCase
from harness.retrieval.evidence import ranks
from harness.text import detection
from harness.text.phrases import has_phrase
from harness.text.words import is_number, share

_NEXT_STEPS: dict[Cause, str] = {
    "not_in_catalog": "not in the catalog; add the missing text, or mend the golden's evidence",
    "not_retrieved": "not retrieved; see what was retrieved in its place with `harness show`",
    "ignored": "retrieved but left out of the answer; try another prompt or a stronger model",
    "invented": "with claims that the contexts don't support; tighten the prompt, or use a stronger model",
    "contradicted": "with a claim that the contexts contradict; try a stronger model, or fewer contexts",
    "wrong_abstention": "declined though an answer was expected; read them with `harness show`",
    "missed_abstention": "answered where declining was expected; tell the prompt when to decline",
    "suspect_golden": "where the contexts back the response and contradict the reference; review the golden",
    "wrong_format": "unreadable; state the format in the prompt",
    "failed_check": "failed one of your checks; read them with `harness show`",
    "wrong_tool": "with a missing, wrong or forbidden tool call; read them with `harness show`",
    "wrong_answer": "wrong; read them with `harness show`",
    "error": "ended in an error; repeat the command to try them again",
}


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
        return "not_retrieved", (
            "It was right to decline: no context bears on the question. "
            "Retrieval missed the answer, or the documents lack it."
        )
    return _explain_rag(case, bool(scores.declined), signs, reason) if kind == "rag" else ("wrong_answer", reason)


def _explain_rag(case: TestCase, declined: bool, signs: _Signs, reason: str) -> tuple[Cause, str]:
    phrases = signs.failed("phrases")
    omitted = signs.failed("omission") or (phrases if phrases and phrases.details.get("missing") else None)
    invented = signs.failed("invention")
    retrieved = _found(case, signs)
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


def _found(case: TestCase, signs: _Signs) -> float | None:
    """The share of what the answer needs that was retrieved, by the evidence or else by the judge."""
    if located := ranks(case, case.retrieved_contexts, case.retrieved_context_ids):
        # Another passage may say the same as the evidence.
        return 1.0 if signs.value("coverage") == 1 else sum(map(bool, located)) / len(located)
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


def tally(rows: Sequence[ScoredCase]) -> Json:
    """How many cases failed for each cause, commonest first, and the next step for each."""
    counts = dict(Counter(scores.cause for _, scores in rows if scores.cause).most_common())
    steps = {cause: f"{count} {_NEXT_STEPS[cause]}" for cause, count in counts.items()}
    deeper = sorted(
        case.evidence_rank
        for case, scores in rows
        if scores.cause == "not_retrieved"
        and case.evidence_rank
        and case.evidence_rank > len(case.retrieved_contexts or ())
    )
    if deeper:
        # The smallest top_k that reaches most of them, so that one far-off passage doesn't set it.
        near = [rank for rank in deeper if rank <= max(10, 2 * deeper[0])]
        top_k = near[(len(near) * 4 + 4) // 5 - 1]
        reached = sum(rank <= top_k for rank in deeper)
        steps["not_retrieved"] = f"{counts['not_retrieved']} not retrieved; top_k {top_k} would reach {reached} of them"
    return {"causes": counts, "next_steps": list(steps.values())}
