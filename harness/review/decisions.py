"""The review's latest decisions, kept so that they can be undone after a restart too."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from harness.errors import Conflict
from harness.records import Candidate, Golden, Json
from harness.storage import files
from harness.storage.workspace import Workspace

_KEPT = 50
Outcome = tuple[Candidate, Golden | None]  # a candidate, and the golden that it became unless it was rejected


@dataclass(frozen=True)
class Decision:
    """One decision of a reviewer. It has several outcomes where one answer was given to several wordings."""

    key: str
    outcomes: Sequence[Outcome]


class Decisions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.scratch / "decisions.jsonl"

    def _rows(self) -> list[Json]:
        return list(files.read_lines(self._path, torn_end=True))

    def latest(self) -> Decision | None:
        return next(map(_decision, reversed(self._rows())), None)

    def add(self, outcomes: Sequence[Outcome]) -> str:
        key = secrets.token_hex(8)
        stored = [[dict(candidate), golden and golden.to_json()] for candidate, golden in outcomes]
        with self._workspace.lock_file(self._path):
            files.write_lines(self._path, [*self._rows()[-_KEPT:], {"key": key, "outcomes": stored}], verbatim=True)
        return key

    @contextmanager
    def undoing(self, key: str) -> Iterator[Decision]:
        """The decision is forgotten only if the block ends without an error."""
        with self._workspace.lock_file(self._path):
            rows = self._rows()
            row = next((row for row in rows if row["key"] == key), None)
            if row is None:
                raise Conflict("That decision has been undone already.")
            yield _decision(row)
            files.write_lines(self._path, [other for other in rows if other is not row], verbatim=True)


def _decision(row: Json) -> Decision:
    outcomes = [
        (Candidate.model_validate(asked), golden and Golden.model_validate(golden)) for asked, golden in row["outcomes"]
    ]
    return Decision(row["key"], outcomes)
