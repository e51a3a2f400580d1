"""What an application is given, and what it gives back."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from harness.config import secrets
from harness.errors import CaseError
from harness.formats.documents import clean, context_id, context_text, first
from harness.formats.importing.fields import says_nothing
from harness.formats.messages import last_reply, read_messages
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


def output_of(result: Any, *, structured: bool = False) -> Output:
    """Reads a string, a message, a `(response, contexts)` pair or a dict. Only a structured result may be data."""
    if isinstance(result, tuple | list) and len(result) == 2:
        result = {"response": result[0], "contexts": result[1]}
    elif isinstance(result, BaseModel) and hasattr(result, "usage_metadata"):  # a LangChain message
        result = {
            "response": result,
            "usage": result.usage_metadata,
            "tool_calls": getattr(result, "tool_calls", None) or None,
        }
    elif isinstance(result, BaseModel):
        result = dict(result)
    elif not isinstance(result, Mapping):
        result = {"response": result}
    calls = _calls(result)
    if result.get("messages") and first(result, RESPONSE_KEYS) is None:  # an agent's state
        reply = None if structured else last_reply(read_messages(result["messages"]) or ())
        result = {**result, "response": reply.text if reply else result["messages"][-1]}
    elif calls and first(result, (*RESPONSE_KEYS, *_TEXT_KEYS, "message")) is None and not structured:
        result = {**result, "response": ""}
    error = result.get("error")
    if any(error.values()) if isinstance(error, Mapping) else not says_nothing(error):
        raise CaseError(f"The target reported an error: {secrets.scrub(clean(str(error)))[:200]}")
    contexts = first(result, CONTEXT_KEYS)
    if contexts is not None:
        contexts = [contexts] if isinstance(contexts, str) else list(contexts)
    ids = first(result, ID_KEYS) or [context_id(item) for item in contexts or ()]
    return Output(
        response=clean(_as_data(result) if structured else as_text(result)),
        retrieved_contexts=None if contexts is None else [context_text(item) for item in contexts],
        retrieved_context_ids=[clean(str(item)) for item in ids] if ids and None not in ids else None,
        tool_calls=secrets.hidden(calls),
        usage=_usage(result.get("usage")),
    )


def _calls(result: Mapping[str, Any]) -> list[ToolCall] | None:
    """The calls that a result lists, or those in its messages since the user last spoke."""
    try:
        if (listed := first(result, _CALL_KEYS)) is not None:
            return [read_call(call) for call in ([listed] if isinstance(listed, Mapping | str) else listed)]
        if steps := result.get("intermediate_steps"):  # LangChain's pairs of an action and what it gave
            return [read_call({"name": step.tool, "input": step.tool_input, "result": given}) for step, given in steps]
        chosen = [choice.get("message") for choice in result.get("choices", [])[:1] if isinstance(choice, Mapping)]
        if not (messages := read_messages(result.get("messages") or chosen)):
            return None
    except (ValueError, TypeError, AttributeError) as error:
        raise CaseError(f"The target's tool calls cannot be read: {clean(str(error))}") from error
    calls = reply.calls if (reply := last_reply(messages)) else []
    return calls if calls or result.get("messages") else None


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
        input_tokens=first(counts, ("input_tokens", "prompt_tokens")),
        output_tokens=first(counts, ("output_tokens", "completion_tokens")),
        cost=counts.get("cost"),
    )
