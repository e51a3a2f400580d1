"""A hosted chat model, through LangChain."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.config import Endpoint, Requests, secrets
from harness.formats import replies
from harness.models.context_window import PADDING, ContextWindow
from harness.models.dialects import FORMATS, Dialect, Messages, Wanted, dialect_of
from harness.models.endpoints import server_name
from harness.records import Json, Usage
from harness.runtime.requests import BadGeneration, BrokenOff, Caller, Refused, TooLong

_ABOUT_FORMAT = re.compile(r"response.format|output.(?:format|config)|schema|json|grammar|structured|tool", re.I)
_FILTERED_PROMPT = re.compile(r"content_filter|content_policy_violation")
_GENERATIONS = 3


@dataclass(frozen=True)
class Reply:
    """`refusal` is the server's word for why it withheld an answer; `dropped` names the options that it didn't get."""

    text: str
    usage: Usage
    cut_off: bool
    seconds: float
    refusal: str | None = None
    dropped: tuple[str, ...] = ()
    model: str | None = None


class Chat:
    """Servers differ in the options that they take, so an option that one refuses is given up from then on."""

    def __init__(self, endpoint: Endpoint, requests: Requests, temperature: float, root: Path) -> None:
        self.endpoint = endpoint
        self.temperature = temperature
        self.root = root
        self.caller = Caller(server_name(endpoint), requests)
        self._refused: set[str] = set()
        self._window = ContextWindow() if endpoint.base_url or endpoint.model.startswith("ollama:") else None

    @cached_property
    def dialect(self) -> Dialect:
        return dialect_of(self.endpoint, self.caller.settings, self.root)

    async def complete(
        self, messages: Messages, *, max_tokens: int | None, seed: int | None = None, schema: Json | None = None
    ) -> Reply:
        wanted = Wanted(self.temperature, max_tokens, seed, schema)
        reply = await self._reply(messages, wanted)

        async def recount() -> int | None:
            role, text = messages[-1]
            try:
                padded = await self._reply([*messages[:-1], (role, PADDING + text)], replace(wanted, max_tokens=16))
            except Refused:  # a server that says so cuts nothing in silence
                return None
            return padded.usage.input_tokens

        prompt, count = "\n".join(text for _, text in messages), reply.usage.input_tokens
        if self._window and await self._window.was_cut(prompt, count, recount):
            raise TooLong(
                f"The prompt is too long. {self.caller.server} cut it to {count} tokens and answered the rest. "
                "Raise its context length (OLLAMA_CONTEXT_LENGTH, for Ollama), or lower top_k."
            )
        return reply

    async def _reply(self, messages: Messages, wanted: Wanted) -> Reply:
        dialect, failed = self.dialect, 0
        sent: Json = {}

        async def request() -> Any:
            # Made when its turn comes, to leave out what the server has refused meanwhile.
            nonlocal sent
            sent = dialect.options(wanted, self._refused)
            message = await dialect.send(messages, sent)
            if _stop_reason(message) == "error":
                raise BrokenOff(f"{self.caller.server} broke off its reply with an error.")
            return message

        while True:
            try:
                message, seconds = await self.caller(request)
            except BadGeneration:
                if (failed := failed + 1) == _GENERATIONS:
                    raise
            except Refused as error:
                if _FILTERED_PROMPT.search(str(error)):
                    return Reply("", Usage(), False, 0.0, "content_filter")
                if isinstance(error, TooLong) or not self._give_up(sent, str(error).partition(" answered ")[2]):
                    raise
            else:
                return replace(_read(message, seconds), dropped=self._dropped(wanted, sent))

    def _give_up(self, sent: Json, complaint: str) -> bool:
        """Notes the option that a refusal names. False if it names none."""
        named = {name for name in sent if name not in FORMATS and name in complaint}
        if not named and _ABOUT_FORMAT.search(complaint):
            named = sent.keys() & FORMATS
        self._refused |= named
        return bool(named)

    def _dropped(self, wanted: Wanted, sent: Json) -> tuple[str, ...]:
        """A limit that went under another name was not given up."""
        names = self.dialect.options(wanted, set()).keys() - sent.keys()
        names |= self._refused & set(FORMATS) if wanted.schema and "json_schema" not in sent else set()
        return tuple(sorted(names - ({"max_tokens"} if "max_completion_tokens" in sent else set())))


def _stop_reason(message: Any) -> str:
    return replies.stop_reason(getattr(message, "response_metadata", {}))


def _read(message: Any, seconds: float) -> Reply:
    text = message if isinstance(message, str) else str(message.text)
    counts = getattr(message, "usage_metadata", None) or {}
    stop = _stop_reason(message)
    if said := getattr(message, "additional_kwargs", {}).get("refusal"):
        text, stop = text or str(said), "refusal"
    usage = Usage(input_tokens=counts.get("input_tokens"), output_tokens=counts.get("output_tokens"))
    model = getattr(message, "response_metadata", {}).get("model_name")
    refusal = stop if stop in replies.WITHHELD else None
    return Reply(secrets.scrub_keys(text), usage, stop in replies.CUT_OFF, seconds, refusal, model=model)
