"""A hosted chat model, through LangChain."""

import importlib
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.config import Endpoint, Price, Requests, secrets
from harness.errors import HarnessError, describe
from harness.records import Json, Usage
from harness.runtime.plugins import load_object
from harness.runtime.requests import CONNECT_TIMEOUT_S, Caller, Refused, TooLong

Messages = list[tuple[str, str]]
_ABOUT_FORMAT = re.compile(r"response.format|schema|json|grammar|structured", re.I)


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage
    cut_off: bool
    seconds: float


def speaks_openai(endpoint: Endpoint) -> bool:
    return bool(endpoint.base_url) or endpoint.model.startswith("openai:")


def server_name(endpoint: Endpoint) -> str:
    return (
        f"The server at {secrets.public_url(endpoint.base_url)}" if endpoint.base_url else f"The model {endpoint.model}"
    )


def openai_options(endpoint: Endpoint, requests: Requests) -> Json:
    """What LangChain's OpenAI clients are made with. Retries are ours, so theirs are off."""
    # The openai client uses httpx if it is in sys.modules, and fails if another thread is still importing it.
    importlib.import_module("httpx")
    if endpoint.api_key_env or not endpoint.base_url:
        key = secrets.from_environment(endpoint.api_key_env or "OPENAI_API_KEY", f"The model {endpoint.model}")
    else:
        key = secrets.remember(os.environ.get("OPENAI_API_KEY", "").strip()) or "none"  # a local server needs none
    return {
        "model": endpoint.model if endpoint.base_url else endpoint.model.removeprefix("openai:"),
        "base_url": endpoint.base_url,
        "api_key": key,
        "max_retries": 0,
        "timeout": (CONNECT_TIMEOUT_S, requests.timeout_s, requests.timeout_s, requests.timeout_s),
    }


def provider_options(endpoint: Endpoint) -> Json:
    name = endpoint.api_key_env
    return {"api_key": secrets.from_environment(name, f"The model {endpoint.model}")} if name else {}


def price_of(model: str, prices: dict[str, Price]) -> Price | None:
    return prices.get(model) or prices.get(model.partition(":")[2])


def priced(usage: Usage, price: Price | None) -> Usage:
    known = price and usage.input_tokens is not None and usage.output_tokens is not None
    cost = (
        ((usage.input_tokens or 0) * price.input + (usage.output_tokens or 0) * price.output) / 1e6
        if price and known
        else None
    )
    return Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, cost=cost)


class Chat:
    """Servers differ in the options that they take, so an option that one refuses is given up for the run."""

    def __init__(self, endpoint: Endpoint, requests: Requests, temperature: float, root: Path) -> None:
        self.endpoint = endpoint
        self.temperature = temperature
        self.root = root
        self.caller = Caller(server_name(endpoint), requests)
        self._refused: set[str] = set()

    @cached_property
    def model(self) -> Any:
        if self.endpoint.is_object:
            return load_object(self.endpoint.model, self.root)
        if speaks_openai(self.endpoint):
            from langchain_openai import ChatOpenAI

            return ChatOpenAI(**openai_options(self.endpoint, self.caller.settings), use_responses_api=False)
        from langchain.chat_models import init_chat_model

        options = provider_options(self.endpoint)
        try:
            return init_chat_model(self.endpoint.model, temperature=self.temperature, **options)
        except Exception as error:
            raise HarnessError(
                f"The model '{self.endpoint.model}' cannot be loaded: {describe(error)[:300]}"
            ) from error

    async def complete(
        self, messages: Messages, *, max_tokens: int | None, seed: int | None = None, schema: Json | None = None
    ) -> Reply:
        model = self.model
        while True:
            options: Json = {}

            async def request(options: Json = options) -> Any:
                # Made when its turn comes, to leave out what the server has refused meanwhile.
                options.clear()
                options.update(self._options(max_tokens, seed, schema))
                return await model.ainvoke(messages, **options)

            try:
                message, seconds = await self.caller(request)
            except Refused as error:
                if isinstance(error, TooLong) or not self._give_up(options.get("extra_body", {}), str(error)):
                    raise
            else:
                return _reply(message, seconds)

    def _options(self, max_tokens: int | None, seed: int | None, schema: Json | None) -> Json:
        if not speaks_openai(self.endpoint):
            takes_limit = max_tokens and "max_tokens" in getattr(type(self.model), "model_fields", {})
            return {"max_tokens": max_tokens} if takes_limit else {}
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        body: Json = {"temperature": self.temperature, "seed": seed, limit: max_tokens}
        if schema and "json_schema" not in self._refused:
            described = {"name": schema.get("title", "reply"), "schema": schema}
            # OpenAI enforces a schema only in strict mode, which needs closed objects.
            strict = {"strict": True} if schema.get("additionalProperties") is False else {}
            body["response_format"] = {"type": "json_schema", "json_schema": described | strict}
        elif schema and "json_object" not in self._refused:
            body["response_format"] = {"type": "json_object"}
        # As extra_body, so that the client passes these on as they are and leaves the reply to us.
        return {
            "extra_body": {
                name: value for name, value in body.items() if value is not None and name not in self._refused
            }
        }

    def _give_up(self, sent: Json, complaint: str) -> bool:
        """Notes the option that a refusal names. False if it names none."""
        if "response_format" in sent and _ABOUT_FORMAT.search(complaint):
            self._refused.add(sent["response_format"]["type"])
            return True
        named = {name for name in sent if name in complaint.partition(" answered ")[2]}
        self._refused |= named
        return bool(named)


def _reply(message: Any, seconds: float) -> Reply:
    text = message if isinstance(message, str) else str(message.text)
    counts = getattr(message, "usage_metadata", None) or {}
    about = getattr(message, "response_metadata", {})
    stop = str(about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason")).lower()
    usage = Usage(input_tokens=counts.get("input_tokens"), output_tokens=counts.get("output_tokens"))
    return Reply(secrets.scrub(text), usage, stop in ("length", "max_tokens"), seconds)
