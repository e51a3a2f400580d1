"""Writes goldens and results for spreadsheets, Hugging Face, RAGAS and DeepEval."""

import csv
import io
import json
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, choices
from harness.formats.importing.fields import EXPORTED, LISTS
from harness.formats.loading import cells
from harness.formats.loading.rows import JSON_COLUMN
from harness.records import CONVERSATION_FIELDS, Json
from harness.records.conversations import read_turns, spoken
from harness.records.exchange import read_calls
from harness.storage import files

FORMATS = ("json", "jsonl", "csv", "xlsx", "parquet", "hf", "ragas", "deepeval")
_RAGAS = ("user_input", "reference", "reference_contexts", "reference_context_ids", "response", "retrieved_contexts",
          "retrieved_context_ids", "rubrics")  # fmt: skip
_DEEPEVAL = {
    "user_input": "input",
    "reference": "expected_output",
    "response": "actual_output",
    "reference_contexts": "context",
    "retrieved_contexts": "retrieval_context",
    "id": "name",
}
_XLSX_CELL_LIMIT = 32_767
_UNSAFE_IN_CELL = re.compile(r"^\s|\s$|^$|^\d+\.0$|[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def write_rows(rows: Sequence[Json], path: Path, kind: str | None = None) -> None:
    kind = (kind or path.suffix.lstrip(".") or "hf").lower()
    if kind not in FORMATS:
        raise HarnessError(f"Unknown format '{kind}'. {choices(kind, FORMATS)}")
    if kind == "ragas":
        rows = [_for_ragas(row) for row in rows]
    if kind == "deepeval":
        rows = [_for_deepeval(row) for row in rows]
    if kind in ("ragas", "deepeval"):
        if path.suffix.lower() not in (".json", ".jsonl"):
            raise HarnessError(f"Exports for {kind} are .json or .jsonl files. Rename {path}.")
        kind = path.suffix.lower()[1:]
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind in ("json", "jsonl"):
        (files.write_json if kind == "json" else files.write_lines)(path, rows, verbatim=True)
        return
    if kind == "hf" and path.is_dir() and any(path.iterdir()) and not (path / "state.json").exists():
        raise HarnessError(f"The folder {path} holds other files. Name a new folder, or a file such as goldens.csv.")
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:  # so that a failure leaves nothing
        whole = Path(scratch, path.name)
        {"csv": _csv, "xlsx": _xlsx, "parquet": _parquet}.get(kind, _folder)(whole, rows)
        if whole.is_dir():
            shutil.copytree(whole, path, dirs_exist_ok=True, copy_function=os.replace)
        else:
            whole.replace(path.resolve())


def _messages(row: Json) -> list[Json]:
    """A conversation's messages up to its last question, or none for a single question."""
    history, turns = [message.to_json() for message in spoken(row.get("history"))], read_turns(row.get("turns"))
    asked = [turn.user_input for turn in turns] or [row["user_input"]]
    return history + [{"role": "user", "content": text} for text in asked] if history or turns else []


def _for_ragas(row: Json) -> Json:
    kept = {name: row[name] for name in ("id", *_RAGAS, *CONVERSATION_FIELDS) if name in row}
    if expected := read_calls(row.get("expected_tools")):
        kept["reference_tool_calls"] = [{"name": call.name, "args": call.arguments} for call in expected]
    kept |= {name: row[name] for name in ("forbidden_tools", "max_tool_calls") if name in row}
    if not (messages := _messages(row)):
        return kept
    kept["user_input"] = [
        {"content": item["content"], "type": "human" if item["role"] == "user" else "ai"} for item in messages
    ]
    return kept if read_turns(row.get("turns")) else {name: value for name, value in kept.items() if name != "history"}


def _for_deepeval(row: Json) -> Json:
    if messages := _messages(row):
        outcome = row.get("reference") or (row["turns"][-1].get("reference") if read_turns(row.get("turns")) else None)
        about = {"name": row["id"], "scenario": row.get("scenario") or row.get("reason") or row["user_input"]}
        return about | {"turns": messages, "expected_outcome": outcome, "additional_metadata": {EXPORTED: row}}
    rest = {name: value for name, value in row.items() if name not in _DEEPEVAL}
    named = {theirs: row[ours] for ours, theirs in _DEEPEVAL.items() if ours in row}
    for ours, theirs in (("expected_tools", "expected_tools"), ("tool_calls", "tools_called")):
        if calls := read_calls(row.get(ours)):
            named[theirs] = [
                {"name": call.name, "input_parameters": call.arguments, "output": call.result} for call in calls
            ]
    return named | ({"additional_metadata": {EXPORTED: rest}} if rest else {})


def _columns(rows: Sequence[Json]) -> dict[str, list[Any]]:
    """Each field's values, in the rows that have it."""
    columns: dict[str, list[Any]] = {"id": [], "user_input": []}
    for row in rows:
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
    return columns


def _table(rows: Sequence[Json]) -> list[list[str]]:
    """Text cells. A column whose values a cell would change is written as JSON, and says so in its header."""
    columns = _columns(rows)
    plain = {
        name
        for name, values in columns.items()
        if name != "data" and all(isinstance(value, str) and not _UNSAFE_IN_CELL.search(value) for value in values)
    }
    plain |= {"label"} if set(map(str, columns.get("label", ()))) == {""} else set()  # a column for a person to fill in
    header = [name if name in plain or name in (*LISTS, "min_score") else name + JSON_COLUMN for name in columns]

    def cell(row: Json, name: str) -> Any:
        if name not in row:
            return ""
        return row[name] if name in plain else json.dumps(row[name], ensure_ascii=False)

    return [header] + [[cell(row, name) for name in columns] for row in rows]


def _csv(path: Path, rows: Sequence[Json]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([cells.as_text(cell) for cell in line] for line in _table(rows))
    files.write_text(path, text.getvalue(), encoding="utf-8-sig")  # Excel needs the mark to see UTF-8


def _xlsx(path: Path, rows: Sequence[Json]) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for number, line in enumerate(_table(rows), 1):
        for column, text in enumerate(line, 1):
            if len(text) > _XLSX_CELL_LIMIT:
                raise HarnessError(f"Golden {line[0]} has a field too long for a spreadsheet's cell. Export as JSON.")
            if text:
                sheet.cell(number, column, text).data_type = "s"  # text, even if it starts with =
    sheet.freeze_panes = "A2"
    book.save(path)


def to_dataset(rows: Sequence[Json]) -> Any:
    """A Hugging Face dataset with explicit features, since inference turns dates into timestamps."""
    import datasets

    scalars = {str: "string", bool: "bool", int: "int64", float: "float64"}
    features, data = {}, {}
    for name, values in _columns(rows).items():
        kinds = {type(value) for value in values if value is not None} or {str}
        column = [row.get(name) for row in rows]
        if len(kinds) == 1 and (scalar := scalars.get(next(iter(kinds)))):
            features[name] = datasets.Value(scalar)
        elif kinds == {list} and all(isinstance(item, str) for value in values for item in value or ()):
            features[name] = datasets.List(datasets.Value("string"))
        else:
            name += JSON_COLUMN
            features[name] = datasets.Value("string")
            column = [None if value is None else json.dumps(value, ensure_ascii=False) for value in column]
        data[name] = column
    return datasets.Dataset.from_dict(data, features=datasets.Features(features))


def _parquet(path: Path, rows: Sequence[Json]) -> None:
    to_dataset(rows).to_parquet(str(path))


def _folder(path: Path, rows: Sequence[Json]) -> None:
    to_dataset(rows).save_to_disk(str(path))
