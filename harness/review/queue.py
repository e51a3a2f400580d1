"""The review queue: candidates that wait for a person, and the ones that were turned down."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from pydantic import ValidationError

from harness.errors import Conflict, HarnessError, choices
from harness.formats.importing.fields import QUESTION_NAMES
from harness.formats.importing.goldens import derived_id
from harness.formats.loading.readers import valid_rows
from harness.goldens.similar import Questions, setting
from harness.records import Candidate, Fields, Golden, Json, digest
from harness.storage import files
from harness.storage.migrations.fields import validated
from harness.storage.workspace import Workspace
from harness.text.reading import refuse_conflict_markers

QUEUE = "review.jsonl"
REJECTED = "rejected.jsonl"
ASKED_AS = "asked_as"  # a golden's field for the user's own wording, where a reviewer has changed it
_REMEMBERED = ("id", "user_input", "data", "history", "suite", "variant_of", "variant_kind")  # of a rejected one


def _read(workspace: Workspace, name: str) -> list[Candidate]:
    path, candidates = workspace.path(name), []
    refuse_conflict_markers(path)
    for row in valid_rows(path, QUESTION_NAMES) if path.exists() else ():
        if not isinstance(row.values.get("user_input"), str):
            raise row.fail("it has no user_input. Mend or delete that line.")
        try:
            candidates.append(validated(Candidate, {"id": derived_id(row.values), "count": 1} | row.values))
        except ValidationError as error:
            problem = error.errors()[0]
            raise row.fail(f"{problem['loc'][0]}: {problem['msg']}. Mend or delete that line.") from None
    return candidates


def version_of(candidate: Candidate) -> str:
    """Being seen again is no change."""
    return digest({name: value for name, value in candidate.items() if name not in ("count", "traces")})


class Queue:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.candidates = _read(workspace, QUEUE)

    def get(self, name: str, version: str | None = None) -> Candidate:
        """Finds a candidate by its id. With `version`, it raises Conflict if the candidate has changed since."""
        for candidate in self.candidates:
            if candidate.id == name and version in (None, version_of(candidate)):
                return candidate
        if version:
            raise Conflict(f"The candidate {name} has been changed or decided meanwhile. Reload to see it.")
        raise HarnessError(f"{QUEUE} has no candidate '{name}'. {choices(name, (item.id for item in self.candidates))}")

    def undecided(self, goldens: Sequence[Golden], first_suite: str) -> list[Candidate]:
        """A merge by lines may bring back a candidate that another branch has accepted or rejected."""
        decided = {(item["id"], item["suite"] or first_suite) for item in (*goldens, *self.rejected())}
        return [item for item in self.candidates if (item.id, item.suite or first_suite) not in decided]

    def rejected(self) -> list[Candidate]:
        return _read(self.workspace, REJECTED)

    def remove(self, candidate: Candidate) -> None:
        self.candidates = [item for item in self.candidates if item is not candidate]

    def reject(self, candidate: Candidate) -> None:
        """Remembers the question, so that it is not queued again."""
        kept: Json = {name: candidate[name] for name in _REMEMBERED if name in candidate}
        files.write_lines(self.workspace.path(REJECTED), [*self.rejected(), kept])
        self.remove(candidate)

    def restore(self, candidate: Candidate) -> None:
        """Puts a candidate back, and forgets that it was rejected."""
        rejected = self.rejected()
        if len(kept := [item for item in rejected if item.id != candidate.id]) < len(rejected):
            files.write_lines(self.workspace.path(REJECTED), kept)
        if all(item.id != candidate.id for item in self.candidates):
            self.candidates.insert(0, candidate)

    def known(self, goldens: Iterable[Golden], suite: str, first_suite: str) -> Questions[tuple[str, str]]:
        """This suite's questions that need no review, each with the reason and the id."""
        known: Questions[tuple[str, str]] = Questions()
        sources: dict[str, Sequence[Fields]] = {
            "already_golden": [golden.to_json() for golden in goldens],
            "rejected": self.rejected(),
        }
        for reason, rows in sources.items():
            for row in rows:
                if (row.get("suite") or first_suite) == suite:
                    for wording in (row["user_input"], row.get(ASKED_AS)):
                        if isinstance(wording, str):
                            known.add(wording, setting(row), (reason, row["id"]))
        return known

    def waiting(self, suite: str, first_suite: str) -> Questions[int]:
        """This suite's candidates, by their positions."""
        known: Questions[int] = Questions()
        for position, candidate in enumerate(self.candidates):
            if (candidate.suite or first_suite) == suite:
                known.add(candidate.user_input, setting(candidate), position)
        return known


def _commonest_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The candidates of one topic stay together, and count as one."""
    groups: dict[object, list[Candidate]] = defaultdict(list)
    for candidate in sorted(candidates, key=lambda candidate: -candidate.count):
        groups[str(candidate.topic) if candidate.topic else id(candidate)].append(candidate)
    ordered = sorted(groups.values(), key=lambda group: -sum(candidate.count for candidate in group))
    return [candidate for group in ordered for candidate in group]


@contextmanager
def editing(workspace: Workspace) -> Iterator[Queue]:
    """Saves the queue if the block ends without an error."""
    path = workspace.path(QUEUE)
    with workspace.lock_file(path):
        queue = Queue(workspace)
        yield queue
        if queue.candidates or path.exists():
            files.write_lines(path, _commonest_first(queue.candidates))


def drop_decided(workspace: Workspace, goldens: Sequence[Golden], first_suite: str) -> bool:
    """Says whether the queue held any candidate that is decided."""
    queue = Queue(workspace)
    if len(queue.undecided(goldens, first_suite)) == len(queue.candidates):
        return False
    with editing(workspace) as queue:
        queue.candidates = queue.undecided(goldens, first_suite)
    return True
