"""Whose verdict counts, among the labels of one answer or the votes on one pair."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Protocol, TypeVar

from harness.records import Json


class Verdict(Protocol):
    @property
    def row(self) -> Json: ...

    @property
    def says(self) -> Any: ...


V = TypeVar("V", bound=Verdict)


def signed(by: str, settling: Sequence[Verdict] = ()) -> Json:
    """The fields that say who gave a verdict and when, and which verdicts it settles."""
    fields: Json = {"by": by, "labelled_at": datetime.now(UTC).isoformat(timespec="microseconds")}
    return fields | ({"settles": [verdict.row.get("labelled_at") for verdict in settling]} if settling else {})


def each_persons(verdicts: Sequence[V]) -> list[V]:
    """Each person's latest, from verdicts in the order of their time. Those with no author count as one person's."""
    latest = {verdict.row.get("by"): verdict for verdict in verdicts}
    return [verdict for verdict in verdicts if latest[verdict.row.get("by")] is verdict]


def in_force(verdicts: Sequence[V]) -> list[V]:
    """A person's change of mind replaces their own verdict, and a settlement those that its author saw."""
    settled = {when for verdict in verdicts for when in verdict.row.get("settles", ())}
    return [verdict for verdict in each_persons(verdicts) if verdict.row.get("labelled_at") not in settled]


def is_disputed(verdicts: Sequence[Verdict]) -> bool:
    return len({verdict.says for verdict in in_force(verdicts)}) > 1


def agreed(verdicts: Sequence[V]) -> V | None:
    """The latest verdict, unless people disagree."""
    return None if is_disputed(verdicts) else next(reversed(in_force(verdicts)), None)
