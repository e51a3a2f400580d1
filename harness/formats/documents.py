"""A retrieved document as applications and stores give it: a string, a LangChain document or a dict."""

from collections.abc import Mapping
from typing import Any

from harness.config import secrets
from harness.errors import CaseError


def first(values: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((values[name] for name in names if values.get(name) is not None), None)


def clean(text: str) -> str:
    return secrets.scrub_keys(text.encode(errors="replace").decode())


def context_text(item: Any) -> str:
    text = (
        first(item, ("page_content", "text", "content"))
        if isinstance(item, Mapping)
        else getattr(item, "page_content", item)
    )
    if not isinstance(text, str):
        raise CaseError(f"A context must be text, a Document or a dict with `text`, not {clean(str(item))[:80]}.")
    return clean(text)


def context_id(item: Any) -> str | None:
    fields = item if isinstance(item, Mapping) else {name: getattr(item, name, None) for name in ("id", "metadata")}
    # A vector store makes up a document's own id, so what the user put into its metadata comes first.
    identifier = first(fields.get("metadata") or {}, ("id", "source"))
    identifier = first(fields, ("id", "source")) if identifier is None else identifier
    return None if identifier is None else clean(str(identifier))
