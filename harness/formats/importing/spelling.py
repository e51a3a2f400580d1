"""Refuses a field whose name is nearly one of ours, since the check that it holds would be lost."""

import difflib
from collections.abc import Iterable
from functools import lru_cache

from harness.formats.importing.aliases import ALIASES
from harness.formats.loading.rows import Row, field_name
from harness.records import CONVERSATION_FIELDS, EXPECTATION_FIELDS, TOOL_FIELDS, Json, TestCase
from harness.records.exchange import ARGUMENT_KEYS

_DECIDING = (*EXPECTATION_FIELDS, *TOOL_FIELDS, *CONVERSATION_FIELDS, "user_input", "split", "suite")
_OF_A_RESULT = ("response", "retrieved_contexts", "retrieved_context_ids", "tool_calls")
_OF_A_CALL = ("name", "function", "tool_name", "tool", *ARGUMENT_KEYS)
_OTHER_NAMES = {alias: name for name, aliases in ALIASES.items() for alias in aliases if name in _DECIDING[:-3]}
_SHORTEST = 5  # letters; shorter names are near too many others


@lru_cache(maxsize=1024)
def _meant(given: str, names: tuple[str, ...]) -> str | None:
    plain = field_name(given)
    alike = [name for name in names if abs(len(name) - len(plain)) <= 2 and name[0] == plain[:1]]
    return next(iter(difflib.get_close_matches(plain, alike, 1, 0.8)), None) if len(plain) >= _SHORTEST else None


def refuse_misspellings(row: Row, values: Json, *, is_case: bool) -> None:
    """Looks at a row's own fields, those of its turns, and those of the calls that it expects."""
    ours = (*_DECIDING, *(_OF_A_RESULT if is_case else ()))

    def refuse(where: str, pairs: Iterable[tuple[str, str | None]]) -> None:
        for given, meant in pairs:
            if meant:
                raise row.fail(
                    f"{where}the field '{given}' is unknown, so it would not be checked. Did you mean '{meant}'? "
                    "If it is a field of your own, give it a name that is less like ours."
                )

    turns = values["turns"] if isinstance(values.get("turns"), list) else []
    for number, fields in enumerate([values, *turns]):
        if not isinstance(fields, dict):
            continue
        where = f"in turn {number}, " if number else ""
        unknown = [str(name) for name in fields if name not in TestCase.model_fields]
        refuse(where, ((name, _meant(name, ours)) for name in unknown))
        refuse(where, ((name, _OTHER_NAMES.get(field_name(name))) for name in unknown if number))
        calls = fields.get("expected_tools")
        for call in calls if isinstance(calls, list) else ():
            unknown = [str(name) for name in call if name not in _OF_A_CALL] if isinstance(call, dict) else []
            refuse(f"{where}in expected_tools, ", ((name, _meant(name, _OF_A_CALL)) for name in unknown))
