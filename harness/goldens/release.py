"""The log of a golden set's versions."""

from datetime import date
from pathlib import Path

from harness.errors import HarnessError
from harness.formats.importing.goldens import read_goldens
from harness.goldens.store import golden_hash, set_hash
from harness.records import Golden, Json
from harness.storage import files, releases
from harness.storage.workspace import Workspace


class Log:
    """`goldens.log.jsonl`, beside `goldens.json`. Each version holds the hashes of only what it changed."""

    def __init__(self, goldens_path: Path) -> None:
        self.path = releases.log_of(goldens_path)
        self.versions = releases.read(self.path)
        self.released = releases.states_after(self.versions)

    def changes(self, goldens: list[Golden]) -> dict[str, list[str]]:
        """What differs from the latest release."""
        now = {golden.id: golden_hash(golden) for golden in goldens}
        return {
            "added": [name for name in now if name not in self.released],
            "changed": [name for name in now if name in self.released and self.released[name]["hash"] != now[name]],
            "removed": [name for name in self.released if name not in now],
        }


def release(workspace: Workspace, path: Path, reason: str) -> Json | None:
    """Appends a version. None if nothing has changed since the last."""
    if not reason.strip():
        raise HarnessError("A release needs a --reason.")
    with workspace.lock_file(path):
        goldens, log = read_goldens(path), Log(path)
        changes = log.changes(goldens)
        is_merged = log.versions and "without" in log.versions[-1]  # then no release has the merged set yet
        if not any(changes.values()) and not is_merged:
            return None
        touched = {*changes["added"], *changes["changed"]}
        head = {
            "version": len(log.versions) + 1,
            "date": date.today().isoformat(),
            "reason": reason,
            "hash": set_hash(goldens),
        }
        states = {
            golden.id: {"hash": golden_hash(golden), "split": golden.split}
            for golden in goldens
            if golden.id in touched
        }
        files.write_lines(log.path, [*log.versions, head | changes | {"goldens": states}])
        return head | changes
