"""What a retriever is."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from harness.records import Json
from harness.runtime.plugins import parameters

if TYPE_CHECKING:
    from harness.retrieval.library import Library


@dataclass(frozen=True)
class Hits:
    """Scores by position in the library's chunks, and the time that finding them takes."""

    scores: Mapping[int, float]
    seconds: float

    @cached_property
    def order(self) -> list[int]:
        return sorted(self.scores, key=lambda position: (-round(self.scores[position], 5), position))

    @classmethod
    def in_order(cls, positions: Sequence[int], seconds: float) -> "Hits":
        return cls({position: -rank for rank, position in enumerate(positions)}, seconds)


class Retriever:
    """Ranks a catalog's chunks. Subclass it as a dataclass, whose fields are its settings.

    Write `scores` for one query, or `rank` for many at once. Either may build on another retriever through
    `library.search`. A ranking goes deeper than top_k, so that one serves every top_k.
    """

    block = 256  # queries at a time

    def scores(self, library: "Library", query: str, depth: int) -> Mapping[int, float]:
        """The scores of up to `depth` chunks, by their positions in `library.chunks`. Higher is better."""
        raise NotImplementedError

    def rank(self, library: "Library", queries: Sequence[str], depth: int) -> list[Hits]:
        found = []
        for query in queries:
            start = time.perf_counter()
            scores = self.scores(library, query, depth)
            found.append(Hits(scores, time.perf_counter() - start))
        return found

    def settings(self) -> Json:
        """What a run records of it."""
        own: Json = {name: getattr(self, name) for name in parameters(self)}
        return {
            name: value if isinstance(value, str | int | float | None) else repr(value) for name, value in own.items()
        }

    def local_models(self) -> list[str]:
        """The models that it loads, besides the suite's embedding model."""
        return []

    @property
    def embeds(self) -> bool:
        """Whether it needs the index of vectors."""
        return True
