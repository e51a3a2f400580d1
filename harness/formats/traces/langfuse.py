"""Langfuse traces, observations and scores, in each of their envelopes."""

from collections.abc import Iterator
from typing import Any

from harness.formats.traces.spans import Span, TraceOptions, answer_in, decoded, session_in
from harness.records import Json

_TRACE_FIELDS = {"sessionId", "userId", "bookmarked", "projectId", "htmlPath", "project_id"}


def _get(record: Json, camel: str, snake: str) -> Any:
    return record.get(camel, record.get(snake))


def recognises(record: Json) -> bool:
    return bool(
        {"observations", "parentObservationId", "parent_observation_id", "dataType", "data_type"} & record.keys()
        or (isinstance(record.get("trace"), dict) and "info" not in record["trace"])
        or ({"traceId", "trace_id"} & record.keys() and {"type", "level"} <= record.keys())
        or ("traceId" in record and ({"name", "value"} <= record.keys() or {"type", "startTime"} <= record.keys()))
        or (
            {"id", "timestamp", "input"} <= record.keys()
            and (_TRACE_FIELDS & record.keys() or _flattened_scores(record))
            and not _is_plain(record)
        )
    )


def _flattened_scores(record: Json) -> Json:
    """A table export has a column for each score, which holds a list."""
    lists = {
        name: decoded(value)
        for name, value in record.items()
        if name not in ("tags", "input", "output", "scores", "observations", "comments")
    }
    return {name: value for name, value in lists.items() if isinstance(value, list) and not name.endswith("contexts")}


def _note_scores(span: Span, record: Json, options: TraceOptions) -> None:
    for key, values in _flattened_scores(record).items():
        for value in values:
            span.complain(key, value, None, options)


def _is_plain(record: Json) -> bool:
    """Langfuse's traces have no such fields, so this is a log that only looks like one."""
    return any(
        isinstance(decoded(record.get(name)), str | int | float)
        for name in ("thumbs_down", "feedback", "error", "comment")
    )


def spans(record: Json, options: TraceOptions) -> Iterator[Span]:
    if {"dataType", "data_type"} & record.keys() or ("value" in record and "input" not in record):
        yield _score(record, None, options)
    elif "type" in record and {"traceId", "trace_id"} & record.keys():
        yield _observation(record, None, options)
    else:
        trace = record.get("trace") or (record if "id" in record else {})
        name = trace.get("id")
        if trace:
            root = Span(name, f"trace:{name}", tool="langfuse").read(trace.get("input"), trace.get("output"))
            root.session, root.start = session_in(trace), str(trace.get("timestamp") or "")
            root.count(trace)
            root.latency_s = trace["latency"] if isinstance(trace.get("latency"), int | float) else None
            _note_scores(root, trace, options)
            yield root
        # The list inside a downloaded trace repeats the outer one without inputs; the API's lists may hold only ids.
        observations = decoded(record.get("observations") or trace.get("observations")) or []
        yield from (_observation(item, name, options) for item in observations if isinstance(item, dict))
        scores = decoded(record.get("scores") or trace.get("scores")) or []
        yield from (_score(item, name, options) for item in scores if isinstance(item, dict))


def _observation(record: Json, trace: str | None, options: TraceOptions) -> Span:
    trace = _get(record, "traceId", "trace_id") or trace
    is_root = str(record.get("isRootObservation")).lower() in ("true", "1")
    parent = None if is_root else _get(record, "parentObservationId", "parent_observation_id")
    span = Span(
        trace, record.get("id"), parent or f"trace:{trace}", "langfuse", str(_get(record, "startTime", "start_time"))
    )
    span.session, span.name = session_in(record), str(record.get("name") or "")
    span.is_of_kind(str(record.get("type") or ""), ("generation", "tool", "retriever", "embedding"))
    span.is_model = record.get("type") == "GENERATION"
    span.is_tool = record.get("type") in ("TOOL", "RETRIEVER", "EMBEDDING", "EVALUATOR")
    span.read(record.get("input"), record.get("output"))
    _note_scores(span, record, options)
    span.end = str(_get(record, "endTime", "end_time") or "")
    tokens = decoded(_get(record, "usageDetails", "usage_details") or record.get("usage"))
    span.count(
        record,
        {f"{side}_tokens": tokens.get(side) for side in ("input", "output")} if isinstance(tokens, dict) else None,
    )
    metadata = decoded(record.get("metadata"))
    attributes = decoded(metadata.get("attributes")) or metadata if isinstance(metadata, dict) else {}
    named = attributes.get("ai.toolCall.name") or attributes.get("gen_ai.tool.name")
    if record.get("type") == "TOOL" or named:
        span.is_tool = True
        span.called(named or span.name, None, record.get("input"), record.get("output"))
    if record.get("name") == options.retriever_span if options.retriever_span else record.get("type") == "RETRIEVER":
        span.retrieved(record.get("output"))
    if record.get("level") == "ERROR":
        span.error = _get(record, "statusMessage", "status_message") or "an observation failed"
    return span


def _score(record: Json, trace: str | None, options: TraceOptions) -> Span:
    subject = record.get("subject") or {}
    trace = (
        _get(record, "traceId", "trace_id")
        or subject.get("traceId")
        or (subject.get("id") if str(subject.get("kind")).lower() == "trace" else trace)
    )
    span = Span(trace, None if trace else subject.get("id"), tool="langfuse")
    kind, text = _get(record, "dataType", "data_type"), _get(record, "stringValue", "string_value")
    if kind == "CORRECTION":
        span.correction = answer_in(text or record.get("longStringValue") or record.get("value"))
    else:
        value = text if (kind == "CATEGORICAL" and text) or record.get("value") is None else record["value"]
        span.complain(
            str(record.get("name")), value, record.get("comment"), options, by_model=record.get("source") == "EVAL"
        )
    return span
