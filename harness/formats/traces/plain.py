"""A plain log: one question and its answer in each record."""

import json
from typing import Any

from harness.formats import cells
from harness.formats.fields import NO_ERROR
from harness.formats.rows import field_name
from harness.formats.traces.spans import Reading, Span, answer_in, decoded, documents_in
from harness.records import Json

NAMES = {
    "id": ("trace_id", "request_id", "id"),
    "question": ("question", "input", "user_input", "query", "message", "prompt", "messages"),
    "answer": ("answer", "output", "response", "actual_output", "completion"),
    "contexts": ("retrieved_contexts", "contexts", "retrieval_context", "context", "documents"),
    "data": ("data",),
    "thumbs_down": ("thumbs_down",),
    "feedback": ("feedback", "user_feedback", "thumbs_up", "thumbs", "rating", "helpful"),
    "comment": ("comment", "feedback_comment", "complaint"),
    "correction": ("correction", "corrected_answer"),
    "error": ("error",),
}


def span(record: Json, reading: Reading) -> Span:
    spelt = {field_name(name): value for name, value in record.items() if value is not None}

    def get(ours: str) -> Any:
        path = reading.fields.get(ours) or (reading.feedback_key if ours == "feedback" else None)
        if not path:
            return next((spelt[name] for name in NAMES[ours] if name in spelt), None)
        nested: Any = record
        for step in path.split("."):
            nested = nested.get(step) if isinstance(nested, dict) else None
        return spelt.get(field_name(path), nested)

    question, answer = get("question"), get("answer")
    found = Span(None, tool="log").read(str(question) if isinstance(question, int | float) else question, answer)
    # A log's answer is what was sent, even if it is JSON.
    found.answer = (
        answer if isinstance(answer, str) else found.answer or (None if answer is None else json.dumps(answer))
    )
    found.data = cells.structure(data) if isinstance(data := get("data"), str) else data or found.data
    if found.question is None and found.data is None:
        raise ValueError("it has no question. Name its field with --map question=NAME")
    found.contexts, found.correction = documents_in(get("contexts")), answer_in(get("correction"))
    feedback, comment = decoded(get("feedback")), get("comment")
    if isinstance(feedback, dict):
        comment = comment or feedback.get("comment")
        feedback = next((feedback[key] for key in ("score", "value", "rating", "label") if key in feedback), None)
    usual = Reading(threshold=reading.threshold)
    found.complain("thumbs_down", get("thumbs_down"), comment, usual)
    found.complain("feedback", feedback, comment, usual)
    if str(error := get("error")).strip().lower() not in NO_ERROR:
        found.error = str(error)
    found.id = None if get("id") is None else str(get("id"))
    return found
