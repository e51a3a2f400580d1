"""People's labels. Each is about one answer to one golden, in whichever run that answer comes up."""

from harness.records import Json, TestCase, digest
from harness.storage import files
from harness.storage.workspace import Workspace

FILE = "labels.jsonl"


def response_hash(case: TestCase) -> str:
    """Identifies what a label is about."""
    return digest(case.content_hash(), case.response, case.retrieved_contexts)


def latest(workspace: Workspace) -> dict[str, Json]:
    """The last label that each answer was given in any run, by its hash."""
    rows = [row for path in sorted((workspace.root / "phase2").glob(f"*/{FILE}")) for row in files.read_lines(path)]
    return {row["response_hash"]: row for row in sorted(rows, key=lambda row: row.get("labelled_at", ""))}
