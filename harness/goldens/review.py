"""Turns a candidate, or a person's own question, into a golden."""

import logging
from pathlib import Path

from harness.errors import HarnessError
from harness.formats.catalogs.catalog import Entry
from harness.formats.importing.goldens import build
from harness.formats.loading.rows import Row
from harness.formats.traces.mask import is_masked
from harness.goldens import check, queue, store
from harness.goldens.oracle import Oracle
from harness.goldens.pin import claims_in, evidence_fields
from harness.metrics import BUILT_IN
from harness.metrics.replies import read_label
from harness.phase2.scorer import Scorer
from harness.records import RESULT_FIELDS, Candidate, Golden, Json, TestCase
from harness.records.exchange import read_calls
from harness.retrieval.library import catalog_of
from harness.runtime.context import Context
from harness.text import detection

log = logging.getLogger(__name__)
_QUEUE_FIELDS = (*RESULT_FIELDS, "why_bad", "count", "traces")


def excerpt(entry: Entry, question: str, limit: int = 4) -> str:
    """An entry's title, and the sentences of it that are most like the question."""
    language = detection.of_text(entry.text)
    terms = language.terms
    sentences, asked = language.sentences(entry.text), set(terms(question))
    best = sorted(sentences, key=lambda text: -len(asked.intersection(terms(text))))[:limit]
    shown = " ".join(text for text in sentences if text in best)
    return f"{entry.title}: {shown}" if entry.title else shown


def compose(fields: Json, context: Context) -> Golden:
    """A golden that can both pass and fail. Its oracle gives its `expected`, and its entries their quotations."""
    golden = build(Golden, Row("The new golden", fields), fields)
    suite = context.config.suite_of(golden)
    derived: Json = {}
    if suite.structure:
        if golden.data is None:
            raise HarnessError(f"A golden of the suite '{golden.suite}' needs `data` for its oracle.")
        derived["expected"] = Oracle(suite.structure, context.workspace).expected(golden.data)
    elif suite.labels and golden.reference:
        derived["reference"] = read_label(golden.reference, suite.labels) or golden.reference
    elif golden.reference_context_ids and suite.catalog:
        catalog = catalog_of(suite, context)
        if unknown := sorted(set(golden.reference_context_ids) - catalog.by_id.keys()):
            raise HarnessError(f"The catalog has no entry '{unknown[0]}' to be the evidence.")
        entries = [catalog.by_id[name] for name in golden.reference_context_ids]
        if golden.reference and not golden.reference_contexts:
            claims, terms = claims_in(golden.reference, catalog.language), catalog.language.terms
            quotations = [
                (claim, max(entries, key=lambda entry: len(set(terms(claim)) & set(terms(entry.content)))))
                for claim in claims
            ]
            derived = evidence_fields(quotations, golden.user_input, catalog.language) | {
                "reference_context_ids": golden.reference_context_ids
            }
    golden = Golden.model_validate(golden.to_json() | derived)
    if problem := next(check.unsound(golden, suite), None):
        raise HarnessError(f"The golden {problem.kind.replace('_', ' ')}. {problem.message}")
    return golden


def from_candidate(candidate: Json, answers: Json, context: Context) -> Golden:
    """`answers` are the reviewer's fields. The bad answer is never one of the golden's."""
    fields = {name: value for name, value in candidate.items() if name not in _QUEUE_FIELDS}
    if answers.get("expect", "answer") != "answer":
        fields = {name: value for name, value in fields.items() if not name.startswith("reference")}
    elif answers.get("reference"):
        fields.pop("expect", None)
    if "reference_context_ids" in answers:
        fields.pop("reference_contexts", None)
    if not answers.get("reference") and is_masked(fields.get("reference") or ""):
        log.warning("The user's correction holds a masked address or number, which no right answer has. Edit it.")
    if candidate.get("why_bad"):
        fields.setdefault("reason", f"Seen {candidate.get('count', 1)} time(s) in production: {candidate['why_bad']}")
    if answers.get("user_input", candidate["user_input"]) != candidate["user_input"]:
        fields[queue.ASKED_AS] = candidate["user_input"]
    return compose(fields | answers, context)


def calls_made(candidate: Json) -> list[Json]:
    """The calls of a candidate's trace, as expectations. A masked argument would match nothing, and is left out."""
    return [
        {
            "name": call.name,
            "arguments": {name: value for name, value in call.arguments.items() if not is_masked(str(value))},
        }
        for call in read_calls(candidate.get("tool_calls")) or ()
    ]


def bad_answer_passes(candidate: Json, golden: Golden, context: Context) -> bool:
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


def add(golden: Golden, path: Path, context: Context) -> Golden:
    with store.editing(context.workspace, path) as draft:
        check.refuse_duplicate(golden, draft.goldens, context.config)
        stamped = draft.stamped(golden)
        draft.add(stamped)
    return stamped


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
    """Takes back a rejection, or the golden that was made of a candidate if nobody has edited it."""
    with queue.editing(context.workspace) as review:
        review.restore(candidate)
        if accepted and any(golden.id == accepted.id for golden in store.read_if_present(path)):
            with store.editing(context.workspace, path) as draft:
                draft.remove(draft.position(accepted.id, store.golden_hash(accepted)))
