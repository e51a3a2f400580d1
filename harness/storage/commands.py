"""The command that began each run, so that a stopped one can say how to finish it."""

import shlex
from pathlib import Path

from harness.storage import files
from harness.storage.workspace import Workspace


def _path(workspace: Workspace, run: str) -> Path:
    return workspace.scratch / "commands" / f"{run}.jsonl"


def remember(workspace: Workspace, run: str, command: str) -> None:
    files.write_lines(_path(workspace, run), [{"command": command}])


def resuming(workspace: Workspace, folder: Path) -> str:
    """Gives the command that finishes a run. For one that Python began, it takes the run's stored config."""
    for row in files.read_lines(_path(workspace, folder.name), torn_end=True):
        return str(row["command"])
    start = ["run"] if folder.parent.name == "phase1" else ["phase2", folder.name]
    config = f"{folder.parent.name}/{folder.name}/run.json"
    return shlex.join(["harness", *start, "--name", folder.name, "--config", config])


def showing(run: str, case: str) -> list[str]:
    """The arguments that show a case. An id that starts with a dash would be taken for a flag."""
    return ["show", *(["--"] if case.startswith("-") or run.startswith("-") else []), run, case]
