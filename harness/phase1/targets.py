"""The user's own application: a Python function or a LangChain Runnable."""

import copy
import inspect
import logging
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.config import Requests, secrets
from harness.errors import CaseError, HarnessError, choices, describe
from harness.phase1.outputs import Output, TargetInput, output_of, unpacked
from harness.records import Json
from harness.runtime import plugins
from harness.runtime.requests import Caller
from harness.runtime.user_loop import TimedOut, on_user_loop

log = logging.getLogger(__name__)
_HISTORY_KEYS = ("history", "chat_history")


class BaseTarget:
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
            return [output_of(result, batch[0]).model_copy(update=known)]
        except HarnessError:
            raise
        except Exception as error:
            return [Output(error=secrets.scrub(describe(error)))]


class PythonTarget(BaseTarget):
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
        given = {"data": request.data, "history": history_of(request) if "history" in wanted else None}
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


def history_of(request: TargetInput) -> list[dict[str, str]]:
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
