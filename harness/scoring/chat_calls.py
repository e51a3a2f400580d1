"""Puts prompts of the harness's own to a chat model, for replies of one shape. Each reply is cached as it comes."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from pydantic import BaseModel

from harness.config import Config, Endpoint, JudgeSettings, Requests, secrets
from harness.errors import CaseError
from harness.models.dialects import Messages
from harness.records import Json, Usage
from harness.runtime.context import Context
from harness.storage.cache import Cache

if TYPE_CHECKING:
    from harness.judges.client import Client

log = logging.getLogger(__name__)
R = TypeVar("R", bound=BaseModel)


@dataclass(frozen=True)
class Prompt:
    """Users' text goes in `data`, which is sent as a message of its own."""

    instructions: str
    data: Json

    @property
    def messages(self) -> Messages:
        return [("system", self.instructions), ("user", json.dumps(self.data, ensure_ascii=False))]


@dataclass(frozen=True)
class Reply(Generic[R]):
    """`usage` is None for a reply that cost no call."""

    content: R | None
    usage: Usage | None = None
    error: str | None = None


class _Job(Generic[R]):
    batch_size = 1

    def __init__(
        self, shape: type[R], settings: JudgeSettings, config: Config, requests: Requests, cache: Cache, root: Path
    ) -> None:
        self.shape, self.concurrency = shape, requests.concurrency
        self.schema = shape.model_json_schema() | {"additionalProperties": False}
        self._arguments = settings, requests, config.prices, cache, root

    @cached_property
    def client(self) -> "Client":
        from harness.judges.client import Client

        return Client(*self._arguments)

    async def __call__(self, batch: list[Prompt]) -> list[Reply[R]]:
        from harness.judges.client import Ledger

        ledger = Ledger()
        try:
            content = await self.client.ask(batch[0].messages, self.schema, self.shape.model_validate, ledger, [])
        except CaseError as error:
            return [Reply(None, ledger.total(self.client.price), secrets.scrub(str(error)))]
        return [Reply(content, ledger.total(self.client.price))]


class ChatCalls(Generic[R]):
    def __init__(self, shape: type[R], model: JudgeSettings | Endpoint, context: Context) -> None:
        settings = model
        if isinstance(settings, Endpoint):
            settings = JudgeSettings(name="llm", **settings.model_dump(include=set(Endpoint.model_fields)))
        self._executor = context.executor
        self._job = _Job(shape, settings, context.config, context.requests, context.cache, context.executor.root)

    def ask(self, prompts: Sequence[Prompt], label: str) -> list[Reply[R]]:
        replies: dict[int, Reply[R]] = {}
        if prompts:
            self._executor.run(self._job, list(prompts), replies.__setitem__, label)
        if errors := [reply.error for reply in replies.values() if reply.error]:
            log.warning("%d call(s) to the chat model failed. %s", len(errors), errors[0])
        return [replies[index] for index in range(len(prompts))]

    def is_cached(self, prompt: Prompt) -> bool:
        client = self._job.client
        return client.cache.get(client.key(prompt.messages, self._job.schema)) is not None
