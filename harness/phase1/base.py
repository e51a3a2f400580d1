"""What a target is: anything that answers questions. It is given requests, which hold no expectation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from harness.phase1.outputs import TargetInput
from harness.records import Json
from harness.retrieval.evidence import Catalog
from harness.retrieval.search import Ranking


@dataclass(frozen=True)
class Answer:
    """The fields that a target adds to a test case, and its whole ranking if it shows that."""

    fields: Json
    ranking: Ranking | None = None


Done = Callable[[int, Answer], None]


class Target(Protocol):
    @property
    def catalog(self) -> Catalog | None:
        """What it retrieves from, if that is known."""

    def settings(self) -> Json:
        """All that affects its answers, without secrets. Working it out checks that it can run."""

    def models(self) -> dict[str, str | None]:
        """The models in use, with the revisions of the local ones."""

    def answer(self, requests: Sequence[TargetInput], done: Done) -> None:
        """Calls `done` with each request's index and answer, in the order in which they finish."""
