"""What all records share."""

import hashlib
import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Record(BaseModel):
    """A frozen record that is stored as JSON. Its fields can be read as attributes, or by key."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def to_json(self) -> Json:
        """The fields that were given, without the defaults of the others."""
        return self.model_dump(mode="json", exclude_unset=True)

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. The new values are checked."""
        return self.model_validate(dict(self) | changes)

    def keys(self) -> list[str]:
        """The names of the fields that were given."""
        return [*(name for name in type(self).model_fields if name in self.model_fields_set), *(self.model_extra or ())]

    def items(self) -> list[tuple[str, Any]]:
        return [(name, self[name]) for name in self.keys()]

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            return default
        return self[name]

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name) if name in type(self).model_fields else (self.model_extra or {})[name]

    def __contains__(self, name: object) -> bool:
        return name in self.model_fields_set or name in (self.model_extra or ())


Fields = Json | Record  # either is read by key
KEEPS_UNKNOWN_FIELDS = ConfigDict(extra="allow")


def as_plain(value: Any) -> Any:
    """For the `default` of json.dumps: a record as its JSON, and any other object as its text."""
    return value.to_json() if isinstance(value, Record) else str(value)


def digest(*parts: Any, length: int = 16) -> str:
    """A stable hash of JSON-like values and records."""
    text = json.dumps(parts, sort_keys=True, default=as_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:length]
