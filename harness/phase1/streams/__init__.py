"""A reply that comes as a stream. One protocol reads all of it, and an event that it does not list is unknown."""

from collections.abc import Callable, Sequence
from typing import Any

from harness.errors import CaseError
from harness.phase1.streams.events import Event, Protocol
from harness.phase1.streams.frameworks import LangGraph, LangServe, Vercel
from harness.phase1.streams.tokens import Snapshots, Tokens
from harness.phase1.streams.vendors import Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses
from harness.records import Json

_DECLARED = (OpenAiResponses, Anthropic, OpenAiChat, Gemini, Ollama, Vercel, LangGraph, LangServe)
PROTOCOLS: dict[str, type[Protocol]] = {kind.name: kind for kind in (*_DECLARED, Tokens, Snapshots)}


def result_of(events: Sequence[Event], named: str | None, pick: Callable[[Any], Json]) -> Json:
    """What a target would have returned at once. `pick` gives what the target's paths find in one event."""
    recognised = (kind for kind in _DECLARED if kind.is_spoken_in(events))
    protocol = (PROTOCOLS[named] if named else next(recognised, Tokens))(pick, is_chosen=bool(named))
    try:
        return protocol.read(events)
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        raise CaseError(
            f"The target's stream cannot be read as `{protocol.name}` ({type(error).__name__}: {error}). "
            "Name its protocol in `target.stream`."
        ) from error
