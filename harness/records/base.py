"""What all records share."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


def digest(*parts: Any, length: int = 16) -> str:
    """A stable hash of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


class Record(BaseModel):
    """A frozen record that is stored as JSON."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def to_json(self) -> Json:
        """The fields that were given, without the defaults of the others."""
        return self.model_dump(mode="json", exclude_unset=True)
