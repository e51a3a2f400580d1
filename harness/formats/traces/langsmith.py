"""LangSmith runs and feedback."""

from collections.abc import Iterator

from harness.formats.traces.spans import Span, TraceOptions, answer_in, decoded, session_in
from harness.records import Json


def recognises(record: Json) -> bool:
    keys = record.keys()
    return bool(
        {"run_type", "dotted_order", "feedback_stats"} & keys
        or {"run_id", "key"} <= keys
        or {"trace_id", "inputs"} <= keys
    )


def spans(record: Json, options: TraceOptions, trace: str | None = None, parent: str | None = None) -> Iterator[Span]:
    if "key" in record:
        span = Span(
            record.get("trace_id"),
            record.get("run_id"),
            tool="langsmith",
            correction=answer_in(record.get("correction")),
        )
        score = record.get("score")
        by_model = (decoded(record.get("feedback_source")) or {}).get("type") in ("model", "auto_eval")
        value = record.get("value") if score is None else score
        span.complain(record["key"], value, record.get("comment"), options, by_model=by_model)
        yield span
        return
    name = record.get("id") or record.get("run_id")
    parent = record.get("parent_run_id") or (decoded(record.get("parent_run_ids")) or [parent])[-1]
    span = Span(
        record.get("trace_id") or trace or (None if parent else name),
        name,
        parent,
        "langsmith",
        str(record.get("start_time") or ""),
    )
    kind = str(record.get("run_type")).lower()
    span.name = str(record.get("name") or "")
    span.is_of_kind(kind, ("llm", "tool", "retriever", "embedding", "parser", "prompt"))
    # A run's own session_id is its project.
    span.session = session_in(
        (decoded(record.get("extra")) or {}).get("metadata"), record.get("metadata"), record.get("custom_metadata")
    )
    span.is_model, span.is_tool = kind == "llm", kind in ("tool", "retriever", "embedding", "parser")
    span.read(record.get("inputs"), record.get("outputs"))
    outputs = decoded(record.get("outputs"))
    span.end = str(record.get("end_time") or "")
    span.count(record, (decoded(record.get("extra")) or {}).get("metadata"), record.get("metadata"))
    if kind == "tool":
        span.called(record.get("name"), None, record.get("inputs"), outputs)
    # A run that is sent in two parts has its type in the first, and its documents in the second.
    patched = "run_type" not in record and isinstance(outputs, dict) and list(outputs) == ["documents"]
    if record.get("name") == options.retriever_span if options.retriever_span else kind == "retriever" or patched:
        span.retrieved(outputs)
    if record.get("error") or str(record.get("status")).lower() == "error":
        span.error = str(record.get("error") or "the run failed")
    for key, stats in (decoded(record.get("feedback_stats")) or {}).items():
        comment = "; ".join(filter(None, stats.get("comments") or ()))
        for value in [stats.get("avg"), *(label for label, count in (stats.get("values") or {}).items() if count)]:
            span.complain(key, value, comment, options)
    yield span
    for child in record.get("child_runs") or ():
        yield from spans(child, options, span.trace, name)
