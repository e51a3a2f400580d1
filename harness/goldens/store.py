"""Changes a golden set on disk: locked, atomic, and touching only the text of the goldens that change."""

import json
import logging
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path

from harness.errors import Conflict, HarnessError
from harness.formats.importing.goldens import read_goldens
from harness.formats.turns import by_turn
from harness.goldens.similar import Questions, setting
from harness.records import CONVERSATION_FIELDS, UNREAD, Golden, Json, Split, digest
from harness.storage import files
from harness.storage.label_keys import changed_expectation
from harness.storage.labels import LabelBook
from harness.storage.workspace import Workspace
from harness.text.reading import read_text

log = logging.getLogger(__name__)
_TEST_SHARE = 20


def read_if_present(path: Path) -> list[Golden]:
    return read_goldens(path, allow_duplicates=True) if path.exists() else []


class Draft:
    """A golden set that is being changed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.goldens = read_if_present(path)
        self._is_array = path.suffix.lower() == ".json"
        self._text = (read_text(path) if path.exists() else "").strip() or ("[]" if self._is_array else "")
        if path.suffix.lower() not in (".json", ".jsonl") or self._is_array != self._text.startswith("["):
            raise HarnessError(
                f"{path} cannot be changed in place. Bring it into goldens.json with `harness goldens import`."
            )
        self._ids = {golden.id for golden in self.goldens}
        self._changes: dict[int, Json] = {}
        self._added: list[Json] = []
        self._removed: set[int] = set()
        self._rewritten: dict[int, Json] = {}

    @property
    def is_changed(self) -> bool:
        return bool(self._changes or self._added or self._removed or self._rewritten)

    def add(self, golden: Golden) -> None:
        if golden.id in self._ids:
            raise HarnessError(f"{self.path} already has a golden '{golden.id}'. Give another --id, or edit that one.")
        by_turn([golden])  # which refuses a turn that cannot be read
        self._ids.add(golden.id)
        self._added.append(golden.to_json())

    def update(self, position: int, fields: Json) -> None:
        if fields.get("turns"):
            by_turn([Golden.model_validate(self.goldens[position].to_json() | fields)])
        self._changes[position] = fields

    def append(self, values: Json) -> None:
        """Adds a golden as another version of the file has it."""
        self._added.append(values)

    def rewrite(self, position: int, values: Json) -> None:
        self._rewritten[position] = values

    def edits(self) -> list[tuple[Golden, Golden]]:
        """Each changed golden, before and after."""
        pairs = ((self.goldens[position], fields) for position, fields in self._changes.items())
        return [(old, Golden.model_validate(old.to_json() | fields)) for old, fields in pairs]

    def position(self, name: str, version: str) -> int:
        """Finds a golden's place in the set, and raises Conflict if it has changed since it was read."""
        for position, golden in enumerate(self.goldens):
            if golden.id == name and golden_hash(golden) == version:
                return position
        raise Conflict(f"The golden {name} has been changed meanwhile, so this was not saved. Reload to see it.")

    def remove(self, position: int) -> None:
        self._removed.add(position)

    def stamped(self, golden: Golden) -> Golden:
        """A new golden with today's date and a split: that of a near-duplicate, or else by a hash of its question."""
        split: Split = "test" if int(golden.input_hash(), 16) % 100 < _TEST_SHARE else "dev"
        twin = self._known.find(golden.user_input, setting(golden))
        defaults = {"split": twin.split if twin else split, "added_at": date.today().isoformat()}
        stamped = Golden.model_validate(defaults | golden.to_json())
        self._known.add(golden.user_input, setting(golden), stamped)
        return stamped

    @cached_property
    def _known(self) -> Questions[Golden]:
        known: Questions[Golden] = Questions()
        for golden in self.goldens:
            known.add(golden.user_input, setting(golden), golden)
        return known

    def _spans(self) -> Iterator[tuple[Json, int, int]]:
        position, decoder, gap = int(self._is_array), json.JSONDecoder(), re.compile(r"[\s,]*")
        for _ in self.goldens:
            start = gap.match(self._text, position).end()  # type: ignore[union-attr]
            values, position = decoder.raw_decode(self._text, start)
            yield values, start, position

    def text(self) -> str:
        """The file, with what is new laid out like what is there."""
        layout = re.match(r"\[\s*?\n([ \t]*)\{(?:\n([ \t]+))?", self._text)
        margin, indent = ("  ", "  ") if self._is_array else ("", None)
        if layout:
            margin, indent = layout[1], layout[2] and layout[2].removeprefix(layout[1])

        def laid_out(values: Json) -> str:
            return textwrap.indent(
                json.dumps(values, indent=indent, ensure_ascii=False), margin, lambda line: line[:1] in ' \t{}"'
            ).lstrip()

        parts, done, last = [], 0, int(self._is_array)
        left, before = 0, last
        for position, (values, start, last) in enumerate(self._spans()):
            if (
                position and not left and position not in self._removed
            ):  # all before it were removed, so it needs no comma
                parts.append(self._text[done:start].replace(",", ""))
                done = start
            if position in self._removed:
                parts.append(self._text[done:before])
                done = last
            elif position in self._rewritten:
                parts += [self._text[done:start], laid_out(self._rewritten[position])]
                done = last
            elif position in self._changes:
                changes = self._changes[position]
                # A value that is cleared may stand under another tool's name.
                kept = self.goldens[position].to_json() if None in changes.values() else values
                parts += [self._text[done:start], laid_out(kept | changes)]
                done = last
            left, before = left + (position not in self._removed), last
        parts.append(self._text[done:last])
        for number, values in enumerate(self._added, left):
            parts.append(f"{',' if self._is_array and number else ''}\n{margin}{laid_out(values)}")
        return "".join(parts).lstrip() + ("\n]\n" if self._is_array else "\n")


@contextmanager
def editing(workspace: Workspace, path: Path, *, saves: bool = True) -> Iterator[Draft]:
    """Saves the draft if the block ends without an error."""
    with workspace.lock_file(path):
        draft = Draft(path)
        yield draft
        if draft.is_changed and saves:
            windows = path.exists() and b"\r" in path.read_bytes()[:1000]
            files.write_text(path, draft.text().replace("\n", "\r\n" if windows else "\n"))
            _warn_of_lapsing_labels(workspace, draft)


def _warn_of_lapsing_labels(workspace: Workspace, draft: Draft) -> None:
    edits = draft.edits()
    labels = LabelBook(workspace).latest() if edits else []
    for old, new in edits if labels else ():
        before, after = ({turn.id: turn for turn in by_turn([golden])} for golden in (old, new))
        lapsing = Counter(
            (label.case.id, changed)
            for label in labels
            if label.case.id in before.keys() & after.keys()
            and not changed_expectation(label.case, before[label.case.id])
            if (changed := changed_expectation(label.case, after[label.case.id]))
        )
        for (name, changed), count in lapsing.items():
            log.warning("%d label(s) of %s lapse, since its `%s` has changed. Label it again.", count, name, changed)


def set_hash(goldens: list[Golden]) -> str:
    """The version of a set: a hash of its content, whatever its order or layout."""
    return digest(sorted(map(golden_hash, goldens)), length=12)


def golden_hash(golden: Golden) -> str:
    """The release log holds these hashes, so they must not change. A conversation's fields count even when empty."""
    given = {name: value for name, value in golden.to_json().items() if name in CONVERSATION_FIELDS}
    fields = golden.model_dump(mode="json", exclude_defaults=True, exclude={UNREAD})
    return digest(fields | given | golden.get(UNREAD, {}), length=10)
