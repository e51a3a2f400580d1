"""Where a hosted model is, what its client is made with, and what it costs."""

import importlib
import os

from harness.config import Endpoint, Price, Requests, secrets
from harness.records import Json, Usage
from harness.runtime.requests import CONNECT_TIMEOUT_S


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
    cost = None
    if price and usage.input_tokens is not None and usage.output_tokens is not None:
        cost = (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6
    return Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, cost=cost)
