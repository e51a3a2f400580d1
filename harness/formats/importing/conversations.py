"""Conversations in other tools' files, as a golden's or a test case's `history` and `turns`."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from harness.formats.importing.aliases import ALIASES
from harness.formats.loading import cells
from harness.formats.loading.rows import Row, field_name
from harness.formats.messages import ChatMessage, as_history, last_reply, read_messages, reply_to
from harness.records import EXPECTATION_FIELDS, Golden, Json
from harness.records.conversations import read_turns
from harness.text.scripts import length

G = TypeVar("G", bound=Golden)
_CLOSING_WORDS = 3
HISTORY_NAMES = ("history", "chat_history", "conversation_history", "previous_messages")
CHAT_NAMES = ("messages", "turns", "conversation")


def with_conversation(row: Row, values: Json, *, as_golden: bool) -> Json:
    """A row's fields with its conversation as `history` and `user_input`, or as `turns`."""
    is_ours = not row.from_table and isinstance(row.values.get("user_input"), str)
    spelt = {field_name(name): name for name in values}
    values = dict(values)
    for name in ("turns", "criteria") if row.from_table else ():
        if isinstance(cell := values.get(spelt.get(name, "")), str):
            del values[spelt[name]]
            parsed = cells.structure(cell)
            is_whole = isinstance(parsed, list) or name == "turns"
            values[name] = parsed if is_whole else cells.typed_list(cell, commas=False)
            spelt[name] = name
    if isinstance(values.get("turns"), list) and (row.mapped or not read_turns(values["turns"])):
        values["turns"] = list(map(_under_our_names, values["turns"]))
    if read_turns(values.get("turns")):
        if not isinstance(values.get("user_input"), str):
            values["user_input"] = values["turns"][0]["user_input"]
        return values
    for name in () if is_ours else (spelt[name] for name in HISTORY_NAMES if name in spelt):
        if (messages := _read(row, name, values[name])) is not None:
            del values[name]
            values["history"] = as_history(messages)
    for name in (spelt[name] for name in ("user_input", *CHAT_NAMES) if name in spelt):
        if isinstance(values.get("user_input"), str):
            # Beside a question, the messages are the steps that the application took.
            messages = None if as_golden or name == "user_input" else _read(row, name, values[name])
            if messages and ((reply := reply_to(values["user_input"], messages)).calls or reply.not_read):
                return reply.fields(knows_calls=True) | values
        elif messages := _read(row, name, values[name]):
            del values[name]
            if (outcome := spelt.get("expected_outcome")) and values.get(outcome) and "criteria" not in values:
                values["criteria"] = [{"name": "expected_outcome", "text": values.pop(outcome)}]
            return _of_messages(row, messages, values, as_golden=as_golden)
    if values.get("scenario") and not isinstance(values.get("user_input"), str):
        raise row.fail("this conversation has a scenario and no turns. Add the user's messages under `turns`.")
    return values


def _under_our_names(turn: Any) -> Any:
    """Another tool's turn, such as one with a `query` and an `expected_response`."""
    if not isinstance(turn, dict) or not turn.keys() & {"user_input", "question", "query", "input"}:
        return turn
    ours = {alias: name for name, aliases in ALIASES.items() for alias in aliases if name != "id"}
    return {ours.get(field_name(name), name): value for name, value in turn.items() if value is not None}


def _read(row: Row, name: str, value: Any) -> list[ChatMessage] | None:
    try:
        return read_messages(value)
    except ValueError as error:
        raise row.fail(f"{name}: {error}.") from error


def _of_messages(row: Row, messages: list[ChatMessage], values: Json, *, as_golden: bool) -> Json:
    """Questions with no reply between them are to be played, and a test case with several replies was recorded.

    Otherwise the last question is the one to answer.
    """
    asking = [index for index, message in enumerate(messages) if message.role == "user"]
    if not asking:
        raise row.fail("this conversation has no message from the user. Add one.")
    if len(asking) == len(messages) > 1:
        turns: list[Json] = [{"user_input": message.text} for message in messages]
        turns[-1] |= {name: values.pop(name) for name in (*EXPECTATION_FIELDS, "criteria") if name in values}
        return {"user_input": turns[0]["user_input"], "turns": turns} | values
    reply = last_reply(messages)
    is_answered_apart = not reply and "response" in values
    if (
        not as_golden
        and not is_answered_apart
        and any(one.role == "assistant" for one in messages[asking[0] : asking[-1]])
    ):
        return _recorded(messages, asking[0], values)
    fields: Json = {"user_input": messages[asking[-1]].text}
    if before := messages[: asking[-1]]:
        fields["history"] = as_history(before)
    if reply and not as_golden:  # its opening message is the application's own too
        reply.calls = [*(call for message in before for call in message.calls), *reply.calls]
        reply.not_read |= _unknown_calls(before)
    return fields | (reply.fields(knows_calls=not as_golden) if reply else {}) | values


def _recorded(messages: Sequence[ChatMessage], first: int, values: Json) -> Json:
    """A turn for each reply. Contexts that stand on the whole conversation are those of every turn."""
    has_own = any(message.contexts is not None for message in messages)
    names = () if has_own else ("retrieved_contexts", "retrieved_context_ids")
    shared = {name: values.pop(name) for name in names if name in values}
    if not shared and (has_own or any(call.result_text for message in messages for call in message.calls)):
        shared = {"retrieved_contexts": []}  # the recording shows what each reply rested on, and this had nothing
    turns, asked = [], []
    next(message for message in messages[first:] if message.role == "assistant").not_read |= _unknown_calls(
        messages[:first]
    )
    for message in messages[first:]:
        if message.role == "user":
            asked.append(message.text)
        else:
            turns.append({"user_input": "\n\n".join(asked)} | shared | message.fields(knows_calls=True))
            asked = []
    if "tool_calls" in values and not any(turn["tool_calls"] for turn in turns):
        turns[-1]["tool_calls"] = values.pop("tool_calls")
    if _wants_an_answer(last := "\n\n".join(asked)):
        turns.append({"user_input": last} | shared | {"response": "", "tool_calls": []})
    elif last:
        turns[-1]["left_unanswered"] = last
    fields: Json = {"user_input": turns[0]["user_input"], "turns": turns}
    return fields | ({"history": as_history(messages[:first])} if first else {}) | values


def _unknown_calls(messages: Sequence[ChatMessage]) -> dict[str, str]:
    reasons = [why for message in messages if (why := message.not_read.get("tool_calls"))]
    return {"tool_calls": reasons[0]} if reasons else {}


def _wants_an_answer(message: str) -> bool:
    """Only a few words with no question mark, such as `Thanks!`, may end a conversation unanswered."""
    return bool(re.search("[?？؟]", message)) or length(message) > _CLOSING_WORDS


def with_rubrics(golden: G) -> G:
    """A golden with RAGAS's `rubrics` as its criteria, unless it has its own."""
    criteria = rubric_criteria(golden.get("rubrics"))
    return golden.replace(criteria=criteria) if criteria and "criteria" not in golden else golden


def rubric_criteria(rubrics: Any) -> list[Json]:
    """RAGAS's `rubrics`. Numbered ones, such as `score1_description`, are the levels of one criterion."""
    if not isinstance(rubrics, dict) or not rubrics:
        return []
    if len(rubrics) < 2 or not all(re.search(r"\d", name) for name in rubrics):
        return [{"name": name, "text": text} for name, text in rubrics.items()]
    graded = sorted(rubrics, key=lambda name: int(re.sub(r"\D", "", name)))
    return [{"name": "rubrics", "text": "Grade the response.", "levels": [rubrics[name] for name in graded]}]
