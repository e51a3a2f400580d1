"""The built-in retrievers. A field is set by the suite's key of the same name."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from harness.models import hub
from harness.retrieval.base import Hits, Retriever
from harness.retrieval.library import Library
from harness.runtime.loop import wait_for


@dataclass(frozen=True)
class Dense(Retriever):
    """Ranks chunks by meaning: the cosine similarity of embeddings."""

    def rank(self, library: Library, queries: Sequence[str], depth: int) -> list[Hits]:
        index = library.index
        _ = index.embedder.model
        start = time.perf_counter()
        nearest = index.search(wait_for(index.embedder.embed(queries, query=True)), depth)
        seconds = (time.perf_counter() - start) / len(queries)
        return [Hits(scores, seconds) for scores in nearest]


@dataclass(frozen=True)
class Bm25(Retriever):
    """Ranks chunks by their words."""

    def rank(self, library: Library, queries: Sequence[str], depth: int) -> list[Hits]:
        _ = library.keywords
        return super().rank(library, queries, depth)

    def scores(self, library: Library, query: str, depth: int) -> dict[int, float]:
        return library.keywords.search(query, depth)

    @property
    def embeds(self) -> bool:
        return False


def _standardised(hits: Hits) -> tuple[dict[int, float], float]:
    """Scores in standard deviations, and the value for a chunk that did not make the list."""
    values = np.fromiter(hits.scores.values(), float)
    scaled = (values - values.mean()) / (values.std() or 1.0)
    return dict(zip(hits.scores, scaled.tolist(), strict=True)), float(scaled.min())


def fused(lists: Sequence[Hits], weights: Sequence[float]) -> Hits:
    """The weighted sum of several lists' z-scores, which keeps how far ahead a chunk is; fusing ranks loses that."""
    scaled = [(weight, *_standardised(hits)) for weight, hits in zip(weights, lists, strict=True) if hits.scores]
    totals = dict.fromkeys((position for _, scores, _ in scaled for position in scores), 0.0)
    for weight, scores, low in scaled:
        totals = {position: total + weight * scores.get(position, low) for position, total in totals.items()}
    return Hits(totals, sum(hits.seconds for hits in lists))


@dataclass(frozen=True)
class Hybrid(Retriever):
    """Ranks chunks by both meaning and words."""

    def rank(self, library: Library, queries: Sequence[str], depth: int) -> list[Hits]:
        lists = (library.search(part, queries, depth) for part in (Dense(), Bm25()))
        return [fused(pair, (1, 1)) for pair in zip(*lists, strict=True)]


@dataclass(frozen=True)
class Rerank(Retriever):
    """Hybrid's first chunks, in the order of a cross-encoder that reads each with the question."""

    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    rerank_depth: int = 10
    block = 16

    def rank(self, library: Library, queries: Sequence[str], depth: int) -> list[Hits]:
        model = library.cross_encoder(self.reranker)

        def reorder(query: str, hits: Hits) -> Hits:
            start = time.perf_counter()
            head, rest = hits.order[: self.rerank_depth], hits.order[self.rerank_depth :]
            head.sort(key=lambda position: -model.relevance(query, library.chunks[position].text))
            return Hits.in_order(head + rest, hits.seconds + time.perf_counter() - start)

        with ThreadPoolExecutor(hub.cores()) as pool:
            return list(pool.map(reorder, queries, library.search(Hybrid(), queries, depth)))

    def local_models(self) -> list[str]:
        return [self.reranker]


@dataclass(frozen=True)
class Mmr(Retriever):
    """Maximal marginal relevance: each next chunk is near the query and far from those already chosen."""

    mmr_lambda: float = 0.7

    def rank(self, library: Library, queries: Sequence[str], depth: int) -> list[Hits]:
        return [self._varied(library, hits) for hits in library.search(Dense(), queries, depth)]

    def _varied(self, library: Library, hits: Hits) -> Hits:
        start = time.perf_counter()
        pool = hits.order
        vectors = library.index.vectors(pool)
        matrix = np.array([vectors[item] for item in pool])
        likeness, relevance = matrix @ matrix.T, np.array([hits.scores[item] for item in pool])
        chosen = [0]
        while len(chosen) < len(pool):
            gain = self.mmr_lambda * relevance - (1 - self.mmr_lambda) * likeness[chosen].max(axis=0)
            gain[chosen] = -np.inf
            chosen.append(int(gain.argmax()))
        return Hits.in_order([pool[item] for item in chosen], hits.seconds + time.perf_counter() - start)


BUILT_IN: dict[str, type[Retriever]] = {"dense": Dense, "bm25": Bm25, "hybrid": Hybrid, "rerank": Rerank, "mmr": Mmr}
