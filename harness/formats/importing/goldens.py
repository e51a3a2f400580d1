"""Goldens and test cases from any file."""

import logging
import shlex
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from harness.errors import HarnessError
from harness.formats import trec
from harness.formats.importing.aliases import ALIASES
from harness.formats.importing.fields import LISTS, blank_fields, our_fields
from harness.formats.importing.mapping import Mapper
from harness.formats.importing.reading import SHEET, Reading
from harness.formats.importing.roles import QuestionNames, is_passage
from harness.formats.importing.spelling import refuse_misspellings
from harness.formats.loading import memory
from harness.formats.loading.readers import valid, valid_rows
from harness.formats.loading.rows import Row, field_name
from harness.formats.turns import by_turn
from harness.records import CONVERSATION_FIELDS, RESULT_FIELDS, UNREAD, Golden, Json, TestCase, digest
from harness.records.cases import GRADES
from harness.records.conversations import TURN, other_turns
from harness.storage.migrations.fields import validated
from harness.text.reading import refuse_conflict_markers

log = logging.getLogger(__name__)
_PASSAGE_FIELDS = ("retrieved_contexts", "retrieved_context_ids")
G = TypeVar("G", bound=Golden)


def derived_id(values: Json) -> str:
    """An id from what is asked, so that it survives reordering and a corrected reference."""
    talk = other_turns(values.get("history"), values.get("turns"), is_played=bool(values.get(TURN)))
    return "q-" + digest(" ".join(str(values.get("user_input")).split()), values.get("data"), *talk, length=10)


def build(kind: type[G], row: Row, values: Json) -> G:
    question = values.get("user_input")
    if question is None or (isinstance(question, str) and not question.strip()):
        raise row.fail("it has no question. Fill in user_input (or question, or input).")
    if not str(values.get("id", "")).strip():
        values = {"id": derived_id(values)} | {name: value for name, value in values.items() if name != "id"}
    refuse_misspellings(row, values, is_case=issubclass(kind, TestCase))
    try:
        return validated(kind, values, keeps_mistakes=True)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        told = f"{place}: {problem['msg']}, not {str(problem['input'])[:60]!r}."
        raise row.fail(told + _way_in(str(problem["loc"][0]), problem["input"], row)) from None


def _way_in(field: str, wrong: Any, row: Row) -> str:
    """For a field that holds a list or an object in place of a text, the --map that takes its first text."""
    path = row.mapped.get(field) or next((name for name, value in row.values.items() if value == wrong), None)
    if path is None or not isinstance(wrong, list | dict):
        return ""
    while wrong and isinstance(wrong, list | dict):
        key = 0 if isinstance(wrong, list) else max(wrong, key=lambda name: len(str(wrong[name])))
        path, wrong = f"{path}.{key}", wrong[key]
    return f" Name the part to take, as in: --map {shlex.quote(f'{field}={path}')}"


def _rows(source: Any, reading: Reading | None, *, as_golden: bool, qrels: Path | None = None) -> tuple[str, list[Row]]:
    """The name and the rows of a file, or of data in memory, with their columns mapped."""
    own = reading or Reading()
    if not memory.is_path(source):
        origin, rows = memory.ORIGIN.capitalize(), list(valid(memory.rows_of(source)))
    elif qrels or trec.is_beir(Path(source)):
        origin, rows, own.layout = str(source), list(trec.queries(Path(source), qrels)), "BEIR or TREC"
        own.used = {"queries": "user_input", "qrels": f"reference_context_ids, {GRADES}"}
        return origin, rows
    else:
        if Path(source).suffix.lower() in (".json", ".jsonl"):
            refuse_conflict_markers(Path(source))
        origin, rows = (
            str(source),
            list(valid_rows(Path(source), QuestionNames(own.given.values()), own.given.get(SHEET))),
        )
    if reading is None and as_golden and all(not row.from_table and "user_input" in row.values for row in rows):
        return origin, rows
    rows = list(Mapper(origin, rows, own, as_golden=as_golden, at_door=reading is not None).rows(rows))
    if rows and "user_input" not in own.used.values() and "scenario" not in own.columns:
        raise own.refusal(rows[0].where, "it has no question.", {"user_input": own.likeliest(asking=True)})
    return origin, rows


def _by_schema(row: Row) -> Json | None:
    """A row that fits our own schema is taken as it is. Any other is another tool's or a person's, to be recognised."""
    values = row.values
    if row.from_table or not values.keys() <= Golden.model_fields.keys() or None in values.values():
        return None
    if values.keys() & set(CONVERSATION_FIELDS):  # other tools use these names too
        return None
    with suppress(ValidationError):
        Golden.model_validate({"id": ""} | values, strict=True)
        if all(str(item).strip() for name in LISTS for item in values.get(name, ())):  # a blank would match anything
            return values
    return None


def _warn_of_unread(path: str, records: Collection[Golden]) -> None:
    for name, owner in {
        name: record.id for record in reversed(list(records)) for name in record.get(UNREAD, ())
    }.items():
        log.warning("%s: `%s` of %s has another shape than ours, and is only carried along.", path, name, owner)


def read_goldens(
    source: Any,
    *,
    allow_duplicates: bool = False,
    blanks: dict[str, set[str]] | None = None,
    reading: Reading | None = None,
    qrels: Path | None = None,
) -> list[Golden]:
    """`blanks`, if given, receives the fields whose cells a table leaves empty, by golden id."""
    goldens: list[Golden] = []
    seen: dict[str, tuple[Golden, str]] = {}
    path, rows = _rows(source, reading, as_golden=True, qrels=qrels)
    for row in rows:
        values = _by_schema(row) or our_fields(row, as_golden=True)
        golden = build(Golden, row, values)
        first, place = seen.setdefault(golden.id, (golden, row.where.removeprefix(f"{path}, ")))
        if first is not golden and not allow_duplicates:
            if first == golden:
                log.warning("%s is the same as %s, and was skipped.", row.where, place)
                continue
            if not values.get("id"):
                if repeated := _repeated(golden, row, place, seen):
                    goldens.append(repeated)
                continue
            column = next((name for name, field in (reading or Reading()).used.items() if field == "id"), None)
            is_shared = column and first.user_input != golden.user_input
            hint = (
                f" If it names the document with the answer, add --map reference_context_ids={column}"
                if is_shared
                else ""
            )
            raise row.fail(
                f"duplicate id '{golden.id}', first seen in {place}. Give each golden an id of its own.{hint}"
            )
        goldens.append(golden)
        if blanks is not None:
            blanks[golden.id] = blank_fields(row) - values.keys()
    _warn_of_unread(path, goldens)
    return goldens


def _repeated(golden: Golden, row: Row, place: str, seen: dict[str, tuple[Golden, str]]) -> Golden | None:
    """A question that came before with other fields, under an id of its own. None if those came before too."""
    renamed = golden.model_copy(update={"id": f"{golden.id}-{digest(golden.to_json(), length=6)}"})
    if renamed.id in seen:
        log.warning("%s is the same as %s, and was skipped.", row.where, seen[renamed.id][1])
        return None
    seen[renamed.id] = renamed, row.where
    advice = " To take one sheet only, add --map sheet=NAME." if place.startswith("sheet ") else ""
    log.warning("%s asks the same as %s, and is kept as %s.%s", row.where, place, renamed.id, advice)
    return renamed


def _by_case(path: str, rows: list[tuple[Row, Json]], reading: Reading | None) -> list[tuple[Row, Json]]:
    """A table may have a row for each passage, with the response on only one of a question's rows."""
    cases = []
    for _, group in groupby(rows, lambda row: (str(row[1].get("id")), str(row[1].get("user_input")))):
        own = list(group)
        answered = [(row, values) for row, values in own if values.get("response")]
        passages = [values.get("retrieved_contexts") or [] for _, values in own]
        # Or it is on each, where the rows are ranked.
        is_ranked = any(field_name(name) in ("rank", "position") for name in own[0][0].columns)
        if is_ranked and len(own) > 1 and len({values["response"] for _, values in answered}) == 1:
            answered = answered[:1]
        if len(own) > len(answered) == 1 and own[0][0].from_table and "repeat" not in own[0][1]:
            if all(len(texts) == 1 for texts in passages) and len({texts[0] for texts in passages}) > 1:
                joined = {
                    name: [item for _, values in own for item in values.get(name, ())] for name in _PASSAGE_FIELDS
                }
                own = [(answered[0][0], answered[0][1] | {name: items for name, items in joined.items() if items})]
            elif reading and not any(passages) and (column := next(filter(is_passage, reading.unused), None)):
                raise reading.refusal(path, "it seems to have a row for each passage.", {"retrieved_contexts": column})
        cases += own
    return cases


def read_cases(source: Any, reading: Reading | None = None) -> list[TestCase]:
    """Test cases. Rows with no id that share a question are told apart by the rest of their content."""
    path, given = _rows(source, reading, as_golden=False)
    rows = [(row, our_fields(row, as_golden=False)) for row in given]
    if not rows:
        raise HarnessError(f"{path} holds no test cases. Each needs at least a user_input and a response.")
    if (
        reading
        and not any(values.keys() & {*RESULT_FIELDS, "turns"} for _, values in rows)
        and "response" not in reading.used.values()
    ):
        raise reading.refusal(
            path, "there is no response or context to score.", {"response": reading.likeliest(asking=False)}
        )
    rows = _by_case(path, rows, reading)
    asked = Counter(derived_id(values) for _, values in rows if "id" not in values)
    # In a table, an empty cell under `response` is an empty response.
    answered = bool({"response", *ALIASES["response"]}.intersection(map(field_name, rows[0][0].columns)))
    copies: Counter[str] = Counter()
    cases: dict[tuple[str, int], TestCase] = {}
    for row, values in rows:
        if "id" not in values and asked[derived_id(values)] > 1:
            name = f"{derived_id(values)}-{digest(values, length=6)}"
            values = {"id": name, "repeat": copies[name]} | values
            copies[name] += 1
        case = build(TestCase, row, {"response": ""} | values if answered else values)
        if case.key in cases:
            raise row.fail(f"duplicate id '{case.id}'. Give each case an id of its own, or another `repeat`.")
        cases[case.key] = case
    _warn_of_unread(path, cases.values())
    return by_turn(list(cases.values()))
