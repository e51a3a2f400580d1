"""The shapes of a golden's `history`, `turns` and `criteria`.

Release 1 carried fields of these names along, whatever they held. So one in another shape stays as it is, unused.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from harness.records.base import Json, Record


class Message(Record):
    role: Literal["user", "assistant"]
    content: str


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


class _Turn(Record):
    user_input: str = Field(pattern=r"\S")


Criteria = list[
    Annotated[
        Criterion,
        BeforeValidator(
            lambda given: {"text": given} if isinstance(given, str) else given, json_schema_input_type=Criterion | str
        ),
    ]
]
SHAPES: dict[str, TypeAdapter[Any]] = {
    "history": TypeAdapter(list[Message]),
    "turns": TypeAdapter(list[_Turn]),
    "criteria": TypeAdapter(Criteria),
}
MEANINGS = {
    "history": "The messages before `user_input`, each with a `role` (user or assistant) and `content`.",
    "turns": "A conversation to play: each turn has a `user_input` and expectations of its own.",
    "criteria": "What a chat judge must find true of the response: texts, or rubrics with `levels`.",
}
TURN = "conversation_turn"  # the field of a golden that stands for one turn of a conversation


def shaped(values: Json | None, name: str) -> list[Any]:
    """A field's items, or none if it is absent or in another shape."""
    if values and isinstance(given := values.get(name), list):
        with suppress(ValidationError):
            return list(SHAPES[name].validate_python(given))
    return []


def transcript(history: Sequence[Message]) -> str:
    return "\n".join(f"{message.role.capitalize()}: {message.content}" for message in history)


def earlier(values: Json | None) -> list[Any]:
    """What identifies the talk before a question: nothing, for a golden with neither history nor turns.

    In a conversation that is played, the application's replies differ from run to run and don't count.
    """
    is_played = bool(values and values.get(TURN))
    said = [message.content for message in shaped(values, "history") if message.role == "user" or not is_played]
    later = [turn.user_input for turn in shaped(values, "turns")]
    return [[said, later]] if said or later else []
