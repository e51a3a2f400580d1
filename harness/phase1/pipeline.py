"""Takes one suite's goldens through retrieval and generation, or through the user's application."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.config import Config, HttpTarget, Suite, secrets
from harness.config.schema import RETRIEVERS
from harness.errors import CaseError
from harness.models import hub
from harness.models.endpoints import price_of, priced
from harness.phase1 import evidence, generators
from harness.phase1.outputs import Output, Request
from harness.phase1.prompts import Prompt, template_of
from harness.phase1.resources import Resources
from harness.phase1.retrievers import Ranking, whole_catalog
from harness.records import Golden, Json, TestCase, digest, golden_fields
from harness.runtime.events import progress
from harness.storage.cache import Cache
from harness.text.phrases import has_phrase
from harness.text.words import estimate_tokens

Task = tuple[Golden, int]
Save = Callable[[TestCase], None]
_EMPTY = Output().model_dump(exclude={"truncated", "server_refusal", "dropped_options"})


@dataclass
class Generation:
    """One call of the generator, and the cases that wait for it."""

    request: Request
    key: str
    cases: list[tuple[Task, Json]]


class Pipeline:
    def __init__(self, name: str, config: Config, resources: Resources, *, retrieval_only: bool) -> None:
        self.name = name
        self.config = config
        self.suite: Suite = config.suites[name]
        self.resources = resources
        self.retrieval_only = retrieval_only

    @cached_property
    def template(self) -> str:
        return template_of(self.suite, self.resources.workspace)

    @property
    def uses_catalog(self) -> bool:
        suite = self.suite
        return not suite.target and suite.retriever in RETRIEVERS and bool(suite.catalog or suite.kind == "rag")

    @property
    def generates(self) -> bool:
        return not self.suite.target and not self.retrieval_only

    def settings(self) -> Json:
        """All that affects this suite's output. Working it out checks the catalog, prompt and models' names."""
        suite = self.suite
        if suite.target:
            self.resources.target(suite.target)
            shown = dict(secrets.public(suite.model_dump(mode="json", include={"target"})))
            web = suite.target if isinstance(suite.target, HttpTarget) else None
            hidden = web and secrets.hidden_settings(web.headers, web.model_dump_json())
            return shown | ({"headers and variables": digest(hidden, length=6)} if hidden else {})
        names = {"retriever"} if suite.retriever == "all" else {"retriever", "top_k"}
        if self.uses_catalog and suite.retriever != "all":
            names |= {"chunk_size", "chunk_overlap", "embedding"}
            names |= {"rerank": {"reranker", "rerank_depth"}, "mmr": {"mmr_lambda"}}.get(suite.retriever, set())
        elif suite.retriever not in RETRIEVERS:
            self.resources.own_retriever(suite)
        settings = suite.model_dump(mode="json", include=names)
        for name in ("api_key_env", "batch_size"):
            settings.get("embedding", {}).pop(name, None)
        if self.uses_catalog:
            settings["catalog"] = self.resources.catalog_version(suite)
        if self.generates:
            settings |= {"prompt": digest(self.template, suite.labels), "generator": generators.identity(suite)}
        return dict(secrets.public(settings))

    def models(self) -> dict[str, str | None]:
        """The models in use, with the revisions of the local ones."""
        suite = self.suite
        searches = self.uses_catalog and suite.retriever != "all"
        endpoints = [suite.embedding] * searches + [suite.generator] * self.generates
        found = {item.model: hub.revision(item.model) if item.is_local else None for item in endpoints}
        return found | (
            {suite.reranker: hub.revision(suite.reranker)} if searches and suite.retriever == "rerank" else {}
        )

    def run(self, tasks: Sequence[Task], save: Save) -> None:
        if not tasks:
            return
        if self.suite.target:
            requests = [
                Request(golden.user_input, golden.data, structured=self.suite.kind == "structured")
                for golden, _ in tasks
            ]

            def answered(index: int, output: Output) -> None:
                save(self._case(tasks[index], output.model_dump(exclude_defaults=True)))

            self.resources.executor.run(self.resources.target(self.suite.target), requests, answered, self.name)
        elif self.retrieval_only:
            for task, found in self._retrieve(tasks):
                save(self._case(task, found))
        else:
            self._generate(self.plan(tasks, save), save)

    def plan(self, tasks: Sequence[Task], save: Save, *, cached: bool = True) -> list[Generation]:
        """Retrieves, saves the cases that need no call, and gives the calls that are left."""
        prompt, model = Prompt(self.template, self.suite.labels), generators.identity(self.suite)
        waiting: dict[str, Generation] = {}
        for task, found in self._retrieve(tasks):
            golden, repeat = task
            if found.get("error"):
                save(self._case(task, found))
                continue
            text = found["prompt"] = prompt.fill(golden.user_input, golden.data, found.get("retrieved_contexts", []))
            key = Cache.key("generation", model, text, self.config.seed, repeat)
            # An object of the user's may change between runs without a change of name.
            stored = self.resources.cache.get(key) if cached and not self.suite.generator.is_object else None
            if stored is not None and stored.get("response"):  # release 1 kept a refusal as an empty answer
                save(self._answered(task, found | {"cached": True}, Output.model_validate(stored)))
                continue
            seed = int(digest(self.config.seed, repeat, text), 16) % 2**31
            waiting.setdefault(
                key, Generation(Request(golden.user_input, prompt=text, seed=seed), key, [])
            ).cases.append((task, found))
        # Prompts of like length share a batch, so that little of it is padding.
        by_length = self.suite.generator.is_local
        return sorted(waiting.values(), key=lambda item: len(item.request.prompt) * by_length)

    def _generate(self, calls: list[Generation], save: Save) -> None:
        def answered(index: int, output: Output) -> None:
            for task, found in calls[index].cases:
                save(self._answered(task, found, output))
            if not output.error and output.response and not output.server_refusal:
                self.resources.cache.put(calls[index].key, output.model_dump())

        if calls:
            requests = [call.request for call in calls]
            self.resources.executor.run(
                self.resources.generator(self.suite), requests, answered, f"Answering: {self.name}"
            )

    def _answered(self, task: Task, found: Json, output: Output) -> TestCase:
        price = price_of(self.suite.generator.model, self.config.prices)
        fields = output.model_dump(exclude_defaults=True) | {
            "latency_s": found.get("latency_s", 0) + (output.latency_s or 0)
        }
        return self._case(task, found | fields | ({"usage": priced(output.usage, price)} if output.usage else {}))

    def _case(self, task: Task, fields: Json) -> TestCase:
        golden, repeat = task
        if fields.get("retrieved_contexts") is not None:
            fields = fields | {"context_tokens": sum(map(estimate_tokens, fields["retrieved_contexts"]))}
        if fields.get("latency_s") is not None:
            fields = fields | {"latency_s": round(fields["latency_s"], 6)}
        return TestCase.model_validate(golden_fields(golden) | {"suite": self.name, "repeat": repeat} | _EMPTY | fields)

    def _retrieve(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Json]]:
        suite = self.suite
        repeats: dict[str, list[Task]] = defaultdict(list)
        for task in tasks:
            repeats[task[0].id].append(task)
        goldens = [same[0][0] for same in repeats.values()]
        searches = self.uses_catalog and suite.retriever != "all"
        if searches:
            self.resources.library(suite).prepare(suite)
        block = 1 if suite.retriever not in RETRIEVERS else 16 if suite.retriever == "rerank" else 256
        with progress(f"Retrieving: {self.name}", len(goldens) if suite.retriever != "all" else 0) as advance:
            for start in range(0, len(goldens), block):
                part = goldens[start : start + block]
                for golden, ranking in zip(part, self._rank([item.user_input for item in part]), strict=True):
                    found = self._found(golden, ranking) if ranking else {}
                    yield from ((task, dict(found)) for task in repeats[golden.id])
                advance(len(part))

    def _rank(self, queries: list[str]) -> Sequence[Ranking | None]:
        suite = self.suite
        if suite.retriever not in RETRIEVERS:
            return [self.resources.own_retriever(suite).rank(query) for query in queries]
        if not self.uses_catalog:
            return [None] * len(queries)
        if suite.retriever == "all":
            return [whole_catalog(self.resources.catalog(suite).entries)] * len(queries)
        try:
            return self.resources.library(suite).rank(suite, queries)
        except CaseError as error:
            if len(queries) == 1:
                return [Ranking([], error=str(error))]
            return [ranking for query in queries for ranking in self._rank([query])]

    def _found(self, golden: Golden, ranking: Ranking) -> Json:
        if ranking.error:
            return {"error": secrets.scrub(ranking.error)}
        texts, ids = [item.text for item in ranking.chunks], [item.entry_id for item in ranking.chunks]
        top_k = None if self.suite.retriever == "all" else self.suite.top_k
        found: Json = {"retrieved_contexts": texts[:top_k], "latency_s": ranking.seconds}
        found["retrieved_context_ids"] = ids[:top_k] if all(ids) else None
        if self.suite.kind == "rag" and golden.expect == "answer":
            if rank := evidence.deepest_rank(golden, texts, ids):
                found["evidence_rank"] = rank
            elif self.uses_catalog and (present := self.resources.catalog(self.suite).has_evidence(golden)) is not None:
                found["evidence_in_catalog"] = present
            shown = "\n".join(texts[:top_k])
            unseen = [phrase for phrase in golden.expected_facts + golden.must_include if not has_phrase(shown, phrase)]
            if self.uses_catalog and (lacking := self.resources.catalog(self.suite).lacking(unseen)):
                found["phrases_not_in_catalog"] = lacking
        return found
