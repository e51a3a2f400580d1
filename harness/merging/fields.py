"""Merges three versions of some records, by id and by field. The result is the same whichever side is ours."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from harness.records import Json, digest

Side = Literal["ours", "theirs"]
ABSENT: Any = object()
# The order of these lists means nothing, so each side's additions and removals all hold.
_SETS = ("tags", "must_include", "must_not_include", "preferably_includes", "expected_facts", "also_correct",
         "forbidden_tools", "criteria", "traces")  # fmt: skip
_NOTES = ("added_at", "added_by")  # where both sides have added one golden, either will do


@dataclass(frozen=True)
class Clash:
    """One thing that both sides changed. With no `field`, one side removed the golden that the other changed."""

    id: str
    field: str | None
    ours: Any
    theirs: Any

    @property
    def name(self) -> str:
        return f"{self.id}.{self.field}" if self.field else self.id

    def shown(self, side: Side) -> str:
        value = getattr(self, side)
        return "(removed)" if value is ABSENT else json.dumps(value, ensure_ascii=False)

    @property
    def key(self) -> str:
        return digest(self.name, self.shown("ours"), self.shown("theirs"))


Settle = Callable[[Clash], Any]  # gives the value to keep


def in_order(value: Any) -> str:
    """By which the choice among values does not depend on their sides."""
    return "" if value is ABSENT else json.dumps(value, sort_keys=True)


def _are_same(first: Any, second: Any) -> bool:
    """Python takes `true` for 1, and a golden's data does not."""
    return first is second or (first == second and in_order(first) == in_order(second))


def _unopposed(base: Any, ours: Any, theirs: Any) -> list[Any]:
    """The one value that stands if at most one side changed it, and nothing otherwise."""
    if _are_same(theirs, base) or _are_same(ours, theirs):
        return [ours]
    return [theirs] if _are_same(ours, base) else []


def merged_set(base: list[Any], ours: list[Any], theirs: list[Any]) -> list[Any]:
    before, own, other = ({in_order(item): item for item in items} for items in (base, ours, theirs))
    added = own | other
    kept = [item for key, item in before.items() if key in own and key in other]
    return [*kept, *(added[key] for key in sorted(added.keys() - before.keys()))]


def merged_fields(name: str, base: Json, ours: Json, theirs: Json, settle: Settle, within: str = "") -> Json:
    merged = {}
    for field in {**ours, **theirs}:
        values = [record.get(field, ABSENT) for record in (base, ours, theirs)]
        (value,) = _unopposed(*values) or [_opposed(name, within + field, values, settle)]
        if value is not ABSENT:
            merged[field] = value
    return merged


def _opposed(name: str, path: str, values: list[Any], settle: Settle) -> Any:
    field = path.rpartition(".")[2]
    lists: list[Any] = [[] if value is ABSENT else value for value in values]
    are_lists = all(isinstance(value, list) for value in lists)
    if field in _SETS and are_lists and not _replace_one_item(*lists):
        return merged_set(*lists)
    if field in _NOTES and values[0] is ABSENT:
        return min(values[1:], key=in_order)
    if field == "turns" and are_lists and _keep_their_places(*lists):
        turns = enumerate(zip(*lists, strict=True), 1)
        return [merged_fields(name, old, own, other, settle, f"turns.{at}.") for at, (old, own, other) in turns]
    return settle(Clash(name, path, *values[1:]))


def _keep_their_places(base: list[Json], *sides: list[Json]) -> bool:
    """Whether each side has the same turns in the same order, though it may have reworded one question."""

    def reworded(turns: list[Json]) -> int:
        return sum(turn.get("user_input") != old.get("user_input") for turn, old in zip(turns, base, strict=True))

    return all(len(turns) == len(base) and reworded(turns) <= 1 for turns in sides)


def _replace_one_item(base: list[Any], ours: list[Any], theirs: list[Any]) -> bool:
    """Whether both sides took an item out and each put another in, as two corrections of one price do."""
    both_removed = any(item not in ours and item not in theirs for item in base)
    own, other = ([item for item in items if item not in base] for items in (ours, theirs))
    return both_removed and bool(own and other) and sorted(map(in_order, own)) != sorted(map(in_order, other))


def merged_records(
    base: Mapping[str, Json], ours: Mapping[str, Json], theirs: Mapping[str, Json], settle: Settle
) -> dict[str, Json]:
    """Ours keep their order, and those that only they have come after."""
    merged = {}
    for name in {**ours, **theirs}:
        old, own, other = (records.get(name, ABSENT) for records in (base, ours, theirs))
        if agreed := _unopposed(old, own, other):
            record = agreed[0]
        elif own is ABSENT or other is ABSENT:
            record = settle(Clash(name, None, own, other))
        else:
            record = merged_fields(name, {} if old is ABSENT else old, own, other, settle)
        if record is not ABSENT:
            merged[name] = record
    return merged
