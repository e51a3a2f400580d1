"""The git repository around a workspace."""

import getpass
import os
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError

# What shows that an operation has stopped, in git's own folder. A rebase may stop inside a merge of its own.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class Git:
    folder: Path

    def run(self, *arguments: str, check: bool = True) -> str:
        environment = os.environ | {"GIT_EDITOR": "true"}  # which keeps the message that git proposes
        try:
            done = subprocess.run(["git", *arguments], cwd=self.folder, env=environment, capture_output=True)
        except FileNotFoundError:
            raise HarnessError("This needs git, which is not installed.") from None
        if check and done.returncode:
            raise HarnessError(
                f"git {arguments[0]} failed: {(done.stderr or done.stdout).decode(errors='replace')}".strip()
            )
        return done.stdout.decode("utf-8-sig", errors="replace")

    def blob(self, name: str) -> str:
        """The text of an object, such as `REVISION:./PATH`."""
        return self.run("cat-file", "blob", "--end-of-options", name)

    def unmerged(self) -> dict[str, dict[int, str]]:
        """The repository's files in conflict, by their paths from here: the objects of base (1), ours and theirs."""
        stages: dict[str, dict[int, str]] = defaultdict(dict)
        for entry in filter(None, self.run("ls-files", "--unmerged", "-z", "--", ":/").split("\0")):
            about, _, path = entry.partition("\t")
            _, blob, stage = about.split()
            stages[path][int(stage)] = blob
        return stages

    def go_on(self) -> str | None:
        """Continues the operation that has stopped, and gives its name. It may stop on the next commit's conflicts."""
        own = Path(self.run("rev-parse", "--absolute-git-dir").strip())
        operation = next((name for mark, name in _OPERATIONS.items() if (own / mark).exists()), None)
        try:
            if operation:
                self.run(operation, "--continue")
        except HarnessError:
            if not self.unmerged():
                raise
        return operation


def author(folder: Path, given: str | None = None) -> str:
    """Who gives a label or a vote: the name that was given, or else git's `user.name`, or else the account's."""
    if given and given.strip():
        return given.strip()
    try:
        return Git(folder).run("config", "user.name").strip() or getpass.getuser()
    except HarnessError:
        return getpass.getuser()
