"""What a retriever gives back for one query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property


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
