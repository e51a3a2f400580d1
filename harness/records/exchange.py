"""What an application did with one question, whether a target returned it, a trace shows it or a file recorded it."""

import json
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator

from harness.records.base import Json, Record, as_plain

ARGUMENT_KEYS = ("arguments", "args", "input_parameters", "inputParameters", "input", "kwargs", "parameters")
RESULT_KEYS = ("result", "output", "response")


class ToolCall(Record):
    """One call of a tool. An expected call may leave out any argument, and has no result."""

    name: str
    arguments: Json = {}
    result: Any = None

    @property
    def result_text(self) -> str:
        if self.result is None or isinstance(self.result, str):
            return self.result or ""
        return json.dumps(self.result, ensure_ascii=False)

    def __str__(self) -> str:
        listed = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.arguments.items())
        return f"{self.name}({listed})"


def read_call(given: Any) -> ToolCall:
    """A call in our shape or in OpenAI's, Anthropic's, LangChain's, RAGAS's or DeepEval's, or a tool's name alone."""
    if isinstance(given, str) and given.strip():
        return ToolCall(name=given.strip())
    fields = dict(given) if isinstance(given, dict | Record) else dict(getattr(given, "__dict__", {}))
    if inner := fields.get("function") or fields.get("custom"):
        fields |= inner if isinstance(inner, dict) else getattr(inner, "__dict__", {"name": inner})
    name = fields.get("name") or fields.get("tool_name") or fields.get("toolName") or fields.get("tool")
    if not isinstance(name, str):
        raise ValueError(f"a tool call needs a `name`, and this has none: {str(given)[:80]}")
    call: Json = {"name": name}
    arguments = next((fields[key] for key in ARGUMENT_KEYS if fields.get(key) is not None), None)
    if arguments is not None:
        call["arguments"] = _as_arguments(arguments)
    result = next((fields[key] for key in RESULT_KEYS if fields.get(key) is not None), None)
    if result is not None:
        call["result"] = as_json(result)
    return ToolCall(**call)


def as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=as_plain), parse_constant=str)


def _as_arguments(given: Any) -> Json:
    """OpenAI sends them as JSON text, which a model may have got wrong. That is kept as the one argument `input`."""
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            given = json.loads(given or "{}")
    return dict(as_json(given if isinstance(given, dict) else {"input": given}))


def read_calls(given: Any) -> list[ToolCall] | None:
    """None for a value that is no list of calls."""
    with suppress(ValueError):
        if isinstance(given, list | tuple):
            return [read_call(item) for item in given]
    return None


Calls = list[Annotated[ToolCall, BeforeValidator(read_call)]]


def _as_expected_call(given: Any) -> Any:
    read_call(given)
    return given if isinstance(given, str | dict) else read_call(given).to_json()


# A golden keeps an expected call as it was written, since its hash is made of that.
ExpectedCall = Annotated[str | Json, BeforeValidator(_as_expected_call, json_schema_input_type=str | ToolCall)]


class Usage(Record):
    """Tokens, and their cost where the config has a price. A figure that the server left out is null."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


class Traced(Record):
    """When an exchange took place in production, in which chat, and with which version of the application."""

    time: str | None = None
    session: str | None = None
    version: str | None = None


class Exchange(Record):
    """`tool_calls` is an empty list where no tool was called, and null where that is not known.

    `not_read` says, for a field that is unknown or may lack a part, what stood in the way.
    """

    response: str | None = None
    retrieved_contexts: list[str] | None = None
    retrieved_context_ids: list[str] | None = None
    tool_calls: Calls | None = None
    latency_s: float | None = None
    usage: Usage | None = None
    error: str | None = None
    traced: Traced | None = None
    not_read: dict[str, str] | None = None
