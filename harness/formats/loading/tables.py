"""Rows from tables with a header, as people really save them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.formats.importing.aliases import ALIASES
from harness.formats.loading import cells
from harness.formats.loading.rows import JSON_COLUMN, Row, field_name, make_row
from harness.records import TestCase
from harness.text.reading import MAX_FILE_BYTES, read_text

TITLE_ROWS = 30
ANY_SHEET = "*"  # among the keys, it takes the sheets that have none of them too
_USUAL_COLUMNS = {
    *TestCase.model_fields,
    *chain.from_iterable(ALIASES.values()),
    "ground_truths",
    "title",
    "label",
    "feedback",
}
_BAD_QUOTES = 'a quotation is not closed properly ({}). Write a " inside quotes as "".'
csv.field_size_limit(MAX_FILE_BYTES)

Lines = Iterable[tuple[int, list[str] | csv.Error]]


def is_sure_header(line: list[str], keys: Collection[str]) -> bool:
    """A title or a note may hold one column's name, but hardly two."""
    return sum(name in keys or name in _USUAL_COLUMNS for name in set(map(_column, line))) > 1


def header_at(lines: list[list[str]], keys: Collection[str]) -> int | None:
    """The first row that names a key column. A lone cell may be a title, so a wider row wins over it."""
    candidates = [index for index, line in enumerate(lines) if any(_column(cell) in keys for cell in line)]
    wide = [index for index, line in enumerate(lines) if sum(map(bool, line)) > 1]
    first = next((place for place, index in enumerate(wide) if index in candidates), len(wide))
    candidates = [index for index in candidates if index not in wide[first + 2 :]]  # those come after rows of data
    return max(candidates, key=lambda i: (is_sure_header(lines[i], keys), sum(map(bool, lines[i])) > 1), default=None)


def widest_at(lines: list[list[str]]) -> int | None:
    """With no known column to go by, the header is the first row that fills as many cells as most rows can."""
    widths = [sum(map(bool, line)) for line in lines]
    usual = Counter(width for width in widths if width).most_common(1)
    return (
        next(index for index, width in enumerate(widths) if width >= max(usual[0][0], min(2, max(widths))))
        if usual
        else None
    )


def _column(cell: str) -> str:
    return field_name(cell.removesuffix(JSON_COLUMN)) if len(cell) < 100 else ""


def no_header(path: Path, keys: Collection[str]) -> HarnessError:
    return HarnessError(f"{path} is empty. Add a header row with a column named {' or '.join(list(keys)[:2])}.")


def read_csv(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """The separator is the one that gives the widest header with one of the `keys` columns."""
    text = read_text(path)
    head = text[:100_000].split("\n")[:TITLE_ROWS]
    options = []
    for separator in ",;\t|":
        lines = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in head]
        if (index := header_at(lines, keys)) is not None:
            options.append((len(head) + len(lines[index]), -index, separator == ",", separator))
        elif (index := widest_at(lines)) is not None:  # then the separator that parts most rows alike
            alike = sum(len(line) == len(lines[index]) > 1 for line in lines[index:])
            options.append((alike, -index, separator == ",", separator))
    if not options:
        raise no_header(path, keys)
    _, skipped, _, separator = max(options)
    return table_rows(str(path), _csv_lines(text.split("\n", -skipped)[-1], separator, -skipped))


def _csv_lines(text: str, separator: str, skipped: int) -> Lines:
    """After a stray quotation mark, which would swallow the rows below it, reading goes on at the next line."""
    source = io.StringIO(text)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    for number in count(skipped + 1):
        start = source.tell()
        try:
            yield number, [cells.from_text(cell) for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            source.seek(start)
            source.readline()
            yield number, error


def table_rows(source: str, lines: Lines) -> Iterator[Row]:
    numbered = iter(lines)
    if isinstance(first := next(numbered)[1], csv.Error):
        raise HarnessError(f"{source}, header: {_BAD_QUOTES.format(first)}")
    header = [cell.strip() for cell in first]
    twice = [name for name, times in Counter(name.lower() for name in header if name).items() if times > 1]
    for number, raw in numbered:
        where = f"{source}, row {number}"
        if isinstance(raw, csv.Error):
            yield Row(where, {}, problem=_BAD_QUOTES.format(raw))
            continue
        line = [cell.strip() for cell in raw]
        if line == header or all(re.fullmatch(r"(?::?-{3,}:?|```\w*)?", cell) for cell in line):
            continue
        if any(line[len(header) :]):
            problem = (
                f"it has {len(line)} cells and the header {len(header)}. Put quotes around a cell with a separator."
            )
            yield Row(where, {}, problem=problem)
            continue
        for name in twice:  # pandas writes an index beside the column that it was made from
            if len({cell for column, cell in zip(header, line, strict=False) if column.lower() == name}) > 1:
                raise HarnessError(f"{source} has two columns named '{name}'. Rename or remove one.")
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
    head = [re.split(r"[|\t,;]", "|".join(line)) for _, line in lines[:TITLE_ROWS]]
    if any(_is_pipe_header([_column(cell) for cell in line], keys) for line in head if len(line) > 1):
        return read_csv(path, keys)
    return table_rows(str(path), [(0, ["question", "must", "must not"]), *lines])


def _is_pipe_header(names: list[str], keys: Collection[str]) -> bool:
    """`How do I reach you? | message` asks for a word, and names no column."""
    numbering = re.fullmatch(r"(?:\w+_){0,2}(?:id|no|nr|number|category|topic|)", names[0])
    return names[0] in keys or (
        names[1] in keys and bool(numbering or _USUAL_COLUMNS.difference(keys).intersection(names))
    )
