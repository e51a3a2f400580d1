"""Finds the settings that are worth a run, for a sweep with no grid. It drops the hopeless ones early."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean

from harness.analysis.statistics import difference_interval
from harness.config import Suite
from harness.errors import HarnessError
from harness.phase1.trials import has_all_evidence, retrieve_with
from harness.records import Golden, Json
from harness.retrieval.library import library_of
from harness.retrieval.retrievers import BUILT_IN
from harness.runtime.context import Context
from harness.sweeps.recommend import Ceilings
from harness.text.words import estimate_tokens

log = logging.getLogger(__name__)
TOP_KS = (1, 3, 5, 10)
RETRIEVERS = ("bm25", "dense", "hybrid", "rerank")
_FIRST_BATCH = 24  # goldens; the slow retriever is tried on twice as many each time, while it has a chance
_WORTH_EMBEDDING = 0.02  # how much more another chunk size must find by keywords alone
_MOST_ANSWERED = 6  # settings, where each needs its answers generated and judged


def chunk_sizes(suite: Suite) -> list[int]:
    sizes = (suite.chunk_size, suite.chunk_size // 2, suite.chunk_size * 2)
    return [size for size in sizes if size >= max(16, 2 * suite.chunk_overlap)]


@dataclass(frozen=True)
class _Tried:
    """`found` is 1 for each golden whose evidence the setting retrieved."""

    settings: Json
    found: dict[str, float]
    tokens: float
    latency_s: float

    @property
    def recall(self) -> float:
        return fmean(self.found.values())

    def at_most_behind(self, best: "_Tried") -> float:
        """The upper end of the interval of its difference from the best."""
        return difference_interval([value - best.found[name] for name, value in self.found.items()]).high


class Search:
    """`fixed` names the keys that the user has set, which are not varied."""

    def __init__(self, name: str, goldens: Sequence[Golden], context: Context, fixed: set[str]) -> None:
        self.name, self.context, self.suite = name, context, context.config.suites[name]
        if self.suite.target:
            raise HarnessError(
                "Only you know your application's settings. Name one that it takes, with values to try, "
                "as in: --param k=3,5,10"
            )
        self.goldens = [item for item in goldens if item.expect == "answer" and (item.has_evidence or item.reference)]
        if not self.goldens:
            raise HarnessError("No golden has evidence or a reference to search by. Give a grid, as in --top-k 1,3,5.")
        Random(0).shuffle(self.goldens)
        is_ours = self.suite.retriever in BUILT_IN
        self.retrievers = RETRIEVERS if is_ours and "retriever" not in fixed else (self.suite.retriever,)
        self.top_ks = (self.suite.top_k,) if "top_k" in fixed else tuple(sorted({*TOP_KS, self.suite.top_k}))
        self.sizes = chunk_sizes(self.suite) if is_ours and "chunk_size" not in fixed else [self.suite.chunk_size]
        self.dropped: list[Json] = []

    def settings(self, margin: float, ceilings: Ceilings, *, answers: bool) -> list[Json]:
        """Gives the settings that the search has not dropped, with the config's own among them."""
        tried: list[_Tried] = []
        for size in self._sizes(ceilings):
            for retriever in self.retrievers:
                tried += self._race(retriever, size, ceilings.allowed(tried), margin, ceilings)
        allowed = ceilings.allowed(tried)
        if not allowed:
            raise HarnessError(f"No setting is within {ceilings}. Raise the ceiling.")
        best = max(allowed, key=lambda one: one.recall)
        kept = []
        for one in tried:
            if one not in allowed:
                self._drop(one.settings, f"it is over {ceilings}")
            # Fewer contexts may give better answers, so with answers to come a setting gets twice the margin.
            elif one.at_most_behind(best) < -margin * (1 + answers) and one is not best:
                self._drop(one.settings, f"it finds {one.recall:.2f} of the evidence, against {best.recall:.2f}")
            else:
                kept.append(one)
        if answers:
            kept = self._fewest(kept)
        own = {"retriever": self.suite.retriever, "top_k": self.suite.top_k, "chunk_size": self.suite.chunk_size}
        chosen = [one.settings for one in kept]
        self.dropped = [item for item in self.dropped if item["settings"] != own]
        return chosen if own in chosen else [own, *chosen]

    def _fewest(self, tried: list[_Tried]) -> list[_Tried]:
        """The one that finds most at each top_k."""
        best: dict[int, _Tried] = {}
        for one in sorted(tried, key=lambda one: (-one.recall, one.tokens, one.latency_s)):
            if best.setdefault(one.settings["top_k"], one) is not one:
                self._drop(one.settings, "another finds as much at its top_k")
        return list(best.values())[:_MOST_ANSWERED]

    def _drop(self, settings: Json, why: str) -> None:
        self.dropped.append({"settings": settings, "why": why})

    def _sizes(self, ceilings: Ceilings) -> list[int]:
        """Embedding the catalog again is the dearest step, so another chunk size must first do better by keywords."""
        own, *others = self.sizes
        if not others:
            return [own]

        def recall(size: int) -> float:
            return max((one.recall for one in ceilings.allowed(self._try("bm25", size, self.goldens))), default=0)

        def chunks(size: int) -> object:
            return library_of(self.suite.model_copy(update={"chunk_size": size}), self.context).chunks

        kept, to_beat = [own], recall(own) + _WORTH_EMBEDDING
        for size in others:
            if chunks(size) == chunks(own):
                self._drop({"chunk_size": size}, "it cuts the catalog in the same way")
            elif recall(size) < to_beat:
                self._drop({"chunk_size": size}, "it finds no more by keywords")
            else:
                kept.append(size)
        return kept

    def _race(self, retriever: str, size: int, rivals: list[_Tried], margin: float, ceilings: Ceilings) -> list[_Tried]:
        """The reranker is a hundred times slower than the others, so it goes on only while it may be the choice."""
        count = _FIRST_BATCH if retriever == "rerank" and rivals else len(self.goldens)
        while count < len(self.goldens):
            best = max(rivals, key=lambda one: one.recall)
            # It only reorders hybrid's chunks, so it can win only with fewer than it reads.
            own = ceilings.allowed(self._try(retriever, size, self.goldens[:count]))
            if not any(
                one.at_most_behind(best) >= -margin / 2
                for one in own
                if one.settings["top_k"] < self.suite.rerank_depth
            ):
                self._drop({"retriever": retriever, "chunk_size": size}, f"it had no chance after {count} goldens")
                return []
            count *= 2
        return self._try(retriever, size, self.goldens)

    def _try(self, retriever: str, size: int, goldens: Sequence[Golden]) -> list[_Tried]:
        """One ranking serves every top_k."""
        settings: Json = {"retriever": retriever, "top_k": max(self.top_ks), "chunk_size": size}
        cases = retrieve_with(settings, self.name, goldens, self.context).values()
        return [
            _Tried(
                settings | {"top_k": top_k},
                {case.id: float(has_all_evidence(case, top_k)) for case in cases},
                fmean(sum(map(estimate_tokens, (case.retrieved_contexts or [])[:top_k])) for case in cases),
                fmean(case.latency_s or 0 for case in cases),
            )
            for top_k in self.top_ks
        ]
