"""The blocks of a message, as LangChain's standard ones: `text`, `tool_call` and `tool_result`.

A block is one of those, is of a kind that is listed here as saying and doing nothing, or is `unknown`.
"""

from contextlib import suppress
from typing import Any

from harness.records import Json

_TEXTS = ("text", "output_text", "input_text", "refusal", "user-prompt")
_CALLS = ("tool_use", "tool_call", "tool-call", "function_call", "custom_tool_call", "server_tool_call",
          "builtin-tool-call", "invalid_tool_call")  # fmt: skip
_RESULTS = ("tool_result", "tool-result", "tool_call_response", "function_call_output", "custom_tool_call_output",
            "server_tool_result", "tool-return", "builtin-tool-return", "retry-prompt")  # fmt: skip
_SKIPPED = ("thinking", "redacted_thinking", "reasoning", "reasoning_content", "image", "image_url", "input_image",
            "audio", "input_audio", "video", "file", "input_file", "document", "search_result", "step-start", "source",
            "source-url", "source-document", "system-prompt", "mcp_list_tools", "blob", "uri",
            "tool-approval-request", "tool-approval-response")  # fmt: skip
# Bedrock and Gemini name a block's kind by its one key.
_BY_KEY = {
    **dict.fromkeys(("toolUse", "functionCall", "function_call"), "tool_call"),
    **dict.fromkeys(("toolResult", "functionResponse", "function_response"), "tool_result"),
}
_SKIPPED_KEYS = {"thought", "thoughtSignature", "thought_signature", "reasoningContent", "cachePoint", "image",
                 "document", "inlineData", "inline_data", "fileData", "file_data"}  # fmt: skip
_ID_KEYS = ("tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id", "id")
_RESULT_KEYS = ("content", "output", "result", "response")
_PROVIDERS = ("anthropic", "openai", "google_genai", "bedrock_converse")


def id_of(block: Json) -> Any:
    return next((block[key] for key in _ID_KEYS if block.get(key)), None)


def standard(block: Any) -> list[Json]:
    if isinstance(block, str):
        return [{"type": "text", "text": block}]
    if not isinstance(block, dict):
        return [unknown(type(block).__name__, has_text=False)]
    block = {name: value for name, value in block.items() if value is not None}
    kind = block.get("type") or block.get("part_kind")
    if not isinstance(kind, str):
        return _by_key(block)
    if kind == "unknown" and block.keys() >= {"why", "has_text"}:  # from a stream
        return [block]
    if kind in _TEXTS:
        said = next((block[key] for key in ("text", "content", "refusal") if key in block), "")
        said = said.get("value") if isinstance(said, dict) else said  # as OpenAI's assistants have it
        return [part for item in (said if isinstance(said, list) else [said]) for part in standard(item)]
    if kind in _CALLS:
        return [block | {"type": "tool_call"}]
    if kind in _RESULTS:
        return [_result(block)]
    if kind in _SKIPPED or kind.startswith("data-"):
        return []
    if kind == "tool-invocation" and isinstance(block.get("toolInvocation"), dict):  # Vercel's, up to version 4
        return [block["toolInvocation"] | {"type": "tool_call"}]
    if "toolCallId" in block and (kind == "dynamic-tool" or kind.startswith("tool-")):
        return [{"name": block.get("toolName") or kind.removeprefix("tool-")} | block | {"type": "tool_call"}]
    return _by_langchain(block) or [unknown(kind, has_text=has_text(block))]


def _by_key(block: Json) -> list[Json]:
    if block.get("thought"):
        return []
    blocks = []
    for key in (key for key in block if key not in _SKIPPED_KEYS):
        if key == "text":
            blocks += standard(block[key])
        elif key in _BY_KEY and isinstance(block[key], dict):
            blocks += standard(block[key] | {"type": _BY_KEY[key]})
        else:
            blocks.append(unknown(key, has_text=has_text(block[key])))
    return blocks


def _result(block: Json) -> Json:
    content = next((block[key] for key in _RESULT_KEYS if key in block), None)
    if isinstance(content, dict) and content.keys() == {"type", "value"}:  # as Vercel wraps it
        content = content["value"]
    return {"type": "tool_result", "id": id_of(block), "content": content}


def _by_langchain(block: Json) -> list[Json]:
    """The vendors' own tools, such as web search, file search and MCP. Empty if no translator knows the block."""
    from langchain_core.messages import AIMessage

    for provider in _PROVIDERS:
        with suppress(KeyError, TypeError, ValueError, AttributeError):
            found: list[Any] = AIMessage([block], response_metadata={"model_provider": provider}).content_blocks
            if found and all(item["type"] in (*_CALLS, *_RESULTS) for item in found):
                # An MCP call has the name of its tool among its extras.
                named = ({"name": name} if (name := item.get("extras", {}).get("tool_name")) else {} for item in found)
                return [part for item, own in zip(found, named, strict=True) for part in standard(item | own)]
    return []


def unknown(kind: str, *, has_text: bool) -> Json:
    return {"type": "unknown", "why": f"it has a part of the unknown kind '{kind}'", "has_text": has_text}


def has_text(content: Any, depth: int = 4) -> bool:
    """Whether something that we cannot read may hold a part of the answer."""
    if isinstance(content, list):
        return bool(depth) and any(has_text(item, depth - 1) for item in content)
    if isinstance(content, dict):
        keys = (
            "text",
            "content",
            "parts",
            "delta",
            "token",
            "chunk",
            "answer",
            "message",
            "messages",
            "data",
            "choices",
        )
        has_sentence = any(
            isinstance(value, str) and " " in value.strip() and value[0] not in "{[" for value in content.values()
        )
        return has_sentence or (bool(depth) and any(has_text(content.get(key), depth - 1) for key in keys))
    return isinstance(content, str) and bool(content.strip())
