"""Which model a server has behind a name, so that a cache does not outlive a change of it."""

import time
from contextlib import suppress

from harness.config import Endpoint, Requests
from harness.models.endpoints import openai_options
from harness.records import Json

_TIMEOUT_S = 5
_IDENTIFYING = ("id", "root", "digest", "meta", "owned_by", "created")
_JUST_NOW_S = 5


def listed_models(endpoint: Endpoint) -> list[Json]:
    """What an OpenAI-compatible server lists of this model, or of all if the name is not among them.

    It is empty where the server lists nothing. Asking costs no tokens.
    """
    if not endpoint.base_url:
        return []
    import httpx

    headers = {"Authorization": f"Bearer {openai_options(endpoint, Requests())['api_key']}"}
    with suppress(httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError, AttributeError):
        reply = httpx.get(f"{endpoint.base_url.rstrip('/')}/models", headers=headers, timeout=_TIMEOUT_S)
        models = [_lasting_fields(model) for model in reply.raise_for_status().json()["data"]]
        own = [model for model in models if model["id"] in (endpoint.model, f"{endpoint.model}:latest")]
        return own or sorted(models, key=lambda model: str(model["id"]))
    return []


def _lasting_fields(model: Json) -> Json:
    """vLLM and llama.cpp give the time of the request as `created`, and Ollama that of the model's file."""
    is_now = isinstance(model.get("created"), int | float) and abs(model["created"] - time.time()) < _JUST_NOW_S
    return {name: model[name] for name in _IDENTIFYING if name in model and not (name == "created" and is_now)}
