"""The retrievers. Each ranks more deeply than top_k, so one ranking serves every top_k."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from harness.config import Suite
from harness.errors import describe
from harness.formats.catalog import Entry
from harness.models import hub
from harness.models.encoder import CrossEncoder
from harness.phase1.chunks import Chunk
from harness.phase1.index import Index
from harness.phase1.keywords import Keywords
from harness.phase1.outputs import context_id, context_text
from harness.runtime.loop import wait_for

DEPTH = 50


@dataclass(frozen=True)
class Ranking:
    chunks: list[Chunk]
    seconds: float = 0.0
    error: str | None = None


@dataclass(frozen=True)
class _Hits:
    """Scores by position in the catalog, and the time that finding them takes."""

    scores: dict[int, float]
    seconds: float

    @cached_property
    def order(self) -> list[int]:
        return sorted(self.scores, key=lambda position: (-round(self.scores[position], 5), position))


def _standardised(scores: dict[int, float]) -> tuple[dict[int, float], float]:
    """Scores in standard deviations, and the value for a chunk that did not make the list."""
    values = np.fromiter(scores.values(), float)
    scaled = (values - values.mean()) / (values.std() or 1.0)
    return dict(zip(scores, scaled.tolist(), strict=True)), float(scaled.min())


class Library:
    """One catalog, chunked one way. It remembers each search, so a sweep does none twice."""

    def __init__(self, index: Index, reranker: Callable[[str], CrossEncoder]) -> None:
        self.index = index
        self.chunks = index.chunks
        self._reranker = reranker
        self._memory: dict[tuple[Any, ...], dict[str, _Hits]] = {}

    @cached_property
    def keywords(self) -> Keywords:
        return Keywords(item.text for item in self.chunks)

    def prepare(self, suite: Suite) -> None:
        """Builds what the suite's retriever needs, so that none of it counts as a query's latency."""
        if suite.retriever != "bm25":
            _ = self.index.matrix

    def rank(self, suite: Suite, queries: Sequence[str]) -> list[Ranking]:
        depth = max(DEPTH, suite.top_k)
        found = self._hits(suite.retriever, suite, queries, depth)
        return [Ranking([self.chunks[position] for position in hits.order[:depth]], hits.seconds) for hits in found]

    def _hits(self, name: str, suite: Suite, queries: Sequence[str], depth: int) -> list[_Hits]:
        settings = {"rerank": (suite.reranker, suite.rerank_depth), "mmr": (suite.mmr_lambda,)}.get(name, ())
        memory = self._memory.setdefault((name, depth, *settings), {})
        if new := [query for query in dict.fromkeys(queries) if query not in memory]:
            memory.update(zip(new, getattr(self, f"_{name}")(suite, new, depth), strict=True))
        return [memory[query] for query in queries]

    def _dense(self, suite: Suite, queries: Sequence[str], depth: int) -> list[_Hits]:
        _ = self.index.embedder.model
        start = time.perf_counter()
        found = self.index.search(wait_for(self.index.embedder.embed(queries, query=True)), depth)
        seconds = (time.perf_counter() - start) / len(queries)
        return [_Hits(scores, seconds) for scores in found]

    def _bm25(self, suite: Suite, queries: Sequence[str], depth: int) -> list[_Hits]:
        keywords = self.keywords
        start = time.perf_counter()
        found = [keywords.search(query, depth) for query in queries]
        seconds = (time.perf_counter() - start) / len(queries)
        return [_Hits(scores, seconds) for scores in found]

    def _hybrid(self, suite: Suite, queries: Sequence[str], depth: int) -> list[_Hits]:
        """The sum of the two lists' z-scores, which keeps how far ahead a chunk is; fusing ranks loses that."""
        fused = []
        for dense, sparse in zip(*(self._hits(name, suite, queries, depth) for name in ("dense", "bm25")), strict=True):
            (meaning, low_meaning), (words, low_words) = _standardised(dense.scores), _standardised(sparse.scores)
            scores = {item: meaning.get(item, low_meaning) + words.get(item, low_words) for item in meaning | words}
            fused.append(_Hits(scores, dense.seconds + sparse.seconds))
        return fused

    def _rerank(self, suite: Suite, queries: Sequence[str], depth: int) -> list[_Hits]:
        model = self._reranker(suite.reranker)
        model.load()

        def reorder(query: str, hits: _Hits) -> _Hits:
            start = time.perf_counter()
            order = hits.order
            head = sorted(order[: suite.rerank_depth], key=lambda item: -model.relevance(query, self.chunks[item].text))
            return _in_order(head + order[suite.rerank_depth :], hits.seconds + time.perf_counter() - start)

        with ThreadPoolExecutor(hub.cores()) as pool:
            return list(pool.map(reorder, queries, self._hits("hybrid", suite, queries, depth)))

    def _mmr(self, suite: Suite, queries: Sequence[str], depth: int) -> list[_Hits]:
        """Maximal marginal relevance: each next chunk is near the query and far from those already chosen."""
        results = []
        for hits in self._hits("dense", suite, queries, depth):
            start = time.perf_counter()
            pool = hits.order
            vectors = self.index.vectors(pool)
            matrix = np.array([vectors[item] for item in pool])
            likeness, relevance = matrix @ matrix.T, np.array([hits.scores[item] for item in pool])
            chosen = [0]
            while len(chosen) < len(pool):
                gain = suite.mmr_lambda * relevance - (1 - suite.mmr_lambda) * likeness[chosen].max(axis=0)
                gain[chosen] = -np.inf
                chosen.append(int(gain.argmax()))
            results.append(_in_order([pool[item] for item in chosen], hits.seconds + time.perf_counter() - start))
        return results


def _in_order(positions: list[int], seconds: float) -> _Hits:
    return _Hits({position: -rank for rank, position in enumerate(positions)}, seconds)


def whole_catalog(entries: Sequence[Entry]) -> Ranking:
    return Ranking([Chunk(entry.id, entry.content) for entry in entries])


class OwnRetriever:
    """The user's LangChain retriever, or any function from a question to documents."""

    def __init__(self, retriever: Any) -> None:
        self._invoke = retriever.invoke if hasattr(retriever, "invoke") else partial(retriever)
        self._memory: dict[str, Ranking] = {}

    def rank(self, query: str) -> Ranking:
        if query not in self._memory:
            start = time.perf_counter()
            try:
                chunks = [Chunk(context_id(item) or "", context_text(item)) for item in self._invoke(query)]
            except (Exception, SystemExit) as error:
                return Ranking([], error=f"The retriever failed: {describe(error)}")
            self._memory[query] = Ranking(chunks, time.perf_counter() - start)
        return self._memory[query]
