"""Gives a row of any tool's file our field names and types."""

import logging
import re
from contextlib import suppress
from itertools import islice, product
from typing import Any

from harness.formats.importing.aliases import ALIASES
from harness.formats.importing.conversations import CHAT_NAMES, with_conversation
from harness.formats.loading import cells
from harness.formats.loading.rows import JSON_COLUMN, Row, field_name
from harness.formats.messages import read_messages, reply_to
from harness.records import CONVERSATION_FIELDS, EXPECTATION_FIELDS, TOOL_FIELDS, Json, TestCase
from harness.records.conversations import read_turns

log = logging.getLogger(__name__)

_MOST_COMBINATIONS = 32
EXPORTED = "golden_harness"  # in an export for DeepEval, the metadata key for the fields that it lacks
NO_ERROR = ("", *r"none null nil undefined nan n/a na - \n false f falsch faux falso 0 0.0 no ok {} []".split())
QUESTION_NAMES = ("user_input", *ALIASES["user_input"], *CHAT_NAMES, "scenario")
_PLAIN_FIELDS = tuple(name for name in TestCase.model_fields if name not in CONVERSATION_FIELDS)
_COMMA_LISTS = ("tags", "reference_context_ids", "retrieved_context_ids", "must_include", "must_not_include",
                "preferably_includes")  # fmt: skip
_CONTEXT_LISTS = ("reference_contexts", "retrieved_contexts")
LISTS = (*_COMMA_LISTS, *_CONTEXT_LISTS, "also_correct", "expected_facts")
_OTHER_EXPECTATIONS = {*EXPECTATION_FIELDS, *TOOL_FIELDS, "facts", "must", "must_not"}
TEXT_WORDS = frozenset("text content quote passage chunk snippet excerpt context fact sentence body".split())
_ID_KEYS = ("id", "doc_id", "document_id", "source", "doc_uri", "doc_name", "document", "file")
_DEEPEVAL_ONLY = frozenset(
    """comments source_file token_cost input_token_count
    output_token_count additional_metadata custom_column_key_values expectations""".split()
)
# Fields that RAGAS reads from cases.jsonl, and the types that it demands.
_RAGAS_TYPES = {"rubrics": dict, "multi_responses": list, "persona_name": str, "query_style": str, "query_length": str}


def our_fields(row: Row, *, as_golden: bool) -> Json:
    """The row under our names. Unknown fields keep their own names and values."""
    names = known_names(row, as_golden=as_golden)
    values: Json = {}
    for given, value in row.values.items():
        name = names.get(given)
        if name is None:
            if value is not None or given not in _DEEPEVAL_ONLY:
                values[given] = _carried(row, given, value)
        elif value is not None:
            try:
                values[name] = _typed(row, name, field_name(given), value)
            except ValueError as error:
                raise row.fail(f"{given}: {error}.") from error
    for name in _CONTEXT_LISTS:
        if any(isinstance(item, dict) for item in values.get(name, ())):
            values = _of_objects(row, name, values[name]) | {key: item for key, item in values.items() if key != name}
    if isinstance(extra := values.get("additional_metadata"), dict) and list(extra) == [EXPORTED]:
        exported = values.pop("additional_metadata")[EXPORTED]
        if "user_input" in exported:  # a conversation, which stands there whole
            return dict(exported)
        values = (
            exported | values | {name: exported[name] for name in exported.keys() & {"expected_tools", "tool_calls"}}
        )
    if isinstance(values.get("expected"), str | int | float) and "reference" not in values:
        values["reference"] = _text(values.pop("expected"))
    if isinstance(values.get("response"), list):
        values = _of_reply(values.pop("response")) | values
    if isinstance(right := values.get("reference"), list) or (isinstance(right, dict) and "text" in right):
        values["ground_truths"] = [_text(item) for item in _answers(values.pop("reference"))]
    if (truths := values.pop("ground_truths", None)) and "reference" not in values:
        values["reference"], *others = _with_alternatives(truths)
        values |= {"also_correct": others} if others else {}
    values = with_conversation(row, values, as_golden=as_golden)
    for turn in [values, *values["turns"]] if read_turns(values.get("turns")) else [values]:
        if any(not isinstance(item, str) for item in turn.get("retrieved_contexts") or ()):
            turn |= _of_objects(row, "retrieved_contexts", turn["retrieved_contexts"])
    return values


def _of_reply(given: list[Any]) -> Json:
    """A response that is given as messages, or as a list of one text."""
    with suppress(ValueError):
        if messages := read_messages(given):
            return reply_to("", messages).fields(knows_calls=False)
    texts = _answers(given)
    return {"response": texts[0] if len(texts) == 1 and isinstance(texts[0], str) else given}


def _with_alternatives(answers: list[Any]) -> list[Any]:
    """Lists within the list are the parts of one answer, each with its alternatives."""
    if not any(isinstance(part, list) for part in answers):
        return answers
    parts = [part if isinstance(part, list) else [part] for part in answers if part != []]
    return ["; ".join(str(_text(item)) for item in choice) for choice in islice(product(*parts), _MOST_COMBINATIONS)]


def _of_objects(row: Row, name: str, items: list[Any]) -> Json:
    """Contexts that are objects, as their texts and their ids, where each has one."""
    texts, ids = [], []
    for item in items:
        given = {"text": item} if not isinstance(item, dict) else item
        inner = given["metadata"] if isinstance(given.get("metadata"), dict) else {}
        own = {field_name(str(key)): value for key, value in (given | inner).items() if isinstance(value, str | int)}
        worded = [key for key in own if TEXT_WORDS.intersection(key.split("_")[-1:])]
        named = next((str(own[key]) for key in _ID_KEYS if key in own and key not in worded[:1]), None)
        if not worded and (named is None or any(" " in str(own[key]) for key in own.keys() - set(_ID_KEYS))):
            raise row.fail(
                f"{name}: an object has no `text`. Give --map '{name}=COLUMN[].KEY', with one of: {', '.join(own)}."
            )
        texts.append(str(own["text" if "text" in own else worded[0]]) if worded else None)
        ids.append(named)
    if None in texts and None in ids:
        raise row.fail(f"{name}: some objects have only a text, and some only an id. Give each the same fields.")
    return {field: column for field, column in ((name, texts), (f"{name[:-1]}_ids", ids)) if None not in column}


def says_nothing(value: Any) -> bool:
    """Whether a value is one of the ways in which logs and applications write that there is no error."""
    return str(value).strip().lower() in NO_ERROR


def blank_fields(row: Row) -> set[str]:
    """The fields of a golden for which a table has a column, and this row an empty cell."""
    return {name for given, name in known_names(row, as_golden=True).items() if given not in row.values}


def known_names(row: Row, *, as_golden: bool) -> dict[str, str]:
    """The row's columns that we know by name, each with its field."""
    header = [name.removesuffix(JSON_COLUMN) for name in row.columns]
    spelt = {field_name(given): given for given in (*header, *reversed(row.values))}
    spelt |= {given: given for given in row.values if given in _PLAIN_FIELDS}
    aliases = dict(ALIASES)
    if "evolution_type" in spelt:  # RAGAS 0.1's generated sets call their source passages `contexts`
        aliases |= {"retrieved_contexts": (), "reference_contexts": ("contexts",)}
    filled = set(map(field_name, row.values))
    # Beside a column for references, `answer` is the application's, even in a row that has no reference yet.
    answered = spelt.keys() & {"reference", *ALIASES["reference"], "ground_truths"} or filled & {"expected", "contexts"}
    if as_golden and not answered:  # a person's table of questions and answers
        aliases |= {
            "reference": ("answer",) if filled & _OTHER_EXPECTATIONS else ("answer", "label"),
            "response": ("actual_output", "output"),
            "ground_truths": ("answers",),
        }
    names = {}
    for name in (*_PLAIN_FIELDS, "ground_truths"):
        options = [spelt[option] for option in (name, *aliases.get(name, ())) if option in spelt]
        if options:
            names[next((given for given in options if row.values.get(given) is not None), options[0])] = name
    return names


def _carried(row: Row, name: str, value: Any) -> Any:
    wanted = _RAGAS_TYPES.get(name)
    if wanted and row.from_table and wanted is not str and isinstance(value, str):
        value = cells.structure(value)
    items = value.values() if isinstance(value, dict) else value
    if wanted and value is not None and not (isinstance(value, wanted) and all(isinstance(i, str) for i in items)):
        raise row.fail(f"'{name}' is a field of RAGAS's, which would not load this value. Rename the field.")
    return value


def _text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(int(value)) if value == int(value) else str(value)
    return value


def _typed(row: Row, name: str, given: str, value: Any) -> Any:
    if name in LISTS or name == "ground_truths":
        return _list(row, name, given, value)
    if name in ("tool_calls", *TOOL_FIELDS):
        return _of_tools(row, name, value)
    if name == "id" and row.from_table and name not in row.exact:
        return cells.whole(value)
    if name in ("reference", "user_input") and given != name and row.from_table and isinstance(value, str):
        return _of_cell(name, value)
    if name in ("id", "reference", "response", "user_input"):
        return _text(value)
    if not isinstance(value, str):
        return ("failed" if value else None) if name == "error" and isinstance(value, int) else value
    if name == "error" and says_nothing(value):
        return None
    if name in ("data", "expected", "usage", "other_places") and row.from_table and name not in row.exact:
        parsed = cells.structure(value)
        if isinstance(parsed, str) and parsed.startswith("{"):
            raise ValueError("this is not valid JSON. Check its commas and quotes")
        return parsed
    if name in ("min_score", "latency_s") and (match := re.fullmatch(r"(\d*[.,]?\d+)\s*(%?)", value.strip())):
        return float(match[1].replace(",", ".")) / (100 if match[2] else 1)
    return value.strip().lower() if name in ("split", "expect") else value


def _of_cell(name: str, cell: str) -> Any:
    """A question or a reference that a table holds as JSON: as text in quotes, or as messages."""
    held = cells.structure(cell) if cell.startswith(("[", "{")) else None
    with suppress(ValueError):
        if messages := read_messages([held] if isinstance(held, dict) else held):
            return messages[-1].text if name == "reference" else [held] if isinstance(held, dict) else held
    return cells.unwrapped(cell)


def _of_tools(row: Row, name: str, value: Any) -> Any:
    """A table's cell holds JSON, or names with commas between them."""
    if row.from_table and isinstance(value, str) and name not in row.exact:
        parsed = cells.structure(value)
        if name == "max_tool_calls":
            return int(whole) if (whole := cells.whole(value)).isdecimal() else value
        value = parsed if isinstance(parsed, list | dict) else cells.typed_list(value, commas=True)
    if name == "tool_calls" and isinstance(value, dict):
        value = [value]
    return value


def _answers(value: Any) -> Any:
    """A person's table has one answer in the cell, and SQuAD keeps its answers under `text`."""
    if isinstance(value, dict):
        value = value.get("text")
    if isinstance(value, str):
        value = cells.bracketed(value) or [value]
    if isinstance(value, list):
        return [item.get("text") if isinstance(item, dict) else item for item in value]
    return value


def _list(row: Row, name: str, given: str, value: Any) -> list[Any]:
    if given == "answers":
        value = _answers(value)
    items: list[Any] | None = value if isinstance(value, list) else [value]
    if isinstance(value, str):
        items = cells.bracketed(value)
    if items is None and given in ("context", "retrieval_context"):
        items, ambiguous = cells.piped(value)
        if ambiguous:
            log.warning(
                "%s: %s holds pipes that may be text or separators, and was read as %d items. "
                "DeepEval's JSON export is exact.", row.where, given, len(items),
            )  # fmt: skip
    elif items is None:
        is_typed = name not in _CONTEXT_LISTS and (row.from_table or name == "tags")
        items = cells.typed_list(value, commas=name in _COMMA_LISTS) if is_typed else [value]
        items = [cells.whole(item) for item in items] if name.endswith("_ids") else items
    items = [_text(item) for item in items if item is not None]
    if name in _CONTEXT_LISTS:
        items = [cells.plain_context(item) if isinstance(item, str) else item for item in items]
    # A blank context was really retrieved, and keeps its rank. A blank phrase or quotation would match anything.
    return items if name.startswith("retrieved") else [item for item in items if str(item).strip()]
