"""Jobs that answer prompts: with a local model in batches, or with a hosted one."""

import threading
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness.config import Generator, Requests, Suite
from harness.errors import CaseError, HarnessError, describe
from harness.models import hub
from harness.models.chat import Chat
from harness.models.served import listed_models
from harness.phase1.classifier import Classifier, examples_of
from harness.phase1.outputs import Output, TargetInput
from harness.records import Json, Usage, digest
from harness.runtime.context import Context
from harness.runtime.loop import in_thread
from harness.runtime.runner import Job
from harness.storage.cache import Cache

if TYPE_CHECKING:
    from harness.models.language_model import LocalLanguageModel

_GENERATING = threading.RLock()  # a model takes every core, and its tokenizer may not be shared between threads


def labels_to_pick(suite: Suite) -> list[str]:
    return suite.labels if suite.generator.pick_label and suite.generator.is_local else []


def listing_of(suite: Suite, context: Context) -> list[Json]:
    """What the generator's server lists of its model. It is asked once in a command."""
    return context.command_pool.get(("listing", suite.generator), lambda: listed_models(suite.generator))


def identity(suite: Suite, context: Context) -> Json:
    """All that decides a reply, besides its prompt and seed."""
    settings = suite.generator
    revision = hub.revision(settings.model) if settings.is_local else None
    revision = digest(examples_of(suite, context.workspace.root)) if settings.is_examples else revision
    revision = digest(listed, length=8) if (listed := listing_of(suite, context)) else revision
    described = settings.model_dump(include={"model", "base_url", "temperature", "max_tokens"})
    return described | {"revision": revision, "labels": labels_to_pick(suite)}


def result_schema(suite: Suite) -> Json | None:
    """The shape of a structured suite's result, for a generator that can be held to one."""
    if not (structure := suite.structure) or not suite.generator.is_hosted:
        return None
    fields = {
        structure.verdict_field: {"type": "boolean"},
        structure.rules_field: {"type": "array", "items": {"type": "string"}},
    }
    return {
        "title": "result",
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def generator_of(suite: Suite, context: Context) -> Job[TargetInput, Output]:
    settings, labels = suite.generator, labels_to_pick(suite)
    if settings.is_examples:
        return context.command_pool.get(
            ("classifier", settings, *suite.labels),
            lambda: Classifier(examples_of(suite, context.workspace.root), suite),
        )
    if settings.is_local:  # they share a slot, so that two language models are never in memory together
        return context.jobs.get("language model", lambda: LocalGenerator(settings, labels), (settings, labels))
    return context.command_pool.get(
        ("generator", settings, context.requests),
        lambda: HostedGenerator(settings, context.requests, context.executor.root),
    )


def written(prompts: list[str], suite: Suite, context: Context, step: str) -> dict[str, Output]:
    """The generator's free text for each prompt, from the cache where it has it."""
    suite = suite.model_copy(update={"labels": []})
    keys = {prompt: Cache.key("text", identity(suite, context), prompt, context.config.seed) for prompt in prompts}
    stored = {prompt: context.cache.get(key) for prompt, key in keys.items() if not suite.generator.is_object}
    cached = {prompt: Output.model_validate(value) for prompt, value in stored.items() if value}
    new = [prompt for prompt in keys if prompt not in cached]

    def done(index: int, output: Output) -> None:
        cached[new[index]] = output
        if output.response and not output.server_refusal:
            context.cache.put(keys[new[index]], output.model_dump())

    if new:
        context.executor.run(
            generator_of(suite, context),
            [TargetInput("", prompt=prompt, seed=context.config.seed) for prompt in new],
            done,
            step,
        )
    return cached


class LocalGenerator:
    concurrency = 1

    def __init__(self, settings: Generator, labels: list[str]) -> None:
        self.settings = settings
        self.labels = labels
        self.batch_size = settings.batch_size

    @cached_property
    def model(self) -> "LocalLanguageModel":
        from harness.models.language_model import LocalLanguageModel

        return LocalLanguageModel.load(self.settings.model)

    async def __call__(self, batch: list[TargetInput]) -> list[Output]:
        def alone() -> list[Output]:
            with _GENERATING:
                return self._answer(batch)

        return await in_thread(alone)

    def _answer(self, batch: list[TargetInput]) -> list[Output]:
        model, settings = self.model, self.settings
        start = time.perf_counter()
        try:
            result = model.generate(
                [request.prompt for request in batch],
                seeds=[request.seed for request in batch],
                temperature=settings.temperature,
                max_tokens=settings.max_tokens,
                labels=self.labels,
            )
        except HarnessError:
            raise
        except Exception as error:
            if len(batch) == 1:
                return [Output(error=describe(error))]
            # A batch may be too much for the memory, or hold one bad prompt.
            return [output for request in batch for output in self._answer([request])]
        seconds = (time.perf_counter() - start) / len(batch)
        outputs = []
        for (generation,) in result.generations:
            info = generation.generation_info or {}
            usage = Usage(input_tokens=info["input_tokens"], output_tokens=info["output_tokens"])
            answered = Output(response=generation.text, latency_s=seconds, usage=usage, truncated=info["cut_off"])
            outputs.append(Output(error=info["error"]) if "error" in info else answered)
        return outputs


class HostedGenerator:
    batch_size = 1

    def __init__(self, settings: Generator, requests: Requests, root: Path) -> None:
        self.settings = settings
        self.concurrency = requests.concurrency
        self.chat = Chat(settings, requests, settings.temperature, root)

    async def __call__(self, batch: list[TargetInput]) -> list[Output]:
        (request,) = batch
        try:
            reply = await self.chat.complete(
                [("user", request.prompt)],
                max_tokens=self.settings.max_tokens,
                seed=request.seed,
                schema=request.schema,
            )
        except CaseError as error:
            return [Output(error=str(error))]
        answered = Output(response=reply.text, latency_s=reply.seconds, usage=reply.usage, truncated=reply.cut_off)
        about = {
            "server_refusal": reply.refusal,
            "dropped_options": list(reply.dropped) or None,
            "served_by": reply.model,
        }
        return [answered.model_copy(update=about)]
