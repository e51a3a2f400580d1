"""A whole reply of a model's API or of an agent: where its messages are, and how it ended."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from harness.records import Json

log = logging.getLogger(__name__)
CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
# How OpenAI and Azure, Anthropic, Bedrock, Gemini and Vercel say that they kept a reply back.
WITHHELD = ("content_filter", "content-filter", "refusal", "guardrail_intervened", "content_filtered", "safety",
            "prohibited_content", "blocklist", "recitation", "spii")  # fmt: skip
FAILED = ("error", "failed", "cancelled", "malformed_function_call")
ASKS_FOR_TOOLS = ("tool_calls", "tool-calls", "tool_call", "tool_use", "function_call")
_STOP_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")


def _first_of(listed: Any) -> Mapping[str, Any]:
    return listed[0] if isinstance(listed, list) and listed and isinstance(listed[0], Mapping) else {}


def messages_in(reply: Mapping[str, Any]) -> list[Any] | None:
    """The messages of an agent's state, or of a reply of OpenAI, Anthropic, Bedrock, Gemini or Ollama."""
    output = reply.get("output")
    if isinstance(reply.get("messages"), list | tuple):
        return list(reply["messages"])
    if isinstance(output, list) and "type" in _first_of(output):
        return output
    message = (
        _first_of(reply.get("choices")).get("message")
        or _first_of(reply.get("candidates")).get("content")
        or (output.get("message") if isinstance(output, Mapping) else None)
        or (reply.get("message") if isinstance(reply.get("message"), Mapping) else None)
    )
    if isinstance(message, Mapping):
        return [{"role": "assistant", **{name: value for name, value in message.items() if value is not None}}]
    if reply.get("role") == "assistant" and isinstance(blocks := reply.get("content") or reply.get("parts"), list):
        return [{"role": "assistant", "content": blocks}]
    return None


def stop_reason(reply: Mapping[str, Any]) -> str:
    """Why a reply ended, in lower case, or nothing if it does not say."""
    if reply.get("object") == "response" and reply.get("status") in ("failed", "cancelled", "incomplete"):
        return str((reply.get("incomplete_details") or {}).get("reason") or reply["status"])
    places = (reply, _first_of(reply.get("choices")), _first_of(reply.get("candidates")))
    return next((str(place[key]).lower() for place in places for key in _STOP_KEYS if place.get(key)), "")


def ending(reason: str) -> Json:
    """The fields of a test case that a reason for stopping gives."""
    if reason in FAILED:
        return {"error": f"The reply ended with '{reason}'."}
    if reason in WITHHELD:
        return {"server_refusal": reason}
    return {"truncated": True} if reason in (*CUT_OFF, "incomplete") else {}


def warn_of_unread(exchanges: Iterable[Mapping[str, str] | None]) -> None:
    """Names what could not be read, from the `not_read` of each of some exchanges."""
    counts = Counter(pair for not_read in exchanges for pair in (not_read or {}).items())
    for (name, why), count in counts.most_common(5):
        log.warning("The %s of %d exchange(s) could not be read in full, since %s.", name, count, why)
