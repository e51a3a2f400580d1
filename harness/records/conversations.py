"""The types of a golden's `history`, `turns` and `criteria`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, Tag, ValidationError, model_validator

from harness.records.base import KEEPS_UNKNOWN_FIELDS, Json, Record

RECENT_TURNS = 6  # a turn keeps so many before it, and the first, so that a long conversation stays small
TURN = "conversation_turn"  # the field of a golden that stands for one turn of a conversation
R = TypeVar("R", bound=Record)


class Message(Record):
    """One message of a conversation. `content` is text, or a list of parts as chat servers take them."""

    model_config = KEEPS_UNKNOWN_FIELDS

    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Any = None

    def __hash__(self) -> int:
        return hash((self.role, str(self.content)))


class Turn(Record):
    """One question of a conversation that is played. It may carry any expectation of a golden."""

    model_config = KEEPS_UNKNOWN_FIELDS

    user_input: Annotated[str, Field(pattern=r"\S")]


class Criterion(Record):
    """Something that a response must do, in plain words. With `levels`, from worst to best, it is graded."""

    model_config = ConfigDict(extra="forbid")

    text: str = Field(description="What must hold.", pattern=r"\S")
    name: str | None = Field(default=None, description="Its name in reports; by default its text.")
    levels: tuple[str, ...] = Field(default=(), description="What each grade means, from worst to best.")
    level: int | None = Field(default=None, ge=1, description="The lowest level that passes, counted from 1.")
    threshold: int | float = Field(
        default=0.75, ge=0, description="Without `level`: the share of the scale that passes, or over 1 a level."
    )

    @model_validator(mode="after")
    def _level_exists(self) -> Self:
        if self.level and self.level > len(self.levels):
            raise ValueError(f"level {self.level} is past the last of its {len(self.levels)} levels.")
        return self

    @property
    def is_ambiguous(self) -> bool:
        """A whole 1 could be the first level, or all of the scale."""
        return bool(self.levels) and not self.level and type(self.threshold) is int and self.threshold == 1

    @property
    def metric(self) -> str:
        return f"criterion:{self.name or self.text.strip()}"

    def holds(self, value: float) -> bool:
        level = self.level or (self.threshold if self.threshold > 1 else None)
        needed = (level - 1) / max(len(self.levels) - 1, 1) if level else self.threshold
        return value >= (needed if self.levels else 1) - 1e-9


def _as_criterion(given: Any) -> Any:
    return {"text": given} if isinstance(given, str) else given


Criteria = list[Annotated[Criterion, BeforeValidator(_as_criterion, json_schema_input_type=Criterion | str)]]
# A golden keeps a plain text as it was written, since its hash is made of that.
TextOrCriterion = Annotated[
    Annotated[str, Field(pattern=r"\S"), Tag("text")] | Annotated[Criterion, Tag("criterion")],
    Discriminator(lambda given: "text" if isinstance(given, str) else "criterion"),
]


def _listed(given: Any, kind: type[R]) -> list[R]:
    try:
        return [kind.model_validate(item) for item in given] if isinstance(given, list | tuple) else []
    except ValidationError:
        return []


def read_history(given: Any) -> list[Message]:
    """The messages in a value that has not been checked yet, or none if it is no list of our messages."""
    return _listed(given, Message)


def read_turns(given: Any) -> list[Turn]:
    """The turns in a value that has not been checked yet, or none if it is no list of our turns."""
    return _listed(given, Turn)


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
