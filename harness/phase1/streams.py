"""Replies that come as text and hold more than an answer: JSON, server-sent events, or a JSON object on each line."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from harness.errors import CaseError
from harness.formats.documents import first
from harness.phase1.outputs import CONTEXT_KEYS, ID_KEYS, RESPONSE_KEYS, as_text
from harness.records import Json

_FIELD = re.compile(r"(data|event|id|retry|):[ ]?(.*)")
_PIECE_KEYS = ("delta", "token", "chunk")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def unpacked(text: str) -> Any:
    """A function's text, or the response and contexts in it if it returned them as JSON."""
    parsed = _parsed(text) if text.lstrip().startswith("{") else None
    whole = isinstance(parsed, dict) and None not in (first(parsed, RESPONSE_KEYS), first(parsed, CONTEXT_KEYS))
    return parsed if whole else text


def plain(text: str) -> str:
    """A reply that is the answer itself. JSON that was cut short must not be scored, contexts and all."""
    if re.match(r'\s*\{\s*"\w+"\s*:', text):
        raise CaseError(f"The target's reply starts as JSON and cannot be read as that: {text[:40]}")
    return text


def stream_events(text: str) -> list[Any] | None:
    """The events of a stream, or None if the text is not one."""
    lines = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
    filled = [line for line in lines if line.strip()]
    if any(line.startswith("data:") for line in filled) and all(map(_FIELD.fullmatch, filled)):
        return _server_sent(lines)
    if len(filled) > 1 and all(line.startswith("{") for line in filled):
        objects = [_parsed(line) for line in filled]
        return None if None in objects else objects
    return None


def _server_sent(lines: list[str]) -> list[Any]:
    events: list[Any] = []
    name, data = "", list[str]()
    for line in (*lines, ""):
        if field := _FIELD.fullmatch(line):
            name = field[2] if field[1] == "event" else name
            data += [field[2]] if field[1] == "data" else []
            continue
        # Some servers leave out the empty line between events.
        each = [_parsed(part) for part in data if part != "[DONE]"]
        for text in data if all(isinstance(item, dict) for item in each) else ["\n".join(data)]:
            value = _parsed(text)
            value = value if isinstance(value, dict | list | str) else text
            if name == "error" or (name in CONTEXT_KEYS and not isinstance(value, dict)):
                events.append({name: value})
            elif text != "[DONE]" and not (name in ("done", "end", "ping", "status") and isinstance(value, str)):
                events.append(value)
        name, data = "", []
    return events


def _piece(event: Json) -> str:
    """The part of the answer in one event. One of another kind, such as a status, has none."""
    kind = str(event.get("type") or "")
    if re.search(r"source|context|doc|citation|tool|think|reason|status", kind):
        return ""
    choice = next(iter(event.get("choices") or ()), event)
    with suppress(CaseError):
        return as_text(piece if (piece := first(choice, _PIECE_KEYS)) is not None else choice)
    return ""


def joined(events: list[Any]) -> Json:
    """One result from a stream. Its events hold the answer piece by piece, or each time as far as it has got."""
    result: Json = {}
    pieces = []
    for event in events:
        if not isinstance(event, Mapping):
            pieces.append(event if isinstance(event, str) else "")
            continue
        kind = event.get("type")
        if kind in CONTEXT_KEYS or kind == "error":
            event = {kind: first(event, ("data", "content", "message")), **event}
        result |= {name: event[name] for name in (*CONTEXT_KEYS, *ID_KEYS, "usage", "error") if event.get(name)}
        pieces.append(_piece(dict(event)))
    pieces = [piece for piece in pieces if piece]
    if not pieces and not result.get("error"):
        raise CaseError("The target's stream holds no response. Set `response_path` to where an event has its text.")
    growing = len(pieces) > 1 and all(later.startswith(earlier) for earlier, later in pairwise(pieces))
    repeated = len(pieces) > 2 and "".join(pieces[:-1]).strip() == pieces[-1].strip()
    return result | {"response": pieces[-1] if growing or repeated else "".join(pieces)}
