"""An application's own stream: plain text, or JSON with the text under a usual name or at `response_path`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from harness.errors import CaseError
from harness.formats.blocks import has_text
from harness.phase1.outputs import CONTEXT_KEYS, RESPONSE_KEYS, is_passages
from harness.phase1.streams.events import DONE, Event, Protocol
from harness.records import Json

_PIECE_KEYS = ("delta", "token", "chunk")
_OF_TEXT = ("", "message", "data", "final", "done", "end", "complete", *_PIECE_KEYS, *RESPONSE_KEYS)
_SKIPPED = ("start", "status", "progress", "metadata", "usage", "thinking", "thought", "reasoning", "citation",
            "citations", "source", "tool", "tool_call", "tool_result", "tool_start", "tool_end")  # fmt: skip


class Tokens(Protocol):
    """Each event has the next piece of the answer, unless all of them show that each has the answer so far."""

    name = "tokens"

    @cached_property
    def _pieces(self) -> list[tuple[str, str]]:
        """Each piece, after the kind of its event and its key."""
        return []

    def read(self, events: Sequence[Event]) -> Json:
        """If any token is plain text, then `20` and `[1]` are too."""
        self.has_ended = True
        tokens = [event for event in events if event.name in _OF_TEXT[:3] + _PIECE_KEYS and event.text != DONE]
        if any(isinstance(event.data, list | int | float) or event.data is None for event in tokens):
            if broken := next((event for event in tokens if event.data is None and event.text.startswith('{"')), None):
                raise CaseError(f"The target's stream was cut short, in: {broken.text[:60]}")
            events = [replace(e, data=e.text) if e.name in _OF_TEXT and not e.fields else e for e in events]
        return super().read(events)

    def take(self, event: Event) -> bool:
        kind = event.kind or str(event.fields.get("event") or "")
        if kind not in _OF_TEXT:
            return kind in _SKIPPED
        picked = self.pick(event.data)
        if isinstance(picked.get("response"), str):
            self._pieces.append((f"{kind} path", picked["response"]))
        elif isinstance(event.data, str):
            self._pieces.extend([] if kind in ("done", "end") else [(f"{kind} token", event.data)])
        elif "response" not in picked:
            return self._take_text(kind, event.fields)
        return True

    def _take_text(self, kind: str, fields: Json) -> bool:
        for key in (*_PIECE_KEYS, *RESPONSE_KEYS, "data"):
            if isinstance(value := fields.get(key), str):
                self._pieces.append((f"{kind} {key}", value))
                return True
            if isinstance(value, dict):
                for sources in filter(is_passages, map(value.get, CONTEXT_KEYS)):
                    self.add("retrieved_contexts", sources)
                return self._take_text(kind, value)
        # What is left is a status or a mark of the end, if it has no text under a name that we do not know.
        known = {"type", "event", "id", "status", "finish_reason", *CONTEXT_KEYS, *_SKIPPED}
        if not kind and any(has_text(value) for key, value in fields.items() if key not in known):
            self.unknown(", ".join(fields)[:60], has_text=True)
        return True

    def _text(self) -> str:
        pieces = [(source, text) for source, text in self._pieces if text]
        if not pieces:
            raise CaseError(
                "The target's stream holds no response. Set `response_path` to where an event has its text."
            )
        *earlier, (source, last) = pieces
        if earlier and source != earlier[-1][0] and last.strip() == "".join(text for _, text in earlier).strip():
            return last  # its last event repeats the whole
        texts = [text for _, text in pieces]
        grows = all(later.startswith(before) for before, later in pairwise(texts)) and texts[0] != last
        if self.is_chosen or not grows or source.rpartition(" ")[2] in _PIECE_KEYS:
            return "".join(texts)
        return last

    def result(self) -> Json:
        self.blocks.insert(0, self._text())
        return super().result() | {"hides_calls": True}


class Snapshots(Tokens):
    """Each event has the answer so far."""

    name = "snapshots"

    def _text(self) -> str:
        return next((text for _, text in reversed(self._pieces) if text), None) or super()._text()
