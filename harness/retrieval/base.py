"""What a retriever is."""

import time
from collections.abc import Mapping, Sequence

from harness.records import Json
from harness.retrieval.hits import Hits
from harness.retrieval.library import Library
from harness.runtime.plugins import parameters

__all__ = ["Hits", "Retriever"]


class Retriever:
    """Ranks a catalog's chunks. Subclass it as a dataclass, whose fields are its settings.

    Write `scores` for one query, or `rank` for many at once. Either may build on another retriever through
    `library.search`. A ranking goes deeper than top_k, so that one serves every top_k.
    """

    block = 256  # queries at a time

    def scores(self, library: Library, query: str, depth: int) -> Mapping[int, float]:
        """The scores of up to `depth` chunks, by their positions in `library.chunks`. Higher is better."""
        raise NotImplementedError

    def rank(self, library: Library, queries: Sequence[str], depth: int) -> list[Hits]:
        rankings = []
        for query in queries:
            start = time.perf_counter()
            scores = self.scores(library, query, depth)
            rankings.append(Hits(scores, time.perf_counter() - start))
        return rankings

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

    @property
    def states_its_needs(self) -> bool:
        """Whether `embeds` can be relied on. A user's retriever that leaves it alone may search by keywords only."""
        return type(self).embeds is not Retriever.embeds or type(self).__module__.startswith("harness.")
