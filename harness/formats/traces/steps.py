"""What the steps of one trace show together: its contexts, its tool calls, its tokens and its error."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from harness.formats.traces.spans import Span
from harness.records import Exchange, Json, ToolCall, Usage
from harness.records.exchange import read_call

# LangGraph raises these to wait for a person, or to hand over to another graph.
PAUSE = re.compile(r"\b(?:GraphInterrupt|NodeInterrupt|GraphBubbleUp|ParentCommand)\b|^\(?Interrupt\(value=")


def merged(spans: Sequence[Span]) -> list[Span]:
    """One span for each id. A span may be sent twice, or in parts."""
    by_id: dict[object, Span] = {}
    for span in spans:
        first = by_id.setdefault(span.id or id(span), span)
        if first is not span:
            first.complaints += span.complaints
            first.not_read |= span.not_read
            for name, value in vars(span).items():
                if not getattr(first, name) and (value or value == []):
                    setattr(first, name, value)
    return list(by_id.values())


class Steps:
    """The spans of one trace, in the order in which they started."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans = sorted(merged(spans), key=lambda span: span.start)
        self._by_id = {span.id: span for span in self.spans if span.id}

    def above(self, span: Span) -> list[Span]:
        """A span's ancestors, the nearest first."""
        gathered: list[Span] = []
        while span.parent in self._by_id and len(gathered) <= len(self.spans):
            gathered.append(span := self._by_id[span.parent or ""])
        return gathered

    def exchange(self) -> Exchange:
        not_read = {name: why for span in self.spans for name, why in span.not_read.items()}
        calls = self._calls()
        if not any(span.calls for span in self.spans if span.is_tool) and any(map(self._hides_calls, self._models)):
            not_read.setdefault("tool_calls", "a model's span does not show the calls that it may have asked for")
        fields = {"retrieved_contexts": self._contexts(), "tool_calls": calls if calls or self._models else None}
        fields = {name: value for name, value in fields.items() if value is not None and name not in not_read}
        return Exchange.model_validate(fields | self._usage() | ({"not_read": not_read} if not_read else {}))

    def _contexts(self) -> list[str] | None:
        """What the outermost retrievers kept."""
        searches = [span for span in self.spans if span.contexts is not None]
        searches = [span for span in searches if all(outer.contexts is None for outer in self.above(span))]
        searches = [span for span in searches if span.reranked] or searches
        return list(dict.fromkeys(text for span in searches for text in span.contexts or ())) if searches else None

    @cached_property
    def _models(self) -> list[Span]:
        return [span for span in self.spans if span.is_model]

    def _wrappers(self, span: Span) -> list[Span]:
        """The model spans that tell of the same call from further out. One beyond a tool's span is another call."""
        wrappers = []
        for outer in self.above(span):
            if outer.is_tool and outer.calls:
                break
            wrappers += [outer] if outer.is_model else []
        return wrappers

    def _once_each(self, shows: Callable[[Span], object]) -> list[Span]:
        """The model spans that show something, with one span for a call that two instrumentations traced."""
        showing = list(filter(shows, self._models))
        wrappers = {id(outer) for span in showing for outer in self._wrappers(span)}
        kept: list[Span] = []
        for span in (span for span in showing if id(span) not in wrappers):
            is_within = kept and span.end and kept[-1].start < span.start and span.end < kept[-1].end
            if not (is_within and span.question == kept[-1].question and shows(span) == shows(kept[-1])):
                kept.append(span)
        return kept

    def _hides_calls(self, span: Span) -> bool:
        related = [span, *self._wrappers(span), *(own for own in self._models if span in self._wrappers(own))]
        if any(own.calls for own in related):
            return False
        return span.asks_for_tools or not (span.error or any(own.answer or own.has_stopped for own in related))

    def _usage(self) -> Json:
        counts: Json = {}
        for name in Usage.model_fields:
            counted = self._once_each(lambda span, name=name: span.usage.get(name) is not None)  # type: ignore[misc]
            if counted and len(counted) >= len(self._once_each(lambda span: span.usage)):
                counts[name] = sum(span.usage[name] for span in counted)
        counts = counts or next((span.usage for span in self.spans if span.usage and not span.is_model), {})
        return {"usage": counts} if counts else {}

    def _calls(self) -> list[ToolCall]:
        """A call is in the model's span that asks for it, and in the tool's span that makes it."""
        asking = {id(span) for span in self._once_each(lambda span: span.calls)}
        asked: list[Json] = []
        for span in (span for span in self.spans if id(span) in asking or not (span.is_model or span.is_tool)):
            known = [other.get("id") for other in asked]
            asked += [dict(call) for call in span.calls if not call.get("id") or call["id"] not in known]
        calls, waiting = list(asked), list(asked)
        for made in (call for span in self.spans if span.is_tool and not self._repeats(span) for call in span.calls):
            same = [call for call in waiting if made.get("id") and call.get("id") == made["id"]]
            alike = [call for call in waiting if call["name"] == made["name"]]
            alike.sort(key=lambda call: call.get("arguments") != made.get("arguments"))
            if not (request := next(iter(same + alike), None)):
                calls.append(made)
                continue
            request["result"] = made.get("result")
            waiting = [call for call in waiting if call is not request]
        return [read_call(call) for call in calls]

    def _repeats(self, span: Span) -> bool:
        """Whether a tool's span lies right inside another of the same call."""
        names = [call["name"] for call in span.calls]
        return any(outer.is_tool and [call["name"] for call in outer.calls] == names for outer in self.above(span)[:1])

    def error(self) -> str | None:
        """The outermost error that was neither a pause nor mended by another try."""
        failed = [span for span in self.spans if span.error and not PAUSE.search(span.error)]
        lasting = [span for span in failed if not self._is_mended(span)]
        return min(lasting, key=lambda span: len(self.above(span))).error if lasting else None

    def _is_mended(self, span: Span) -> bool:
        above = self.above(span)
        if any(outer.is_model and not outer.error for outer in above):
            return True
        return any(
            later.start > own.start and not later.error and later.parent == own.parent and _is_same_step(own, later)
            for own in (span, *(outer for outer in above if outer.error))
            for later in self.spans
        )


def _is_same_step(first: Span, second: Span) -> bool:
    return (first.is_model and second.is_model) or (bool(first.name) and first.name == second.name)
