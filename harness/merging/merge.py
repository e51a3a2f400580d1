"""Finishes a git merge or rebase that stopped on the workspace's files."""

import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.formats.importing.goldens import read_goldens
from harness.goldens.store import read_if_present
from harness.merging.fields import Clash, Side
from harness.merging.kinds import BY_NAME, Merged, Versions, has_all_goldens, merger_of
from harness.planning.plan import Plan
from harness.records import Json
from harness.review import queue
from harness.storage import attributes, files, releases
from harness.storage.git import Git
from harness.text.reading import has_conflict_markers, read_text

Choose = Callable[[Clash], Side | None]


@dataclass
class Progress:
    """`finished` names the git operation that was ended. `others` are the files that are left to git's own tools."""

    merged: list[str] = field(default_factory=list)
    conflicts: list[Json] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    finished: str | None = None

    @property
    def is_done(self) -> bool:
        return not self.conflicts and not self.others


def merge_file(name: str, versions: Versions, choose: Choose) -> tuple[Merged, list[Clash]]:
    """What stays open is between conflict markers, so that nothing reads the file as if it were settled."""
    left: dict[str, Clash] = {}

    def taking(side: Side) -> Callable[[Clash], Any]:
        def settle(clash: Clash) -> Any:
            if clash.key not in left and (chosen := choose(clash)):
                return getattr(clash, chosen)
            left[clash.key] = clash
            return getattr(clash, side)

        return settle

    merger = merger_of(Path(name))
    merged = merger(name, versions, taking("ours"))
    if left:
        merged.text = _with_markers(merged.text, merger(name, versions, taking("theirs")).text)
    if "\r\n" in versions.ours:
        merged.text = merged.text.replace("\n", "\r\n")
    return merged, list(left.values())


def _with_markers(ours: str, theirs: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("ours", ours), ("base", ""), ("theirs", theirs)):
            Path(folder, name).write_text(text, encoding="utf-8", newline="")
        style = ("-c", "merge.conflictStyle=merge")
        return Git(Path(folder)).run(*style, "merge-file", "-p", "ours", "base", "theirs", check=False)


def described(file: str, clash: Clash) -> Json:
    values = {"ours": clash.shown("ours"), "theirs": clash.shown("theirs")}
    return {"file": file, "id": clash.id, "field": clash.field, "name": clash.name, "key": clash.key} | values


def as_driver(base: Path, ours: Path, theirs: Path, name: str) -> Progress:
    """Git gives the three versions as files, and takes the result from ours."""
    versions = Versions(*(path.read_bytes().decode("utf-8-sig") for path in (base, ours, theirs)))
    merged, left = merge_file(name, versions, lambda clash: None)
    files.write_text(ours, merged.text)
    return Progress([] if left else [name], [described(name, clash) for clash in left], notes=merged.notes)


def install(plan: Plan) -> None:
    command = f"{shlex.quote(Path(sys.executable).as_posix())} -m harness merge --driver %O %A %B %P"
    git = Git(plan.workspace.root)
    git.run("config", "--local", f"merge.{attributes.DRIVER}.name", "golden-harness")
    git.run("config", "--local", f"merge.{attributes.DRIVER}.driver", command)
    attributes.write(plan.workspace.root, plan.config.goldens)


class Merge:
    """A person's choices are kept until their file is merged, so they can be made one at a time, and anywhere."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._git = plan, Git(plan.workspace.root)
        self._choices_path = plan.workspace.scratch / "merge" / "choices.jsonl"
        self._choices: dict[str, Side] = {row["key"]: row["side"] for row in files.read_lines(self._choices_path)}

    def settle(self, key: str, side: Side) -> None:
        self._choices[key] = side
        files.append_lines(self._choices_path, [{"key": key, "side": side}])

    def _is_ours(self, name: str) -> bool:
        path, goldens = self._plan.workspace.path(name), self._plan.goldens_path
        own = [releases.log_of(goldens), *map(self._plan.workspace.path, BY_NAME)]
        own += [goldens] if goldens.suffix.lower() in (".json", ".jsonl") else []
        return path.resolve() in [each.resolve() for each in own]

    def _stopped_on(self) -> Iterator[tuple[str, Versions | None]]:
        """Each unmerged file, with its versions if it is the workspace's."""
        for name, blobs in self._git.unmerged().items():
            texts = (self._git.blob(blobs[stage]) if stage in blobs else "" for stage in (1, 2, 3))
            yield name, Versions(*texts) if self._is_ours(name) else None

    def conflicts(self) -> list[Json]:
        """What is left for a person. Nothing is written."""
        return [
            described(name, clash)
            for name, versions in self._stopped_on()
            for clash in (merge_file(name, versions, lambda one: self._choices.get(one.key))[1] if versions else ())
        ]

    def finish(self, choose: Choose = lambda clash: None) -> Progress:
        """A rebase may stop again at each of its commits."""
        progress = Progress()
        while stopped := list(self._stopped_on()):
            for name, versions in stopped:
                if versions:
                    self._merge(name, versions, choose, progress)
                else:
                    progress.others.append(name)
            if not progress.is_done:
                return progress
            self._choices = {}
            self._choices_path.unlink(missing_ok=True)
            if tidied := self._tidy(progress):
                self._git.run("add", "--", *tidied)
            progress.finished = self._git.go_on()
        if not progress.merged:
            progress.merged += self._tidy(progress)
        return progress

    def _merge(self, name: str, versions: Versions, choose: Choose, progress: Progress) -> None:
        def remembered(clash: Clash) -> Side | None:
            if clash.key not in self._choices and not is_by_hand and (side := choose(clash)):
                self.settle(clash.key, side)
            return self._choices.get(clash.key)

        path = self._plan.workspace.path(name)
        is_by_hand = path.exists() and all(versions[1:]) and not has_conflict_markers(path) and _can_be_read(path)
        merged, left = merge_file(name, versions, remembered)
        if is_by_hand and (left or has_all_goldens(name, read_text(path), merged.text)):
            progress.notes.append(f"{name} has been settled by hand, and is taken as it is.")
        else:
            if path.exists():  # which may hold a person's half-done work
                self._choices_path.parent.mkdir(parents=True, exist_ok=True)
                copy = shutil.copyfile(path, self._choices_path.with_name(path.name))
                if is_by_hand:
                    progress.notes.append(f"{name} was merged anew. Your own version is in {copy}.")
            files.write_text(path, merged.text)
            progress.notes += merged.notes
            progress.conflicts += [described(name, clash) for clash in left]
        if is_by_hand or not left:
            self._git.run("add", "--", name)
            progress.merged.append(name)

    def _tidy(self, progress: Progress) -> list[str]:
        """Mends what a merge by lines leaves: decided candidates in the queue, and releases that share a number."""
        workspace, goldens = self._plan.workspace, self._plan.goldens_path
        tidied = []
        if (log := releases.log_of(goldens)).exists() and releases.has_clashing_numbers(rows := releases.read(log)):
            files.write_lines(log, releases.joined(rows), verbatim=True)
            progress.notes.append(f"The releases in {log.name} are numbered again.")
            tidied.append(str(log.resolve()))
        if queue.drop_decided(workspace, read_if_present(goldens), self._plan.config.first_suite):
            tidied.append(queue.QUEUE)
        return tidied


def _can_be_read(path: Path) -> bool:
    try:
        read_goldens(path)
    except HarnessError:
        return False
    return True
