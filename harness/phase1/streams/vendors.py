"""The streams of OpenAI, Anthropic, Gemini and Ollama."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from harness.formats import blocks, replies
from harness.formats.blocks import has_text
from harness.phase1.streams.events import Event, Protocol, parsed
from harness.records import Json

_CALL_NOT_SHOWN = "its stream tells of a call, and does not show it"


class OpenAiChat(Protocol):
    name = "openai-chat"
    _SKIPPED = ("role", "reasoning", "reasoning_content", "reasoning_details", "annotations", "audio", "context")

    @classmethod
    def is_spoken_in(cls, events: Sequence[Event]) -> bool:
        return any("choices" in event.fields for event in events)

    @cached_property
    def _calls(self) -> dict[Any, Json]:
        return {}

    def take(self, event: Event) -> bool:
        if "choices" not in event.fields:
            return False
        for choice in (choice for choice in event.fields["choices"] if not choice.get("index")):
            delta = choice.get("delta") or choice.get("message") or {}
            self.say(delta.get("content") or delta.get("refusal") or choice.get("text") or "")
            legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
            for part in delta.get("tool_calls") or legacy:
                self._extend_call(part)
            for key in delta.keys() - {"content", "refusal", "tool_calls", "function_call", *self._SKIPPED}:
                if delta[key]:
                    self.unknown(key, has_text=blocks.has_text(delta[key]))
            if reason := choice.get("finish_reason"):
                if reason in replies.ASKS_FOR_TOOLS and not self._calls:
                    self.gap(_CALL_NOT_SHOWN)
                self._calls.clear()
                self.stop(reason)
        return True

    def cut_short(self, events: Sequence[Event]) -> None:
        """A server that never writes `finish_reason` may just have no mark for its end."""
        if any("finish_reason" in choice for event in events for choice in event.fields.get("choices", ())):
            super().cut_short(events)
        self.gap("its stream ends with neither a finish_reason nor [DONE]", has_text=True)

    def _extend_call(self, part: Json) -> None:
        """A call's later parts have only its index. An agent's next round starts at 0 again, with a new id."""
        function, index = part.get("function") or part.get("custom") or {}, part.get("index", 0)
        call = self._calls.get(index)
        if call is None or (part.get("id") or call["id"]) != call["id"]:
            call = self._calls[index] = {"type": "tool_call", "id": part.get("id"), "arguments": ""}
            self.blocks.append(call)
        call["name"] = function.get("name") or call.get("name")
        call["arguments"] += function.get("arguments") or function.get("input") or ""


class OpenAiResponses(Protocol):
    name = "openai-responses"
    _TEXT = ("output_text.delta", "refusal.delta")
    _SKIPPED = ("created", "in_progress", "queued", "content_part", "output_text", "refusal", "reasoning_text",
                "reasoning_summary_part", "reasoning_summary_text", "mcp_list_tools")  # fmt: skip
    # These tell of the progress of a call, which then comes whole as an item.
    _OF_CALLS = ("function_call_arguments", "custom_tool_call_input", "file_search_call", "web_search_call", "mcp_call",
                 "mcp_call_arguments", "code_interpreter_call", "code_interpreter_call_code")  # fmt: skip

    @classmethod
    def is_spoken_in(cls, events: Sequence[Event]) -> bool:
        return any(event.kind.startswith("response.") for event in events)

    @cached_property
    def _open_items(self) -> set[Any]:
        return set()

    def take(self, event: Event) -> bool:
        kind, fields = event.kind.removeprefix("response."), event.fields
        item = fields.get("item") or {}
        if kind in self._TEXT:
            self.say(fields["delta"])
        elif kind == "output_item.done":
            self._open_items.difference_update({item.get("id"), None})
            self.blocks += [] if item["type"] == "message" else [item]
        elif kind == "output_item.added":
            self._open_items.update([] if item["type"] in ("message", "reasoning") else [item.get("id")])
        elif kind.partition(".")[0] in self._OF_CALLS:
            self._open_items.add(fields.get("item_id"))
        elif kind in ("completed", "incomplete", "failed"):
            self._finish((fields.get("response") or {}) | {"object": "response", "status": kind})
        else:
            return kind.partition(".")[0] in self._SKIPPED
        return True

    def _finish(self, response: Json) -> None:
        self.stop(replies.stop_reason(response))
        self.fields |= {name: response[name] for name in ("error", "usage") if response.get(name)}
        seen = [block.get("id") for block in self.blocks if isinstance(block, dict)]
        has_text = any(isinstance(block, str) for block in self.blocks)
        for item in response.get("output") or ():
            self._open_items.discard(item.get("id"))
            if item["type"] == "message":
                self.say([] if has_text else item["content"])
            elif item.get("id") not in seen:
                self.blocks.append(item)
        if self._open_items:
            self.gap(_CALL_NOT_SHOWN)


class Anthropic(Protocol):
    name = "anthropic"
    _SKIPPED_DELTAS = ("thinking_delta", "signature_delta", "citations_delta")

    @classmethod
    def is_spoken_in(cls, events: Sequence[Event]) -> bool:
        return any(event.kind in ("content_block_start", "content_block_delta") for event in events)

    @cached_property
    def _arguments(self) -> dict[int, str]:
        return defaultdict(str)

    def take(self, event: Event) -> bool:
        fields, delta = event.fields, event.fields.get("delta") or {}
        if event.kind == "message_start":
            self.has_ended = False
            self.fields["usage"] = (fields.get("message") or {}).get("usage") or {}
        elif event.kind == "content_block_start":
            block = fields["content_block"]
            self.say(block.get("text", "") if block["type"] == "text" else [dict(block)])
        elif event.kind == "content_block_delta":
            return self._extend(delta)
        elif event.kind == "message_delta":
            has_call = any(isinstance(block, dict) and "name" in block for block in self.blocks)
            if delta.get("stop_reason") in replies.ASKS_FOR_TOOLS and not has_call:
                self.gap(_CALL_NOT_SHOWN)
            self.stop(delta.get("stop_reason"))
        elif event.kind == "message_stop":
            self.has_ended = True
        else:
            return event.kind == "content_block_stop"
        return True

    def _extend(self, delta: Json) -> bool:
        if delta.get("type") == "text_delta":
            self.say(delta["text"])
        elif delta.get("type") == "input_json_delta" and self.blocks and isinstance(self.blocks[-1], dict):
            self._arguments[len(self.blocks) - 1] += delta["partial_json"]
        else:
            return delta.get("type") in self._SKIPPED_DELTAS
        return True

    def result(self) -> Json:
        for position, text in self._arguments.items():
            self.blocks[position]["input"] = parsed(text) or ({"input": text} if text.strip("{} ") else {})
        return super().result()


class Gemini(Protocol):
    name = "gemini"
    _OF_A_CANDIDATE = ("content", "safetyRatings", "citationMetadata", "logprobsResult")

    @classmethod
    def is_spoken_in(cls, events: Sequence[Event]) -> bool:
        return any(event.fields.keys() & {"candidates", "promptFeedback"} for event in events)

    def take(self, event: Event) -> bool:
        fields = event.fields
        for candidate in (fields.get("candidates") or [])[:1]:
            for key, value in candidate.items():
                if value and isinstance(value, dict | list) and key not in self._OF_A_CANDIDATE:
                    self.unknown(key, has_text=has_text(value))
            for part in (candidate.get("content") or {}).get("parts") or ():
                self.say(part["text"] if list(part) == ["text"] else [part])
        if (fields.get("promptFeedback") or {}).get("blockReason"):
            self.stop("safety")
        if reason := replies.stop_reason(fields):
            self.stop(reason)
        if usage := fields.get("usageMetadata"):
            counts = {"input_tokens": "promptTokenCount", "output_tokens": "candidatesTokenCount"}
            self.fields["usage"] = {ours: usage.get(name) for ours, name in counts.items()}
        return bool(fields.keys() & {"candidates", "promptFeedback", "usageMetadata"})


class Ollama(Protocol):
    name = "ollama"

    @classmethod
    def is_spoken_in(cls, events: Sequence[Event]) -> bool:
        return any({"model", "done"} <= event.fields.keys() or _is_ollama_chat(event.fields) for event in events)

    def take(self, event: Event) -> bool:
        fields = event.fields
        if "done" not in fields:
            return False
        message = fields.get("message") or {}
        self.say(message.get("content") or fields.get("response") or "")
        self.blocks += [call | {"type": "tool_call"} for call in message.get("tool_calls") or ()]
        for key in message.keys() - {"role", "content", "thinking", "tool_calls", "images"}:
            self.unknown(key, has_text=isinstance(message[key], str))
        if fields["done"]:
            self.stop(fields.get("done_reason"))
            self.fields["usage"] = {
                "input_tokens": fields.get("prompt_eval_count"),
                "output_tokens": fields.get("eval_count"),
            }
        return True


def _is_ollama_chat(fields: Json) -> bool:
    return "done" in fields and isinstance(fields.get("message"), dict)
