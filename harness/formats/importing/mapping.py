"""Works out which column of another tool's file is which field: by --map, by a known layout, and then by the names."""

import logging
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from harness.errors import HarnessError, choices
from harness.formats import paths
from harness.formats.importing import assertions
from harness.formats.importing.aliases import ALIASES
from harness.formats.importing.conversations import CHAT_NAMES, HISTORY_NAMES
from harness.formats.importing.fields import known_names
from harness.formats.importing.reading import SHEET, Reading, leads_to
from harness.formats.importing.roles import behaviour, by_values, is_given, is_measure, role_of
from harness.formats.loading import cells
from harness.formats.loading.rows import JSON_COLUMN, Row, field_name
from harness.records import Json, TestCase

log = logging.getLogger(__name__)
_FIELDS = (*TestCase.model_fields, "label", "group")
_BY_ALIAS = {alias: name for name, aliases in ALIASES.items() for alias in aliases} | {name: name for name in _FIELDS}
_BEHAVIOURS = {
    "answer",
    "answered",
    "answerable",
    "abstain",
    "refuse",
    "refusal",
    "unanswerable",
    "not_found",
    "decline",
}
_WHOLE_OBJECTS = ("data", "expected", "usage", "answers", "rubrics", "other_places")
_READ_LATER = (
    dict.fromkeys(CHAT_NAMES, "user_input")
    | dict.fromkeys(HISTORY_NAMES, "history")
    | dict.fromkeys(("criteria", "expected_outcome", "rubrics"), "criteria")
)
_SAMPLE = 200
_ASIDE = "source_"  # before a column that has the name of a field which another column fills


@cache
def _layouts() -> list[Json]:
    return list(yaml.safe_load(Path(__file__).with_name("layouts.yaml").read_bytes()))


def _leaves(values: Json) -> Iterator[tuple[str, Any]]:
    """The fields of a record, and those of each object in it, as `outer.inner`."""
    for name, value in values.items():
        if isinstance(value, dict) and value and field_name(name) not in _WHOLE_OBJECTS:
            yield from ((f"{name}.{inner}", item) for inner, item in value.items())
        else:
            yield name, value


def _value(row: Row, path: str) -> Any:
    """A column by its name in any spelling, or a path, which also leads into a cell that holds JSON."""
    if path in row.values:
        return row.values[path]
    if spelt := [name for name in (*row.values, *row.columns) if field_name(name) == field_name(path)]:
        return row.values.get(spelt[0])
    opened = {
        name: cells.structure(value) if row.from_table and isinstance(value, str) else value
        for name, value in row.values.items()
    }
    return paths.search(opened, path)


class Mapper:
    """`at_door` is false for a stored golden set, which must open even where its columns are ambiguous."""

    def __init__(self, origin: str, rows: Sequence[Row], reading: Reading, *, as_golden: bool, at_door: bool) -> None:
        self.origin, self.reading, self.as_golden, self.at_door = origin, reading, as_golden, at_door
        self._sample = rows[:_SAMPLE]
        self._paths: dict[str, str] = {}
        for row in self._sample:
            header = (name.removesuffix(JSON_COLUMN) for name in row.columns if not re.match("$|Unnamed: ", name))
            given = {name: value for name, value in _leaves(row.values) if value is not None}
            reading.columns = (
                dict.fromkeys(header, "")
                | given
                | {k: v for k, v in reading.columns.items() if v != "" or k not in given}
            )
        self._take_given()
        if rows:
            self._take_layout(rows[0])
            self._guess()

    def _take_given(self) -> None:
        for given, path in self.reading.given.items():
            if given == SHEET:
                continue
            if (name := _BY_ALIAS.get(field_name(given))) is None:
                raise HarnessError(f"--map cannot set '{given}'. {choices(given, _FIELDS)}")
            if path and path not in self.reading.columns and all(_value(row, path) is None for row in self._sample):
                raise HarnessError(
                    f"--map {given}={path}: {self.origin} has no such column. {choices(path, self.reading.columns)}"
                )
            self._paths[name] = path

    def _take_layout(self, first: Row) -> None:
        if layout := next((item for item in _layouts() if paths.search(first.values, item["when"])), None):
            self.reading.layout = layout["name"]
            own = layout.get("fields", {}) | layout.get("goldens" if self.as_golden else "cases", {})
            self._paths = {
                name: path
                for name, path in own.items()
                if not path or any(_value(row, path) is not None for row in self._sample)
            } | self._paths
        elif any(map(assertions.is_column, self.reading.columns)):
            self.reading.layout = "promptfoo"

    def _guess(self) -> None:
        """Gives each field that no known name fills the one column whose name speaks of it."""
        exact = {
            column: name
            for row in self._sample
            for column, name in known_names(self._renamed(row), as_golden=False).items()
            if not isinstance(row.values.get(column), dict) or field_name(column) in _WHOLE_OBJECTS
        }
        if "user_input" not in exact.values():  # then a `prompt` is the question, and not what was made of it
            exact = {column: name for column, name in exact.items() if name != "prompt"}
        answer = next((column for column in exact if field_name(column) == "answer"), None)
        taken = {name for column, name in exact.items() if column != answer} | self._paths.keys()
        taken |= {"reference"} if "ground_truths" in taken else set()
        taken |= {"user_input"} if any(field_name(name) in CHAT_NAMES for name in self.reading.columns) else set()
        candidates: dict[str, list[str]] = {}
        for column, value in self.reading.columns.items():
            is_free = column not in exact and not any(leads_to(path, column) for path in self._paths.values())
            if is_free and (role := self._role(column, value)) and role not in taken:
                candidates.setdefault(role, []).append(column)
        # A plain `answer` is a person's right answer, but the application's where something else is the reference.
        others = candidates.pop("answer", [])
        if not {"reference", "response", "expected"} & {*taken, *candidates}:
            self._mind_measures(answer or next(iter(others), None))
        if plain := ([answer] if "response" in candidates else []) if answer else others:
            is_right = "reference" not in {*taken, *candidates} and (
                self.as_golden or "response" in {*taken, *candidates}
            )
            if (role := "reference" if is_right else "response") not in taken:
                candidates.setdefault(role, []).extend(plain)
        if self.as_golden and "response" not in {*taken, *candidates}:  # with no run, a plain `chunk` is evidence
            for kind in ("contexts", "context_ids"):
                columns = candidates.get(f"retrieved_{kind}", [])
                if columns and not any(map(is_given, columns)) and f"reference_{kind}" not in {*taken, *candidates}:
                    candidates[f"reference_{kind}"] = candidates.pop(f"retrieved_{kind}")
        for role, columns in candidates.items():
            if len(columns) == 1:
                self._paths[role] = columns[0]
            else:
                self._unsure(f"{' or '.join(columns[:4])} could be the {role}.", {role: columns[0]})
        self._mind_passages(answer, candidates.get("reference", []))
        self._mind_context(exact)
        self._mind_behaviours(exact, answer)

    def _role(self, column: str, value: Any) -> str | None:
        outer, _, inner = column.rpartition(".")
        if behaviour(column, value) and all(behaviour(column, item) for item in self._values(column)):
            return "expect"
        if isinstance(value, bool | dict) or assertions.is_column(column) or "metadata" in outer.lower():
            return None
        if outer and field_name(inner) in (*CHAT_NAMES, *HISTORY_NAMES):
            return "history" if field_name(inner) in HISTORY_NAMES else "user_input"
        role = role_of(column) or role_of(inner) or (_BY_ALIAS.get(field_name(inner)) if outer else None)
        if outer and field_name(inner) == "context" and not self.as_golden:
            role = "retrieved_contexts"
        if role is None or role == "id":
            return None
        return by_values(role, column, self._values(column))

    def _values(self, column: str) -> list[Any]:
        sampled = (_value(row, column) for row in self._sample)
        return [cells.structure(item) if isinstance(item, str) else item for item in sampled if item not in (None, "")]

    def _mind_measures(self, column: str | None) -> None:
        """In a file of results, a lone `answer` is the application's, and must not become the reference."""
        measure = next((name for name, value in self.reading.columns.items() if is_measure(name, value)), None)
        if self.as_golden and self.at_door and column and measure:
            self._unsure(
                f"beside `{measure}`, `{column}` looks like an application's answer. "
                f"If it is the right answer, add --map {shlex.quote(f'reference={column}')} instead.",
                {"response": column},
            )

    def _mind_passages(self, answer: str | None, guessed: list[str]) -> None:
        """A column such as `reference_text` may hold the passage that a short `answer` was taken from."""
        if not (self.as_golden and answer and len(guessed) == 1):
            return
        short, long = (sum(len(str(value)) for value in self._values(column)) for column in (answer, guessed[0]))
        if long > 4 * short > 0:
            self._unsure(
                f"`{guessed[0]}` looks like a passage, and `{answer}` like the right answer.",
                {"reference": answer, "reference_contexts": guessed[0]},
            )

    def _mind_context(self, exact: dict[str, str]) -> None:
        """Outside DeepEval, a test case's one `context` is what the application was given."""
        context = next((column for column in exact if field_name(column) == "context"), None)
        is_deepeval = {"actual_output", "retrieval_context"} & set(map(field_name, self._sample[0].values))
        if (
            context
            and not self.as_golden
            and not is_deepeval
            and not {"retrieved_contexts", "reference_contexts"} & self._paths.keys()
            and "retrieved_contexts" not in exact.values()
        ):
            self._paths["retrieved_contexts"] = context

    def _mind_behaviours(self, exact: dict[str, str], answer: str | None) -> None:
        """`expected` may say whether to answer, and not what."""
        column = next((column for column, name in exact.items() if name == "expected"), None)
        said = {field_name(str(row.values[column])) for row in self._sample if column in row.values}
        if (
            column
            and answer
            and "reference" not in self._paths
            and said & _BEHAVIOURS
            and all(word.count("_") < 3 for word in said)
        ):
            self._unsure(
                f"`{column}` looks like a behaviour, and `{answer}` like the right answer.", {"reference": answer}
            )

    def _unsure(self, problem: str, wanted: Mapping[str, str]) -> None:
        if self.at_door:
            raise self.reading.refusal(self.origin, problem, wanted)
        log.warning("%s: %s Bring it in with `harness goldens import` and --map.", self.origin, problem)

    def _renamed(self, row: Row) -> Row:
        """The row with each mapped column under its field's name."""
        if not self._paths and self.reading.layout != "promptfoo":
            return row
        moved = {field_name(path) for path in self._paths.values() if path}
        displaced = {alias for name in self._paths for alias in (name, *ALIASES.get(name, ()))}
        displaced |= {"expected", "ground_truths", "answers"} if "reference" in self._paths else set()

        def kept(name: str, value: Any = "") -> str | None:
            if field_name(name) in moved or assertions.is_column(name):
                return None
            is_result = field_name(name) == "expected" and isinstance(value, dict)
            return _ASIDE + name if field_name(name) in displaced and not is_result else name

        values = {new: value for name, value in row.values.items() if (new := kept(name, value))}
        values |= {
            name: value for name, path in self._paths.items() if path and (value := _value(row, path)) is not None
        }
        if "expect" in values and (flag := self._paths.get("expect")):
            values["expect"] = behaviour(flag, values["expect"]) or (
                None if values["expect"] == "" else values["expect"]
            )
            values = {name: value for name, value in values.items() if value != "" or values["expect"] == "answer"}
        columns = [
            *filter(None, map(kept, row.columns)),
            *(name for name, path in self._paths.items() if path and row.columns),
        ]
        return replace(row, values=values, columns=tuple(columns), mapped=self._paths)

    def rows(self, rows: Sequence[Row]) -> Iterator[Row]:
        """The rows, mapped. The reading then knows what became of each column."""
        used = self.reading.used
        used |= dict.fromkeys(filter(assertions.is_column, self.reading.columns), "expectations")
        for row in self._sample:
            for column, name in known_names(self._renamed(row), as_golden=self.as_golden).items():
                if name not in self._paths and (column in row.values or column in self.reading.columns):
                    is_text = name == "expected" and not str(row.values.get(column)).startswith("{")
                    used[column] = "reference" if name == "ground_truths" or is_text else name
        used |= {path: name for name, path in self._paths.items() if path}
        used |= {name: field for name in self.reading.unused if (field := _READ_LATER.get(field_name(name)))}
        for row in rows:
            new = self._renamed(row)
            yield (
                replace(new, values=new.values | assertions.expectations(row))
                if self.reading.layout == "promptfoo"
                else new
            )
