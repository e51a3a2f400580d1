"""MLflow's traces, as `Trace.to_json` and `search_traces` write them."""

from collections.abc import Iterator
from typing import Any

from harness.formats.loading import cells
from harness.formats.traces import otel
from harness.formats.traces.spans import Span, TraceOptions, answer_in, decoded, session_in
from harness.records import Json


def recognises(record: Json) -> bool:
    is_whole = isinstance(record.get("info"), dict) and isinstance(record.get("data"), dict)
    return is_whole or ({"request", "response"} <= record.keys() and bool(record.keys() & {"spans", "assessments"}))


def _structure(value: Any) -> Any:
    """A table that was saved as CSV holds its lists and objects as Python writes them."""
    value = decoded(value)
    return cells.structure(value) if isinstance(value, str) else value


def spans(record: Json, options: TraceOptions) -> Iterator[Span]:
    info, data = record.get("info", record), record.get("data", record)
    name = str(info.get("trace_id") or info["request_id"])
    root = Span(
        name, f"trace:{name}", tool="mlflow", start=str(info.get("request_time") or info.get("timestamp_ms") or "")
    )
    metadata = _structure(info.get("trace_metadata") or info.get("request_metadata")) or {}
    root.session = session_in({"session_id": metadata.get("mlflow.trace.session")})
    steps = [otel.span_of(item, options) for item in _structure(data.get("spans")) or () if isinstance(item, dict)]
    if not any(step.question for step in steps):  # a preview may be cut short
        root.read(
            _structure(data.get("request") or info.get("request_preview")),
            _structure(data.get("response") or info.get("response_preview")),
        )
    if str(info.get("state") or info.get("status")).upper().endswith("ERROR") and not any(step.error for step in steps):
        root.error = "the trace failed"
    for item in _structure(info.get("assessments")) or ():
        called, kind = (
            str(item.get("assessment_name") or item.get("name")),
            str((item.get("source") or {}).get("source_type", "HUMAN")),
        )
        if item.get("valid") is False:
            continue
        if expected := item.get("expectation"):
            root.correction = root.correction or (
                answer_in(expected.get("value")) if "response" in called or "answer" in called else None
            )
        else:
            value = (item.get("feedback") or item).get("value")
            root.complain(
                called, value, item.get("rationale"), options, by_model=kind.upper() in ("LLM_JUDGE", "AI_JUDGE")
            )
    yield root
    for step in steps:
        step.trace, step.tool, step.parent = name, "mlflow", step.parent or root.id
        yield step
