"""Rows from CSV files and spreadsheets, as people really save them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, describe
from harness.formats import cells
from harness.formats.rows import Row, field_name, make_row
from harness.text.reading import MAX_FILE_BYTES, check_file, read_text

JSON_COLUMN = " (json)"
_TITLE_ROWS = 30
csv.field_size_limit(MAX_FILE_BYTES)

Lines = Iterable[tuple[int, list[str]]]


def _header_at(lines: list[list[str]], keys: Collection[str]) -> int | None:
    """The first row that names a key column. A lone cell may be a title, so a wider row wins over it."""
    found = [index for index, line in enumerate(lines) if any(_column(cell) in keys for cell in line)]
    return next((index for index in found if sum(map(bool, lines[index])) > 1), found[0] if found else None)


def _column(cell: str) -> str:
    return field_name(cell.removesuffix(JSON_COLUMN)) if len(cell) < 100 else ""


def _no_header(path: Path, keys: Collection[str]) -> HarnessError:
    return HarnessError(f"{path} has no header row with a column named {' or '.join(list(keys)[:3])}. Add one.")


def read_csv(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """The separator is the one that gives the widest header with one of the `keys` columns."""
    text = read_text(path)
    head = text[:100_000].split("\n")[:_TITLE_ROWS]
    options = []
    for separator in ",;\t|":
        lines = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in head]
        if (index := _header_at(lines, keys)) is not None:
            options.append((len(lines[index]), -index, separator == ",", separator))
    if not options:
        raise _no_header(path, keys)
    _, skipped, _, separator = max(options)
    return _rows(str(path), _csv_lines(path, text.split("\n", -skipped)[-1], separator, -skipped))


def _csv_lines(path: Path, text: str, separator: str, skipped: int) -> Lines:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for line in reader:
            yield number, [cells.from_text(cell) for cell in line]
            number += 1
    except csv.Error as error:
        raise HarnessError(
            f'{path}, row {number}: a quotation is not closed properly ({error}). Write a " inside quotes as "".'
        ) from error


def read_xlsx(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """Every sheet that has one of the `keys` columns."""
    import zipfile

    import openpyxl

    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_FILE_BYTES // 2**20} MB")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except Exception as error:
        raise HarnessError(f"{path} cannot be read ({describe(error)}). Save it again as .xlsx or CSV.") from error
    found = False
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        lines = ([_cell_text(value) for value in line] for line in sheet.iter_rows(values_only=True))
        head = list(islice(lines, _TITLE_ROWS))
        if (index := _header_at(head, keys)) is not None:
            found = True
            yield from _rows(f"{path}, sheet {sheet.title}", enumerate(chain(head[index:], lines), index + 1))
    if not found:
        raise _no_header(path, keys)


def _cell_text(value: Any) -> str:
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value)


def _rows(source: str, lines: Lines) -> Iterator[Row]:
    numbered = iter(lines)
    header = [cell.strip() for cell in next(numbered)[1]]
    if twice := [name for name, count in Counter(name.lower() for name in header if name).items() if count > 1]:
        raise HarnessError(f"{source} has two columns named '{twice[0]}'. Rename or remove one.")
    for number, raw in numbered:
        where = f"{source}, row {number}"
        line = [cell.strip() for cell in raw]
        if line == header or all(re.fullmatch(r"(?::?-{3,}:?)?", cell) for cell in line):
            continue
        if any(line[len(header) :]):
            problem = (
                f"it has {len(line)} cells and the header {len(header)}. Put quotes around a cell with a separator."
            )
            yield Row(where, {}, problem=problem)
            continue
        named = {
            name: cell for name, cell in zip(header, line, strict=False) if cell and not re.match(r"$|Unnamed: ", name)
        }
        yield replace(decoded_row(where, named, from_table=True), columns=tuple(header))


def decoded_row(where: str, values: dict[str, Any], *, from_table: bool) -> Row:
    """A row whose `(json)` columns, which our exports write for what a cell cannot hold, are values again."""
    try:
        decoded = {
            name.removesuffix(JSON_COLUMN): json.loads(value) if name.endswith(JSON_COLUMN) else value
            for name, value in values.items()
        }
    except (ValueError, RecursionError):
        return Row(where, {}, problem=f"a column marked{JSON_COLUMN} holds something else. Mend the cell.")
    return replace(make_row(where, decoded, from_table), exact=frozenset(decoded.keys() - values.keys()))


def read_pipe_lines(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """`question | must | must not`, one to a line; or any table, if the file has a header."""
    lines = [(number, line.split("|")) for number, line in enumerate(read_text(path).split("\n"), 1)]
    lines = [(number, line) for number, line in lines if not line[0].lstrip().startswith("#")]
    head = [re.split(r"[|\t,;]", "|".join(line)) for _, line in lines[:_TITLE_ROWS]]
    if _header_at([line[:2] for line in head if len(line) > 1], keys) is not None:
        return read_csv(path, keys)
    return _rows(str(path), [(0, ["question", "must", "must not"]), *lines])
