"""Rows from a file of any kind that we read."""

import io
import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from harness.errors import HarnessError, describe
from harness.formats.importing import assertions
from harness.formats.importing.fields import QUESTION_NAMES
from harness.formats.importing.roles import QuestionNames
from harness.formats.loading import spreadsheets, tables
from harness.formats.loading.rows import MAX_DEPTH, Row, field_name, make_row
from harness.text import yaml_text
from harness.text.reading import MAX_FILE_BYTES, check_file, decode, is_packed, opened, read_bytes, read_text, suffix_of

log = logging.getLogger(__name__)
JSON_LINES = (".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_WRAPPERS = (
    "goldens",
    "data",
    "rows",
    "items",
    "entries",
    "samples",
    "cases",
    "test_cases",
    "runs",
    "documents",
    "tests",
    "traces",
)
_LIST_WORDS = ("cases", "tests", "results", "goldens", "examples", "questions", "samples", "rows", "items")


def read_rows(path: Path, keys: Collection[str], sheet: str | None = None) -> Iterator[Row]:
    """`keys` are the names of which a table must have one. A row that cannot be read has a `problem`."""
    suffix = suffix_of(path)
    if is_packed(path) and suffix not in (".json", *TABLES):
        suffix = ".jsonl"
    if path.is_dir() or suffix == ".parquet":
        return _arrow(path)
    if suffix in (*JSON_LINES, ".log"):
        return _json_lines(path, keys)
    if suffix == ".json":
        return _json(path, keys)
    if suffix in (".yaml", ".yml"):
        return _yaml(path, keys)
    if suffix in (".csv", ".tsv"):
        return tables.read_csv(path, keys)
    if suffix == ".xlsx":
        return spreadsheets.read_xlsx(path, keys, sheet)
    if suffix == ".txt":
        return tables.read_pipe_lines(path, keys)
    check_file(path)
    raise HarnessError(f"{path} is of no kind that can be read. Save it as .json, .jsonl, .csv, .xlsx or .parquet.")


def valid_rows(path: Path, keys: Collection[str], sheet: str | None = None) -> Iterator[Row]:
    """Like `read_rows`, but the first unreadable row stops the command."""
    return valid(read_rows(path, keys, sheet))


def valid(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if row.problem:
            raise row.fail(row.problem)
        yield row


def _yaml(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """Every value is text, so that `No` and `3.10` stay as they were written."""
    try:
        content = yaml_text.load(read_text(path), yaml.BaseLoader) or []
    except (yaml.YAMLError, RecursionError) as error:
        raise HarnessError(
            f"{path} cannot be read as YAML ({' '.join(str(error).split())[:160]}). Mend it there."
        ) from error
    return _rows_in(path, content, keys)


def _no_nan(_: str) -> None:
    """pandas writes NaN for a missing value."""


class _RepeatedKey(ValueError):
    """JSON would keep the last of the two values, and lose the other."""


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        first, second = [str(value)[:40] for key, value in pairs if key == name][:2]
        raise _RepeatedKey(
            f"the key '{name}' stands twice in one object, as {first!r} and {second!r}. "
            "Remove one, or put back the braces between two records."
        )
    return values


_DECODER = json.JSONDecoder(parse_constant=_no_nan, object_pairs_hook=_with_unique_keys)


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg}, at column {error.colno}). Check its commas, quotes and brackets."
    if isinstance(error, _RepeatedKey):
        return str(error)
    if isinstance(error, RecursionError):
        return f"it is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it."
    return f"not valid JSON ({describe(error)[:80]})."


def _json_lines(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """Streams, so a file may be of any size."""
    if not path.is_file():
        check_file(path)
    with opened(path) as raw:
        encoding = json.detect_encoding(raw.read(4))
    with opened(path) as raw, io.TextIOWrapper(raw, encoding, errors="surrogateescape") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_FILE_BYTES), ""), 1):
            where = f"{path}, line {number}"
            if len(line) >= MAX_FILE_BYTES:
                raise HarnessError(
                    f"{where} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Put one record on a line."
                )
            text = line if line.isascii() else decode(line.encode("utf-8", "surrogateescape"))
            if number == 1 and text.startswith("["):  # one array, whatever the extension says
                yield from _json(path, keys)
                return
            if not text.strip():
                continue
            try:
                yield make_row(where, _DECODER.decode(text))
            except (ValueError, RecursionError) as error:
                yield Row(where, {}, problem=_explain(error))


def _json(path: Path, keys: Collection[str]) -> Iterator[Row]:
    text = read_text(path)
    if not text.strip():
        return iter(())
    try:
        content = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        # Hugging Face writes JSON Lines whatever the extension.
        if getattr(error, "msg", "") == "Extra data" and re.match(r"\s*\{.*\}[ \t]*\n\s*\{", text):
            return _json_lines(path, keys)
        line = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise HarnessError(f"{path}{line}: {_explain(error)}") from error
    return _rows_in(path, content, keys)


def _rows_in(path: Path, content: Any, keys: Collection[str]) -> Iterator[Row]:
    if not isinstance(keys, QuestionNames) or not isinstance(content, dict):
        records = _records(content, keys)
    else:
        records = _records(content := assertions.with_defaults(path, content), keys)
        for name in [name for name, value in content.items() if value and isinstance(value, list)][:20]:
            if _records({key: value for key, value in content.items() if key != name}, keys) == records:
                log.warning("%s: the list `%s` was left out. To take it, save it as a file of its own.", path, name)
    return (make_row(f"{path}, row {number}", item) for number, item in enumerate(records, 1))


def _records(content: Any, keys: Collection[str]) -> list[Any]:
    """The records in a JSON file: a list, a list under one name, pandas's columns, or one record."""
    if not isinstance(content, dict):
        return _innermost(content, keys) if isinstance(content, list) else [content]
    name, key = next(
        ((field_name(name), value) for name, value in content.items() if field_name(name) in keys), ("", None)
    )
    # A config's `prompts` are templates, and its questions lie further in.
    is_open = isinstance(keys, QuestionNames) and name not in QUESTION_NAMES and not isinstance(key, str)
    if is_open and key is not None and isinstance(tests := content.get("tests"), list):
        return _innermost(tests, keys)
    if key is None:
        if wrapped := next((content[name] for name in _WRAPPERS if isinstance(content.get(name), list)), None):
            return _innermost(wrapped, keys)
        if len(content) > 1 and all(_asks(item, keys) for item in content.values()):
            return [{"id": name} | item for name, item in content.items()]
        if [] in map(content.get, _WRAPPERS):
            return []
        innermost = _innermost([content], keys)
        return (
            _innermost(_listed(content, keys) or innermost, keys) if is_open and innermost == [content] else innermost
        )
    if isinstance(key, list) and key and all(_asks(item, keys) and "role" not in item for item in key):
        return key
    if all(isinstance(column, dict) and column.keys() == key.keys() for column in (key, *content.values())):
        return [{name: column[index] for name, column in content.items()} for index in key]
    if all(isinstance(column, list) and len(column) == len(key) for column in (key, *content.values())):
        return [dict(zip(content, values, strict=True)) for values in zip(*content.values(), strict=True)]
    return [content]


def _asks(item: Any, keys: Collection[str]) -> bool:
    return isinstance(keys, QuestionNames) and isinstance(item, dict) and any(field_name(name) in keys for name in item)


def _listed(content: dict[str, Any], keys: Collection[str], depth: int = 3) -> list[Any]:
    """The records in an envelope, under a name such as `tests`, `eval_cases` or `results.results`."""
    inner = [value for value in content.values() if isinstance(value, dict)]
    if any(isinstance(value, str) and field_name(name) in keys for item in inner for name, value in item.items()):
        return []
    named = (value for name, value in content.items() if field_name(name).rpartition("_")[2] in _LIST_WORDS)
    own = [item for value in named if isinstance(value, list) for item in value if isinstance(item, dict)]
    return own or next(filter(None, (_listed(item, keys, depth - 1) for item in inner if depth)), [])


def _innermost(items: list[Any], keys: Collection[str]) -> list[Any]:
    """Where questions stand in lists inside the records, each is a row, with the plain fields of those around it."""

    def inside(item: Any, around: dict[str, Any], depth: int) -> list[Any]:
        if not isinstance(item, dict) or depth > 4:
            return []
        if any(field_name(name) in keys and (not depth or isinstance(value, str)) for name, value in item.items()):
            return [around | item]
        plain = {name: value for name, value in item.items() if isinstance(value, str) and field_name(name) != "id"}
        lists = (value for value in item.values() if isinstance(value, list))
        return [row for listed in lists for inner in listed for row in inside(inner, around | plain, depth + 1)]

    if not isinstance(keys, QuestionNames):
        return items
    return [row for item in items for row in inside(item, {}, 0) or [item]]


def _arrow(path: Path) -> Iterator[Row]:
    """A Parquet file, or a folder that Hugging Face's `save_to_disk` wrote."""
    if not path.is_dir():
        check_file(path)
    try:
        if path.is_dir():
            import datasets

            saved = datasets.load_from_disk(str(path))
            parts = saved.values() if isinstance(saved, datasets.DatasetDict) else [saved]
            records = [record for part in parts for record in part.to_list()]
        else:
            import pyarrow.parquet

            records = pyarrow.parquet.read_table(io.BytesIO(read_bytes(path))).to_pylist()
    except Exception as error:
        kind = "a folder saved by Hugging Face datasets" if path.is_dir() else "Parquet"
        raise HarnessError(f"{path} cannot be read as {kind} ({describe(error)[:100]}). Check the path.") from error
    for number, record in enumerate(records, 1):
        plain = json.loads(json.dumps(record, default=str), parse_constant=_no_nan)
        values = {name: value for name, value in plain.items() if value is not None}
        yield tables.decoded_row(f"{path}, row {number}", values, from_table=False)
