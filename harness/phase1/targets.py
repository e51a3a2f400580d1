"""The user's own application: a Python function, a LangChain Runnable or an HTTP endpoint."""

import copy
import inspect
import json
import logging
import re
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harness.config import HttpTarget, Requests, secrets
from harness.errors import CaseError, HarnessError, choices, describe
from harness.formats.paths import compiled, search
from harness.phase1.outputs import Output, TargetInput, output_of
from harness.phase1.streams import joined, plain, stream_events, unpacked
from harness.records import Json
from harness.runtime import plugins
from harness.runtime.requests import CONNECT_TIMEOUT_S, Caller
from harness.runtime.user_loop import TimedOut, on_user_loop

log = logging.getLogger(__name__)
_SLOT = re.compile(r"\{\{\s*(question|user_input|data|history|messages|params\.[\w-]+)\s*\}\}|\$\{\w+\}")
_HISTORY_KEYS = ("history", "chat_history")


class _Target:
    batch_size = 1

    def __init__(self, name: str, requests: Requests) -> None:
        self.concurrency = requests.concurrency
        self.caller = Caller(name, requests)

    @property
    def takes_history(self) -> bool:
        return True

    async def ask(self, request: TargetInput) -> tuple[Any, float]:
        raise NotImplementedError

    async def __call__(self, batch: list[TargetInput]) -> list[Output]:
        try:
            if batch[0].history and not self.takes_history:  # an answer to the last message alone would say nothing
                return [Output(history_ignored=True)]
            result, seconds = await self.ask(batch[0])
            known = {"latency_s": seconds}
            return [output_of(result, structured=batch[0].structured).model_copy(update=known)]
        except HarnessError:
            raise
        except Exception as error:
            return [Output(error=secrets.scrub(describe(error)))]


class PythonTarget(_Target):
    """What the function raises is that case's error. It is not tried again, since it may have had effects."""

    def __init__(self, target: Any, requests: Requests, root: Path, params: Json | None = None) -> None:
        super().__init__("The target", requests)
        self.target = target
        self.root = root
        self.params = params or {}
        self._failed_lines: set[int | None] = set()

    @cached_property
    def loaded(self) -> Any:
        return plugins.load_object(self.target, self.root) if isinstance(self.target, str) else self.target

    @cached_property
    def function(self) -> Callable[[TargetInput], Any]:
        return as_function(self.loaded, str(self.target), self.params)

    @cached_property
    def takes_history(self) -> bool:
        if hasattr(self.loaded, "ainvoke"):
            return bool({"messages", *_HISTORY_KEYS}.intersection(_input_fields(self.loaded)))
        return "history" in inspect.signature(self.loaded).parameters

    async def ask(self, request: TargetInput) -> tuple[Any, float]:
        function, limit = self.function, self.caller.settings.timeout_s
        await self.caller.wait_turn()
        try:
            result, seconds = await on_user_loop(
                lambda: function(replace(request, data=copy.deepcopy(request.data))), limit
            )
        except TimedOut as error:
            raise CaseError(f"The target gave no reply within the timeout of {limit:g} s.") from error
        except Exception as error:
            self._say_where(error)
            raise
        secrets.remember_environment()
        return (unpacked(result) if isinstance(result, str) else result), seconds

    def _say_where(self, error: Exception) -> None:
        """Names the last line of the target's own file that an exception passed through, once for each line."""
        own_file = str(self.target).rpartition(":")[0]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame for frame in frames if Path(frame.filename).name == Path(own_file).name]
        if lines and lines[-1].lineno not in self._failed_lines:
            self._failed_lines.add(lines[-1].lineno)
            log.warning("The target raised %s in %s, line %s.", type(error).__name__, own_file, lines[-1].lineno)


def as_function(target: Any, name: str, params: Json | None = None) -> Callable[[TargetInput], Any]:
    """An async function from a request to whatever the target returns."""
    params = params or {}
    if hasattr(target, "ainvoke"):
        fields = _input_fields(target)
        if params:
            target = _configured(target, params, fields, name)
        inputs = {key: value for key, value in params.items() if key in fields}
        return lambda request: _in_trace(target.ainvoke, request.traceparent)(
            _runnable_input(fields, request) | inputs if inputs else _runnable_input(fields, request)
        )
    if not callable(target):
        raise HarnessError(f"The target '{name}' is neither a function nor a LangChain Runnable.")
    signature = inspect.signature(target)
    wanted = [name for name in ("data", "history") if name in list(signature.parameters)[1:]]
    plugins.check_keywords(target, params, name)
    try:
        signature.bind("question", **dict.fromkeys(wanted) | params)
    except TypeError as error:
        raise HarnessError(
            f"The target '{name}' must take the question, and may take `data` and `history`: {error}."
        ) from error

    def call(request: TargetInput) -> Any:
        given = {"data": request.data, "history": _history(request) if "history" in wanted else None}
        if (
            "history" in wanted
            and not request.history
            and signature.parameters["history"].default is not inspect.Parameter.empty
        ):
            del given["history"]
        return plugins.call(
            _in_trace(target, request.traceparent),
            request.user_input,
            **{key: given[key] for key in wanted if key in given} | params,
        )

    return call


def _in_trace(function: Callable[..., Any], traceparent: str | None) -> Callable[..., Any]:
    """The function, with its spans under the trace of one case."""
    if traceparent is None:
        return function
    from opentelemetry import context
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    # Each call has a thread or a task to itself, so the context need not be put back.
    parent = TraceContextTextMapPropagator().extract({"traceparent": traceparent})

    def plain(*arguments: Any, **keywords: Any) -> Any:
        context.attach(parent)
        return function(*arguments, **keywords)

    async def awaiting(*arguments: Any, **keywords: Any) -> Any:
        return await plain(*arguments, **keywords)

    return awaiting if inspect.iscoroutinefunction(function) else plain


def _configured(runnable: Any, params: Json, fields: list[str], name: str) -> Any:
    """A Runnable takes a setting as a key of its input, or as one of its configurable fields."""
    known = [*fields, *(spec.id for spec in getattr(runnable, "config_specs", ()))]
    if unknown := sorted(params.keys() - set(known)):
        raise HarnessError(
            f"The target '{name}' has no input or configurable field '{unknown[0]}'. {choices(unknown[0], known)}"
        )
    return runnable.with_config(configurable={key: value for key, value in params.items() if key not in fields})


def _history(request: TargetInput) -> list[dict[str, str]]:
    return [
        {"role": message.role, "content": message.content}
        if isinstance(message.content, str) and not message.model_extra
        else message.to_json()
        for message in request.history
    ]


def _input_fields(runnable: Any) -> list[str]:
    """The keys of a Runnable's input, or none if it takes the question as it is."""
    try:
        return [name for name in runnable.get_input_jsonschema().get("properties", {}) if name != "root"]
    except Exception:  # LangChain cannot describe every Runnable
        return []


def _runnable_input(fields: list[str], request: TargetInput) -> Any:
    usual = ("question", "input", "query", "user_input", "messages")
    name = next(
        (name for name in usual if name in fields),
        next((name for name in fields if name not in ("data", *_HISTORY_KEYS)), None),
    )
    earlier = [(message.role, message.content) for message in request.spoken]
    if name is None:
        return request.user_input
    question = [*earlier, ("user", request.user_input)] if name == "messages" else request.user_input
    return (
        {name: question}
        | {key: earlier for key in _HISTORY_KEYS if key in fields}
        | ({"data": request.data} if "data" in fields else {})
    )


class WebTarget(_Target):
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
            body["history"] = _history(request)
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
        events = stream_events(reply.text)
        try:
            content = reply.json() if events is None else None
        except ValueError as error:
            if target.response_path or not kind.startswith("text/plain"):
                raise CaseError(f"The target's reply is not JSON: {secrets.scrub(reply.text)[:120]}") from error
            return plain(reply.text)
        if events is not None:
            return joined([self._picked(event, lenient=True) for event in events])
        if kind.startswith("text/plain") and not target.response_path and not isinstance(content, dict | list | str):
            return plain(reply.text)  # such as `1.50` or `true`
        return self._picked(content)

    def _picked(self, content: Any, *, lenient: bool = False) -> Any:
        """The reply with what the target's paths lead to. One event of a stream need not have them all."""
        target = self.target
        paths = {
            "response": target.response_path,
            "retrieved_contexts": target.contexts_path,
            "retrieved_context_ids": target.context_ids_path,
            "tool_calls": target.tool_calls_path,
        }
        picked = {name: value for name, path in paths.items() if path and (value := search(content, path)) is not None}
        for name, path in paths.items():
            if path and name not in picked and not lenient and name != "tool_calls":
                shown = secrets.scrub(_as_text(content))[:120]
                raise CaseError(f"The target's reply has nothing at '{path}': {shown}")
        if target.tool_calls_path and not lenient:  # an agent that called nothing may leave the list out
            picked.setdefault("tool_calls", [])
        if lenient and target.response_path:
            picked.setdefault("response", "")
        return (content if isinstance(content, dict) else {}) | picked if picked else content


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
    messages = [*_history(request), {"role": "user", "content": request.user_input}]
    values = {"data": request.data, "history": messages[:-1], "messages": messages}
    values |= {f"params.{name}": value for name, value in params.items()}
    if (whole := _SLOT.fullmatch(template)) and whole[1] in values:
        return values[whole[1]]

    def value(match: re.Match[str]) -> str:
        if not match[1]:
            return secrets.expand(match[0], "The target")
        return escape(_as_text(values.get(match[1], request.user_input)))

    return _SLOT.sub(value, template)
