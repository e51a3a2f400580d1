"""Conversations as other tools write them, and a conversation as one golden for each turn."""

import re
from collections.abc import Sequence
from typing import Any

from harness.formats import cells
from harness.formats.rows import Row, field_name
from harness.records import EXPECTATION_FIELDS, Json
from harness.records.conversations import read_turns

HISTORY_NAMES = ("history", "chat_history", "conversation_history", "previous_messages")
CHAT_NAMES = ("messages", "turns", "conversation")
_ROLES = {"user": "user", "human": "user", "customer": "user", "assistant": "assistant", "ai": "assistant",
          "model": "assistant", "bot": "assistant", "agent": "assistant"}  # fmt: skip
_SILENT_ROLES = ("system", "developer", "tool", "function")
_SPEAKER = re.compile(rf"(?im)^[ \t]*({'|'.join(_ROLES)})[ \t]*:[ \t]*")


def _content(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(filter(None, map(_content, value)))
    return (
        _content(value.get("text") or value.get("content"))
        if isinstance(value, dict)
        else ""
        if value is None
        else str(value)
    )


def messages_in(value: Any) -> list[Json] | None:
    """The user's and the assistant's messages in a list of any usual kind, or in lines such as `User: ...`.

    None for a value that is no conversation. A message keeps the contexts that it was answered from.
    """
    value = cells.structure(value) if isinstance(value, str) else value
    if isinstance(value, str):
        before, *parts = _SPEAKER.split(value)
        value = (
            [list(pair) for pair in zip(parts[::2], parts[1::2], strict=True)] if parts and not before.strip() else None
        )
    if not isinstance(value, list) or not value:
        return None
    found = []
    for item in value:
        if isinstance(item, list | tuple) and len(item) == 2:
            item = {"role": item[0], "content": item[1]}
        if not isinstance(item, dict):
            return None
        kind = str(item.get("id", [""])[-1]).removesuffix("Message") if item.get("type") == "constructor" else None
        fields = item.get("kwargs") or item.get("data") or item
        role = str(kind or item.get("role") or item.get("type")).lower()
        if role not in (*_ROLES, *_SILENT_ROLES) or not isinstance(fields, dict):
            return None
        if role in _ROLES and (text := _content(fields.get("content") or fields.get("parts")).strip()):
            contexts = fields.get("retrieval_context") or fields.get("retrievalContext")
            found.append(
                {"role": _ROLES[role], "content": text} | ({"retrieved_contexts": contexts} if contexts else {})
            )
    return found


def plain(messages: Sequence[Json]) -> list[Json]:
    return [{"role": message["role"], "content": message["content"]} for message in messages]


def with_conversation(row: Row, values: Json) -> Json:
    """A row's fields with its conversation as `history` and `user_input`, or as `turns`."""
    is_ours = not row.from_table and isinstance(row.values.get("user_input"), str)
    spelt = {field_name(name): name for name in values}
    values = dict(values)
    for name in ("turns", "criteria") if row.from_table else ():
        if isinstance(cell := values.get(spelt.get(name, "")), str):
            del values[spelt[name]]
            parsed = cells.structure(cell)
            values[name] = (
                parsed if isinstance(parsed, list) or name == "turns" else cells.typed_list(cell, commas=False)
            )
            spelt[name] = name
    if read_turns(values.get("turns")):
        return (
            values
            if isinstance(values.get("user_input"), str)
            else values | {"user_input": values["turns"][0]["user_input"]}
        )
    for name in () if is_ours else (spelt[name] for name in HISTORY_NAMES if name in spelt):
        if (messages := messages_in(values[name])) is not None:
            del values[name]
            values["history"] = plain(messages)
    if isinstance(values.get("user_input"), str):
        return values
    for name in (spelt[name] for name in ("user_input", *CHAT_NAMES) if name in spelt):
        if messages := messages_in(values[name]):
            del values[name]
            return _of_messages(row, messages, values, spelt.get("expected_outcome"))
    if values.get("scenario"):
        raise row.fail("this conversation has a scenario and no turns. Add the user's messages under `turns`.")
    return values


def _of_messages(row: Row, messages: list[Json], values: Json, outcome: str | None) -> Json:
    """Several questions with no reply between them are to be played. Otherwise the last is the one to answer."""
    asking = [index for index, message in enumerate(messages) if message["role"] == "user"]
    if not asking:
        raise row.fail("this conversation has no message from the user. Add one.")
    if outcome and values.get(outcome) and "criteria" not in values:
        values["criteria"] = [{"name": "expected_outcome", "text": values.pop(outcome)}]
    if len(asking) == len(messages) > 1:
        turns = [{"user_input": message["content"]} for message in messages]
        turns[-1] |= {name: values.pop(name) for name in (*EXPECTATION_FIELDS, "criteria") if name in values}
        return {"user_input": turns[0]["user_input"], "turns": turns} | values
    before, (question, *replies) = messages[: asking[-1]], messages[asking[-1] :]
    found: Json = {"user_input": question["content"]} | ({"history": plain(before)} if before else {})
    for reply in replies[-1:]:
        found |= {"response": reply["content"]} | {name: reply[name] for name in reply.keys() & {"retrieved_contexts"}}
    return found | values


def rubric_criterion(rubrics: Any) -> Json | None:
    """RAGAS's `rubrics`, such as `score1_description`, as a graded criterion."""
    if not isinstance(rubrics, dict) or len(rubrics) < 2:
        return None
    graded = sorted(rubrics, key=lambda name: int(re.sub(r"\D", "", name) or 0))
    return {"name": "rubrics", "text": "Grade the response.", "levels": [rubrics[name] for name in graded]}
