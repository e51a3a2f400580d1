"""Gets checked JSON from a judge's chat model: cached, tried again a bounded number of times, and counted."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from harness.config import Endpoint, JudgeSettings, Price, Requests
from harness.errors import CaseError
from harness.judges.conform import conformed
from harness.judges.local.readers import SHIPPED, reader_for
from harness.models.chat import Chat
from harness.models.dialects import Messages
from harness.models.embeddings import Embedder
from harness.models.encoder import SentenceEncoder, Vector
from harness.models.endpoints import price_of, priced
from harness.models.served import listed_models
from harness.records import Json, Usage
from harness.runtime.loop import in_thread
from harness.storage.cache import Cache
from harness.text.language import Language
from harness.text.thinking import without_thinking

T = TypeVar("T")
_TRIES = 3


class CutOff(CaseError):
    """The reply ran into the token limit."""


@dataclass
class Ledger:
    """What was spent on one case, and the options that its replies were made without."""

    spent: list[Usage] = field(default_factory=list)
    dropped: set[str] = field(default_factory=set)

    def total(self, price: Price | None) -> Usage | None:
        if not self.spent:
            return None
        counts = {name: [getattr(usage, name) for usage in self.spent] for name in ("input_tokens", "output_tokens")}
        return priced(
            Usage(**{name: None if None in values else sum(values) for name, values in counts.items()}), price
        )


def json_in(reply: str) -> Any:
    """The JSON object in a reply, whatever is written around it."""
    text = without_thinking(reply)
    if "{" not in text:
        raise ValueError("it is not JSON")
    return json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]


class Client:
    def __init__(
        self, settings: JudgeSettings, requests: Requests, prices: dict[str, Price], cache: Cache, root: Path
    ) -> None:
        self.endpoint = Endpoint(
            model=settings.model or "", base_url=settings.base_url, api_key_env=settings.api_key_env
        )
        self.chat = Chat(self.endpoint, requests, 0.0, root)
        self.max_tokens = settings.max_tokens
        self.concurrency = requests.concurrency
        self.price = price_of(self.endpoint.model, prices)
        self.cache = cache
        self._listed = listed_models(self.endpoint)
        self._encoders = {reader: SentenceEncoder(reader.embedder, cache) for reader in SHIPPED.values()}
        self._embedder = settings.embedding and Embedder(settings.embedding.for_english(True), requests, cache, root)
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def key(self, messages: Messages, schema: Json, sample: int = 0) -> str:
        """Where the cache has the reply."""
        return Cache.key("judge", self.endpoint.model, self.endpoint.base_url, self._listed, messages, schema, sample)

    async def ask(
        self,
        messages: Messages,
        schema: Json,
        read: Callable[[Any], T],
        ledger: Ledger,
        raw: list[str],
        sample: int = 0,
    ) -> T:
        """What `read` makes of the reply's JSON. It raises ValueError to have the model try again.

        Replies are added to `raw`. `sample` tells apart calls that are identical on purpose.
        """
        key = self.key(messages, schema, sample)
        async with self._turns[key]:  # a second asker waits for the first, and finds the reply in the cache
            if (stored := self.cache.get(key)) is not None:
                raw.append(stored)
                ledger.dropped.update(self.cache.get(f"{key} dropped") or ())
                return read(conformed(json_in(stored), schema))
            result, text = await self._ask(messages, schema, read, ledger, raw)
            if ledger.dropped:
                self.cache.put(f"{key} dropped", sorted(ledger.dropped))
            self.cache.put(key, text)
            return result

    async def _ask(
        self, messages: Messages, schema: Json, read: Callable[[Any], T], ledger: Ledger, raw: list[str]
    ) -> tuple[T, str]:
        reminder: Messages = []
        for _ in range(_TRIES):
            reply = await self.chat.complete(messages + reminder, max_tokens=self.max_tokens, schema=schema)
            ledger.spent.append(reply.usage)
            ledger.dropped.update(reply.dropped)
            raw.append(reply.text)
            if reply.refusal:
                raise CaseError(f"The judge's server withheld its reply ({reply.refusal}). {reply.text[:200]}".strip())
            try:
                return read(conformed(json_in(reply.text), schema)), reply.text
            except (ValueError, RecursionError) as error:
                if reply.cut_off:
                    raise CutOff(
                        f"The judge's reply was cut off at {self.max_tokens} tokens. Raise judge.max_tokens."
                    ) from error
                fault = _fault(error)
            reminder = [
                ("assistant", reply.text[:400] or "?"),
                ("user", f"That cannot be used: {fault}. Send only the JSON."),
            ]
        raise CaseError(f"The judge's reply could not be used in {_TRIES} tries: {fault}.")

    async def embed(self, texts: Sequence[str], language: Language) -> Vector:
        if self._embedder:
            return await self._embedder.embed(texts)
        encoder = self._encoders[reader_for(language)]
        return np.array([await in_thread(partial(encoder.vector, text)) for text in texts])


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    return "it is not valid JSON" if isinstance(error, json.JSONDecodeError) else str(error)[:200]
