"""Fields that hold something else than their names now mean.

Up to 0.3, a field such as `history` or `criteria` could hold anything, and one in another shape was only carried along.
Such a value moves under UNREAD, so that nothing is lost and the fields themselves can be strict.
"""

import difflib
from typing import Any, TypeVar

from pydantic import ValidationError

from harness.records import CONVERSATION_FIELDS, TOOL_FIELDS, UNREAD, Json, Record

R = TypeVar("R", bound=Record)
_ONCE_OF_ANY_SHAPE = (*CONVERSATION_FIELDS, *TOOL_FIELDS, "tool_calls")
_ONCE_OF_ANY_SHAPE_IN_THE_QUEUE = ("reference", "response", "retrieved_contexts", "topic")
_KEYS_OF_OURS = {"history": ["role"], "turns": ["user_input"], "criteria": ["text", "levels"]}


def _is_meant_as_ours(name: str, value: Any) -> bool:
    """Whether a value is our field with a mistake in it, and not the user's own field of the same name."""
    if name == "tool_calls":  # calls that cannot be read are unknown, and that leaves their checks unchecked
        return False
    if name in TOOL_FIELDS:
        return True
    items = value if isinstance(value, list) else [value]
    keys = [str(key) for item in items if isinstance(item, dict) for key in item]
    has_text = name == "criteria" and any(isinstance(item, str) for item in items)
    return has_text or any(difflib.get_close_matches(key, keys, cutoff=0.7) for key in _KEYS_OF_OURS.get(name, ()))


def validated(kind: type[R], values: Json, *, keeps_mistakes: bool = False) -> R:
    """A record of some stored values. With `keeps_mistakes`, a mistake in one of our fields is raised to be mended."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        movable = (*_ONCE_OF_ANY_SHAPE, *(_ONCE_OF_ANY_SHAPE_IN_THE_QUEUE if "count" in kind.model_fields else ()))
        faulty = {str(problem["loc"][0]) for problem in error.errors() if problem["loc"]}
        moved = {
            name: values[name]
            for name in movable
            if name in faulty and not (keeps_mistakes and values[name] and _is_meant_as_ours(name, values[name]))
        }
        if not moved:
            raise
    return kind.model_validate({name: value for name, value in values.items() if name not in moved} | {UNREAD: moved})
