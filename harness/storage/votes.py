"""People's votes on which of two answers is better, in the workspace's votes.jsonl."""

from collections import defaultdict
from dataclasses import dataclass

from harness.records import Json, TestCase
from harness.storage import files, verdicts
from harness.storage.label_keys import response_hash
from harness.storage.workspace import Workspace

FILE = "votes.jsonl"
TIE = "tie"


@dataclass(frozen=True)
class Vote:
    row: Json

    @property
    def says(self) -> str:
        """The hash of the better answer, or TIE."""
        return str(self.row["better"])


class VoteBook:
    """A vote is about two answers to one question, whichever runs give them and in whichever order."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._path = workspace, workspace.path(FILE)
        self._by_pair: dict[frozenset[str], list[Vote]] = defaultdict(list)
        for row in sorted(files.read_lines(self._path, torn_end=True), key=lambda row: str(row["labelled_at"])):
            self._by_pair[frozenset(row["answers"])].append(Vote(row))

    def on(self, first: TestCase, second: TestCase) -> list[Vote]:
        return self._by_pair.get(frozenset(map(response_hash, (first, second))), []) if self._by_pair else []

    def record(self, first: TestCase, second: TestCase, better: str, by: str, *, settles: bool = False) -> None:
        answers = {response_hash(case): case.response for case in (first, second)}
        row = {"id": first.id, "user_input": first.user_input, "answers": answers, "better": better}
        with self._workspace.lock_file(self._path):
            files.append_lines(self._path, [row | verdicts.signed(by, self.on(first, second) if settles else ())])
