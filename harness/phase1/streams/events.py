"""The events of a stream, and what every protocol that reads them has."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from harness.errors import CaseError
from harness.formats import blocks, replies
from harness.phase1.outputs import CONTEXT_KEYS, ID_KEYS, is_passages
from harness.records import Json

DONE = "[DONE]"
_SERVER_SENT = re.compile(r"(?:data|event|id|retry|):.*")
_NUMBERED_PART = re.compile(r"([0-9a-k]):([\"\[{].*)")


@dataclass(frozen=True)
class Event:
    """`data` is `text` read as JSON, or None. `name` is empty where the stream gives none."""

    name: str
    text: str
    data: Any

    @property
    def fields(self) -> Json:
        return self.data if isinstance(self.data, dict) else {}

    @property
    def kind(self) -> str:
        return str(self.fields.get("type") or self.name)


def parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def events_in(text: str) -> list[Event] | None:
    """Reads server-sent events, a JSON object on each line, or Vercel's numbered parts. None for any other text."""
    text = text.removeprefix("\ufeff")
    lines = [line for line in re.split(r"[\r\n]+", text) if line.strip()]
    if any(line.startswith("data:") for line in lines) and all(map(_SERVER_SENT.fullmatch, lines)):
        return _server_sent(text)
    if len(lines) > 1 and all(line.startswith("{") for line in lines) and parsed(lines[0]) is not None:
        return [Event("", line, parsed(line)) for line in lines]
    parts = [part for line in lines if (part := _NUMBERED_PART.fullmatch(line))]
    if parts and len(parts) == len(lines):
        return [Event(f"{part[1]}:", part[2], parsed(part[2])) for part in parts]
    listed = parsed(text) if text.lstrip().startswith("[") else None  # as Gemini streams without `alt=sse`
    if listed and all(isinstance(item, dict) and "candidates" in item for item in listed):
        return [Event("", json.dumps(item), item) for item in listed]
    return None


def _server_sent(text: str) -> list[Event]:
    import httpx
    from httpx_sse import EventSource

    reply = httpx.Response(200, headers={"content-type": "text/event-stream"}, content=f"{text}\n\n".encode())
    events = []
    for sent in EventSource(reply).iter_sse():
        # Some servers leave out the empty line between events.
        lines = sent.data.split("\n")
        are_apart = all(line == DONE or isinstance(parsed(line), dict) for line in lines)
        name = "" if sent.event == "message" else sent.event
        events += [Event(name, data, parsed(data)) for data in (lines if are_apart else [sent.data]) if name or data]
    return events


class Protocol:
    """Gathers a stream's answer as the blocks of one message. A subclass takes each event that it lists."""

    name: ClassVar[str]

    def __init__(self, pick: Callable[[Any], Json], *, is_chosen: bool) -> None:
        self.pick, self.is_chosen = pick, is_chosen
        self.blocks: list[Any] = []
        self.fields: Json = {}
        self.has_ended = False

    @classmethod
    def is_spoken_in(cls, events: Sequence[Event]) -> bool:
        return False

    def take(self, event: Event) -> bool:
        """False for an event that the protocol does not have."""
        raise NotImplementedError

    def read(self, events: Sequence[Event]) -> Json:
        for event in events:
            if event.text == DONE:
                self.has_ended = True
            elif error := _error_in(event):
                return {"error": error}
            elif not any([self.note_sources(event), self.take(event), _is_heartbeat(event)]):
                said = event.text if event.data is None else event.data
                self.unknown(event.kind or ", ".join(event.fields)[:60] or "text", has_text=_holds_text(said))
        if not self.has_ended:
            self.cut_short(events)
        return self.result()

    def cut_short(self, events: Sequence[Event]) -> None:
        raise CaseError(f"The target's stream stopped before the end that `{self.name}` has, so it was cut short.")

    def result(self) -> Json:
        return self.fields | {"messages": [{"role": "assistant", "content": self.blocks}]}

    def say(self, text: Any) -> None:
        if not isinstance(text, str):
            self.blocks += text or ()
        elif self.blocks and isinstance(self.blocks[-1], str):
            self.blocks[-1] += text
        else:
            self.blocks.append(text)

    def unknown(self, kind: str, *, has_text: bool) -> None:
        self.blocks.append(blocks.unknown(kind, has_text=has_text))

    def gap(self, why: str, *, has_text: bool = False) -> None:
        self.blocks.append({"type": "unknown", "why": why, "has_text": has_text})

    def stop(self, reason: Any) -> None:
        self.has_ended = True
        self.fields |= replies.ending(str(reason or "").lower())

    def add(self, name: str, items: Any) -> None:
        """Sources may come in several events, or all of them in each."""
        known = self.fields.setdefault(name, [])
        known += [item for item in (items if isinstance(items, list) else [items]) if item not in known]

    def note_sources(self, event: Event) -> bool:
        """Notes the contexts that an application adds to any protocol. True if the event is there for nothing else."""
        found = {name: value for name, value in self.pick(event.data).items() if name != "response"}
        is_only_sources = event.kind.removeprefix("data-") in CONTEXT_KEYS
        given = [event.fields.get(name) for name in CONTEXT_KEYS]
        if is_only_sources and not any(given):
            given = [event.fields.get(name) for name in ("data", "content")] if event.fields else [event.data]
        if contexts := [item for item in given if is_passages(item)]:
            found.setdefault("retrieved_contexts", contexts[0])
        for ids in filter(None, map(event.fields.get, ID_KEYS)):
            found.setdefault("retrieved_context_ids", ids)
        for name, items in found.items():
            self.add(name, items)
        if isinstance(usage := event.fields.get("usage"), dict):
            self.fields["usage"] = self.fields.get("usage", {}) | usage
        others = event.fields.keys() - {*CONTEXT_KEYS, *ID_KEYS, "usage"}
        return is_only_sources or bool(event.fields and not others)


def _error_in(event: Event) -> Any:
    if event.kind in ("error", "3:"):
        fields = event.fields
        return fields.get("error") or fields.get("errorText") or fields.get("message") or event.text or "it failed"
    return event.fields.get("error")


def _holds_text(data: Any) -> bool:
    """Whether an event that we do not know has a text that may belong to the answer, at any depth."""
    inner = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return blocks.has_text(data) or any(_holds_text(item) for item in inner if isinstance(item, dict | list))


def _is_heartbeat(event: Event) -> bool:
    return event.kind in ("ping", "keepalive", "heartbeat")
