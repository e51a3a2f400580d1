"""One row of any file, and the limits on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from harness.errors import HarnessError
from harness.records import Json

JSON_COLUMN = " (json)"
MAX_DEPTH = 50
MAX_FIELD_CHARACTERS = 2_000_000


@lru_cache(maxsize=4096)
def field_name(header: str) -> str:
    """`Expected Output`, `expected-output` and `expectedOutput` are all `expected_output`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", header)).strip("_").lower()


@dataclass(frozen=True)
class Row:
    """`where` names the file and row. In a table every value is text; a row with a `problem` has no values."""

    where: str
    values: Json
    from_table: bool = False
    problem: str | None = None
    columns: tuple[str, ...] = ()  # a table's header, since its empty cells are left out
    exact: frozenset[str] = frozenset()  # cells of a table that were JSON, and need no further reading
    mapped: Mapping[str, str] = field(default_factory=dict)  # for each field that was mapped, its column or path

    def fail(self, message: str) -> HarnessError:
        return HarnessError(f"{self.where}: {message}")


def make_row(where: str, values: Any, from_table: bool = False) -> Row:
    if not isinstance(values, dict):
        return Row(where, {}, problem='this is not an object with named fields. Write it as {"name": value}.')
    level: list[Any] = [values]
    for _ in range(MAX_DEPTH):
        level = [item for value in level for item in (value.values() if isinstance(value, dict) else value)]
        if any(isinstance(item, str) and len(item) > MAX_FIELD_CHARACTERS for item in level):
            return Row(
                where, {}, problem=f"a field is over the limit of {MAX_FIELD_CHARACTERS:,} characters. Shorten it."
            )
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return Row(where, values, from_table)
    return Row(where, {}, problem=f"it is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it.")
