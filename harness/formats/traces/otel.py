"""OpenTelemetry spans with the attributes of any usual instrumentation: as OTLP/JSON, or as tools export them."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from harness.formats.loading import cells
from harness.formats.traces.spans import Span, TraceOptions, decoded, session_in
from harness.formats.traces.steps import PAUSE
from harness.records import Json

_ENVELOPES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs")
# The attributes that tell a step's kind, and those that hold its input and its output. The first that is there counts.
_KINDS = ("openinference.span.kind", "mlflow.spanType", "langsmith.span.kind", "gen_ai.operation.name",
          "llm.request.type", "traceloop.span.kind", "langfuse.observation.type")  # fmt: skip
_INPUTS = ("input.value", "traceloop.entity.input", "mlflow.spanInputs", "gen_ai.prompt", "gen_ai.content.prompt",
           "gen_ai.retrieval.query.text", "gen_ai.retrieval.query", "gen_ai.workflow.input")  # fmt: skip
_OUTPUTS = ("output.value", "traceloop.entity.output", "mlflow.spanOutputs", "gen_ai.completion",
            "gen_ai.content.completion", "gen_ai.workflow.output")  # fmt: skip
_MODELS = ("llm", "chat", "chat_model", "completion", "text_completion", "generate_content", "generation")
# Any other vendor's attributes are known by their last words.
_LAST_WORDS = {
    "input": re.compile(r".+\.(?:input(?:_json)?|prompt(?:\.messages)?|llm_request)"),
    "output": re.compile(r".+\.(?:output(?:_json)?|completion|response\.text|llm_response)"),
}
_NO_PAYLOAD = re.compile(r"usage|token|cost|tool|system|template|metadata")
_RETRIEVERS = ("retriever", "retrieval", "retrieve", "vector_db_retrieve", "reranker")
_TOOLS = ("tool", "execute_tool", "embedding", "embeddings", "vectordb", "parser", "prompt", *_RETRIEVERS)
_TOOL_MESSAGE = "gen_ai.tool.message"
_ID_KEYS = (("traceId", "trace_id", "context.trace_id"), ("spanId", "span_id", "context.span_id"),
            ("parentSpanId", "parent_span_id", "parent_id"))  # fmt: skip
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "mcp.tool.name")
_STOPS = ("gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "llm.finish_reason",
          "ai.response.finishReason", "gen_ai.completion.0.finish_reason")  # fmt: skip
_DROPPED = ("droppedAttributesCount", "dropped_attributes_count", "droppedEventsCount", "dropped_events_count")
_ITEMS = ("spans", "logRecords", "log_records")


def recognises(record: Json) -> bool:
    keys = record.keys()
    nested = isinstance(record.get("context"), dict) and "span_id" in record["context"]
    return bool(
        nested
        or keys & {*_ENVELOPES, "context.span_id", "context.trace_id", "annotator_kind"}
        or ("attributes" in keys and keys & {"spanId", "span_id"})
    )


def _first(record: Json, *names: str) -> Any:
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)


def spans(record: Json, options: TraceOptions) -> Iterator[Span]:
    if record.keys() & set(_ENVELOPES):
        for resource in _first(record, *_ENVELOPES):
            about = _attributes((resource.get("resource") or {}).get("attributes"))
            for item in (item for scope in _first(resource, *_SCOPES) or () for item in _first(scope, *_ITEMS) or ()):
                span = _span_or_gap(item, options)
                span.count(about)
                yield span
    elif "annotator_kind" in record:
        flat = _flat(record)
        span = Span(record.get("trace_id"), _first(record, "span_id", "context.span_id"), tool="phoenix")
        value = _first(flat, "result.score", "result.label", "score", "label")
        span.complain(
            str(_first(record, "name", "annotation_name")),
            value,
            _first(flat, "result.explanation", "explanation"),
            options,
            by_model=record["annotator_kind"] == "LLM",
        )
        yield span
    else:
        yield span_of(record, options)


def _span_or_gap(record: Json, options: TraceOptions) -> Span:
    """One span that cannot be read leaves a gap in its own trace, and costs no other."""
    try:
        return span_of(_as_event(record) if "body" in record else record, options)
    except (ValueError, TypeError, KeyError, AttributeError, IndexError):
        ids = [_first(record, *names) if isinstance(record, dict) else None for names in _ID_KEYS]
        gap = dict.fromkeys(("tool_calls", "retrieved_contexts"), "a span of its trace cannot be read")
        return Span(ids[0], ids[1], ids[2], "opentelemetry", not_read=gap)


def _as_event(record: Json) -> Json:
    """OpenAI's instrumentation sends each message as a log record, under the id of its span."""
    name = _first(record, "eventName", "event_name") or _attributes(record.get("attributes")).get("event.name")
    body = decoded(_unwrapped(record["body"]))
    if not str(name).startswith("gen_ai.") or not isinstance(body, dict) or not body:
        return record
    if name != "gen_ai.choice":
        return record | {"events": [{"name": name, "attributes": body}] if name != _TOOL_MESSAGE else []}
    message = {"role": "assistant"} | (body.get("message") or {}) | {"finish_reason": body.get("finish_reason")}
    return record | {"attributes": {"gen_ai.operation.name": "chat", "gen_ai.output.messages": [message]}}


def _unwrapped(value: Any) -> Any:
    """The value inside OTLP's `{"stringValue": ...}` and its kin."""
    if not isinstance(value, dict) or not value:
        return value or None
    kind, inner = next(iter(value.items()))
    if kind.startswith("bytes"):  # as LangSmith sends JSON
        return base64.b64decode(inner).decode(errors="replace")
    if kind.startswith("int"):  # which JSON holds as a text
        return int(inner)
    if kind.startswith("array"):
        return [_unwrapped(item) for item in inner.get("values", ())]
    return _attributes(inner.get("values", [])) if kind.startswith("kvlist") else inner


def _attributes(given: Any) -> Json:
    given = decoded(given)
    return (
        {item["key"]: _unwrapped(item.get("value")) for item in given}
        if isinstance(given, list)
        else _flat(given or {})
    )


def _flat(values: Json, prefix: str = "") -> Json:
    flat: Json = {}
    for name, value in values.items():
        flat |= (
            _flat(value, f"{prefix}{name}.") if isinstance(value, dict) and name != "value" else {prefix + name: value}
        )
    return flat


def _indexed(attributes: Json, prefix: str) -> list[Json]:
    """`prefix.N.rest` attributes as a list of `{rest: value}`, in the order of N."""
    items: dict[int, Json] = defaultdict(dict)
    for name, value in attributes.items():
        if match := re.fullmatch(rf"{prefix}\.(\d+)\.(?:message\.|annotation\.|evaluation\.)?(.+)", name):
            item = items[int(match[1])]
            if re.fullmatch(r"contents\.\d+\.message_content\.text", match[2]):  # a message in several parts
                if attributes.get(f"{name.removesuffix('text')}type") in ("reasoning", "thinking"):
                    continue
                item["content"] = "\n".join(filter(None, (item.get("content"), value)))
            elif call := re.fullmatch(
                r"tool_calls\.(\d{1,3})\.(?:tool_call\.)?(?:function\.)?(id|name|arguments)", match[2]
            ):
                calls = item.setdefault("tool_calls", [])
                calls += [{} for _ in range(int(call[1]) + 1 - len(calls))]
                calls[int(call[1])][call[2]] = value
            elif not (match[2].endswith("message_content.type") and value in ("text", "reasoning", "thinking")):
                item[match[2]] = value
    return [items[index] for index in sorted(items)]


def span_of(record: Json, options: TraceOptions) -> Span:
    columns = {
        name.removeprefix("attributes."): value for name, value in record.items() if name.startswith("attributes.")
    }
    attributes = _attributes(record.get("attributes")) | columns
    events = {event.get("name"): _attributes(event.get("attributes")) for event in _listed(record.get("events"))}
    for name in ("gen_ai.content.prompt", "gen_ai.content.completion", "gen_ai.client.inference.operation.details"):
        attributes = events.get(name, {}) | attributes
    attributes = _messages_in_events(record) | attributes
    flat = _flat({name: value for name, value in record.items() if name in ("context", "status")}) | record
    span = Span(
        _first(flat, *_ID_KEYS[0]),
        _first(flat, *_ID_KEYS[1]),
        _first(flat, *_ID_KEYS[2]),
        "phoenix" if "span_kind" in record else "opentelemetry",
        str(_first(flat, "startTimeUnixNano", "start_time_unix_nano", "start_time") or ""),
        str(record.get("name") or ""),
    )
    kind = str(decoded(_first(attributes, *_KINDS) or record.get("span_kind") or record.get("span_type"))).lower()
    if kind in ("none", "unknown") and (
        _first(attributes, *_TOOL_NAMES) or attributes.get("mcp.method.name") == "tools/call"
    ):
        kind = "tool"
    span.is_of_kind(kind, (*_MODELS, *_TOOLS))
    span.session = session_in(attributes)
    span.is_model = kind in _MODELS or (
        kind == "none" and bool({"gen_ai.request.model", "ai.model.id"} & attributes.keys())
    )
    span.is_tool = kind in _TOOLS
    given, returned = (
        _first(attributes, f"gen_ai.{side}.messages")
        or _indexed(attributes, rf"llm\.{side}_messages")
        or _indexed(attributes, rf"gen_ai\.{old}")
        or _payload(attributes, names)
        or _listed(attributes.get(f"llm.{side}_messages"))
        or record.get(f"{side}s")
        or _by_last_words(attributes, side)
        for side, old, names in (("input", "prompt", _INPUTS), ("output", "completion", _OUTPUTS))
    )
    if asked := attributes.get("ai.response.toolCalls"):
        returned = {"content": returned, "tool_calls": asked}
    span.read(given, returned)
    _note_gaps(span, kind, record, attributes)
    span.end = str(_first(flat, "endTimeUnixNano", "end_time_unix_nano", "end_time") or "")
    span.count(attributes)
    if kind in ("tool", "execute_tool"):
        span.called(
            _first(attributes, *_TOOL_NAMES, "traceloop.entity.name") or span.name.removeprefix("tools/call "),
            _first(attributes, "gen_ai.tool.call.id", "tool.id", "ai.toolCall.id"),
            _payload(attributes, ("gen_ai.tool.call.arguments", "ai.toolCall.args"))
            or attributes.get(_TOOL_MESSAGE)
            or given,
            _payload(attributes, ("gen_ai.tool.call.result", "ai.toolCall.result"))
            or (span.answer if _TOOL_MESSAGE in attributes else returned),
        )
    for name in ("retrieval.documents", "gen_ai.retrieval.documents", "reranker.output_documents"):
        if documents := _indexed(attributes, re.escape(name)) or attributes.get(name):
            span.retrieved(documents)
            span.reranked = name.startswith("reranker")
    retrieves = record.get("name") == options.retriever_span if options.retriever_span else kind in _RETRIEVERS
    if span.contexts is None and retrieves:
        span.retrieved(returned)
    if (
        str(_first(flat, "status.code", "status_code", "status.status_code")).upper()
        in ("2", "ERROR", "STATUS_CODE_ERROR")
        or "error.type" in attributes
    ):
        raised = events.get("exception", {}).get("exception.message")
        kind_of_error = str(events.get("exception", {}).get("exception.type") or attributes.get("error.type"))
        span.error = str(
            _first(flat, "status.message", "status_message")
            or raised
            or attributes.get("error.type")
            or "the span failed"
        )
        span.error = None if PAUSE.search(kind_of_error) else span.error
    for note in _indexed(attributes, r"(?:trace\.|session\.)?annotations") + _indexed(
        attributes, r"(?:trace\.|session\.)?evaluations"
    ):
        span.complain(str(note.get("name")), _first(note, "score", "label"), note.get("explanation"), options)
    for result in (attributes, *(_attributes(event.get("attributes")) for event in _listed(record.get("events")))):
        if evaluation := result.get("gen_ai.evaluation.name"):
            value = _first(result, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
            span.complain(evaluation, value, result.get("gen_ai.evaluation.explanation"), options)
    # Late feedback is a span of its own that links to its target.
    if span.complaints and not span.question and (links := _listed(record.get("links"))):
        return Span(_first(links[0], "traceId", "trace_id"), tool=span.tool, complaints=span.complaints)
    return span


def _note_gaps(span: Span, kind: str, record: Json, attributes: Json) -> None:
    """Notes what shows that a span does not tell all."""
    span.stopped(_first(attributes, *_STOPS))
    is_client = record.get("kind") in (3, "SPAN_KIND_CLIENT")
    span.calls_a_service = (
        is_client and kind == "none" and not span.is_model and not any(name.startswith("db.") for name in attributes)
    )
    if any(int(record.get(name) or 0) for name in _DROPPED):
        lost = "retrieved_contexts" if kind in _RETRIEVERS else "tool_calls"
        span.not_read[lost] = f"the span '{span.name}' has dropped attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
    if kind == "none" and not span.is_model:
        for name in [
            name for name in attributes if re.search(r"(?i)(?:^|[._])(?:tool|function)[._]?(?:call|name)", name)
        ][:1]:
            if not name.startswith("code."):
                span.not_read["tool_calls"] = f"the span '{span.name}' has the unknown attribute '{name}'"


def _messages_in_events(record: Json) -> Json:
    """Some instrumentation writes each message as an event of its span."""
    messages: Json = {}
    for event in _listed(record.get("events")):
        name, fields = str(event.get("name")), _attributes(event.get("attributes"))
        content = decoded(_first(fields, "content", "message", "message.content"))
        if name == "gen_ai.choice":
            message = {"role": "assistant", "content": content, "finish_reason": fields.get("finish_reason")}
            messages.setdefault("gen_ai.output.messages", []).append(message)
        elif name == _TOOL_MESSAGE:
            messages[_TOOL_MESSAGE] = content
        elif role := re.fullmatch(r"gen_ai\.(user|assistant|system)\.message", name):
            messages.setdefault("gen_ai.input.messages", []).append({"role": role[1], "content": content})
    return messages


def _by_last_words(attributes: Json, side: str) -> Any:
    named = (
        value
        for name, value in attributes.items()
        if _LAST_WORDS[side].fullmatch(name) and not _NO_PAYLOAD.search(name)
    )
    return next((value for value in named if isinstance(value, str) and decoded(value)), None)


def _payload(attributes: Json, names: tuple[str, ...]) -> Any:
    """An object that was an attribute's value has been flattened, and is put together again."""
    for name in names:
        inner = {key.removeprefix(f"{name}."): value for key, value in attributes.items() if key.startswith(f"{name}.")}
        if payload := attributes.get(name) or inner:
            return payload
    return None


def _listed(value: Any) -> list[Json]:
    """A list of objects, which a table holds as Python wrote it."""
    value = cells.structure(value) if isinstance(value, str) else value
    items = [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
    return [{name.removeprefix("message."): inner for name, inner in item.items()} for item in items]
