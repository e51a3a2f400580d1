"""Replies for the stand-in server, as real servers give them where they differ from the plain protocol."""

import json
import time
from collections.abc import Callable

from harness.records import Json
from tests.doubles.server import Raw, completion, example, obliging, prompt_of

Reply = Callable[[Json], Raw | None]


def error(status: int, message: str, **fields: object) -> Raw:
    return Raw(status, {"error": {"message": message, **fields}})


def ollama(window: int) -> Reply:
    """Drops the front of a long prompt and answers 200. Only the count of tokens shows it."""

    def reply(request: Json) -> Raw:
        answered = obliging(request)
        if "messages" in request:
            prompt = prompt_of(request)
            count = min(window, max(len(prompt) // 4, len(prompt.split())))
            answered.body["usage"] = {"prompt_tokens": count, "completion_tokens": 10, "total_tokens": count + 10}
        return answered

    return reply


def reasoning(request: Json) -> Raw | None:
    """OpenAI's and Azure's reasoning models."""
    if "max_tokens" in request:
        return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    return error(400, "Unsupported value: 'temperature' does not support 0.0") if "temperature" in request else None


def anthropic(request: Json) -> Raw:
    """A recent Claude, on Anthropic's own protocol. It refuses `temperature`."""
    if "temperature" in request:
        return error(400, "`temperature` is deprecated for this model.", type="invalid_request_error")
    asked = json.loads(request["messages"][0]["content"]) if request.get("system") else {}
    schema = request.get("output_config", {}).get("format", {}).get("schema", {})
    reply = example(schema, schema) if schema else "It is so."
    # Its schemas cannot give a list's length.
    lengths = {"verdicts": asked.get("response") or asked.get("claims"), "useful": asked.get("contexts")}
    lengths |= {"sources": lengths["verdicts"], "reference_verdicts": asked.get("reference")}
    if isinstance(reply, dict):
        reply |= {name: reply[name][:1] * len(items) for name, items in lengths.items() if items and name in reply}
    content = [{"type": "text", "text": reply if isinstance(reply, str) else json.dumps(reply)}]
    message = {"id": "1", "type": "message", "role": "assistant", "model": "fake", "content": content}
    return Raw(200, message | {"stop_reason": "end_turn", "usage": {"input_tokens": 100, "output_tokens": 10}})


def refusing(_: Json) -> Raw:
    answered = completion(None)
    answered.body["choices"][0]["message"]["refusal"] = "I can't help with that."
    return answered


def filtering(_: Json) -> Raw:
    return completion(None, "content_filter")


def once(first: Raw) -> Reply:
    waiting = [first]
    return lambda _: waiting.pop() if waiting else None


BAD_GENERATION = error(400, "Failed to validate JSON. See 'failed_generation'.", code="json_validate_failed")
GEMINI_LIMIT = error(429, "Quota exceeded.", details=[{"@type": "google.rpc.RetryInfo", "retryDelay": "1s"}])


def rate_limited(seconds: float) -> Reply:
    """Answers 429, with no Retry-After, for this long after the first request."""
    starts: list[float] = []

    def reply(_: Json) -> Raw | None:
        starts.append(time.monotonic())
        return error(429, "Rate limit reached.") if starts[-1] - starts[0] < seconds else None

    return reply


def small_batches(limit: int, status: int) -> Reply:
    """text-embeddings-inference takes 32 texts and answers 413; DashScope takes 10 and answers 400."""
    return lambda request: (
        error(status, f"batch size is over the maximum of {limit}") if len(request.get("input", ())) > limit else None
    )


# OpenRouter's failures, which come with the status 200.
ERROR_IN_BODY = Raw(200, {"error": {"code": 502, "message": "Provider returned error"}})
BROKEN_OFF = completion("It is", "error")
WINDOW_FULL = completion("It is", "model_context_window_exceeded")


class BedrockError(Exception):
    """As botocore's ClientError, which has its status in a dict."""

    def __init__(self, status: int, code: str) -> None:
        super().__init__(f"An error occurred ({code}) when calling the Converse operation")
        self.response = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}
