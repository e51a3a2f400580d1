"""Why a case failed, and what to do next."""

from collections import Counter
from collections.abc import Sequence

from harness.analysis.rows import Row
from harness.phase1.evidence import ranks
from harness.phase2.silence import silence
from harness.records import CaseScores, Cause, Claim, Json, Score, TestCase
from harness.text.phrases import has_phrase
from harness.text.words import is_number, share, terms

_NEXT_STEPS: dict[Cause, str] = {
    "not_in_catalog": "not in the catalog; add the missing text, or mend the golden's evidence",
    "not_retrieved": "not retrieved; try another retriever or chunk size with `harness sweep`",
    "ignored": "retrieved but left out of the answer; try another prompt or a stronger model",
    "invented": "with claims that the contexts don't support; tighten the prompt, or use a stronger model",
    "wrong_abstention": "declined though an answer was expected; soften the prompt's rule on declining",
    "missed_abstention": "answered where declining was expected; tell the prompt when to decline",
    "suspect_golden": "where the contexts back the response and contradict the reference; review the golden",
    "wrong_format": "unreadable; state the format in the prompt",
    "wrong_answer": "wrong; read them with `harness show`",
    "error": "ended in an error; repeat the command to try them again",
}


def _failed(scores: CaseScores, *metrics: str) -> Score | None:
    return next(
        (scores.scores[name] for name in metrics if name in scores.scores and scores.scores[name].passed is False), None
    )


def _wanting(scores: CaseScores, metric: str) -> list[Claim]:
    return [claim for claim in scores.scores[metric].claims if not claim.supported] if metric in scores.scores else []


def explain(case: TestCase, scores: CaseScores, kind: str) -> tuple[Cause | None, str]:
    """One cause for a failed case, the earliest in the pipeline, with its reason."""
    if scores.passed is not False:
        return None, scores.reason
    if case.error or scores.has_error:
        return "error", case.error or next(
            f"{name}: {s.reason}" for name, s in scores.scores.items() if s.status == "error"
        )
    reason = next((f"{name}: {score.reason}" for name, score in scores.scores.items() if score.passed is False), "")
    if unreadable := next((score for score in scores.scores.values() if score.details.get("wrong_format")), None):
        return "wrong_format", unreadable.reason
    if case.expect != "answer":
        return "wrong_answer" if scores.declined else "missed_abstention", reason
    return _explain_rag(case, scores, reason) if kind == "rag" else ("wrong_answer", reason)


def _explain_rag(case: TestCase, scores: CaseScores, reason: str) -> tuple[Cause, str]:
    rubric = _failed(scores, "rubric")
    omitted = _failed(scores, "answer_completeness", "facts") or (
        rubric if rubric and rubric.details["missing"] else None
    )
    invented = _failed(scores, "faithfulness")
    found = _found(case, scores)
    if omitted and not invented and (doubted := _contradicted_by_contexts(case, scores)):
        return (
            "suspect_golden",
            f'The reference says "{doubted.span or doubted.text}", and the contexts "{" ".join(doubted.passages)}"',
        )
    starved = omitted or scores.declined or not found or _failed(scores, "retrieval_recall", "context_recall", "ndcg")
    if found is not None and found < 1 and starved:
        if case.evidence_in_catalog is False:
            return "not_in_catalog", "The catalog does not hold the evidence."
        where = (
            f"; it is at rank {case.evidence_rank}"
            if (case.evidence_rank or 0) > len(case.retrieved_contexts or ())
            else ""
        )
        return "not_retrieved", f"The evidence is not {'all ' * bool(found)}in the contexts{where}."
    if scores.declined:
        return "wrong_abstention", silence(case)
    if invented:
        return "invented", invented.reason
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


def _found(case: TestCase, scores: CaseScores) -> float | None:
    """The share of what the answer needs that was retrieved, by the evidence or else by the judge."""
    if located := ranks(case, case.retrieved_contexts, case.retrieved_context_ids):
        # Another passage may say the same as the evidence.
        return 1.0 if scores.value("context_recall") == 1 else sum(map(bool, located)) / len(located)
    recall = scores.value("context_recall")
    # Gaps in the contexts explain nothing if the response left out other things than those.
    lacking = {claim.text for claim in _wanting(scores, "context_recall")}
    omitted = {claim.text for claim in _wanting(scores, "answer_completeness")}
    return 1.0 if recall and lacking and omitted and not lacking & omitted else recall


def _contradicted_by_contexts(case: TestCase, scores: CaseScores) -> Claim | None:
    """A claim of the reference that the right passage contradicts, while the response keeps to the contexts."""
    named, retrieved = case.reference_context_ids, case.retrieved_context_ids
    elsewhere = (case.evidence_rank or 0) > len(case.retrieved_contexts or ()) or (
        named and retrieved and not set(named) & set(retrieved)
    )
    if elsewhere or scores.value("faithfulness") != 1:
        return None
    disputed = {claim.text for claim in _wanting(scores, "answer_completeness") if claim.verdict == "contradicted"}
    present = set(terms(" ".join(case.retrieved_contexts or ())))
    for claim in _wanting(scores, "context_recall"):
        about = {term for term in terms(claim.text) if not is_number(term)}
        if claim.verdict == "contradicted" and claim.text in disputed and share(about, present) >= 0.6:
            return claim
    return None


def tally(rows: Sequence[Row]) -> Json:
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
