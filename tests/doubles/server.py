"""A stand-in for an OpenAI-compatible server, on loopback. It gives the first reply that a request's schema allows."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from harness.records import Json
from tests.doubles.fakes import embeddings


@dataclass(frozen=True)
class Raw:
    """A reply that is sent as it is."""

    status: int
    body: Any
    headers: dict[str, str] = field(default_factory=dict)


_USUAL = {"noncommittal": 0, "rating": 2}


def example(schema: Json, root: Json, count: int = 1) -> Any:
    if "$ref" in schema:
        return example(root["$defs"][schema["$ref"].rpartition("/")[2]], root, count)
    if "anyOf" in schema or "enum" in schema:
        return schema["enum"][0] if "enum" in schema else example(schema["anyOf"][0], root, count)
    if schema["type"] == "object":
        return {
            name: _USUAL[name] if name in _USUAL else example(part, root, count)
            for name, part in schema.get("properties", {}).items()
        }
    if schema["type"] == "array":
        return [example(schema["items"], root)] * int(schema.get("minItems", count))
    return {"string": "It is so.", "integer": 1, "number": 10, "boolean": True}[schema["type"]]


def prompt_of(request: Json) -> str:
    return "\n".join(str(message["content"]) for message in request.get("messages", ()))


def schema_of(request: Json) -> Json:
    return dict(request.get("response_format", {}).get("json_schema", {}).get("schema", {}))


def completion(text: str | None, finish_reason: str = "stop", *, usage: bool = True) -> Raw:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    counts = {"usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}} if usage else {}
    return Raw(
        200, {"id": "1", "object": "chat.completion", "created": 0, "model": "fake", "choices": [choice]} | counts
    )


def obliging(request: Json) -> Raw:
    if "input" in request:
        vectors = [
            {"index": index, "embedding": embeddings.embed_query(text).tolist()}
            for index, text in enumerate(request["input"])
        ]
        return Raw(200, {"object": "list", "model": "fake", "data": vectors})
    schema = schema_of(request)
    documents = re.search(r"\((\d+) documents?\)", prompt_of(request))  # deepeval says how many verdicts it wants
    return completion(
        json.dumps(example(schema, schema, int(documents[1]) if documents else 1)) if schema else "It is so."
    )


class Server(ThreadingHTTPServer):
    """`reply` may return None to be obliging. `requests` and `headers` record what arrived. It lists `models`."""

    request_queue_size = 128

    def __init__(self, reply: Callable[[Json], Raw | None] = obliging) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply = reply
        self.models: list[Json] = [{"id": "fake"}]
        self.requests: list[Json] = []
        self.headers: list[Json] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        """A client may hang up at any point, as a run that stops does. The default prints a traceback."""
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        sent = self.rfile.read(length)
        if len(sent) < length:
            raise ConnectionAbortedError
        request = json.loads(sent or "{}")
        self.server.requests.append(request)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()} | {"path": self.path})
        reply = self.server.reply(request) or obliging(request)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": str(len(body)),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        if not self.path.endswith("/models"):
            self.do_POST()
            return
        body = json.dumps({"data": self.server.models}).encode()
        self.send_response(200 if self.server.models else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps quiet."""
