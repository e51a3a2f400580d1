"""A plain log: one question and its answer in each record."""

import json
from collections.abc import Iterator
from typing import Any

from harness.formats import paths
from harness.formats.importing import conversations
from harness.formats.importing.fields import says_nothing
from harness.formats.loading import cells
from harness.formats.loading.rows import field_name
from harness.formats.messages import last_reply, read_messages
from harness.formats.traces import feedback
from harness.formats.traces.spans import Span, TraceOptions, answer_in, decoded, documents_in, history_in
from harness.records import Json
from harness.records.exchange import read_calls

NAMES = {
    "id": ("trace_id", "request_id", "id"),
    "question": ("question", "input", "user_input", "query", "message", "prompt", "messages"),
    "answer": ("answer", "output", "response", "actual_output", "completion"),
    "contexts": ("retrieved_contexts", "contexts", "retrieval_context", "context", "documents"),
    "history": conversations.HISTORY_NAMES,
    "session": ("session_id", "conversation_id", "thread_id", "chat_id"),
    "time": ("timestamp", "time", "created_at", "ts", "date", "datetime"),
    "version": ("version", "app_version", "release"),
    "latency": ("latency_s", "latency", "duration_s"),
    "latency_ms": ("latency_ms", "duration_ms"),
    "cost": ("cost", "cost_usd"),
    "tool_calls": ("tool_calls", "tools_called"),
    "data": ("data",),
    "thumbs_down": ("thumbs_down", "negative_feedback", "negative_user_feedback"),
    "feedback": ("feedback", "user_feedback", "thumbs_up", "thumbs", "rating", "helpful"),
    "comment": ("comment", "feedback_comment", "complaint"),
    "correction": ("correction", "corrected_answer"),
    "error": ("error",),
}
_SCORE_KEYS = ("score", "value", "label", "sentiment", "type")


def at(record: Json, path: str) -> Any:
    """A field by its name in any spelling, or by a path, which also leads into values that are JSON text."""
    cell = {field_name(name): value for name, value in record.items()}.get(field_name(path))
    exact = record[path] if path in record else paths.search(record, path)
    if exact is None and cell is None:
        return paths.search(_opened(record), path)
    return cell if exact is None else exact


def _opened(value: Any) -> Any:
    inner = decoded(value)
    if isinstance(inner, dict):
        return {name: _opened(item) for name, item in inner.items()}
    return [_opened(item) for item in inner] if isinstance(inner, list) else value


def claims(record: Json, options: TraceOptions) -> bool:
    """No tool puts the question at the top of a record, so this is a plain log whatever else it holds."""
    own = options.fields.get("question", "question")
    if len(options.fields) > 1 and at(record, own) is not None:  # the user has described the record
        return True
    return any(isinstance(record.get(name), str) for name in ("question", "user_input", own))


def asks(record: Json) -> bool:
    """Whether a record has a question of its own. A `message` with no answer may be a response's status."""
    names = {field_name(name) for name, value in record.items() if value is not None}
    return bool(names.intersection(NAMES["question"]) - (set() if names.intersection(NAMES["answer"]) else {"message"}))


def _feedback(name: str, value: Any) -> Iterator[tuple[str, Any, Any]]:
    """The name, value and comment of each score in a field, which may be an object or a list of them."""
    value = decoded(value)
    if isinstance(value, list):
        yield from (score for item in value for score in _feedback(name, item))
    elif isinstance(value, dict):
        comment = next((value[key] for key in ("comment", "text", "reason") if value.get(key)), None)
        own = [(key, item) for key, item in value.items() if feedback.is_users(key) and item is not None]
        usual = [(name, value[key]) for key in _SCORE_KEYS if value.get(key) is not None]
        # A thumb that is not up may not be down either.
        scores = [*sorted(own, key=lambda item: "down" not in item[0].lower()), *usual, (name, comment)]
        yield *(usual[0] if value.keys() & {"score", "value"} and usual else scores[0]), comment
    else:
        yield name, value, None


def _has_an_outcome(spelt: Json, options: TraceOptions) -> bool:
    """A structured input stands beside its answer or its feedback. A lone `data` is some other tool's envelope."""
    outcomes = ("answer", "error", "thumbs_down", "feedback", "correction")
    return bool(options.fields) or any(name in spelt for ours in outcomes for name in NAMES[ours])


def span(record: Json, options: TraceOptions) -> Span:
    spelt = {field_name(name): value for name, value in record.items() if value is not None}

    if "thumbs_down" in spelt:
        spelt.pop("thumbs_up", None)

    def every(ours: str) -> list[Any]:
        path = options.fields.get(ours) or (options.feedback_key if ours == "feedback" else None)
        return [at(record, path)] if path else [spelt[name] for name in NAMES[ours] if name in spelt]

    def get(ours: str) -> Any:
        return next(iter(every(ours)), None)

    question, answer = get("question"), get("answer")
    logged = Span(None, tool="log").read(str(question) if isinstance(question, int | float) else question, answer)
    # A log's answer is what was sent, even if it is JSON.
    logged.answer = (
        answer if isinstance(answer, str) else logged.answer or (None if answer is None else json.dumps(answer))
    )
    logged.data = cells.structure(data) if isinstance(data := get("data"), str) else data or logged.data
    if logged.question is None and (logged.data is None or not _has_an_outcome(spelt, options)):
        sought = f" at '{path}'" if (path := options.fields.get("question")) else ""
        raise ValueError(f"it has no question{sought}. Give --map question=NAME, of: {', '.join(record)[:200]}")
    logged.history = logged.history or history_in({"history": get("history")}, logged.question)
    logged.session, logged.start = (
        None if get("session") is None else str(get("session")),
        str(get("time") or "").strip(),
    )
    logged.contexts, logged.correction = documents_in(get("contexts")), answer_in(get("correction"))
    if logged.contexts is None and get("contexts"):
        logged.not_read["retrieved_contexts"] = "the log's documents have no text that we know"
    logged.count({"version": get("version")}, spelt.get("usage"))
    logged.described_by = [record]
    for name in ("latency", "latency_ms", "cost"):
        if isinstance(amount := get(name), int | float):
            logged.written[name] = f"{amount:.12f}"
        elif amount is not None and (not says_nothing(amount) or str(amount).strip().startswith("0")):
            logged.written[name] = str(amount).strip()
    calls = cells.structure(calls) if isinstance(calls := get("tool_calls"), str) else calls
    if calls and read_calls(calls) is None:
        logged.not_read["tool_calls"] = "the log has them in a shape that we do not know"
    logged.calls = [call.to_json() for call in read_calls(calls) or ()]
    if isinstance(question, list) and (reply := last_reply(read_messages(question) or ())):
        logged.calls = logged.calls or [call.to_json() for call in reply.calls]
        logged.answer, logged.not_read = logged.answer or reply.text, logged.not_read | reply.not_read
    usual = TraceOptions(threshold=options.threshold)
    for ours in ("thumbs_down", "feedback"):
        for name, value, comment in _feedback(ours, every(ours)):
            logged.complain(name, value, get("comment") or comment, usual)
    if not says_nothing(error := get("error")):
        logged.error = str(error)
    logged.id = None if get("id") is None else str(get("id"))
    return logged
