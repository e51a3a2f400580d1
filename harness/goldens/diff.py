"""What changed in a golden set against a git revision, and which changes make a golden easier to pass."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.formats.importing.goldens import read_goldens
from harness.formats.turns import by_turn
from harness.goldens.store import read_if_present
from harness.records import Golden, Json
from harness.storage.git import Git
from harness.text import detection

_DEMANDS = (
    "must_include",
    "must_not_include",
    "expected_facts",
    "stated_criteria",
    "forbidden_names",
    "expected_calls",
)
_STORED_AS = {"stated_criteria": "criteria", "forbidden_names": "forbidden_tools", "expected_calls": "expected_tools"}


def _missing(items: Sequence[Any] | None, others: Sequence[Any] | None) -> str:
    return ", ".join(f'"{getattr(item, "text", item)}"' for item in items or () if item not in (others or ()))


def weakenings(old: Golden, new: Golden) -> Iterator[str]:
    """The ways in which a golden, or one turn, now lets pass what it did not. A correction may be among them."""
    for name in _DEMANDS:
        if lost := _missing(getattr(old, name), getattr(new, name)):
            yield f"`{_STORED_AS.get(name, name)}` lost {lost}"
    if old.expected_calls == [] and new.expected_calls is None:
        yield "`expected_tools` no longer forbids every call"
    if old.reference and old.reference != new.reference:
        words = detection.of_text(old.reference).words
        if not set(words(old.reference)) <= set(words(new.reference or "")):
            yield f'the reference no longer says all of "{old.reference}"'
    if gained := _missing(new.also_correct, old.also_correct):
        yield f"`also_correct` gained {gained}"
    if (1 if new.min_score is None else new.min_score) < (1 if old.min_score is None else old.min_score):
        yield f"`min_score` fell to {new.min_score}"
    if old.max_tool_calls is not None and (new.max_tool_calls is None or new.max_tool_calls > old.max_tool_calls):
        yield f"`max_tool_calls` is no longer {old.max_tool_calls}"
    if old.expected is not None and old.expected != new.expected:
        yield "`expected` is another result"
    if old.expect != new.expect:
        yield f"`expect` went from {old.expect} to {new.expect}"
    if len(new.reference_contexts or new.reference_context_ids) < len(
        old.reference_contexts or old.reference_context_ids
    ):
        yield "it has less evidence"
    if old.variant_of != new.variant_of and new.variant_of:
        yield f"it takes its expectations from {new.variant_of} now"
    if new.split == "holdout" != old.split:
        yield "it moved to holdout, which does not run"
    if "critical" in map(str.lower, old.tags) and "critical" not in map(str.lower, new.tags):
        yield "it is no longer critical"


def weakened(before: Sequence[Golden], after: Sequence[Golden]) -> list[str]:
    """For the turns of one golden, as they were and as they are."""
    now = {turn.turn_number: turn for turn in after}
    return [
        f"turn {old.turn_number}: {how}" if old.turn_number else how
        for old in {turn.turn_number: turn for turn in before}.values()
        for how in (weakenings(old, now[old.turn_number]) if old.turn_number in now else ["it was removed"])
    ]


def _at(revision: str, path: Path) -> list[Golden]:
    git, name = Git(path.parent), f"./{path.name}"
    commit = git.run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
    if not git.run("ls-tree", commit, "--", name):
        return []
    with tempfile.TemporaryDirectory() as folder:
        (stored := Path(folder, path.name)).write_text(git.blob(f"{commit}:{name}"), encoding="utf-8")
        return read_goldens(stored, allow_duplicates=True)


def against(revision: str, path: Path) -> Json:
    before, after = ({one.id: one for one in goldens} for goldens in (_at(revision, path), read_if_present(path)))
    changed = []
    for name, new in after.items():
        if name in before and before[name] != new:
            was, now = (one.model_dump(mode="json", exclude_defaults=True) for one in (before[name], new))
            fields = {key: [was.get(key), now.get(key)] for key in was | now if was.get(key) != now.get(key)}
            weaker = weakened(by_turn([before[name]]), by_turn([new]))
            changed += [{"id": name, "user_input": new.user_input, "fields": fields, "weakened": weaker}] * bool(fields)
    return {
        "revision": revision,
        "added": [{"id": name, "user_input": one.user_input} for name, one in after.items() if name not in before],
        "removed": [{"id": name, "user_input": one.user_input} for name, one in before.items() if name not in after],
        "changed": sorted(changed, key=lambda item: not item["weakened"]),
    }
