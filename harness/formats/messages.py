"""The one reader of chat messages, whichever vendor or framework wrote them. What it cannot read stays unknown."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from harness.formats import blocks
from harness.formats.loading import cells
from harness.formats.replies import ASKS_FOR_TOOLS
from harness.records import Json, ToolCall
from harness.records.conversations import text_of
from harness.records.exchange import as_json, read_call

_ROLES = dict.fromkeys(("user", "human", "customer"), "user") | dict.fromkeys(
    ("assistant", "ai", "model", "bot", "agent", "gpt"), "assistant"
)
_ROLES |= {"request": "user", "response": "assistant", "aimessagechunk": "assistant"}  # pydantic-ai's and LangChain's
_RESULT_ROLES = ("tool", "function")
_SILENT_ROLES = ("system", "developer")
_TEXT_FIELDS = ("parts", "content", "text", "value")
_CALL_FIELDS = ("tool_calls", "toolCalls", "tools_called", "toolsCalled", "toolInvocations", "invalid_tool_calls")
_CONTEXT_FIELDS = ("retrieval_context", "retrievalContext", "retrieved_contexts")
# An assistant's message may have these lists and objects too. Any other may hold a call.
_SKIPPED_FIELDS = ("usage", "usage_metadata", "response_metadata", "metadata", "additional_kwargs",
                   "annotations", "audio", "reasoning", "reasoning_details", "thinking_blocks", "images", "context",
                   "tool_call_chunks", "provider_details", "provider_specific_fields", "providerOptions", "sources",
                   "citations", "author", "additional_metadata")  # fmt: skip
_LABELS = ("role", "type", "kind", "id", "name", "status", "model", "finish_reason", "timestamp", "createdAt",
           "reasoning", "reasoning_content", "thinking", "speaker", "from", "author", "sender")  # fmt: skip
_KNOWN_FIELDS = {*_TEXT_FIELDS, *_CALL_FIELDS, "function_call", *_CONTEXT_FIELDS, *_SKIPPED_FIELDS}
_SPEAKER = re.compile(rf"(?im)^[ \t]*({'|'.join(list(_ROLES)[:-3])})[ \t]*:[ \t]*")


@dataclass
class ChatMessage:
    """What the user said, or all that the assistant did before the user spoke again."""

    role: str
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    contexts: list[Any] | None = None
    not_read: dict[str, str] = field(default_factory=dict)

    def fields(self, *, knows_calls: bool) -> Json:
        """A reply as the fields of a test case. `knows_calls` says whether having no call means that none was made."""
        fields: Json = {"response": self.text}
        if self.contexts is not None:
            fields["retrieved_contexts"] = self.contexts
        if self.not_read:
            return fields | {"tool_calls": None, "not_read": self.not_read}
        return fields | ({"tool_calls": self.calls} if knows_calls or self.calls else {})


def read_messages(value: Any) -> list[ChatMessage] | None:
    """The messages in a list of any usual kind, or in lines such as `User: ...`. None for a value that is neither.

    Consecutive messages of the assistant are one reply, and each tool's result is put with its call.
    """
    chat, is_chat = _Chat(), False
    for item in _items(value):
        role, fields = _role_and_fields(item)
        is_chat |= role in (*_ROLES, *_RESULT_ROLES, *_SILENT_ROLES)
        if role in _ROLES:
            chat.add(_ROLES[role], fields)
        elif role in _RESULT_ROLES:
            chat.add_results(fields)
        elif role not in _SILENT_ROLES:  # OpenAI's Responses API lists calls beside the messages
            found = blocks.standard(fields | {"type": role or "message"})
            is_chat |= any(block["type"] == "tool_call" for block in found)
            chat.add_blocks(found, is_assistants=True)
    return chat.messages if is_chat else None


def reply_to(question: str, messages: Sequence[ChatMessage], asked_before: int = 0) -> ChatMessage:
    """All that the assistant did after a question, also where a framework spoke as the user in between.

    `asked_before` counts the user's messages in the history, which the list may repeat.
    """
    asking = [index for index, message in enumerate(messages) if message.role == "user"]
    own = [index for index in asking if messages[index].text == question.strip()]
    own = own[-1:] or asking[asked_before : asked_before + 1]
    replies = [message for message in messages[own[0] if own else 0 :] if message.role == "assistant"]
    return ChatMessage(
        "assistant",
        next((reply.text for reply in reversed(replies) if reply.text), ""),
        [call for reply in replies for call in reply.calls],
        replies[-1].contexts if replies else None,
        {name: why for reply in replies for name, why in reply.not_read.items()},
    )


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
        (item[name] for name in ("role", "speaker", "from", "author", "sender", "type", "kind") if item.get(name)), None
    )


def _role_and_fields(item: Any) -> tuple[str, Json]:
    if not isinstance(item, dict | str):
        item = to_jsonable_python(item, fallback=lambda other: getattr(other, "__dict__", str(other)), bytes_mode="hex")
    if isinstance(item, list | tuple) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return "", {}
    role, fields = _speaker(item), item.get("kwargs") or item.get("data") or item
    if role == "constructor":
        role = str(item.get("id", [""])[-1]).removesuffix("Chunk").removesuffix("Message")
    return (str(role).lower(), fields) if isinstance(fields, dict) else ("", {})


def _blocks_of(fields: Json) -> list[Json]:
    content: Any = next((fields[name] for name in _TEXT_FIELDS if fields.get(name)), [])
    listed = content if isinstance(content, list | tuple) else [content if isinstance(content, dict) else str(content)]
    return [block for item in listed for block in blocks.standard(item)]


def _text_in(found: list[Json]) -> str:
    return "\n".join(block["text"] for block in found if block["type"] == "text" and block["text"]).strip()


class _Chat:
    def __init__(self) -> None:
        self.messages: list[ChatMessage] = []
        self._waiting: list[tuple[Any, list[ToolCall], int]] = []  # the calls with no result yet: their ids and places

    def _reply(self) -> ChatMessage:
        if not last_reply(self.messages):
            self.messages.append(ChatMessage("assistant"))
        return self.messages[-1]

    def add(self, role: str, fields: Json) -> None:
        found = _blocks_of(fields)
        if role == "user":
            self.add_blocks(found, is_assistants=False)  # Anthropic and Gemini send results as the user's
            if text := _text_in(found):
                self.messages.append(ChatMessage(role, text))
            return
        if text := _text_in(found):
            self._reply().text = "\n\n".join(filter(None, (self._reply().text, text)))
        for contexts in filter(None, map(fields.get, _CONTEXT_FIELDS)):
            given = [contexts] if isinstance(contexts, str) else contexts
            self._reply().contexts = [*(self._reply().contexts or ()), *given]
        listed = [call for name in _CALL_FIELDS for call in fields.get(name) or ()]
        older = fields.get("additional_kwargs") or {}
        listed = listed or older.get("tool_calls") or [fields.get("function_call") or older.get("function_call")]
        # LangChain lists again the calls that Anthropic's blocks have.
        ids = [blocks.id_of(call) for call in listed if isinstance(call, dict)]
        for call in filter(None, listed):
            self.add_call(call)
        found = [block for block in found if block["type"] != "tool_call" or blocks.id_of(block) not in ids]
        others = (name for name, value in fields.items() if value and isinstance(value, list | dict))
        if (
            not found and not any(listed) and not any(map(fields.get, _TEXT_FIELDS))
        ):  # then its text may stand under a name that we do not know
            texts = (name for name, value in fields.items() if value and isinstance(value, str))
            found += [blocks.unknown(name, has_text=True) for name in texts if name not in _LABELS]
        found += [blocks.unknown(name, has_text=False) for name in others if name not in _KNOWN_FIELDS]
        self.add_blocks(found, is_assistants=True)
        if fields.get("finish_reason") in ASKS_FOR_TOOLS and not self._reply().calls:
            self._reply().not_read["tool_calls"] = "it ends by asking for a tool, and does not show the call"

    def add_results(self, fields: Json) -> None:
        """A tool's message has one result, or a block for each."""
        parts = fields.get("content") or fields.get("parts")
        found = _blocks_of(fields) if isinstance(parts, list) else []
        if any(block["type"] == "tool_result" for block in found):
            self.add_blocks(found, is_assistants=False)
        else:
            self.add_result(fields, fields.get("content", fields.get("output")))

    def add_blocks(self, found: list[Json], *, is_assistants: bool) -> None:
        for block in found:
            if block["type"] == "tool_call":
                self.add_call(block)
            elif block["type"] == "tool_result":
                self.add_result(block, block["content"])
            elif block["type"] == "unknown" and is_assistants:
                names = ["tool_calls", "response"] if block["has_text"] else ["tool_calls"]
                self._reply().not_read |= {name: str(block["why"]) for name in names}

    def add_call(self, given: Any) -> None:
        call = read_call(given)
        self._reply().calls.append(call)
        if "result" not in call:
            name = blocks.id_of(given) if isinstance(given, dict) else None
            self._waiting.append((name, self._reply().calls, len(self._reply().calls) - 1))

    def add_result(self, fields: Json, content: Any) -> None:
        """A result that names no call is that of the first that waits."""
        if content is None:
            return
        if not any(message.calls for message in self.messages):
            self._reply().not_read["tool_calls"] = "it has a tool's result, and not the call"
        name = blocks.id_of(fields)
        named = [entry for entry in self._waiting if entry[0] == name]
        for entry in (named or [entry for entry in self._waiting if not entry[0] or not name])[:1]:
            is_parts = isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content)
            _, calls, position = entry
            calls[position] = calls[position].replace(result=text_of(content) if is_parts else as_json(content))
            self._waiting = [other for other in self._waiting if other is not entry]
