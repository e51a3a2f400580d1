"""Labels that release 0.2 kept in each run's folder. They are copied into the workspace's own file."""

from contextlib import suppress
from pathlib import Path

from harness.config import Config
from harness.errors import HarnessError
from harness.records import Json, TestCase
from harness.storage import files
from harness.storage.label_keys import answers_hash, checks_of, response_hash
from harness.storage.migrations.fields import validated
from harness.storage.runs import ScoredRun
from harness.storage.workspace import Workspace


def _identity(row: Json) -> tuple[object, ...]:
    return row.get("labelled_at"), row.get("id"), row.get("repeat", 0), row.get("label"), row.get("response")


def copy_out_of_runs(workspace: Workspace, path: Path) -> None:
    """Adds to `path` the labels that it lacks. The runs' own files stay as they are."""

    def missing() -> list[Json]:
        known = {_identity(row) for row in files.read_lines(path, torn_end=True) if isinstance(row, dict)}
        return [row for old in in_runs for row in _with_checks(old, known)]

    in_runs = sorted(workspace.root.glob(f"phase2/*/{path.name}"))
    if in_runs and missing():
        with workspace.lock_file(path):
            files.append_lines(path, missing())


def _with_checks(path: Path, known: set[tuple[object, ...]]) -> list[Json]:
    """A run's labels, each with the checks that the person saw, if the run still has that answer."""
    rows = [row for row in files.read_lines(path, torn_end=True) if "response_hash" in row]
    rows = [row | {"run": path.parent.name} for row in rows if _identity(row) not in known]
    with suppress(HarnessError, OSError, ValueError):
        run = ScoredRun(path.parent)
        config, answers = Config.model_validate(run.manifest.config), answers_hash(run.cases if rows else ())
        scored = {(case.key, response_hash(case)): (case, scores) for case, scores in (run.rows if rows else ())}
        for row in rows:
            labelled = validated(TestCase, row)
            if pair := scored.get((labelled.key, response_hash(labelled))):
                row["answers"] = answers
                if run.manifest.created <= str(row.get("labelled_at", "")):
                    row["checks"] = checks_of(*pair, config.suite_of(labelled))
    return rows
