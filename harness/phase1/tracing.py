"""Completes an application's answers with what its own spans show: contexts, tool calls and tokens."""

import logging
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.formats.traces.steps import Steps
from harness.phase1.outputs import Output, TargetInput
from harness.phase1.receiver import Receiver
from harness.records import Json

log = logging.getLogger(__name__)
_EXPORT_S = 6  # each service sends its spans every five seconds, on a timer of its own


class Tracing:
    """Holds each answer back until its trace has come. Exporters send in batches, by default every five seconds."""

    def __init__(self, receiver: Receiver, wait_s: float, done: Callable[[int, Output], None]) -> None:
        self.receiver, self.wait_s, self.done = receiver, wait_s, done
        self._ids: list[tuple[str, str]] = []
        self._waiting: dict[int, tuple[Output, float]] = {}
        self._missing = 0

    def traced(self, requests: Sequence[TargetInput]) -> list[TargetInput]:
        """The requests, each with a W3C `traceparent` of its own."""
        self._ids = [(secrets.token_hex(16), secrets.token_hex(8)) for _ in requests]
        self.receiver.traces |= {trace: [] for trace, _ in self._ids}
        return [
            replace(request, traceparent=f"00-{trace}-{parent}-01")
            for request, (trace, parent) in zip(requests, self._ids, strict=True)
        ]

    def answered(self, index: int, output: Output) -> None:
        if output.error:
            self.done(index, output)
        else:
            self._waiting[index] = output, time.monotonic()
        self._pass_on()

    def finish(self) -> None:
        while self._waiting:
            time.sleep(0.05)
            self._pass_on()
        if not self._missing:
            return
        if self.receiver.others:
            fix = "Spans did come, under other trace ids: have the application continue the `traceparent` header."
        else:
            fix = (
                f"Start the application with OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:{self.receiver.server_port} "
                "and OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf. If it exports slowly, raise trace_wait_s."
            )
        log.warning("No trace came for %d case(s), so they are unchecked. %s", self._missing, fix)

    def _pass_on(self) -> None:
        now = time.monotonic()
        for index, (output, answered_at) in list(self._waiting.items()):
            trace, parent = self._ids[index]
            waited = now - answered_at
            if waited < min(_EXPORT_S, self.wait_s):
                continue
            steps = Steps(list(self.receiver.traces[trace]))
            gap, shown = _gap_in(steps, parent), steps.exchange()
            if (gap or shown.not_read or not steps.spans) and waited < self.wait_s:
                continue
            del self._waiting[index], self.receiver.traces[trace]
            self._missing += not steps.spans
            fields: Json = shown.to_json() if steps.spans else {"trace_missing": True}
            if gap and steps.spans:
                fields = {"not_read": dict.fromkeys(("tool_calls", "retrieved_contexts"), gap)}
            own = output.model_dump(exclude_defaults=True)  # what the application returned counts for more
            not_read = {name: why for name, why in fields.get("not_read", {}).items() if name not in own}
            not_read |= own.get("not_read", {})
            self.done(index, Output.model_validate(fields | own | {"not_read": not_read or None}))


def _gap_in(steps: Steps, parent: str) -> str | None:
    """What shows that some spans of a trace have not come. `parent` is the id that its outermost span has above it."""
    ids, parents = {parent, *(span.id for span in steps.spans)}, {span.parent for span in steps.spans}
    if parent not in parents or parents - ids - {None}:
        return "a part of its trace did not come; raise trace_wait_s"
    for span in steps.spans:
        is_explained = any(outer.is_model or outer.is_tool for outer in steps.above(span))
        if span.calls_a_service and span.id not in parents and not is_explained:
            return f"its span '{span.name}' calls a service that sent no spans"
    return None
