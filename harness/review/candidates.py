"""Turns a candidate into a golden."""

import logging
from pathlib import Path

from harness.errors import HarnessError
from harness.formats.catalogs.catalog import Entry
from harness.formats.traces.mask import is_masked
from harness.goldens import store, variants
from harness.goldens.composing import add, compose
from harness.metrics import BUILT_IN
from harness.records import RESULT_FIELDS, Candidate, Golden, Json, TestCase
from harness.records.exchange import read_calls
from harness.review import queue
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer
from harness.text import detection

log = logging.getLogger(__name__)
_QUOTED = ("reference_contexts", "other_places", "whole_quotes")
_QUEUE_FIELDS = (*RESULT_FIELDS, "why_bad", "count", "traces")


def excerpt(entry: Entry, question: str, limit: int = 4) -> str:
    """An entry's title, and the sentences of it that are most like the question."""
    language = detection.of_text(entry.text)
    terms = language.terms
    sentences, asked = language.sentences(entry.text), set(terms(question))
    best = sorted(sentences, key=lambda text: -len(asked.intersection(terms(text))))[:limit]
    shown = " ".join(text for text in sentences if text in best)
    return f"{entry.title}: {shown}" if entry.title else shown


def from_candidate(candidate: Candidate, answers: Json, context: Context) -> Golden:
    """`answers` are the reviewer's fields. The bad answer is never one of the golden's."""
    fields = {name: value for name, value in candidate.items() if name not in _QUEUE_FIELDS}
    if answers.get("expect", "answer") != "answer":
        fields = {name: value for name, value in fields.items() if not name.startswith("reference")}
    elif answers.get("reference"):
        fields.pop("expect", None)
    if candidate.get("variant_of") and answers.keys() & set(variants.SHARED):
        raise HarnessError(f"This variant takes its expectations from {candidate['variant_of']}. Accept it as it is.")
    if answers.keys() & {"reference", "reference_context_ids"}:  # a draft's quotations were for its own answer
        fields = {name: value for name, value in fields.items() if name not in _QUOTED}
    if not answers.get("reference") and is_masked(fields.get("reference") or ""):
        log.warning("The user's correction holds a masked address or number, which no right answer has. Edit it.")
    if candidate.get("why_bad"):
        fields.setdefault("reason", f"Seen {candidate.get('count', 1)} time(s) in production: {candidate['why_bad']}")
    if answers.get("user_input", candidate["user_input"]) != candidate["user_input"]:
        fields[queue.ASKED_AS] = candidate["user_input"]
    return compose(fields | answers, context)


def calls_made(candidate: Candidate) -> list[Json]:
    """The calls of a candidate's trace, as expectations. A masked argument would match nothing, and is left out."""
    return [
        {
            "name": call.name,
            "arguments": {name: value for name, value in call.arguments.items() if not is_masked(str(value))},
        }
        for call in read_calls(candidate.get("tool_calls")) or ()
    ]


def bad_answer_passes(candidate: Candidate, golden: Golden, context: Context) -> bool:
    """Whether the answer that was complained of would pass, so that the golden would not catch it again."""
    if candidate.get("response") is None:
        return False
    shown = {name: candidate.get(name) for name in ("response", "retrieved_contexts", "tool_calls")}
    suite = context.config.suite_of(golden)
    deciding = [
        name
        for name, metric in BUILT_IN.items()
        if metric.threshold is not None and (suite.kind in metric.default_for or metric.is_stated_by(golden))
    ]
    ((_, scores),) = Scorer(context, deciding).judged([TestCase.model_validate(golden.to_json() | shown)])
    return scores.passed is not False and any(score.passed for score in scores.scores.values())


def accept(name: str, golden: Golden, path: Path, context: Context, version: str | None = None) -> Golden:
    """The golden is written before the candidate is removed, so a crash between the two loses nothing."""
    with queue.editing(context.workspace) as review:
        candidate = review.get(name, version)
        present = (
            other
            for other in store.read_if_present(path)
            if other.id == golden.id and other.content_hash() == golden.content_hash()
        )
        saved = next(present, None) or add(golden, path, context)
        review.remove(candidate)
    return saved


def reject(name: str, context: Context, version: str | None = None) -> None:
    with queue.editing(context.workspace) as review:
        review.reject(review.get(name, version))


def undo(candidate: Candidate, accepted: Golden | None, path: Path, context: Context) -> None:
    """Takes back a rejection, or a golden. The candidate then proposes what the golden had, so nothing is lost."""
    with queue.editing(context.workspace) as review:
        if not accepted or all(golden.id != accepted.id for golden in store.read_if_present(path)):
            review.restore(candidate)
            return
        with store.editing(context.workspace, path) as draft:
            if own := [golden.id for golden in draft.goldens if golden.variant_of == accepted.id]:
                raise HarnessError(f"{accepted.id} has the variants {', '.join(own)} by now. Remove those first.")
            position = next(at for at, golden in enumerate(draft.goldens) if golden.id == accepted.id)
            typed = {name: value for name, value in draft.goldens[position].to_json().items() if name != "added_at"}
            kept = {name: value for name, value in candidate.to_json().items() if name in _QUEUE_FIELDS}
            review.restore(Candidate.model_validate(typed | kept))
            draft.remove(position)
