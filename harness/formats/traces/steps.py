"""What the steps of one trace show together: its contexts, its tool calls and its tokens."""

from collections.abc import Sequence

from harness.formats.traces.spans import Span
from harness.records import Exchange, Json, ToolCall, Usage
from harness.records.exchange import read_call


def merged(spans: Sequence[Span]) -> list[Span]:
    """One span for each id. A span may be sent twice, or in parts."""
    by_id: dict[object, Span] = {}
    for span in spans:
        first = by_id.setdefault(span.id or id(span), span)
        if first is not span:
            first.complaints += span.complaints
            for name, value in vars(span).items():
                if not getattr(first, name) and (value or value == []):
                    setattr(first, name, value)
    return list(by_id.values())


def steps_of(spans: Sequence[Span]) -> Exchange:
    by_time = sorted(merged(spans), key=lambda span: span.start)
    searches = [span for span in by_time if span.contexts is not None]
    searches = [span for span in searches if span.reranked] or searches
    fields: Json = {}
    if searches:
        fields["retrieved_contexts"] = list(dict.fromkeys(text for span in searches for text in span.contexts or ()))
    calls = _calls(by_time)
    if calls or any(span.is_model for span in by_time):
        fields["tool_calls"] = calls
    # A span around a model's call may repeat its counts.
    counted = [span for span in by_time if span.usage and span.is_model] or [span for span in by_time if span.usage][:1]
    if counted:
        fields["usage"] = {
            name: sum(span.usage[name] for span in counted)
            for name in Usage.model_fields
            if all(name in span.usage for span in counted)
        }
    return Exchange(**fields)


def _calls(spans: Sequence[Span]) -> list[ToolCall]:
    """A call is in the model's span that asks for it, and in the tool's span that makes it."""
    asked: list[Json] = []
    for call in (call for span in spans if not span.is_tool for call in span.calls):
        if not call.get("id") or all(call["id"] != other.get("id") for other in asked):
            asked.append(dict(call))
    calls, waiting = list(asked), list(asked)
    for made in (call for span in spans if span.is_tool for call in span.calls):
        same = [call for call in waiting if made.get("id") and call.get("id") == made["id"]]
        alike = [call for call in waiting if call["name"] == made["name"]]
        alike.sort(key=lambda call: call.get("arguments") != made.get("arguments"))
        if not (request := next(iter(same + alike), None)):
            calls.append(made)
            continue
        request["result"] = made.get("result")
        waiting = [call for call in waiting if call is not request]
    return [read_call(call) for call in calls]
