"""A run on disk: its manifest, and the journal that makes it resumable."""

import json
import platform
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib import metadata
from itertools import accumulate
from pathlib import Path
from types import TracebackType
from typing import IO, Any, Self, TypeVar

from pydantic import ValidationError

from harness.errors import HarnessError
from harness.records import CaseScores, Json, Manifest, Record, ScoredManifest, Summary, TestCase, digest
from harness.storage import files, releases
from harness.storage.migrations import runs as migrations
from harness.storage.migrations.fields import validated

FORMAT = 1
R = TypeVar("R", bound=Record)
_PACKAGES = ("golden-harness", "chromadb", "sentence-transformers", "transformers", "torch", "onnxruntime",
             "langchain-core", "bm25s", "ragas", "deepeval")  # fmt: skip


def read_document(path: Path, kind: type[R]) -> R:
    """A run.json, summary.json or sweep.json. A format newer than ours is refused."""
    try:
        stored: Json = json.loads(path.read_bytes())
        if stored["format"] <= FORMAT:
            return kind.model_validate(stored)
    except (ValueError, KeyError, TypeError) as error:
        raise HarnessError(f"{path} is damaged. Restore it, or run again with --overwrite.") from error
    raise HarnessError(
        f"{path} has format {stored['format']}, and this release reads up to format {FORMAT}. Upgrade golden-harness."
    )


def read_records(path: Path, kind: type[R]) -> list[R]:
    records = []
    for number, row in enumerate(files.read_lines(path, torn_end=True), 1):
        try:
            records.append(validated(kind, row))
        except ValidationError as error:
            raise HarnessError(f"{path}, row {number} is damaged. Mend or delete that line.") from error
    return records


@cache
def _packages() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, distribution.version)
    return versions


def _git_commit(root: Path) -> str | None:
    try:
        done = subprocess.run(["git", "rev-parse", "HEAD"], cwd=root, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.strip()


def with_todays_release(summary: Summary, root: Path) -> Summary:
    """A merge may have given the release of a run's golden set another number."""
    goldens = summary.goldens
    if not goldens.release or not (number := releases.number_of(root / goldens.file, goldens.hash)):
        return summary
    return summary.model_copy(update={"goldens": goldens.replace(release=number)})


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def new_manifest(kind: type[R], root: Path, name: str, **content: Any) -> R:
    created = now()
    head = {"format": FORMAT, "name": name, "created": created, "complete": False}
    return kind.model_validate(head | content | {"packages": _packages(), "git_commit": _git_commit(root)})


def differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """Names each setting that differs, with both values where they are short."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            # A suite that only one side runs adds or leaves out cases; it changes none.
            if path != "suites" or (name in old and name in new):
                yield from differences(old.get(name), new.get(name), f"{path}.{name}".lstrip("."))
    elif old != new:
        yield f"{path} (was {old}, now {new})" if len(f"{old}{new}") < 120 else path


def refuse_resume(name: str, changed: Iterable[str]) -> None:
    if listed := list(changed):
        raise HarnessError(
            f"The run '{name}' exists and differs in {'; '.join(listed[:4])}. "
            "Choose another --name, or replace it with --overwrite."
        )


def finished(name: str) -> HarnessError:
    return HarnessError(
        f"The run '{name}' is finished, and its answers may be out of date. "
        "Choose another --name, or replace it with --overwrite."
    )


@dataclass
class Journal:
    """Appends each row as soon as it is done.

    Nothing on disk changes until the first new row, so a command that fails at its start leaves no trace.
    """

    path: Path
    manifest: Manifest
    kept: list[Json]
    outdated: Sequence[Path] = ()
    on_start: Callable[[], None] = lambda: None
    _file: IO[bytes] | None = field(default=None, init=False)
    _written: list[tuple[str, int]] = field(default_factory=list, init=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._file:
            self._file.close()

    def _start(self) -> IO[bytes]:
        # Rows go first: a crash between the two writes must not leave old rows under new settings.
        for path in self.outdated:
            path.unlink(missing_ok=True)
        files.write_text(self.path, map(self._line, self.kept))
        files.write_json(self.path.with_name("run.json"), self.manifest)
        self.kept = []
        self.on_start()
        return self.path.open("ab")

    def _line(self, row: Json) -> str:
        self._written.append((row["id"], row["repeat"]))
        return files.line(row)

    def _reordered(self, order: Iterable[tuple[str, int]]) -> Iterator[str]:
        """The lines on disk, which costs less than turning every row into JSON again."""
        with self.path.open("rb") as file:
            starts = dict(zip(self._written, accumulate(map(len, file), initial=0), strict=False))
            for key in order:
                file.seek(starts[key])
                yield file.readline().decode()

    def append(self, row: Json) -> None:
        self._file = self._file or self._start()
        self._file.write(self._line(row).encode(errors="backslashreplace"))
        self._file.flush()

    def note(self, **fields: Any) -> None:
        """Changes the manifest, on disk too once the run has started."""
        if any(self.manifest.get(name) != value for name, value in fields.items()):
            self.manifest = self.manifest.replace(**fields)
            if self._file:
                files.write_json(self.path.with_name("run.json"), self.manifest)

    def finish(self, order: Iterable[tuple[str, int]]) -> None:
        """Rewrites the rows in this order of ids and repeats, and marks the run complete."""
        (self._file or self._start()).close()
        files.write_text(self.path, self._reordered(order))
        self.manifest = self.manifest.replace(complete=True, case_count=len(set(self._written)))
        files.write_json(self.path.with_name("run.json"), self.manifest)


class Run:
    """A phase 1 folder, or the cases of a phase 2 folder."""

    manifest_kind: type[Manifest] = Manifest

    def __init__(self, folder: Path, cases: list[TestCase] | None = None) -> None:
        self.folder = folder
        self.name = folder.name
        self.manifest = read_document(folder / "run.json", self.manifest_kind)
        if cases is not None:
            self.cases = cases

    @cached_property
    def cases(self) -> list[TestCase]:
        return read_records(self.folder / "cases.jsonl", TestCase)

    @property
    def errors(self) -> int:
        return sum(bool(case.error) for case in self.cases)


class ScoredRun(Run):
    """A phase 2 folder. It holds its own copy of the cases, so it stands whatever happens to its source."""

    manifest_kind = ScoredManifest
    manifest: ScoredManifest

    @cached_property
    def scores(self) -> list[CaseScores]:
        stored = read_records(self.folder / "scores.jsonl", CaseScores)
        if migrations.is_of_release_0_1(self.manifest):
            return migrations.with_lost_scores_marked(stored, self.cases, self.manifest)
        return stored

    @cached_property
    def summary(self) -> Summary:
        path = self.folder / "summary.json"
        if not path.exists():
            raise HarnessError(f"The scoring of '{self.name}' did not finish. Repeat its command to finish it.")
        return with_todays_release(read_document(path, Summary), self.folder.parent.parent)

    @cached_property
    def rows(self) -> list[tuple[TestCase, CaseScores]]:
        """Each case with its scores. A run that has lost rows is refused, since the rest would pass for the whole."""
        counted = sum(suite.cases for suite in self.summary.suites.values())
        if {case.key for case in self.cases} - {scores.key for scores in self.scores}:
            raise HarnessError(f"The run '{self.name}' lacks some scores. Repeat its command to finish it.")
        if (present := len({case.key for case in self.cases})) != counted or present != len(self.cases):
            raise HarnessError(
                f"{self.folder / 'cases.jsonl'} holds {len(self.cases)} rows, and the run had {counted} cases. "
                "Restore the file, or score the run again."
            )
        return self.rows_so_far()

    def rows_so_far(self) -> list[tuple[TestCase, CaseScores]]:
        """The rows, without the check against a summary, which is made from them."""
        by_key = {scores.key: scores for scores in self.scores}
        return [(case, by_key[case.key]) for case in self.cases]

    def is_outdated(self) -> bool:
        """Whether the phase 1 run of the same name has other results by now."""
        source, settings = self.folder.parent.parent / "phase1" / self.name, self.manifest.settings
        if self.manifest.source != f"phase1/{self.name}" or not (source / "run.json").exists():
            return False
        then, now = (
            {
                digest(case.input_hash(), case.response, case.error, case.retrieved_contexts, case.tool_calls)
                for case in run.cases
            }
            for run in (self, Run(source))
        )
        return not then <= now if settings["suite"] or settings["goldens"] else then != now

    @property
    def errors(self) -> int:
        return sum(scores.has_error for scores in self.scores)
