"""The built-in target: retrieve, fill the prompt, generate."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.config import secrets
from harness.models import hub
from harness.models.endpoints import price_of, priced
from harness.phase1 import generators
from harness.phase1.base import Answer, Done
from harness.phase1.outputs import Output, TargetInput
from harness.phase1.prompts import Prompt, template_of
from harness.records import Json, digest
from harness.records.conversations import transcript
from harness.retrieval.evidence import Catalog
from harness.retrieval.follow_ups import Query, blended
from harness.retrieval.search import Ranking, search_of
from harness.runtime.context import Context
from harness.runtime.events import progress
from harness.storage.cache import Cache
from harness.text.thinking import without_thinking

_REWRITE = (
    "{}\nUser: {}\n\nRewrite the user's last message as one question that can be understood without the conversation. "
    "Reply with that question only."
)


@dataclass
class Generation:
    """One call of the generator, and the requests that wait for it, by their indexes."""

    request: TargetInput
    key: str
    waiting: list[tuple[int, Answer]]


class Pipeline:
    def __init__(self, name: str, context: Context, *, generates: bool) -> None:
        self.name = name
        self.suite = context.config.suites[name]
        self.context = context
        self.generates = generates
        self._started = time.time()
        self.search = search_of(self.suite, context)

    @cached_property
    def template(self) -> str:
        return template_of(self.suite, self.context.workspace)

    @property
    def catalog(self) -> Catalog | None:
        return self.search.catalog

    def settings(self) -> Json:
        settings = self.search.settings() | self.suite.model_dump(
            include={"follow_ups", "number_contexts"}, exclude_defaults=True
        )
        if self.generates:
            settings |= {
                "prompt": digest(self.template, self.suite.labels),
                "generator": generators.identity(self.suite, self.context),
            }
        return dict(secrets.public(settings))

    def models(self) -> dict[str, str | None]:
        generator, revisions = self.suite.generator, self.search.models()
        if self.generates:
            revisions[generator.model] = hub.revision(generator.model) if generator.is_local else None
        return revisions

    def answer(self, requests: Sequence[TargetInput], done: Done) -> None:
        if not self.generates:
            for index, result in self._retrieve(requests):
                done(index, result)
        elif calls := self.plan(requests, done, is_trial=False):
            self._generate(calls, done)

    def plan(
        self, requests: Sequence[TargetInput], done: Done, *, cached: bool = True, is_trial: bool = True
    ) -> list[Generation]:
        """Retrieves, finishes the requests that need no call, and gives the calls that are left.

        A trial spends nothing, so it takes the cache on trust.
        """
        suite, seed = self.suite, self.context.config.seed
        prompt, model = (
            Prompt(self.template, suite.labels, numbered=suite.number_contexts),
            generators.identity(suite, self.context),
        )
        schema = generators.result_schema(suite)
        calls: dict[str, Generation] = {}
        for index, retrieved in self._retrieve(requests):
            request = requests[index]
            if retrieved.fields.get("error"):
                done(index, retrieved)
                continue
            text = prompt.fill(
                request.user_input, request.data, retrieved.fields.get("retrieved_contexts", []), request.spoken
            )
            retrieved = replace(retrieved, fields=retrieved.fields | {"prompt": text})
            own_seed = int(digest(seed, request.repeat, text), 16) % 2**31
            asked = TargetInput(request.user_input, prompt=text, seed=own_seed, schema=schema)
            call = Generation(asked, Cache.key("generation", model, text, seed, request.repeat, schema), [])
            if cached and (stored := self._stored(call, model, is_trial=is_trial)):
                done(index, self._answered(retrieved, stored, cached=True))
                continue
            calls.setdefault(call.key, call).waiting.append((index, retrieved))
        if suite.generator.is_local:  # prompts of like length share a batch, so that little of it is padding
            return sorted(calls.values(), key=lambda call: len(call.request.prompt))
        return list(calls.values())

    def _stored(self, call: Generation, model: Json, *, is_trial: bool) -> Output | None:
        """A call's reply from the cache, unless the server has had another model since."""
        # An object of the user's may change between runs without a change of name.
        if self.suite.generator.is_object or (stored := self.context.cache.get(call.key)) is None:
            return None
        cache, output, key = self.context.cache, Output.model_validate(stored["output"]), Cache.key("changed", model)
        if stored["at"] < (cache.get(key) or 0):
            return None
        if self.suite.generator.is_hosted and not is_trial:
            is_same = self.context.command_pool.get(("is the same", key), lambda: self._is_unchanged(call, output))
            if not is_same and stored["at"] < self._started:
                cache.put(key, self._started)
                return None
        return output

    def _is_unchanged(self, call: Generation, stored: Output) -> bool:
        """The server's list vouches for a model that it names. Otherwise one cached call is made again."""
        settings = self.suite.generator
        if (stored.served_by or settings.model) in (m["id"] for m in generators.listing_of(self.suite, self.context)):
            return True
        replies: list[Output] = []
        job = generators.generator_of(self.suite, self.context)
        self.context.executor.run(job, [call.request], lambda _, reply: replies.append(reply), "Checking the cache")
        is_alike = bool(settings.temperature) or replies[0].response == stored.response
        return not replies[0].error and replies[0].served_by == stored.served_by and is_alike

    def _generate(self, calls: list[Generation], done: Done) -> None:
        def answered(number: int, output: Output) -> None:
            for index, retrieved in calls[number].waiting:
                done(index, self._answered(retrieved, output))
            is_whole = output.response and secrets.HIDDEN not in output.response
            if is_whole and not output.error and not output.server_refusal:
                self.context.cache.put(calls[number].key, {"at": time.time(), "output": output.model_dump()})

        job = generators.generator_of(self.suite, self.context)
        self.context.executor.run(job, [call.request for call in calls], answered, f"Answering: {self.name}")

    def _answered(self, retrieved: Answer, output: Output, *, cached: bool = False) -> Answer:
        fields = (
            retrieved.fields
            | output.model_dump(exclude_defaults=True, exclude={"served_by"})
            | ({"cached": True} if cached else {})
        )
        fields["latency_s"] = retrieved.fields.get("latency_s", 0) + (output.latency_s or 0)
        if output.usage:
            fields["usage"] = priced(output.usage, price_of(self.suite.generator.model, self.context.config.prices))
        return replace(retrieved, fields=fields)

    def _queries(self, requests: Sequence[TargetInput]) -> list[Query | Output]:
        """What to search for, or the generator's failure to say."""
        how = self.suite.follow_ups if self.search.block else "last"
        if how != "rewrite":
            return [blended(item.user_input, item.spoken if how == "blend" else ()) for item in requests]
        prompts = [
            _REWRITE.format(transcript(item.spoken), item.user_input) if item.spoken else "" for item in requests
        ]
        written = generators.written(list(filter(None, prompts)), self.suite, self.context, "Rewriting follow-ups")
        return [
            written[prompt]
            if prompt and written[prompt].error
            else Query(without_thinking((prompt and written[prompt].response) or item.user_input))
            for item, prompt in zip(requests, prompts, strict=True)
        ]

    def _retrieve(self, requests: Sequence[TargetInput]) -> Iterator[tuple[int, Answer]]:
        askers: dict[Query, list[int]] = defaultdict(list)
        for index, asked in enumerate(self._queries(requests)):
            if isinstance(asked, Query):
                askers[asked].append(index)
            else:
                yield index, Answer({"error": f"The follow-up could not be rewritten. {asked.error}"})
        queries, block = list(askers), self.search.block or len(askers) or 1
        self.search.prepare()
        with progress(f"Retrieving: {self.name}", len(queries) if self.search.block else 0) as advance:
            for start in range(0, len(queries), block):
                part = queries[start : start + block]
                for query, ranking in zip(part, self.search.rank(part), strict=True):
                    retrieved = _retrieved(ranking)
                    yield from ((index, retrieved) for index in askers[query])
                advance(len(part))


def _retrieved(ranking: Ranking | None) -> Answer:
    if ranking is None:
        return Answer({})
    if ranking.error:
        return Answer({"error": secrets.scrub(ranking.error)})
    shown = ranking.chunks[: ranking.shown]
    ids = [item.entry_id for item in shown] if all(item.entry_id for item in ranking.chunks) else None
    fields = {"retrieved_contexts": [item.text for item in shown], "retrieved_context_ids": ids}
    return Answer(fields | {"latency_s": ranking.seconds}, ranking)
