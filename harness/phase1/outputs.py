"""What an application is given, and what it gives back."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from harness.config import secrets
from harness.errors import CaseError
from harness.records import Record, Usage

_RESPONSE_KEYS = ("response", "answer", "output", "actual_output", "result", "text", "content")
_CONTEXT_KEYS = (
    "retrieved_contexts",
    "contexts",
    "retrieval_context",
    "context",
    "source_documents",
    "documents",
    "sources",
)
_ID_KEYS = ("retrieved_context_ids", "context_ids")


@dataclass(frozen=True)
class Request:
    """All that an application sees of a golden. No expectation is in here."""

    user_input: str
    data: Any = None
    prompt: str = ""
    seed: int = 0


class Output(Record):
    """The fields that an application adds to a test case."""

    response: str | None = None
    retrieved_contexts: list[str] | None = None
    retrieved_context_ids: list[str] | None = None
    latency_s: float | None = None
    usage: Usage | None = None
    error: str | None = None
    truncated: bool = False


def _first(values: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((values[name] for name in names if values.get(name) is not None), None)


def _clean(text: str) -> str:
    return secrets.scrub(text.encode(errors="replace").decode())


def context_text(item: Any) -> str:
    """The text of a string, a LangChain document or a dict."""
    text = (
        _first(item, ("page_content", "text", "content"))
        if isinstance(item, Mapping)
        else getattr(item, "page_content", item)
    )
    if not isinstance(text, str):
        raise CaseError(f"A context must be text, a Document or a dict with `text`, not {_clean(str(item))[:80]}.")
    return _clean(text)


def context_id(item: Any) -> str | None:
    fields = item if isinstance(item, Mapping) else {name: getattr(item, name, None) for name in ("id", "metadata")}
    # A vector store makes up a document's own id, so what the user put into its metadata comes first.
    found = _first(fields.get("metadata") or {}, ("id", "source"))
    found = _first(fields, ("id", "source")) if found is None else found
    return None if found is None else _clean(str(found))


def output_of(result: Any) -> Output:
    """Reads a string, a message, a `(response, contexts)` pair or a dict."""
    if isinstance(result, tuple | list) and len(result) == 2:
        result = {"response": result[0], "contexts": result[1]}
    elif isinstance(result, BaseModel) and hasattr(result, "usage_metadata"):  # a LangChain message
        result = {"response": result, "usage": result.usage_metadata}
    elif isinstance(result, BaseModel):
        result = dict(result)
    elif not isinstance(result, Mapping):
        result = {"response": result}
    elif result.get("messages") and _first(result, _RESPONSE_KEYS) is None:  # an agent's state
        result = {**result, "response": result["messages"][-1]}
    contexts = _first(result, _CONTEXT_KEYS)
    contexts = None if contexts is None else [contexts] if isinstance(contexts, str) else list(contexts)
    ids = _first(result, _ID_KEYS) or [context_id(item) for item in contexts or ()]
    return Output(
        response=_response(result, has_contexts=contexts is not None),
        retrieved_contexts=None if contexts is None else [context_text(item) for item in contexts],
        retrieved_context_ids=[_clean(str(item)) for item in ids] if ids and None not in ids else None,
        usage=_usage(result.get("usage")),
    )


def _response(result: Mapping[str, Any], *, has_contexts: bool) -> str:
    response = _first(result, _RESPONSE_KEYS)
    if response is None and (has_contexts or not result or any(name in result for name in (*_RESPONSE_KEYS, "error"))):
        detail = f" It said: {_clean(str(result['error']))[:200]}" if result.get("error") else ""
        raise CaseError(f"The target gave no response. Return text, a pair, or a dict with `response`.{detail}")
    if hasattr(response, "content") and hasattr(response, "text"):
        response = str(response.text)
    # A dict with none of our keys is a structured result.
    value = dict(result) if response is None else response
    try:
        return _clean(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    except TypeError as error:
        raise CaseError(f"The target's response is neither text nor JSON: {error}.") from error


def _usage(counts: Any) -> Usage | None:
    if not isinstance(counts, Mapping):
        return None
    return Usage(
        input_tokens=_first(counts, ("input_tokens", "prompt_tokens")),
        output_tokens=_first(counts, ("output_tokens", "completion_tokens")),
        cost=counts.get("cost"),
    )
