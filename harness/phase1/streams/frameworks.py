"""The streams of Vercel's AI SDK, LangServe and LangGraph."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from harness.formats import blocks
from harness.phase1.outputs import CONTEXT_KEYS, RESPONSE_KEYS
from harness.phase1.streams.events import Event, Protocol
from harness.records import Json


class Vercel(Protocol):
    """Its stream of UI messages, and the numbered parts of version 4."""

    name = "vercel"
    _CALLS = ("tool-input-start", "tool-input-available", "tool-input-error", "9:", "b:")
    _SKIPPED = ("start", "start-step", "finish-step", "text-start", "text-end", "reasoning-start", "reasoning-delta",
                "reasoning-end", "source-url", "source-document", "file", "message-metadata", "tool-input-delta",
                "tool-output-error", "tool-output-denied", "tool-approval-request",
                "2:", "8:", "c:", "e:", "f:", "g:", "h:", "i:", "j:", "k:")  # fmt: skip

    @classmethod
    def is_spoken_in(cls, events: Sequence[Event]) -> bool:
        return any(
            event.kind in ("text-start", "text-delta", "start-step", "0:", "3:", *cls._CALLS) for event in events
        )

    @cached_property
    def _calls(self) -> dict[str, Json]:
        return {}

    def take(self, event: Event) -> bool:
        kind, fields = event.kind, event.fields
        if kind in ("text-delta", "0:"):
            self.say(event.data if kind == "0:" else fields["delta" if "delta" in fields else "textDelta"])
        elif kind in self._CALLS:
            if fields["toolCallId"] not in self._calls:
                self.blocks.append(self._calls.setdefault(fields["toolCallId"], {}))
            self._calls[fields["toolCallId"]] |= fields | {"type": "tool_call"}
        elif kind in ("tool-output-available", "a:") and fields["toolCallId"] in self._calls:
            self.blocks.append(fields | {"type": "tool_result"})
        elif kind in ("finish", "d:", "abort"):
            self.stop("cancelled" if kind == "abort" else fields.get("finishReason"))
        else:
            return kind in self._SKIPPED or kind.startswith("data-")
        return True


class LangServe(Protocol):
    """Its `/stream`: each chunk is text, a piece of a message, or some keys of a chain's or an agent's result."""

    name = "langserve"
    _SKIPPED_KEYS = ("input", "question", "chat_history", "messages", *CONTEXT_KEYS)

    @classmethod
    def is_spoken_in(cls, events: Sequence[Event]) -> bool:
        return any(event.name == "data" for event in events)

    def take(self, event: Event) -> bool:
        self.has_ended |= event.name == "end"
        if event.name != "data":
            return event.name in ("metadata", "end")
        if not isinstance(event.data, dict):
            self.say(event.data if isinstance(event.data, str) else event.text)
        elif "content" in event.data and "type" in event.data:
            self.say(event.data["content"])
            self.blocks += [call | {"type": "tool_call"} for call in _whole_calls(event.data)]
            if event.data.get("tool_call_chunks") and not _whole_calls(event.data):
                self.unknown("tool_call_chunks", has_text=False)
        else:
            for key, value in event.data.items():
                self._take_key(key, value)
        return True

    def _take_key(self, key: str, value: Any) -> None:
        if key in RESPONSE_KEYS:
            self.say(value["content"] if isinstance(value, dict) else value)
        elif key == "actions":
            self.blocks += [{"type": "tool_call", "name": item["tool"], "input": item["tool_input"]} for item in value]
        elif key == "steps":
            self.blocks += [{"type": "tool_result", "content": item["observation"]} for item in value]
        elif key not in self._SKIPPED_KEYS:
            self.unknown(key, has_text=blocks.has_text(value))

    def result(self) -> Json:
        """A chain shows only what it gives, so seeing no call says nothing."""
        return super().result() | {"hides_calls": True}


def _whole_calls(message: Json) -> list[Json]:
    """Those of a message that is no piece of a longer one."""
    return [] if message["type"].endswith("Chunk") else list(message.get("tool_calls") or ())


class LangGraph(Protocol):
    """The fullest of its modes counts: `values`, then `updates`, then `messages`. It has no event for its end."""

    name = "langgraph"
    _MODES = ("values", "updates", "messages", "messages/partial", "messages/complete")
    _SKIPPED = ("metadata", "messages/metadata", "end", "debug", "tasks", "checkpoints", "custom")

    @classmethod
    def is_spoken_in(cls, events: Sequence[Event]) -> bool:
        return any(event.name in cls._MODES for event in events)

    @cached_property
    def _by_mode(self) -> dict[str, list[Any]]:
        return {}

    def take(self, event: Event) -> bool:
        self.has_ended = True
        mode, _, subgraph = event.name.partition("|")
        if mode in self._MODES:
            name = "subgraphs" if subgraph and mode == "values" else mode.replace("/complete", "/partial")
            self._by_mode.setdefault(name, []).append(event.data)
        if mode == "messages" and "chunk_position" in (piece := event.data[0]) and "values" not in self._by_mode:
            self.has_ended = piece["chunk_position"] == "last" or bool(piece["response_metadata"].get("finish_reason"))
        return mode in (*self._MODES, *self._SKIPPED)

    def result(self) -> Json:
        modes = self._by_mode
        updates = (own for update in modes.get("updates", ()) for own in update.values())
        changes = [change for own in updates for change in _listed(own) if isinstance(change, dict)]
        state: Json
        if "values" in modes:
            state = next((item for item in reversed(modes["values"]) if item.keys() - {"__interrupt__"}), {})
        elif "updates" in modes:
            state = {name: value for change in changes for name, value in change.items()}
            state["messages"] = _messages_of(changes)
        elif "messages" in modes:
            state = {"messages": _joined([message for message, _ in modes["messages"]])}
        else:
            state = {
                "messages": list(
                    {item["id"]: item for own in modes.get("messages/partial", ()) for item in own}.values()
                )
            }
        unknown = [{"role": "assistant", "content": self.blocks}] if self.blocks else []
        messages = _with_calls_from(_messages_of([*modes.get("subgraphs", ()), *changes]), _messages_of([state]))
        return dict(self.fields | state) | {"messages": [*messages, *unknown]}


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _messages_of(states: list[Json]) -> list[Any]:
    return [message for state in states for message in _listed(state.get("messages") or [])]


def _with_calls_from(others: list[Any], messages: list[Any]) -> list[Any]:
    """A graph's last state may keep only the answer, so the calls of its steps and subgraphs are put before that."""

    def call_ids(message: Any) -> tuple[str, ...]:
        fields = message if isinstance(message, dict) else vars(message) if hasattr(message, "content") else {}
        made = tuple(f"call {call.get('id') or call}" for call in fields.get("tool_calls") or ())
        return (f"result {fields['tool_call_id']}",) if fields.get("tool_call_id") else made

    known = {name for message in messages for name in call_ids(message)}
    dropped = {ids: message for message in others if (ids := call_ids(message)) and not known.issuperset(ids)}
    steps = [message | {"content": ""} if message.get("tool_calls") else message for message in dropped.values()]
    return [*messages[:-1], *steps, *messages[-1:]] if messages[1:] else [*messages, *steps]


def _joined(pieces: list[Json]) -> list[Any]:
    from langchain_core.messages import AIMessageChunk

    messages: dict[Any, Any] = {}
    for position, piece in enumerate(pieces):
        if piece["type"] != "AIMessageChunk":
            messages[piece.get("id") or position] = piece
            continue
        chunk = AIMessageChunk(content=piece["content"], tool_call_chunks=piece.get("tool_call_chunks") or [])
        messages[piece.get("id")] = messages[piece.get("id")] + chunk if piece.get("id") in messages else chunk
    return list(messages.values())
