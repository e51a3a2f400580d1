"""The types of a golden's `history`, `turns` and `criteria`.

Release 1 carried fields of these names along, whatever they held. So one in another shape stays as it is, unused.
"""

import difflib
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
    WrapValidator,
)
from pydantic_core import core_schema

from harness.records.base import Json, Record
from harness.records.document import Document

RECENT_TURNS = 6  # a turn keeps so many before it, and the first, so that a long conversation stays small
TURN = "conversation_turn"  # the field of a golden that stands for one turn of a conversation


class Message(Document):
    """One message of a conversation. `content` is text, or a list of parts as chat servers take them."""

    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Any = None

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.role, str(self.content)))

    def to_json(self) -> Json:
        return dict(self)


class Turn(Document):
    """One question of a conversation that is played. It may carry any expectation of a golden."""

    user_input: Annotated[str, Field(pattern=r"\S")]


class Criterion(Record):
    """Something that a response must do, in plain words. With `levels`, from worst to best, it is graded."""

    model_config = ConfigDict(extra="forbid")

    text: str = Field(description="What must hold.", pattern=r"\S")
    name: str | None = Field(default=None, description="Its name in reports; by default its text.")
    levels: tuple[str, ...] = Field(default=(), description="What each grade means, from worst to best.")
    threshold: float = Field(
        default=0.75, ge=0, description="The grade that passes: a share of the scale, or over 1 a level's number."
    )

    @property
    def metric(self) -> str:
        return f"criterion:{self.name or self.text.strip()}"

    def holds(self, value: float) -> bool:
        needed = (self.threshold - 1) / max(len(self.levels) - 1, 1) if self.threshold > 1 else self.threshold
        return value >= (needed if self.levels else 1) - 1e-9


def _as_criterion(given: Any) -> Any:
    return {"text": given} if isinstance(given, str) else given


Criteria = list[Annotated[Criterion, BeforeValidator(_as_criterion, json_schema_input_type=Criterion | str)]]


def _or_as_it_is(given: Any, validate: Any) -> Any:
    try:
        return validate(given)
    except ValidationError:
        return given


def _always_as_it_is(given: Any, validate: Any) -> Any:
    return given


def _stored_plainly(kind: Any, handler: Any) -> core_schema.CoreSchema:
    return {**handler(kind), "serialization": core_schema.simple_ser_schema("any")}


AS_IT_IS, STORED_PLAINLY = WrapValidator(_always_as_it_is), GetPydanticSchema(_stored_plainly)
History = Annotated[list[Message], WrapValidator(_or_as_it_is), STORED_PLAINLY]
Turns = Annotated[list[Turn], WrapValidator(_or_as_it_is), STORED_PLAINLY]
# Each is read by `read_criteria`, so that a fault in one leaves the others standing.
StatedCriteria = Annotated[list[str | Criterion], AS_IT_IS, STORED_PLAINLY]
_HISTORY, _TURNS = TypeAdapter(list[Message]), TypeAdapter(list[Turn])


def _checked(given: Any, kind: type, adapter: TypeAdapter[Any]) -> list[Any]:
    if not isinstance(given, list):
        return []
    if all(isinstance(item, kind) for item in given):
        return given
    try:
        return list(adapter.validate_python(given))
    except ValidationError:
        return []


def read_history(given: Any) -> list[Message]:
    """All the messages of a history, or none if it is in another shape."""
    return _checked(given, Message, _HISTORY)


def read_turns(given: Any) -> list[Turn]:
    return _checked(given, Turn, _TURNS)


def text_of(content: Any) -> str:
    """The text of a message's content, without its tool calls, their results and a model's reasoning."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        is_text = str(content.get("type", "text")).endswith("text") and not content.get("thought")
        return text_of(content.get("text") or content.get("content")) if is_text else ""
    return "" if content is None else str(content)


def spoken(history: Any) -> list[Message]:
    """What the user and the assistant said to each other, as plain text."""
    return [
        Message(role=message.role, content=text_of(message.content))
        for message in read_history(history)
        if message.role in ("user", "assistant") and (message.content == "" or text_of(message.content))
        if message.content or not message.get("tool_calls")
    ]


def read_criteria(given: Any) -> tuple[list[Criterion], list[str]]:
    """The criteria in a golden's field, and what is wrong with each that cannot be read.

    A field with nothing that resembles a criterion is the user's own, and gives neither.
    """
    if not isinstance(given, list) or not any(map(_resembles_criterion, given)):
        return [], []
    criteria, faults = [], []
    for number, item in enumerate(given, 1):
        try:
            criteria.append(Criterion.model_validate(_as_criterion(item)))
        except ValidationError as error:
            faults.append(f"Criterion {number} {_fault(error)}")
    return criteria, faults


def _resembles_criterion(item: Any) -> bool:
    if isinstance(item, dict):
        return bool(difflib.get_close_matches("text", map(str, item), cutoff=0.7)) or "levels" in item
    return isinstance(item, str | Criterion)


def _fault(error: ValidationError) -> str:
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = ".".join(map(str, problems[0]["loc"]))
    if problems[0]["type"] == "extra_forbidden":
        return f"has the unknown key '{place}'. Its keys are {', '.join(Criterion.model_fields)}."
    return f"cannot be read ({place}: {problems[0]['msg']})."


def transcript(history: Sequence[Message]) -> str:
    return "\n".join(f"{message.role.capitalize()}: {message.content}" for message in history)


def recent(before: Sequence[Json], turns: Sequence[Sequence[Json]]) -> list[Json]:
    """The history that a turn keeps. `before` stood before the conversation, and `turns` has each turn's messages."""
    kept = turns if len(turns) <= RECENT_TURNS + 1 else [turns[0], *turns[-RECENT_TURNS:]]
    return [*before, *(message for turn in kept for message in turn)]


def other_turns(history: Any, turns: Any, *, is_played: bool = False) -> list[Any]:
    """What identifies the talk around a question: nothing, for a golden with neither history nor turns.

    In a conversation that is played, the application's replies differ from run to run and don't count.
    """
    if not history and not turns:
        return []
    said = [message.content for message in spoken(history) if message.role == "user" or not is_played]
    said = said[-RECENT_TURNS:] if is_played else said
    later = [turn.user_input for turn in read_turns(turns)]
    return [[said, later]] if said or later else []
