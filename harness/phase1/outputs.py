"""What an application is given, and what it gives back."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from harness.config import secrets
from harness.errors import CaseError
from harness.formats import replies
from harness.formats.documents import clean, context_id, context_text, first
from harness.formats.importing.fields import says_nothing
from harness.formats.messages import ChatMessage, read_messages, reply_to
from harness.records import Exchange, Json, Message, ToolCall, Usage
from harness.records.conversations import spoken
from harness.records.exchange import read_call

RESPONSE_KEYS = ("response", "answer", "output", "actual_output", "result", "text", "content")
# A structured result may well have fields of these names.
_TEXT_KEYS = ("reply", "final_answer", "label", "generation", "completion", "output_text", "choices")
CONTEXT_KEYS = (
    "retrieved_contexts",
    "contexts",
    "retrieval_context",
    "context",
    "source_documents",
    "documents",
    "sources",
)
_CALL_KEYS = ("tool_calls", "tools_called")
ID_KEYS = ("retrieved_context_ids", "context_ids")
_SHAPES = "Return text, (response, contexts) in that order, or a dict with `response`; for a URL, set `response_path`."


@dataclass(frozen=True)
class TargetInput:
    """All that an application sees of a golden. No expectation is in here."""

    user_input: str
    data: Any = None
    prompt: str = ""
    seed: int = 0
    structured: bool = False
    repeat: int = 0
    history: tuple[Message, ...] = ()
    schema: Json | None = None
    traceparent: str | None = None

    @property
    def spoken(self) -> list[Message]:
        """The history without tools' messages, for what takes only text."""
        return spoken(list(self.history))


class Output(Exchange):
    """The fields that an application adds to a test case."""

    truncated: bool = False
    history_ignored: bool = False
    trace_missing: bool = False
    server_refusal: str | None = None
    served_by: str | None = None
    dropped_options: list[str] | None = None


def output_of(result: Any, request: TargetInput) -> Output:
    """Reads a string, a message, a `(response, contexts)` pair or a dict. Only a structured result may be data."""
    result = _as_mapping(result)
    ending = replies.ending(replies.stop_reason(result))
    error = result.get("error") or ending.get("error")
    if any(error.values()) if isinstance(error, Mapping) else not says_nothing(error):
        raise CaseError(f"The target reported an error: {secrets.scrub(clean(str(error)))[:200]}")
    try:
        reply, calls = _reply_in(result, request), _listed_calls(result)
    except (ValueError, TypeError, AttributeError) as problem:
        raise CaseError(f"The target's tool calls cannot be read: {clean(str(problem))}") from problem
    not_read = dict(reply.not_read) if reply else {}
    if calls is not None:
        not_read.pop("tool_calls", None)
    elif reply and "tool_calls" not in not_read:
        # A model's last message does not show what an application did on the way to it.
        shows_calls = "messages" in result and not result.get("hides_calls")
        calls = reply.calls if reply.calls or shows_calls else None
    given = first(result, RESPONSE_KEYS)
    if reply and not isinstance(given, str) and (given is None or not request.structured or "role" in result):
        result = {"response": reply.text} | {name: value for name, value in result.items() if name != "response"}
    elif calls and first(result, (*RESPONSE_KEYS, *_TEXT_KEYS, "message")) is None and not request.structured:
        result = {**result, "response": ""}
    contexts = _contexts(result, not_read)
    ids = first(result, ID_KEYS) or [context_id(item) for item in contexts or ()]
    marks = {name: (ending | dict(result)).get(name) for name in ("truncated", "server_refusal")}
    return Output(
        response=clean(_as_data(result) if request.structured else as_text(result)),
        retrieved_contexts=None if contexts is None else [context_text(item) for item in contexts],
        retrieved_context_ids=[clean(str(item)) for item in ids] if ids and None not in ids else None,
        tool_calls=secrets.hidden(calls),
        usage=_usage(result.get("usage")),
        not_read=not_read or None,
        truncated=marks["truncated"] is True,
        server_refusal=marks["server_refusal"] if isinstance(marks["server_refusal"], str) else None,
    )


def _as_mapping(result: Any) -> Mapping[str, Any]:
    if isinstance(result, tuple | list) and result and _are_messages(result):
        return {"messages": list(result)}
    if isinstance(result, tuple | list) and len(result) == 2:
        return {"response": result[0], "contexts": result[1]}
    if isinstance(result, BaseModel) and hasattr(result, "response_metadata"):  # a LangChain message
        about = {"usage": getattr(result, "usage_metadata", None), "messages": [result], "hides_calls": True}
        return {"stop_reason": replies.stop_reason(result.response_metadata)} | about
    if isinstance(result, BaseModel):
        is_an_apis = {"choices", "candidates", "stop_reason", "incomplete_details"} & type(result).model_fields.keys()
        return result.model_dump(mode="json", exclude_none=True) if is_an_apis else dict(result)
    return result if isinstance(result, Mapping) else {"response": result}


def _are_messages(items: Sequence[Any]) -> bool:
    def is_message(item: Any) -> bool:
        return "role" in item if isinstance(item, Mapping) else hasattr(item, "parts") or hasattr(item, "content")

    return all(map(is_message, items))


def _reply_in(result: Mapping[str, Any], request: TargetInput) -> ChatMessage | None:
    listed = replies.messages_in(result)
    if (messages := read_messages(listed)) is None:
        if listed and first(result, RESPONSE_KEYS) is None:
            return ChatMessage("assistant", as_text(listed[-1]), not_read={"tool_calls": "its messages have no roles"})
        return None
    if not any(message.role == "assistant" for message in messages) and any(messages):
        return None
    return reply_to(request.user_input, messages, sum(message.role == "user" for message in request.history))


def _listed_calls(result: Mapping[str, Any]) -> list[ToolCall] | None:
    if (listed := first(result, _CALL_KEYS)) is not None:
        return [read_call(call) for call in ([listed] if isinstance(listed, Mapping | str) else listed)]
    if steps := result.get("intermediate_steps"):  # LangChain's pairs of an action and what it gave
        return [read_call({"name": step.tool, "input": step.tool_input, "result": given}) for step, given in steps]
    return None


def is_passages(value: Any) -> bool:
    """Ollama's `context` is a list of token ids, and other servers keep their own state under such names."""
    if isinstance(value, Mapping):
        return isinstance(first(value, ("page_content", "text", "content")), str)
    if isinstance(value, list | tuple):
        return not any(isinstance(item, int | float) for item in value)
    return isinstance(value, Iterable)


def _contexts(result: Mapping[str, Any], not_read: dict[str, str]) -> list[Any] | None:
    for name in (name for name in CONTEXT_KEYS if result.get(name) is not None):
        if is_passages(given := result[name]):
            not_read.pop("retrieved_contexts", None)
            return [given] if isinstance(given, str | Mapping) else list(given)
        if isinstance(given, Mapping):
            not_read["retrieved_contexts"] = f"its `{name}` is no list of passages; set `contexts_path`"
    return None


def unpacked(text: str) -> Any:
    """A function's text, or the response and contexts in it if it returned them as JSON."""
    with suppress(ValueError, RecursionError):
        parsed = json.loads(text) if text.lstrip().startswith("{") else None
        if isinstance(parsed, dict) and None not in (first(parsed, RESPONSE_KEYS), first(parsed, CONTEXT_KEYS)):
            return parsed
    return text


def plain(text: str) -> str:
    """A reply that is the answer itself. JSON that was cut short must not be scored, contexts and all."""
    if re.match(r'\s*\{\s*"\w+"\s*:', text):
        raise CaseError(f"The target's reply starts as JSON and cannot be read as that: {text[:40]}")
    return text


def as_text(value: Any, *, listed: bool = False) -> str:
    """The answer inside a dict or a message. Scoring anything else as the answer would find phrases in its contexts."""
    if isinstance(value, float) and not math.isfinite(value):
        raise CaseError(f"The target gave {value} as its response, which is no answer.")
    if isinstance(value, str | int | float):
        return value if isinstance(value, str) else json.dumps(value)
    if hasattr(value, "content") and hasattr(value, "text"):
        return str(value.text)
    if listed and isinstance(value, list) and value:  # a chat server's choices
        return as_text(value[0])
    if isinstance(value, tuple | list) and value:
        if len(value) == 2 and value[0] in ("assistant", "ai"):
            return as_text(value[1])
        if blocks := [item["text"] for item in value if isinstance(item, Mapping) and item.get("type") == "text"]:
            return "".join(blocks)
    if not isinstance(value, Mapping | BaseModel):
        size = f" of {len(value)} items" if isinstance(value, tuple | list) else ""
        raise CaseError(f"The target gave a {type(value).__name__}{size} as its response. {_SHAPES}")
    fields = dict(value)
    # In an envelope, `message` only says how the request went.
    last = "data" if fields.keys() & {"data", "status", "code", "success"} else "message"
    if (inner := first(fields, (*RESPONSE_KEYS, *_TEXT_KEYS, last))) is None:
        keys = ", ".join(str(name) for name, item in fields.items() if item is not None)[:200]
        raise CaseError(f"The target gave no response{f' among its keys {keys}' if keys else ''}. {_SHAPES}")
    return as_text(inner, listed=inner is fields.get("choices"))


def _as_data(result: Mapping[str, Any]) -> str:
    response = first(result, RESPONSE_KEYS)
    if response is None:  # a dict with none of our keys is the result itself
        response = {name: value for name, value in result.items() if name not in (*RESPONSE_KEYS, "error")}
        if not response or first(result, CONTEXT_KEYS) is not None or "choices" in response:
            return as_text(result)
    if isinstance(response, str | float) or hasattr(response, "content"):
        return as_text(response)
    try:
        return json.dumps(
            response.model_dump() if isinstance(response, BaseModel) else response, ensure_ascii=False, allow_nan=False
        )
    except (TypeError, ValueError) as error:
        raise CaseError(f"The target's response is neither text nor JSON: {error}.") from error


def _usage(counts: Any) -> Usage | None:
    if not isinstance(counts, Mapping):
        return None
    return Usage(
        input_tokens=first(counts, ("input_tokens", "prompt_tokens", "inputTokens", "promptTokens")),
        output_tokens=first(counts, ("output_tokens", "completion_tokens", "outputTokens", "completionTokens")),
        cost=counts.get("cost"),
    )
