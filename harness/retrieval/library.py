"""A suite's catalog, chunked and indexed. The engine keeps both until the catalog's files change."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from harness.config import Embedding, Suite
from harness.errors import HarnessError
from harness.formats.catalogs import catalog
from harness.models.embeddings import Embedder
from harness.models.encoder import CrossEncoder
from harness.records import digest
from harness.retrieval.chunks import chunk
from harness.retrieval.evidence import Catalog
from harness.retrieval.hits import Hits
from harness.retrieval.index import Index
from harness.retrieval.keywords import Keywords
from harness.runtime.context import Context
from harness.storage.cache import Cache
from harness.text.language import Language


class Ranker(Protocol):
    """What a library needs of a retriever."""

    @property
    def embeds(self) -> bool: ...

    @property
    def states_its_needs(self) -> bool: ...

    def rank(self, library: "Library", queries: Sequence[str], depth: int) -> list[Hits]: ...


class _Indexes:
    """The part of a library that outlives a command."""

    def __init__(self, index: Index, language: Language) -> None:
        self.language = language
        self.index = index
        self.lock = threading.RLock()

    @cached_property
    def keywords(self) -> Keywords:
        return Keywords((item.text for item in self.index.chunks), self.language)


class Library:
    """One catalog, chunked one way. It remembers each search, so a sweep does none twice."""

    def __init__(self, indexes: _Indexes, context: Context) -> None:
        self.index = indexes.index
        self.chunks = indexes.index.chunks
        self._indexes = indexes
        self._pool = context.engine_pool
        self._memory: dict[tuple[type, str, int], dict[str, Hits]] = {}

    @property
    def keywords(self) -> Keywords:
        return self._indexes.keywords

    def cross_encoder(self, name: str) -> CrossEncoder:
        """Loads a reranker with no lasting cache, so that the latency that a run records is its real one."""
        model = self._pool.get(("cross-encoder", name), lambda: CrossEncoder(name, Cache()))
        model.load()
        return model

    def prepare(self, retriever: Ranker) -> None:
        """Builds what a retriever needs, so that none of it counts as a query's latency."""
        if not retriever.states_its_needs:
            return
        with self._indexes.lock:
            _ = self.index.matrix if retriever.embeds else self.keywords

    def search(self, retriever: Ranker, queries: Sequence[str], depth: int) -> list[Hits]:
        memory = self._memory.setdefault((type(retriever), repr(retriever), depth), {})
        if new := [query for query in dict.fromkeys(queries) if query not in memory]:
            with self._indexes.lock:  # a tokenizer may not be shared between threads
                was_open = self.index.is_open
                hits = retriever.rank(self, new, depth)
                if self.index.is_open and not was_open:  # then the latencies hold the building of the index
                    hits = retriever.rank(self, new, depth)
                memory.update(zip(new, hits, strict=True))
        return [memory[query] for query in queries]

    def scores(self, retriever: Ranker, query: str, depth: int) -> dict[int, float]:
        """Another retriever's scores for one query."""
        return dict(self.search(retriever, [query], depth)[0].scores)


def has_catalog(suite: Suite, context: Context) -> bool:
    """Whether there are documents to look in. A team that tests its own application may have none."""
    path = context.workspace.path(suite.catalog or "")
    return bool(suite.catalog) and not catalog.is_empty(path) and (path.exists() or not suite.target)


def catalog_of(suite: Suite, context: Context) -> Catalog:
    if not suite.catalog:
        raise HarnessError("There is no catalog to retrieve from. Give --catalog, or --target for your application.")
    path, slot = (
        context.workspace.path(suite.catalog),
        ("catalog", suite.catalog, suite.language, str(suite.catalog_columns)),
    )

    def current() -> Catalog:
        return context.engine_pool.get(
            slot,
            lambda: Catalog(catalog.read_catalog(path, suite.catalog_columns), suite.language),
            catalog.file_state(path),
        )

    return context.command_pool.get(slot, current)


def embedding_of(suite: Suite, context: Context) -> Embedding:
    return suite.embedding.for_english(catalog_of(suite, context).language.is_english)


def library_of(suite: Suite, context: Context) -> Library:
    config, root, embedding = context.config, context.workspace.root, embedding_of(suite, context)
    pool = context.command_pool if embedding.is_object else context.engine_pool
    embedder = pool.get(
        ("embedder", embedding, config.requests, config.cache),
        lambda: Embedder(embedding, config.requests, context.cache, root),
    )
    source = catalog_of(suite, context)
    name = digest(suite.catalog, embedder.identity, suite.chunk_size, suite.chunk_overlap)

    def make() -> _Indexes:
        chunks = chunk(source.entries, suite.chunk_size, suite.chunk_overlap, embedder.count_tokens)
        return _Indexes(
            Index(name, chunks, embedder, config.chroma, context.workspace.scratch / "index"), source.language
        )

    slot = "indexes", name, embedding, source.language, config.chroma.model_dump_json()
    indexes = pool.get(slot, make, source.version, lambda made: made.index.close())
    return context.command_pool.get(("library", *slot), lambda: Library(indexes, context))
