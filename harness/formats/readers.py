"""Rows from a file of any kind that we read."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, describe
from harness.formats import spreadsheets, tables
from harness.formats.rows import MAX_DEPTH, Row, field_name, make_row
from harness.text.reading import MAX_FILE_BYTES, check_file, decode, read_text

JSON_LINES = (".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_WRAPPERS = ("goldens", "data", "rows", "items", "entries", "samples", "cases", "test_cases", "runs", "documents")


def read_rows(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """`keys` are the names of which a table must have one. A row that cannot be read has a `problem`."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".parquet":
        return _arrow(path)
    if suffix in (*JSON_LINES, ".log"):
        return _json_lines(path, keys)
    if suffix == ".json":
        return _json(path, keys)
    if suffix in (".csv", ".tsv"):
        return tables.read_csv(path, keys)
    if suffix == ".xlsx":
        return spreadsheets.read_xlsx(path, keys)
    if suffix == ".txt":
        return tables.read_pipe_lines(path, keys)
    check_file(path)
    raise HarnessError(f"{path} is of no kind that can be read. Save it as .json, .jsonl, .csv, .xlsx or .parquet.")


def valid_rows(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """Like `read_rows`, but the first unreadable row stops the command."""
    return valid(read_rows(path, keys))


def valid(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if row.problem:
            raise row.fail(row.problem)
        yield row


def _no_nan(_: str) -> None:
    """pandas writes NaN for a missing value."""


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg}, at column {error.colno}). Check its commas, quotes and brackets."
    if isinstance(error, RecursionError):
        return f"it is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it."
    return f"not valid JSON ({describe(error)[:80]})."


def _json_lines(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """Streams, so a file may be of any size."""
    if not path.is_file():
        check_file(path)
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="surrogateescape") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_FILE_BYTES), ""), 1):
            where = f"{path}, line {number}"
            if len(line) >= MAX_FILE_BYTES:
                raise HarnessError(
                    f"{where} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Put one record on a line."
                )
            text = line if line.isascii() else decode(line.encode("utf-8", "surrogateescape"))[0]
            if number == 1 and text.startswith("["):  # one array, whatever the extension says
                yield from _json(path, keys)
                return
            if not text.strip():
                continue
            try:
                yield make_row(where, json.loads(text, parse_constant=_no_nan))
            except (ValueError, RecursionError) as error:
                yield Row(where, {}, problem=_explain(error))


def _json(path: Path, keys: Collection[str]) -> Iterator[Row]:
    text = read_text(path)
    if not text.strip():
        return iter(())
    try:
        content = json.loads(text, parse_constant=_no_nan)
    except (ValueError, RecursionError) as error:
        # Hugging Face writes JSON Lines whatever the extension.
        if getattr(error, "msg", "") == "Extra data" and re.match(r"\s*\{.*\}[ \t]*\n\s*\{", text):
            return _json_lines(path, keys)
        raise HarnessError(f"{path}, line {getattr(error, 'lineno', 1)}: {_explain(error)}") from error
    return (make_row(f"{path}, row {number}", item) for number, item in enumerate(_records(content, keys), 1))


def _records(content: Any, keys: Collection[str]) -> list[Any]:
    """The records in a JSON file: a list, a list under one name, pandas's columns, or one record."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    key = next((value for name, value in content.items() if field_name(name) in keys), None)
    if key is None:
        return next((content[name] for name in _WRAPPERS if isinstance(content.get(name), list)), [content])
    if all(isinstance(column, dict) and column.keys() == key.keys() for column in (key, *content.values())):
        return [{name: column[index] for name, column in content.items()} for index in key]
    if all(isinstance(column, list) and len(column) == len(key) for column in (key, *content.values())):
        return [dict(zip(content, values, strict=True)) for values in zip(*content.values(), strict=True)]
    return [content]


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

            records = pyarrow.parquet.read_table(path).to_pylist()
    except Exception as error:
        kind = "a folder saved by Hugging Face datasets" if path.is_dir() else "Parquet"
        raise HarnessError(f"{path} cannot be read as {kind} ({describe(error)[:100]}). Check the path.") from error
    for number, record in enumerate(records, 1):
        plain = json.loads(json.dumps(record, default=str), parse_constant=_no_nan)
        values = {name: value for name, value in plain.items() if value is not None}
        yield tables.decoded_row(f"{path}, row {number}", values, from_table=False)
