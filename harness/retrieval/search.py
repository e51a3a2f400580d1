"""Where a suite's contexts come from: a retriever over its catalog, all of the catalog, or the user's own store."""

import dataclasses
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness.config import Suite
from harness.config.schema import ENGLISH_EMBEDDER
from harness.errors import CaseError, HarnessError, describe
from harness.formats.documents import context_id, context_text
from harness.models import hub
from harness.records import Json, digest
from harness.retrieval.base import Retriever
from harness.retrieval.chunks import Chunk
from harness.retrieval.evidence import Catalog
from harness.retrieval.follow_ups import Query
from harness.retrieval.library import Library, catalog_of, embedding_of, library_of
from harness.retrieval.retrievers import BUILT_IN, fused
from harness.runtime import plugins
from harness.runtime.context import Context

log = logging.getLogger(__name__)
DEPTH = 50
_MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


@dataclass(frozen=True)
class Ranking:
    """The first `shown` chunks are the contexts. The rest tell how far off the evidence was."""

    chunks: list[Chunk]
    shown: int | None = None
    seconds: float = 0.0
    error: str | None = None


class Search:
    """A suite that retrieves nothing, and the base of the others."""

    block = 0  # queries at a time; 0 for no work worth showing

    def __init__(self, suite: Suite, context: Context) -> None:
        self.suite = suite
        self.context = context

    @property
    def catalog(self) -> Catalog | None:
        return None

    def settings(self) -> Json:
        """All that affects the contexts. Working it out checks the catalog."""
        names = {"retriever"} if self.suite.retriever == "all" else {"retriever", "top_k"}
        return self.suite.model_dump(include=names) | ({"catalog": self.catalog.version} if self.catalog else {})

    def models(self) -> dict[str, str | None]:
        """The models in use, with the revisions of the local ones."""
        return {}

    def prepare(self) -> None:
        """Does what must not count as a query's latency."""

    def rank(self, queries: Sequence[Query]) -> Sequence[Ranking | None]:
        return [None] * len(queries)


class WholeCatalog(Search):
    @property
    def catalog(self) -> Catalog:
        return catalog_of(self.suite, self.context)

    def rank(self, queries: Sequence[Query]) -> Sequence[Ranking]:
        return [Ranking([Chunk(entry.id, entry.content) for entry in self.catalog.entries])] * len(queries)


class CatalogSearch(WholeCatalog):
    def __init__(self, suite: Suite, context: Context, retriever: Retriever) -> None:
        super().__init__(suite, context)
        self.retriever = retriever
        self.block = retriever.block

    @property
    def library(self) -> Library:
        return library_of(self.suite, self.context)

    def settings(self) -> Json:
        chunking = self.suite.model_dump(mode="json", include={"chunk_size", "chunk_overlap"})
        chunking["embedding"] = embedding_of(self.suite, self.context).model_dump(exclude={"api_key_env", "batch_size"})
        chunking |= {"language": self.suite.language} if self.suite.language else {}
        own = self.retriever.settings()
        return chunking | (own if self.suite.retriever in BUILT_IN else {"retriever_options": own}) | super().settings()

    def models(self) -> dict[str, str | None]:
        embedding = embedding_of(self.suite, self.context)
        revisions = {embedding.model: hub.revision(embedding.model) if embedding.is_local else None}
        return revisions | {name: hub.revision(name) for name in self.retriever.local_models()}

    def prepare(self) -> None:
        if not self.catalog.language.is_english:  # once a command
            self.context.command_pool.get(("language said", self.suite.catalog, *self.models()), self._say_language)
        self.library.prepare(self.retriever)

    def _say_language(self) -> str:
        said, model = f"The catalog is in {self.catalog.language.name}", embedding_of(self.suite, self.context).model
        if self.retriever.embeds and model == ENGLISH_EMBEDDER:
            log.warning("%s, and %s reads English only. Set embedding.model=auto.", said, model)
        elif self.retriever.embeds and self.suite.embedding.model == "auto":
            log.info("%s, so it is embedded with %s.", said, model)
        for name in (name for name in self.retriever.local_models() if "ms-marco" in name):
            log.warning("%s, and %s reads English only. Set reranker=%s.", said, name, _MULTILINGUAL_RERANKER)
        return said

    def rank(self, queries: Sequence[Query]) -> Sequence[Ranking]:
        library, top_k = self.library, self.suite.top_k
        depth = max(DEPTH, top_k)
        try:
            texts = [text for query in queries for text in (query.text, *(other for other, _ in query.others))]
            each = iter(library.search(self.retriever, texts, depth))
            all_hits = [
                fused([next(each) for _ in range(1 + len(query.others))], [1, *(weight for _, weight in query.others)])
                if query.others
                else next(each)
                for query in queries
            ]
            return [
                Ranking([library.chunks[at] for at in hits.order[:depth]], top_k, hits.seconds) for hits in all_hits
            ]
        except (HarnessError, OSError):
            raise
        except Exception as error:
            if len(queries) > 1:
                return [ranking for query in queries for ranking in self.rank([query])]
            said = str(error) if isinstance(error, CaseError) else f"The retriever failed: {describe(error)}"
            return [Ranking([], error=said)]


class OwnStore(Search):
    """The user's LangChain retriever, or any function from a question to documents."""

    block = 1

    def __init__(self, suite: Suite, context: Context, retriever: Any) -> None:
        super().__init__(suite, context)
        self._invoke = _with_params(retriever, suite.params, suite.retriever)
        slot = "rankings", suite.retriever, digest(suite.params)
        self._memory: dict[str, Ranking] = context.command_pool.get(slot, dict)

    def settings(self) -> Json:
        return super().settings() | ({"params": self.suite.params} if self.suite.params else {})

    def rank(self, queries: Sequence[Query]) -> Sequence[Ranking]:
        rankings = [dataclasses.replace(self._ranked(query.whole), shown=self.suite.top_k) for query in queries]
        if self.suite.params and any(len(ranking.chunks) > self.suite.top_k for ranking in rankings):
            self.context.command_pool.get(("cut said", self.suite.retriever), self._say_cut)
        return rankings

    def _say_cut(self) -> bool:
        log.warning("Your retriever returns more than top_k %d, and only so many count. See --top-k.", self.suite.top_k)
        return True

    def _ranked(self, query: str) -> Ranking:
        if query not in self._memory:
            start = time.perf_counter()
            try:
                chunks = [Chunk(context_id(item) or "", context_text(item)) for item in self._invoke(query)]
            except (Exception, SystemExit) as error:
                return Ranking([], error=f"The retriever failed: {describe(error)}")
            self._memory[query] = Ranking(chunks, seconds=time.perf_counter() - start)
        return self._memory[query]


def _with_params(retriever: Any, params: Json, name: str) -> Callable[[str], Any]:
    """A LangChain retriever takes a setting as a field of its own, or among its `search_kwargs`."""
    if not hasattr(retriever, "invoke"):
        plugins.check_keywords(retriever, params, name)
        return partial(retriever, **params)
    fields = getattr(type(retriever), "model_fields", {})
    own = {key: value for key, value in params.items() if key in fields}
    if others := {key: value for key, value in params.items() if key not in fields}:
        if "search_kwargs" not in fields:
            plugins.check_keywords(getattr(retriever, "_get_relevant_documents", retriever.invoke), others, name)
            return partial((retriever.model_copy(update=own) if own else retriever).invoke, **others)
        own["search_kwargs"] = retriever.search_kwargs | others
    return partial((retriever.model_copy(update=own) if own else retriever).invoke)


def search_of(suite: Suite, context: Context) -> Search:
    name = suite.retriever
    given = BUILT_IN.get(name) or (None if name == "all" else context.load(name))
    is_ours = given is None or plugins.is_kind(given, Retriever)
    if suite.retriever_options and (name in BUILT_IN or given is None or not is_ours):
        raise HarnessError(f"The retriever '{name}' takes no retriever_options. They are for a Retriever of your own.")
    if suite.params and (name in BUILT_IN or given is None):
        raise HarnessError(f"--param is for a target or a retriever of your own. For '{name}', use --top-k or --set.")
    if not is_ours:
        if not hasattr(given, "invoke") and not callable(given):
            raise HarnessError(f"The retriever '{name}' is no Retriever, LangChain retriever or function.")
        return OwnStore(suite, context, given)
    if not suite.catalog and suite.kind != "rag":
        return Search(suite, context)
    if given is None:
        return WholeCatalog(suite, context)
    from_suite = suite.model_dump(include=set(plugins.parameters(given))) if name in BUILT_IN else {}
    return CatalogSearch(
        suite, context, plugins.configured(given, from_suite | suite.retriever_options | suite.params, name)
    )
