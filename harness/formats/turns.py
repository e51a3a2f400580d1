"""A conversation as one golden, or one test case, for each of its turns."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from pydantic import ValidationError

from harness.errors import HarnessError
from harness.formats.messages import read_messages
from harness.records import EVIDENCE_FIELDS, EXPECTATION_FIELDS, RESULT_FIELDS, TOOL_FIELDS, Golden, Json, TestCase
from harness.records.conversations import TURN, recent
from harness.storage.migrations.fields import validated

G = TypeVar("G", bound=Golden)
# What stands on a conversation holds for each of its turns if it is listed here, and otherwise for the last.
_FOR_EVERY_TURN = ("must_not_include",)
# Where a conversation and one of its turns both have these, the turn gets both.
_ADDING_UP = (
    "tags",
    "criteria",
    "must_include",
    "must_not_include",
    "preferably_includes",
    "expected_facts",
    "also_correct",
    "expected_tools",
    "forbidden_tools",
    *EVIDENCE_FIELDS,
)


def by_turn(records: Sequence[G]) -> list[G]:
    """Each conversation as a record for each turn, named `ID#N`, and any other record as it is."""
    turns = [turn for record in records for turn in _turns_of(record)]
    if clashes := clashing_ids(turns):
        raise HarnessError(next(iter(clashes.values())))
    return turns


def in_turn(conversation: Golden, number: int, fields: Json) -> Json:
    """The change to a stored golden that sets some fields of one of its turns, or its own if `number` is 0."""
    if not number:
        return fields
    turns = [dict(turn) for turn in conversation.turns]
    turns[number - 1] |= fields
    return {"turns": turns}


def clashing_ids(records: Sequence[Golden]) -> dict[str, str]:
    """Finds the goldens that are named like a turn of another, and says for each what to do."""
    conversations = {record.id: record.unit for record in records if record.turn_number}
    return {
        record.id: f"The golden {record.id} has the name of a turn of {conversations[record.id]}. Give it another id."
        for record in records
        if not record.turn_number and record.id in conversations
    }


def overridden_expectations(golden: Golden) -> Iterator[str]:
    """A conversation's single values are those of its last turn, so they are lost if that has its own."""
    for last in golden.turns[-1:]:
        for name in golden.model_fields_set.intersection(EXPECTATION_FIELDS, last.keys()).difference(_ADDING_UP):
            if getattr(golden, name) != last[name]:
                yield f"Its `{name}` is not used, since its last turn has another. Remove one of them."


def _turns_of(record: G) -> Iterator[G]:
    if not record.turns:
        yield record
        return
    shared = record.to_json()
    turns = shared.pop("turns")
    of_last = [
        name
        for name in (*EXPECTATION_FIELDS, *TOOL_FIELDS, "other_places", *RESULT_FIELDS)
        if name not in (*_FOR_EVERY_TURN, "repeat")
    ]
    last = {name: shared.pop(name) for name in of_last if name in shared}
    before = [message.to_json() for message in record.history]
    opening = [call for message in read_messages(before) or () for call in message.calls]
    if opening and isinstance(record, TestCase) and isinstance(made := turns[0].get("tool_calls"), list):
        turns[0]["tool_calls"] = [*opening, *made]  # in a recording, the opening message is the application's own
    said: list[list[Json]] = []
    for number, turn in enumerate(turns, 1):
        fields = _joined(shared | last if number == len(turns) else shared, turn)
        place: Json = {"of": record.id, "number": number}
        if number < len(turns) and "response" in turn:
            place["goes_on"] = True
        if number == len(turns) and record.tool_expectations:
            place["counts_all_calls"] = True
        fields |= {"id": f"{record.id}#{number}", TURN: place, "history": recent(before, said)}
        fields |= {name: shared[name] for name in ("suite", "split") if name in shared}
        try:
            yield validated(type(record), fields, keeps_mistakes=True)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise HarnessError(f"Golden {record.id}, turn {number}: {where}: {problem['msg']}.") from None
        said.append([{"role": "user", "content": turn["user_input"]}])
        if turn.get("response"):
            said[-1].append({"role": "assistant", "content": turn["response"]})


def _joined(conversation: Json, turn: Json) -> Json:
    fields = conversation | turn
    for name in _ADDING_UP:
        own = turn.get(name) or []
        own = own if isinstance(own, list) else [own]
        shared = conversation.get(name) or []
        if isinstance(shared, list) and (both := [*shared, *(item for item in own if item not in shared)]):
            fields[name] = both
    return fields
