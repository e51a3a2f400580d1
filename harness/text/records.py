"""A JSON record as statements that a reader of prose can follow."""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness.text.sentences import sentences
from harness.text.statements import Statement

_SHORT_VALUE = 12  # words; a longer value is prose
_SMALL_GROUP = 10  # fields; an object of so few short values is one statement


def of_json(text: str) -> list[Statement] | None:
    """None for a text that is no JSON object or list. Each statement's `lead` names the record that it is about."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return list(_Walk(text).statements(json.loads(text), "", ""))
    except (ValueError, RecursionError):
        return None


def _words(key: str) -> str:
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])|_", " ", key).lower()


def _is_short(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) <= _SMALL_GROUP and all(_is_short(item) and not isinstance(item, list) for item in value)
    return not isinstance(value, dict) and len(str(value).split()) <= _SHORT_VALUE


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spelt, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "unknown" if value is None else str(value)


class _Walk:
    """Visits the values in the order in which they are written, and so finds each one's place in the text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def _pass(self, value: Any) -> int:
        """Moves past a key or a value, and gives its start. One that is spelt otherwise has the place reached."""
        if isinstance(value, list):
            return min(map(self._pass, value), default=self.position)
        for spelt in (json.dumps(value, ensure_ascii=False), json.dumps(value)):
            if (start := self.text.find(spelt, self.position, self.position + len(spelt) + 200)) >= 0:
                self.position = start + len(spelt)
                return start
        return self.position

    def statements(self, value: Any, path: str, owner: str, start: int | None = None) -> Iterator[Statement]:
        label = f"{path}: " if path else ""
        if _is_short(value):
            first = self._pass(value)
            yield Statement(f"{label}{_spelt(value)}.", first if start is None else start, self.position, "cell", owner)
        elif isinstance(value, str):
            first = self._pass(value)
            for sentence in (part for line in value.splitlines() for part in sentences(line)):
                at = self.text.find(sentence, first, self.position)
                place = (at, at + len(sentence)) if at >= 0 else (first, self.position)
                yield Statement(sentence, *place, "sentence", f"{owner}, {path}".strip(", "))
        elif isinstance(value, list):
            for item in value:
                yield from self.statements(item, path, owner)
        elif value and len(value) <= _SMALL_GROUP and all(map(_is_short, value.values())):
            first = self._pass([part for field in value.items() for part in field])
            fields = "; ".join(f"{_words(key)}: {_spelt(item)}" for key, item in value.items())
            yield Statement(f"{label}{fields}.", first, self.position, "cell", owner)
        else:
            name = next(iter(value.values()), None)
            owner = name if isinstance(name, str) and _is_short(name) else owner
            for key, item in value.items():
                yield from self.statements(item, f"{path} {_words(key)}".strip(), owner, self._pass(key))
