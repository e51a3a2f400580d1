"""The user's own application behind a URL."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote

from harness.config import HttpTarget, Requests, secrets
from harness.errors import CaseError, HarnessError
from harness.formats.paths import compiled, search
from harness.phase1 import streams
from harness.phase1.outputs import TargetInput, plain
from harness.phase1.streams.events import events_in
from harness.phase1.targets import BaseTarget, history_of
from harness.records import Json
from harness.runtime.requests import CONNECT_TIMEOUT_S

_SLOT = re.compile(r"\{\{\s*(question|user_input|data|history|messages|params\.[\w-]+)\s*\}\}|\$\{\w+\}")


class WebTarget(BaseTarget):
    def __init__(self, target: HttpTarget, requests: Requests, params: Json | None = None) -> None:
        super().__init__(f"The target at {secrets.public_url(target.url)}", requests)
        self.target = target
        self.params = params or {}
        used = set(re.findall(r"\{\{\s*params\.([\w-]+)", json.dumps([target.url, target.body])))
        if unknown := sorted(used - self.params.keys()):
            raise HarnessError(
                f"The target's template has {{{{params.{unknown[0]}}}}}. Give it with --param {unknown[0]}=VALUE."
            )
        if unknown := sorted(self.params.keys() - used):
            raise HarnessError(
                f"The target would never get `{unknown[0]}`. Put {{{{params.{unknown[0]}}}}} into its url or its body."
            )
        for place, text in (*target.headers.items(), ("", target.url), *_texts(target.body)):
            secrets.expand(text, "The target", place)
        for path in filter(
            None, (target.response_path, target.contexts_path, target.context_ids_path, target.tool_calls_path)
        ):
            compiled(path)

    @property
    def takes_history(self) -> bool:
        """It is added to a body that is an object, unless a GET sends none."""
        target = self.target
        sends_body = target.method != "GET" or target.body is not None or "{{" not in target.url
        return self._places_history or (sends_body and isinstance(target.body, dict | None))

    @cached_property
    def _places_history(self) -> bool:
        return bool(re.search(r"\{\{\s*(?:history|messages)", self.target.model_dump_json()))

    @cached_property
    def client(self) -> Any:
        import httpx

        headers = {name: secrets.expand(value, "The target", name) for name, value in self.target.headers.items()}
        timeout = httpx.Timeout(self.caller.settings.timeout_s, connect=CONNECT_TIMEOUT_S)
        return httpx.AsyncClient(headers=headers, timeout=timeout, limits=httpx.Limits(max_connections=None))

    async def ask(self, request: TargetInput) -> tuple[Any, float]:
        import httpx

        target = self.target
        url = httpx.URL(_fill(target.url, request, self.params, lambda text: quote(text, safe="")))
        default = {"question": "{{question}}"} | ({} if request.data is None else {"data": "{{data}}"})
        body = _fill(default if target.body is None else target.body, request, self.params)
        if request.history and not self._places_history:
            body["history"] = history_of(request)
        if target.method == "GET" and (target.body is not None or "{{" not in target.url):
            url = url.copy_merge_params({name: _as_text(value) for name, value in body.items()})

        headers = {"traceparent": request.traceparent} if request.traceparent else None

        async def send() -> Any:
            reply = await self.client.request(
                target.method, url, json=None if target.method == "GET" else body, headers=headers
            )
            return reply.raise_for_status()

        reply, seconds = await self.caller(send)
        return self._read(reply), seconds

    def _read(self, reply: Any) -> Any:
        target = self.target
        kind = reply.headers.get("content-type", "")
        events = events_in(reply.text)
        try:
            content = reply.json() if events is None else None
        except ValueError as error:
            if target.response_path or not kind.startswith("text/plain"):
                raise CaseError(f"The target's reply is not JSON: {secrets.scrub(reply.text)[:120]}") from error
            return plain(reply.text)
        if events is not None:
            return streams.result_of(events, target.stream, self._in_event)
        if kind.startswith("text/plain") and not target.response_path and not isinstance(content, dict | list | str):
            return plain(reply.text)  # such as `1.50` or `true`
        return self._picked(content)

    @property
    def _paths(self) -> dict[str, str]:
        target = self.target
        paths = {
            "response": target.response_path,
            "retrieved_contexts": target.contexts_path,
            "retrieved_context_ids": target.context_ids_path,
            "tool_calls": target.tool_calls_path,
        }
        return {name: path for name, path in paths.items() if path}

    def _found(self, content: Any) -> Json:
        return {name: value for name, path in self._paths.items() if (value := search(content, path)) is not None}

    def _in_event(self, content: Any) -> Json:
        """One event of a stream need not have all that the paths lead to."""
        return ({"response": None} if self.target.response_path else {}) | self._found(content)

    def _picked(self, content: Any) -> Any:
        """The reply with what the target's paths lead to."""
        picked = self._found(content)
        for name, path in self._paths.items():
            if name not in picked and name != "tool_calls":
                shown = secrets.scrub(_as_text(content))[:120]
                raise CaseError(f"The target's reply has nothing at '{path}': {shown}")
        if self.target.tool_calls_path and "tool_calls" not in picked and not _has_calls(content):
            picked["tool_calls"] = []  # an agent that called nothing may leave the list out
        return (content if isinstance(content, dict) else {}) | picked if picked else content


def _has_calls(content: Any) -> bool:
    """Whether a reply has something that is named like calls, anywhere. A path that misses it is then mistaken."""
    if isinstance(content, list):
        return any(map(_has_calls, content))
    pairs = content.items() if isinstance(content, dict) else ()
    return any(
        (value and re.search("(?i)tool|call|action|step|function", name)) or _has_calls(value) for name, value in pairs
    )


def _texts(template: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a body, with the name of its field."""
    if isinstance(template, str):
        yield name, template
    elif isinstance(template, dict | list):
        for key, value in template.items() if isinstance(template, dict) else ((name, item) for item in template):
            yield from _texts(value, str(key))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _fill(template: Any, request: TargetInput, params: Json, escape: Callable[[str], str] = str) -> Any:
    """Fills a parsed template in one pass, so that a question is never itself read as a template."""
    if isinstance(template, dict):
        return {name: _fill(value, request, params) for name, value in template.items()}
    if isinstance(template, list):
        return [_fill(value, request, params) for value in template]
    if not isinstance(template, str) or not _SLOT.search(template):
        return template
    messages = [*history_of(request), {"role": "user", "content": request.user_input}]
    values = {"data": request.data, "history": messages[:-1], "messages": messages}
    values |= {f"params.{name}": value for name, value in params.items()}
    if (whole := _SLOT.fullmatch(template)) and whole[1] in values:
        return values[whole[1]]

    def value(match: re.Match[str]) -> str:
        if not match[1]:
            return secrets.expand(match[0], "The target")
        return escape(_as_text(values.get(match[1], request.user_input)))

    return _SLOT.sub(value, template)
