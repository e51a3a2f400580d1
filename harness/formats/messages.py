"""The one reader of chat messages, as OpenAI, Anthropic, Gemini, LangChain, RAGAS and OpenTelemetry write them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from harness.formats.loading import cells
from harness.records import Json, ToolCall
from harness.records.conversations import text_of
from harness.records.exchange import as_json, read_call

_ROLES = dict.fromkeys(("user", "human", "customer"), "user") | dict.fromkeys(
    ("assistant", "ai", "model", "bot", "agent", "gpt"), "assistant"
)
_RESULT_ROLES = ("tool", "function", "function_call_output")
_SILENT_ROLES = ("system", "developer", "reasoning")
_CALL_PARTS = ("tool_use", "tool_call", "function_call", "server_tool_use")
_RESULT_PARTS = ("tool_result", "tool_call_response")
_TEXT_FIELDS = ("content", "parts", "text", "value")
_SPEAKER = re.compile(rf"(?im)^[ \t]*({'|'.join(_ROLES)})[ \t]*:[ \t]*")


@dataclass
class ChatMessage:
    """What the user said, or all that the assistant did before the user spoke again."""

    role: str
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    contexts: list[Any] | None = None


def read_messages(value: Any) -> list[ChatMessage] | None:
    """The messages in a list of any usual kind, or in lines such as `User: ...`. None for a value that is neither.

    Consecutive messages of the assistant are one reply, and each tool's result is put with its call.
    """
    items = _items(value)
    if not items:
        return None
    chat = _Chat()
    for item in items:
        role, fields = _role_and_fields(item)
        if role in _ROLES:
            chat.add(_ROLES[role], fields)
        elif role in _RESULT_ROLES:
            chat.add_result(fields, fields.get("content", fields.get("output")))
            chat.add_parts(fields)
        elif role == "function_call":
            chat.add_call(fields)
        elif role not in _SILENT_ROLES:
            return None
    return chat.messages


def as_history(messages: Sequence[ChatMessage]) -> list[Json]:
    """What was said, with the result of each tool as a message of its own before the reply that rests on it."""
    history: list[Json] = []
    for message in messages:
        for number, call in enumerate(message.calls):
            name = f"call_{len(history)}_{number}"
            function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
            calls = [{"id": name, "type": "function", "function": function}]
            history.append({"role": "assistant", "content": None, "tool_calls": calls})
            history.append({"role": "tool", "tool_call_id": name, "content": call.result_text})
        if message.text:
            history.append({"role": message.role, "content": message.text})
    return history


def last_reply(messages: Sequence[ChatMessage]) -> ChatMessage | None:
    return messages[-1] if messages and messages[-1].role == "assistant" else None


def _items(value: Any) -> list[Any]:
    value = cells.structure(value) if isinstance(value, str) else value
    if isinstance(value, str):
        before, *parts = _SPEAKER.split(value)
        return [] if before.strip() else list(zip(parts[::2], parts[1::2], strict=True))
    return list(value) if isinstance(value, list | tuple) else []


def _speaker(item: Json) -> Any:
    return next(
        (item[name] for name in ("role", "speaker", "from", "author", "sender", "type") if item.get(name)), None
    )


def _role_and_fields(item: Any) -> tuple[str, Json]:
    if isinstance(item, BaseModel):
        item = item.model_dump()
    if isinstance(item, list | tuple) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return "", {}
    role, fields = _speaker(item), item.get("kwargs") or item.get("data") or item
    if role == "constructor":
        role = str(item.get("id", [""])[-1]).removesuffix("Chunk").removesuffix("Message")
    return (str(role).lower(), fields) if isinstance(fields, dict) else ("", {})


class _Chat:
    def __init__(self) -> None:
        self.messages: list[ChatMessage] = []
        self._waiting: list[tuple[Any, list[ToolCall], int]] = []  # the calls with no result yet: their ids and places

    def _reply(self) -> ChatMessage:
        if not last_reply(self.messages):
            self.messages.append(ChatMessage("assistant"))
        return self.messages[-1]

    def add(self, role: str, fields: Json) -> None:
        text = text_of(next((fields[name] for name in _TEXT_FIELDS if fields.get(name)), None)).strip()
        if role == "user":
            self.add_parts(fields)  # Anthropic and Gemini send results as the user's
            if text:
                self.messages.append(ChatMessage(role, text))
            return
        if text:
            self._reply().text = "\n\n".join(filter(None, (self._reply().text, text)))
        if (
            contexts := fields.get("retrieval_context")
            or fields.get("retrievalContext")
            or fields.get("retrieved_contexts")
        ):
            self._reply().contexts = [
                *(self._reply().contexts or ()),
                *([contexts] if isinstance(contexts, str) else contexts),
            ]
        listed = fields.get("tool_calls") or fields.get("tools_called") or fields.get("toolsCalled") or []
        for call in listed or filter(None, [fields.get("function_call")]):
            self.add_call(call)
        if not listed:  # LangChain lists again what Anthropic's blocks have
            self.add_parts(fields)

    def add_parts(self, fields: Json) -> None:
        parts = fields.get("content") or fields.get("parts")
        for part in parts if isinstance(parts, list) else ():
            if not isinstance(part, dict):
                continue
            if part.get("type") in _CALL_PARTS:
                self.add_call(part)
            elif part.get("type") in _RESULT_PARTS:
                self.add_result(part, part.get("content", part.get("response", part.get("result"))))
            elif call := part.get("function_call") or part.get("functionCall"):
                self.add_call(call)
            elif result := part.get("function_response") or part.get("functionResponse"):
                self.add_result(result, result.get("response"))

    def add_call(self, given: Any) -> None:
        call = read_call(given)
        self._reply().calls.append(call)
        if "result" not in call:
            name = (given.get("call_id") or given.get("id")) if isinstance(given, dict) else None
            self._waiting.append((name, self._reply().calls, len(self._reply().calls) - 1))

    def add_result(self, fields: Json, content: Any) -> None:
        """A result that names no call is that of the first that waits."""
        if content is None:
            return
        name = next((fields[key] for key in ("tool_call_id", "tool_use_id", "call_id", "id") if fields.get(key)), None)
        named = [entry for entry in self._waiting if entry[0] == name]
        for entry in (named or [entry for entry in self._waiting if not entry[0] or not name])[:1]:
            is_parts = isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content)
            _, calls, position = entry
            calls[position] = calls[position].replace(result=text_of(content) if is_parts else as_json(content))
            self._waiting = [other for other in self._waiting if other is not entry]
