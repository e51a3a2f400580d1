"""How a request's options reach each kind of chat model, less those that its server has refused."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from harness.config import Endpoint, Requests
from harness.errors import HarnessError, describe
from harness.models.endpoints import openai_options, provider_options, speaks_openai
from harness.records import Json
from harness.runtime.plugins import load_object

Messages = list[tuple[str, str]]
# Ways to ask for JSON, each followed by the weaker one that replaces it.
FORMATS = ("json_schema", "function_calling", "json_object")


@dataclass(frozen=True)
class Wanted:
    temperature: float
    max_tokens: int | None
    seed: int | None
    schema: Json | None


class Dialect(Protocol):
    def options(self, wanted: Wanted, refused: set[str]) -> Json:
        """What to send, by the names that a server uses for it. A schema goes under one of FORMATS."""

    async def send(self, messages: Messages, options: Json) -> Any:
        """A LangChain message, or text."""


def _allowed(options: Json, refused: set[str]) -> Json:
    return {name: value for name, value in options.items() if value is not None and name not in refused}


def _format(schema: Json | None, known: tuple[str, ...], refused: set[str]) -> Json:
    return next(({name: schema} for name in known if schema and name not in refused), {})


class _OpenAi:
    """Options go as extra_body, so that the client passes them on as they are and leaves the reply to us."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def options(self, wanted: Wanted, refused: set[str]) -> Json:
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        plain = _allowed({"temperature": wanted.temperature, "seed": wanted.seed, limit: wanted.max_tokens}, refused)
        return plain | _format(wanted.schema, ("json_schema", "json_object"), refused)

    async def send(self, messages: Messages, options: Json) -> Any:
        body = {name: value for name, value in options.items() if name not in FORMATS}
        if schema := options.get("json_schema"):
            described = {"name": schema.get("title", "reply"), "schema": schema}
            # OpenAI enforces a schema only in strict mode, which needs closed objects.
            strict = {"strict": True} if schema.get("additionalProperties") is False else {}
            body["response_format"] = {"type": "json_schema", "json_schema": described | strict}
        elif "json_object" in options:
            body["response_format"] = {"type": "json_object"}
        return await self.model.ainvoke(messages, extra_body=body)


class _Provider:
    """Any other LangChain provider. It takes its options when it is made, and a schema through structured output."""

    def __init__(self, endpoint: Endpoint, model: Any) -> None:
        self.endpoint = endpoint
        self.model = model
        self._made: dict[str, Any] = {}

    @cached_property
    def _fields(self) -> Json:
        return dict(type(self.model).model_fields)

    def options(self, wanted: Wanted, refused: set[str]) -> Json:
        limit = next((name for name in ("max_tokens", "max_output_tokens", "num_predict") if name in self._fields), "")
        plain = {"temperature": wanted.temperature} | ({limit: wanted.max_tokens} if limit else {})
        while asked := _format(wanted.schema, ("json_schema", "function_calling"), refused):
            try:
                self._runnable(_allowed(plain, refused) | asked)
                break
            except (NotImplementedError, TypeError, ValueError):  # the provider's package lacks this method
                refused.update(asked)
        return _allowed(plain, refused) | asked

    def _runnable(self, options: Json) -> Any:
        plain = {name: value for name, value in options.items() if name not in FORMATS}
        if (key := json.dumps(plain)) not in self._made:
            retries = {"max_retries": 0} if "max_retries" in self._fields else {}  # they are ours
            self._made[key] = _provider_model(self.endpoint, **plain, **retries)
        for method in options.keys() - plain.keys():
            schema = {"title": "reply", "description": "The reply."} | options[method]
            return self._made[key].with_structured_output(schema, method=method, include_raw=True)
        return self._made[key]

    async def send(self, messages: Messages, options: Json) -> Any:
        reply = await self._runnable(options).ainvoke(messages)
        message = reply["raw"] if isinstance(reply, dict) else reply
        for call in getattr(message, "tool_calls", ()):
            return message.model_copy(update={"content": json.dumps(call["args"], ensure_ascii=False)})
        return message


class _Object:
    """A model that the user made, with the settings that it was made with."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def options(self, wanted: Wanted, refused: set[str]) -> Json:
        takes_limit = "max_tokens" in getattr(type(self.model), "model_fields", {})
        return _allowed({"max_tokens": wanted.max_tokens if takes_limit else None}, refused)

    async def send(self, messages: Messages, options: Json) -> Any:
        return await self.model.ainvoke(messages, **options)


def _provider_model(endpoint: Endpoint, **options: Any) -> Any:
    from langchain.chat_models import init_chat_model

    given = provider_options(endpoint)
    try:
        return init_chat_model(endpoint.model, **given, **options)
    except Exception as error:
        raise HarnessError(f"The model '{endpoint.model}' cannot be loaded: {describe(error)[:300]}") from error


def dialect_of(endpoint: Endpoint, requests: Requests, root: Path) -> Dialect:
    if endpoint.is_object:
        return _Object(load_object(endpoint.model, root))
    from langchain_openai import ChatOpenAI
    from langchain_openai.chat_models.base import BaseChatOpenAI

    if speaks_openai(endpoint):
        return _OpenAi(ChatOpenAI(**openai_options(endpoint, requests), use_responses_api=False))
    model = _provider_model(endpoint)
    if isinstance(model, BaseChatOpenAI):  # Azure, and others that LangChain builds on OpenAI's client
        return _OpenAi(_provider_model(endpoint, max_retries=0, use_responses_api=False))
    return _Provider(endpoint, model)
