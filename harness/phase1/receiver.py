"""Receives an application's OpenTelemetry spans over OTLP/HTTP, on this machine only."""

import base64
import json
import threading
import zlib
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from harness.errors import HarnessError, describe
from harness.formats.traces import otel
from harness.formats.traces.spans import Span, TraceOptions
from harness.records import Json

_MOST_BYTES = 20 * 2**20
_PROTOBUF = "application/x-protobuf"


class Receiver(ThreadingHTTPServer):
    """An OTLP server that keeps the spans of the traces that it has been told to expect."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise HarnessError(
                f"Port {port} cannot be opened for traces ({describe(error)}). Give another --trace-port."
            ) from error
        self.traces: dict[str, list[Span]] = {}
        self.others = 0  # spans of any other trace

    def start(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def take(self, request: Json) -> None:
        for span in list(_spans(request)):
            span.trace, span.id, span.parent = (
                _hexadecimal(span.trace),
                _hexadecimal(span.id),
                _hexadecimal(span.parent),
            )
            if (received := self.traces.get(span.trace or "")) is None:
                self.others += 1
            else:
                received.append(span)


def _spans(request: Json) -> Iterator[Span]:
    if request:
        yield from otel.spans(request, TraceOptions())


def _hexadecimal(name: str | None) -> str | None:
    """OTLP's JSON has ids in hexadecimal, and protobuf's own JSON in base64."""
    if not name or len(name) in (16, 32):
        return name and name.lower()
    with suppress(ValueError):
        return base64.b64decode(name).hex()
    return name


def _decoded(body: bytes, path: str, *, is_protobuf: bool) -> Json:
    if not is_protobuf:
        return dict(json.loads(body or "{}"))
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    kind = ExportLogsServiceRequest if path.endswith("logs") else ExportTraceServiceRequest
    return dict(MessageToDict(kind.FromString(body)))


class _TooLarge(Exception):
    """The request is over the limit, as it was sent or once it is unpacked."""


class _Handler(BaseHTTPRequestHandler):
    server: Receiver
    timeout = 30

    def do_POST(self) -> None:
        is_protobuf = "json" not in self.headers.get("Content-Type", _PROTOBUF)
        status, problem = 200, ""
        try:
            body = self._body()
            if self.path.rstrip("/").endswith(("/v1/traces", "/v1/logs")):
                self.server.take(_decoded(body, self.path, is_protobuf=is_protobuf))
            elif not self.path.endswith("/v1/metrics"):
                status, problem = 404, "Send spans to /v1/traces."
        except _TooLarge:
            status, problem = 413, f"The request is over {_MOST_BYTES // 2**20} MB."
        except Exception as error:
            status, problem = 400, f"The request cannot be read: {describe(error)[:80]}"
        self._reply(status, problem, is_protobuf=is_protobuf)

    def _body(self) -> bytes:
        chunked = "chunked" in self.headers.get("Transfer-Encoding", "")
        body = bytearray()
        while (
            size := int(self.rfile.readline(100).split(b";")[0], 16)
            if chunked
            else int(self.headers.get("Content-Length", 0))
        ):
            if not 0 < size <= _MOST_BYTES - len(body):
                raise _TooLarge
            body += self.rfile.read(size)
            if not chunked:
                break
            self.rfile.readline(2)
        if chunked:
            self.rfile.readline(2)
        if self.headers.get("Content-Encoding", "").lower() not in ("gzip", "deflate"):
            return bytes(body)
        unpacked = zlib.decompressobj(wbits=47).decompress(body, _MOST_BYTES + 1)  # 47 takes either header
        if len(unpacked) > _MOST_BYTES:
            raise _TooLarge
        return unpacked

    def _reply(self, status: int, problem: str, *, is_protobuf: bool) -> None:
        if not is_protobuf:
            body = json.dumps({"message": problem} if problem else {}).encode()
        elif problem:
            from google.rpc.status_pb2 import Status

            body = Status(message=problem).SerializeToString()
        else:
            body = b""
        self.send_response(status)
        self.send_header("Content-Type", _PROTOBUF if is_protobuf else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps quiet."""
