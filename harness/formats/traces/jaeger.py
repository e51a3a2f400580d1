"""Jaeger's JSON, whose spans are OpenTelemetry's under other names."""

from collections.abc import Iterator

from harness.formats.traces import otel
from harness.formats.traces.spans import Span, TraceOptions
from harness.records import Json


def recognises(record: Json) -> bool:
    return "traceID" in record and isinstance(record.get("spans"), list)


def _attributes(tags: list[Json] | None) -> Json:
    return {tag["key"]: tag.get("value") for tag in tags or ()}


def spans(record: Json, options: TraceOptions) -> Iterator[Span]:
    for item in record["spans"]:
        attributes = _attributes(item.get("tags"))
        start = int(item.get("startTime") or 0) * 1000
        span = otel.span_of(
            {
                "traceId": item["traceID"],
                "spanId": item["spanID"],
                "parentSpanId": next((parent["spanID"] for parent in item.get("references") or ()), None),
                "name": item.get("operationName"),
                "startTimeUnixNano": str(start),
                "endTimeUnixNano": str(start + int(item.get("duration") or 0) * 1000),
                "attributes": attributes,
                "status": {
                    "code": attributes.get("otel.status_code"),
                    "message": attributes.get("otel.status_description"),
                },
            },
            options,
        )
        span.count(_attributes((record.get("processes") or {}).get(item.get("processID"), {}).get("tags")))
        yield span
