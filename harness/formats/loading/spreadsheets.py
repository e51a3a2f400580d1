"""Rows from a workbook, as its sheets show them."""

import io
import logging
import re
from collections.abc import Collection, Iterator
from datetime import datetime, time
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, choices, describe
from harness.formats.catalogs import office
from harness.formats.loading import tables
from harness.formats.loading.rows import Row
from harness.text.reading import read_bytes

log = logging.getLogger(__name__)
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([$€£¥% ])|\[[^\]]*\]|[_*].')
_DIGITS = re.compile(r"([#,0]*0)(?:\.(0*)#*)?")


def read_xlsx(path: Path, keys: Collection[str], only: str | None = None) -> Iterator[Row]:
    """Every visible sheet that has one of the `keys` columns, or all if none has. A warning names the others.

    `only` picks one sheet by its name.
    """
    left_out, sheets, others = {}, [], []
    worksheets = _open(path).worksheets
    chosen = [sheet for sheet in worksheets if only is None or sheet.title.casefold() == only.casefold()]
    if only and not chosen:
        raise HarnessError(f"{path} has no sheet '{only}'. {choices(only, [sheet.title for sheet in worksheets])}")
    for sheet in chosen:
        lines = _lines(path, sheet)
        head = list(islice(lines, tables.TITLE_ROWS))
        if not any(map(any, head)):
            continue
        if sheet.sheet_state != "visible" and not only:
            left_out[sheet.title] = "it is hidden"
        elif (index := tables.header_at(head, keys)) is None:
            left_out[sheet.title] = f"it has no column named {' or '.join(list(keys)[:2])}"
            index = tables.widest_at(head) or 0
            others.append((sheet.title, True, enumerate(chain(head[index:], lines), index + 1)))
        else:
            numbered = enumerate(chain(head[index:], lines), index + 1)
            sheets.append((sheet.title, tables.is_sure_header(head[index], keys), numbered))
    if not sheets or tables.ANY_SHEET in keys:
        sheets = [(title, True, numbered) for title, _, numbered in (*sheets, *others)]
        left_out = {title: why for title, why in left_out.items() if all(title != other for other, _, _ in others)}
    if not sheets:
        raise tables.no_header(path, keys)
    for title, sure, numbered in sheets:
        if sure or not any(other for _, other, _ in sheets):
            yield from tables.table_rows(f"{path}, sheet {title}", numbered)
        else:
            left_out[title] = "it looks like notes. If it is not, give it the other sheets' header"
    for title, why in left_out.items():
        log.warning("%s: left out the sheet %s, since %s.", path, title, why)


def _open(path: Path) -> Any:
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        office.check_archive(content)
        return openpyxl.load_workbook(content, read_only=True, data_only=True)
    except Exception as error:
        raise HarnessError(f"{path} cannot be read ({describe(error)}). Save it again as .xlsx or CSV.") from error


def _lines(path: Path, sheet: Any) -> Iterator[list[str]]:
    """A sheet is parsed as it is read, so its damage shows only here."""
    sheet.reset_dimensions()
    try:
        for line in sheet.iter_rows():
            yield [_shown(cell) for cell in line]
    except Exception as error:
        raise HarnessError(
            f"{path}, sheet {sheet.title} cannot be read ({describe(error)}). Save it again as .xlsx or CSV."
        ) from error


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    if type(value) in (int, float):
        return _number(f"{value:.15g}" if isinstance(value, float) else str(value), cell.number_format or "")
    return "" if value is None else str(value)


def _number(plain: str, layout: str) -> str:
    """With the percent sign, currency, unit or leading zeros of its format, and never rounded.

    A person who types 15% or $1,299.50 means that, and the sheet stores 0.15 and 1299.5.
    """
    layout = layout.partition(";")[0]
    blanked = _LITERAL.sub(lambda match: " " * len(match[0]), layout)
    if not (digits := _DIGITS.fullmatch(blanked.strip())):
        return plain
    start = blanked.index(digits[0])
    before, after = (
        _LITERAL.sub(lambda match: "".join(filter(None, match.groups())), part)
        for part in (layout[:start], layout[start + len(digits[0]) :])
    )
    width = digits[1].count("0")
    if not (before + after).strip():
        return plain.zfill(width) if plain.isdigit() else plain
    number = (Decimal(plain) * (100 if "%" in re.sub(r'"[^"]*"|\\.', "", layout) else 1)).normalize()
    places = max(len(digits[2] or ""), len(f"{number:f}".partition(".")[2]))
    return f"{'-' * (number < 0)}{before}{abs(number):{',' * (',' in digits[1])}.{places}f}{after}".strip()
