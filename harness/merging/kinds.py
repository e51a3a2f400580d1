"""How each of a workspace's files is merged, from the texts of its three versions."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from harness.errors import HarnessError
from harness.formats.importing.goldens import derived_id, read_goldens
from harness.goldens.check import what_it_asks
from harness.goldens.store import Draft
from harness.merging.fields import ABSENT, Clash, Settle, in_order, merged_records, merged_set
from harness.records import Golden, Json, digest
from harness.review.queue import QUEUE, REJECTED
from harness.storage import labels, releases, votes


class Versions(NamedTuple):
    base: str
    ours: str
    theirs: str


@dataclass
class Merged:
    """`notes` say what a person should know, and need not act on before the merge ends."""

    text: str
    notes: list[str] = field(default_factory=list)


def _rows(text: str, name: str) -> list[Json]:
    try:
        is_array = text.lstrip().startswith("[")
        rows = json.loads(text) if is_array else [json.loads(line) for line in text.split("\n") if line.strip()]
    except ValueError as error:
        raise HarnessError(f"One version of {name} is not JSON ({error}). Mend it on its branch first.") from None
    if not all(isinstance(row, dict) for row in rows):
        raise HarnessError(f"One version of {name} holds something other than records. Merge it by hand.")
    return list(rows)


def _as_lines(rows: list[Json]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _verdicts(name: str, versions: Versions, settle: Settle) -> Merged:
    """Labels and votes are only added to, and opposing ones are a dispute, so every line stays."""
    base, ours, theirs = (_rows(text, name) for text in versions)
    rows = merged_set(base, ours, theirs)
    return Merged(_as_lines(sorted(rows, key=lambda row: str(row.get("labelled_at", "")))))


def _candidates(name: str, versions: Versions, settle: Settle) -> Merged:
    """A candidate that one side has decided is gone, even if the other has seen it again."""
    base, ours, theirs = ({row.get("id") or derived_id(row): row for row in _rows(text, name)} for text in versions)

    def either(clash: Clash) -> Any:
        if clash.field is None:
            return ABSENT
        if clash.field == "count":
            old = base.get(clash.id, {})
            traces = (set(rows[clash.id].get("traces", ())) for rows in (ours, theirs))
            seen_by_both = len(set.intersection(*traces) - set(old.get("traces", ())))
            counts = [1 if count is ABSENT else count for count in (clash.ours, clash.theirs)]
            return max(*counts, sum(counts) - old.get("count", 0) - seen_by_both)
        if clash.field == "why_bad" and isinstance(clash.ours, str) and isinstance(clash.theirs, str):
            return " | ".join(sorted({*clash.ours.split(" | "), *clash.theirs.split(" | ")} - {""}))
        return max(clash.ours, clash.theirs, key=in_order)

    merged = merged_records(base, ours, theirs, either)
    for row in merged.values():
        if row.get("traces"):  # two sides that each saw it once more have the same count
            row["count"] = max(row.get("count", 1), len(row["traces"]))
    return Merged(_as_lines(list(merged.values())))


def _releases(name: str, versions: Versions, settle: Settle) -> Merged:
    _, ours, theirs = (_rows(text, name) for text in versions)
    joined = releases.joined(ours, theirs)
    had = {(row["hash"], row["version"]) for row in (*ours, *theirs)}
    moved = (row for row in joined if (row["hash"], row["version"]) not in had)
    return Merged(_as_lines(joined), [f"The release {row['hash']} is now version {row['version']}." for row in moved])


def _by_id(text: str, name: str) -> dict[str, Json]:
    rows = _rows(text, name)
    has_ids = all("id" in row for row in rows)
    ids = [str(row["id"]) for row in rows] if has_ids else [one.id for one in read_goldens(rows, allow_duplicates=True)]
    if len(set(ids)) != len(rows):
        raise HarnessError(f"One version of {name} has an id twice. Run `harness goldens check` on its branch first.")
    return dict(zip(ids, rows, strict=True))


def _golden(row: Json) -> Golden:
    return read_goldens([row])[0]


def _asks(row: Json) -> str:
    return what_it_asks(_golden(row), "")


def _rename(rows: dict[str, Json], old: str, new: str) -> None:
    if old in rows:
        rows[new] = rows.pop(old) | {"id": new}
        rows |= {key: row | {"variant_of": new} for key, row in rows.items() if row.get("variant_of") == old}


def _keep_apart(base: dict[str, Json], ours: dict[str, Json], theirs: dict[str, Json]) -> list[str]:
    """Gives another id to one of two goldens that were added under the same id, and ask different things."""
    notes = []
    for name in sorted(ours.keys() & theirs.keys() - base.keys()):
        if ours[name] != theirs[name] and _asks(ours[name]) != _asks(theirs[name]):
            side = max(ours, theirs, key=lambda rows: in_order(rows[name]))
            _rename(side, name, new := f"{name}-{digest(side[name], length=6)}")
            notes.append(f"Both sides added a golden named {name}, with different questions. One of them is now {new}.")
    return notes


def _follow_renames(base: dict[str, Json], ours: dict[str, Json], theirs: dict[str, Json]) -> None:
    """A golden that an earlier merge gave a suffix still has its old id on the other side, as in a rebase."""
    for own, other in ((ours, theirs), (theirs, ours)):
        for new in sorted(own.keys() - base.keys() - other.keys()):
            old = new.rpartition("-")[0]
            if old in base and old in own and _asks(own[new]) == _asks(base[old]) != _asks(own[old]):
                _rename(base, old, new)
                _rename(other, old, new)


def _settle_orphans(merged: dict[str, Json], ours: dict[str, Json], theirs: dict[str, Json], settle: Settle) -> None:
    """A golden that one side removed, and of which the other made a variant, stays or goes with its variants."""
    for name in sorted({str(row["variant_of"]) for row in merged.values() if row.get("variant_of")} - merged.keys()):
        if name not in ours and name not in theirs:
            continue
        if (kept := settle(Clash(name, None, ours.get(name, ABSENT), theirs.get(name, ABSENT)))) is not ABSENT:
            merged[name] = kept
        for key in [key for key, row in merged.items() if kept is ABSENT and row.get("variant_of") == name]:
            del merged[key]


def _asked_twice(base: dict[str, Json], ours: dict[str, Json], theirs: dict[str, Json]) -> list[str]:
    def added(own: dict[str, Json], other: dict[str, Json]) -> dict[str, Golden]:
        rows = [row for name, row in own.items() if name not in base and name not in other]
        return {what_it_asks(one, ""): one for one in (read_goldens(rows, allow_duplicates=True) if rows else ())}

    own, other = added(ours, theirs), added(theirs, ours)
    return [
        f'Both sides added "{own[asks].user_input}", as {own[asks].id} and {other[asks].id}. Both are kept; remove one.'
        for asks in own
        if asks in other
    ]


def _goldens(name: str, versions: Versions, settle: Settle) -> Merged:
    """Our file keeps its layout, and only the goldens that change are written anew."""
    base, ours, theirs = (_by_id(text, name) for text in versions)
    as_stored = dict(ours)
    _follow_renames(base, ours, theirs)
    notes = _keep_apart(base, ours, theirs) + _asked_twice(base, ours, theirs)
    merged = merged_records(base, ours, theirs, settle)
    _settle_orphans(merged, ours, theirs, settle)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, Path(name).name)).write_bytes(versions.ours.encode())
        draft = Draft(path if versions.ours.strip() else path.with_stem("none"))
    for position, (key, row) in enumerate(as_stored.items()):
        if key not in merged:
            draft.remove(position)
        elif merged[key] is not row:
            draft.rewrite(position, merged[key])
    for key in (key for key in merged if key not in as_stored):
        draft.append(merged[key])
    return Merged(draft.text(), notes)


def has_all_goldens(name: str, text: str, merged: str) -> bool:
    """Whether a person's own version of a golden set has every golden that the merge gives."""
    return merger_of(Path(name)) is _goldens and _by_id(text, name).keys() >= _by_id(merged, name).keys()


Merger = Callable[[str, Versions, Settle], Merged]
BY_NAME: dict[str, Merger] = {labels.FILE: _verdicts, votes.FILE: _verdicts, QUEUE: _candidates, REJECTED: _candidates}


def merger_of(path: Path) -> Merger:
    """Any file of another name is a golden set."""
    return _releases if path.name.endswith(releases.SUFFIX) else BY_NAME.get(path.name, _goldens)
