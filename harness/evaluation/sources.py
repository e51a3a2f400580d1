"""What phase 2 scores: a run, a file or data in memory."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from harness.config import secrets
from harness.errors import HarnessError
from harness.formats.importing.goldens import read_cases
from harness.formats.importing.reading import Reading
from harness.formats.loading import memory
from harness.records import Golden, Manifest, TestCase
from harness.storage.runs import Run
from harness.storage.workspace import Workspace, safe_name

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """The cases to score. `manifest` is their run's, and None for a file or for data in memory."""

    name: str
    origin: str
    cases: list[TestCase]
    manifest: Manifest | None

    @property
    def retrieval_only(self) -> bool:
        return bool(self.manifest and self.manifest.retrieval_only)

    @classmethod
    def of_run(cls, run: Run) -> "Source":
        if not run.manifest.complete:
            raise HarnessError(
                f"The run '{run.name}' did not finish. Repeat its command with --name {run.name} to finish it."
            )
        if (due := run.manifest.case_count or len(run.cases)) != len(run.cases):
            raise HarnessError(
                f"{run.folder / 'cases.jsonl'} holds {len(run.cases)} rows, and the run had {due} cases. "
                f"Restore the file, or repeat its command with --name {run.name} to fill the gaps."
            )
        return cls(run.name, f"phase1/{run.name}", run.cases, run.manifest)

    @classmethod
    def find(cls, workspace: Workspace, given: Any, mapped: Mapping[str, str] | None = None) -> "Source":
        reading = Reading(mapped or {})
        if isinstance(given, Run):
            return cls.of_run(given)
        if given is not None and not memory.is_path(given):
            return cls("data", memory.ORIGIN, read_cases(given, reading), None)
        if given is None:
            if not (folders := workspace.runs("phase1")):
                raise HarnessError("There is no run to score. Run `harness phase1`, or give a file of test cases.")
            return cls.of_run(Run(max(folders, key=lambda folder: (folder / "run.json").stat().st_mtime_ns)))
        path = workspace.path(given)
        is_dataset = any((path / name).exists() for name in ("state.json", "dataset_dict.json"))
        if path.is_file() or is_dataset or path.suffix.lower() in (".json", ".jsonl", ".csv", ".xlsx", ".parquet"):
            cases = read_cases(path, reading)
            log.info("%s", reading.describe(str(given)))
            return cls(safe_name(path.stem), Path(given).as_posix(), cases, None)
        if mapped:
            raise HarnessError(f"--map is for a file of test cases, and there is no file {given}.")
        return cls.of_run(Run(workspace.find("phase1", str(given))))


def with_todays_goldens(cases: Sequence[TestCase], goldens: Sequence[Golden]) -> list[TestCase]:
    """Stored responses under corrected expectations. One to a question that has since changed is left out."""
    goldens = [secrets.hidden(golden) for golden in goldens]  # as the cases are
    by_id, by_input = {golden.id: golden for golden in goldens}, {golden.input_hash(): golden for golden in goldens}
    matched: dict[tuple[str, int], TestCase] = {}
    for case in cases:
        named = by_id.get(case.id)
        if golden := named if named and named.input_hash() == case.input_hash() else by_input.get(case.input_hash()):
            repeat = next(number for number in count(case.repeat) if (golden.id, number) not in matched)
            matched[golden.id, repeat] = case.with_golden(golden).model_copy(
                update={"suite": golden.suite, "repeat": repeat}
            )
    if not matched:
        raise HarnessError("None of the goldens asks what these cases answer. Check --goldens.")
    if len(matched) < len(cases):
        log.warning(
            "Left out %d case(s) whose golden is gone, is held out or now asks something else.",
            len(cases) - len(matched),
        )
    return list(matched.values())
