"""Rows from data in memory: dicts, records, a DataFrame, and the datasets of Hugging Face, ragas and deepeval."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from harness.errors import HarnessError, describe
from harness.formats.loading.rows import Row
from harness.formats.loading.tables import decoded_row
from harness.records import Golden

ORIGIN = "the data in memory"


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def rows_of(data: Any) -> Iterator[Row]:
    for number, item in enumerate(_items(data), 1):
        where = f"{ORIGIN.capitalize()}, row {number}"
        try:
            fields = _fields(item)
            if not isinstance(fields, Mapping):
                kind = type(item).__name__
                raise HarnessError(f"{where}: this is a {kind}. Give a dict or a record with named fields.")
            named = {str(name): value for name, value in fields.items()}
            plain = to_jsonable_python(named, inf_nan_mode="null", fallback=_plain)
        except (ValueError, RecursionError) as error:
            raise HarnessError(
                f"{where}: it holds itself, is nested too deeply, or is not JSON ({describe(error)[:80]}). Flatten it."
            ) from error
        yield decoded_row(
            where,
            {name: value for name, value in plain.items() if value is not None and value == value},
            from_table=False,
        )


def _items(data: Any) -> Iterable[Any]:
    if hasattr(data, "iloc") and hasattr(data, "columns"):  # pandas, whose several kinds of missing value become None
        return list(data.astype(object).where(data.notna(), None).to_dict("records"))
    if hasattr(data, "test_cases") and hasattr(data, "goldens"):  # deepeval
        return list(data.test_cases or data.goldens)
    if isinstance(data, Mapping):
        columns = list(data.values())
        if columns and all(hasattr(part, "features") for part in columns):  # a Hugging Face dataset in splits
            return [row for part in columns for row in part]
        if columns and all(isinstance(part, list) and len(part) == len(columns[0]) for part in columns):
            return [dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True)]
        return [data]
    items = getattr(data, "samples", data)  # ragas
    if isinstance(items, BaseModel):
        return [items]
    if not isinstance(items, Iterable) or isinstance(items, bytes):
        raise HarnessError(
            f"A {type(data).__name__} holds no rows. Give a path, a list of dicts, a DataFrame or a dataset."
        )
    return items


def _fields(item: Any) -> Any:
    if isinstance(item, Golden):
        return item.to_json()
    if isinstance(item, BaseModel):  # a message's kind is a default of its class
        return item.model_dump(include=item.model_fields_set, exclude_none=True, serialize_as_any=True)
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        return dataclasses.asdict(item)
    return item._asdict() if hasattr(item, "_asdict") else item


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers as lists and numbers, and anything else as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
