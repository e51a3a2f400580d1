"""Completes an application's answers with what its own spans show: contexts, tool calls and tokens."""

import logging
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.formats.traces.steps import steps_of
from harness.phase1.outputs import Output, TargetInput
from harness.phase1.receiver import Received, Receiver

log = logging.getLogger(__name__)
_QUIET_S = 1.5  # with no new span for so long after its outermost one, a trace is taken to be whole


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
        self.receiver.traces |= {trace: Received() for trace, _ in self._ids}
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
            received = self.receiver.traces[trace]
            spans = list(received.spans)
            has_ended = any(span.parent == parent for span in spans) and now - received.last_at > _QUIET_S
            tells = any(span.contexts is not None or span.calls for span in spans)
            if (has_ended and tells) or now - answered_at > self.wait_s:
                del self._waiting[index]
                received.spans = []
                self._missing += not spans
                shown = steps_of(spans).to_json() if spans else {"trace_missing": True}
                own = output.model_dump(exclude_defaults=True)  # what the application returned counts for more
                self.done(index, Output.model_validate(shown | own))
