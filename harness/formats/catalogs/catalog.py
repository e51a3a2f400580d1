"""A catalog's entries, from a file or a folder of entries and documents."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, choices
from harness.formats import trec
from harness.formats.catalogs import document_text
from harness.formats.loading import cells
from harness.formats.loading.readers import JSON_LINES, TABLES, valid_rows
from harness.formats.loading.rows import Row, field_name
from harness.formats.loading.tables import ANY_SHEET
from harness.records import digest
from harness.text.reading import read_text

log = logging.getLogger(__name__)
_TEXT_NAMES = ("text", "content", "page_content", "body", "contents")
_ID_NAMES = ("doc_id", "document_id", "docid", "passage_id", "chunk_id", "pid")  # taken if no two rows share one
COLUMNS = ("id", "title", "text")
_DOCUMENTS = frozenset(
    """.md .markdown .mdx .txt .text .rst .adoc .py .js .jsx .ts .tsx .java .kt .go .rs .c .h .cpp
    .hpp .cs .rb .php .swift .scala .sh .sql .r .yaml .yml .toml .xml .html .htm .pdf .docx .pptx
    .ipynb .trec .sgml""".split()
)


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    title: str
    text: str

    @property
    def content(self) -> str:
        """The entry as a context: its title on the first line."""
        return f"{self.title}\n{self.text}" if self.title else self.text


def version(entries: list[Entry]) -> str:
    return digest([digest(entry.id, entry.title, entry.text) for entry in entries])


def file_state(path: Path) -> list[tuple[Path, int, int]]:
    """Changes when a file of the catalog does."""
    return [
        (file, file.stat().st_size, file.stat().st_mtime_ns)
        for file in sorted([path, *path.rglob("*")])
        if file.is_file()
    ]


def is_empty(path: Path) -> bool:
    """Whether it is a folder with no file in sight. A path that does not exist is not empty."""
    return path.is_dir() and not any(file.is_file() for file in path.rglob("[!.]*"))


def read_catalog(path: Path, columns: Mapping[str, str] | None = None) -> list[Entry]:
    """`columns` names the column of a table that holds any of COLUMNS."""
    if not path.exists():
        raise HarnessError(f"The catalog {path} does not exist. Check the path.")
    root = path if path.is_dir() else path.parent
    entries: dict[str, Entry] = {}
    places: dict[str, str] = {}
    for file in _files(path):
        for where, entry in _entries(file, file.relative_to(root).as_posix(), columns or {}):
            if entry.id in entries and entries[entry.id] != entry:
                raise HarnessError(f"{where}: duplicate id '{entry.id}', first seen in {places[entry.id]}. Rename one.")
            entries[entry.id], places[entry.id] = entry, where
    if not entries:
        raise HarnessError(f"The catalog {path} is empty. Add documents, or entries with an id and a text.")
    return list(entries.values())


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if trec.is_beir(path):
        return [path / trec.CORPUS]
    visible = [
        file
        for file in sorted(
            path.rglob("*"), key=lambda file: file.parts
        )  # on Windows, paths sort without regard to case
        if file.is_file()
        and not any(part.startswith((".", "__pycache__", "~$")) for part in file.relative_to(path).parts)
    ]
    readable = _DOCUMENTS | {".json", *JSON_LINES, *TABLES}
    if skipped := [file.name for file in visible if file.suffix.lower() not in readable]:
        log.warning(
            "%s: left out %d file(s) of a kind that cannot be read: %s", path, len(skipped), ", ".join(skipped[:5])
        )
    return [file for file in visible if file.suffix.lower() in readable]


def _entries(file: Path, name: str, columns: Mapping[str, str]) -> Iterator[tuple[str, Entry]]:
    suffix = file.suffix.lower()
    if suffix in (".trec", ".sgml"):
        yield from ((str(file), Entry(*document)) for document in trec.documents(file))
        return
    if suffix == ".tsv" and (pairs := _without_header(file)):
        yield from ((f"{file}, row {number}", Entry(key, "", text)) for number, (key, text) in enumerate(pairs, 1))
        return
    if suffix not in (".json", *JSON_LINES, *TABLES):
        title, text = document_text.read(file)
        if text.strip():
            yield str(file), Entry(name, title, text.strip())
        elif suffix in (".pdf", ".docx", ".pptx"):
            log.warning("%s holds no text, and was left out. If it is a scan, run it through OCR.", file)
        return
    rows = list(valid_rows(file, (*_TEXT_NAMES, "title", *map(field_name, columns.values()), ANY_SHEET)))
    for row in _under_our_names(file, rows, columns):
        yield row.where, _of_row(row)


def _under_our_names(file: Path, rows: Sequence[Row], columns: Mapping[str, str]) -> Iterator[Row]:
    present = {field_name(name): name for row in rows[:200] for name in row.values}
    for ours, given in columns.items():
        if ours not in COLUMNS:
            raise HarnessError(f"A catalog has no field '{ours}' to map. {choices(ours, COLUMNS)}")
        if rows and field_name(given) not in present:
            raise HarnessError(f"{file} has no column '{given}' for the {ours}. {choices(given, present.values())}")
    sources = {ours: present.get(field_name(given), given) for ours, given in columns.items()}
    if "id" not in present.keys() | sources.keys():
        for column in (present[name] for name in _ID_NAMES if name in present):
            if len({str(row.values.get(column)) for row in rows}) == len(rows):
                sources.setdefault("id", column)
    for row in rows:
        mapped = {ours: row.values.get(column) for ours, column in sources.items()}
        others = {
            f"source_{name}" if field_name(name) in sources else name: value
            for name, value in row.values.items()
            if name not in sources.values()
        }
        yield replace(row, values=mapped | others)


def _of_row(row: Row) -> Entry:
    """Every field of a record is in the entry, but for a vector."""
    names = {field_name(key): key for key in reversed(row.values)}
    values = {key: value for key, value in row.values.items() if value not in (None, "", {}, [])}
    own_id, title = (values.pop(names.get(name, ""), None) for name in ("id", "title"))
    text = next(
        (values.pop(key) for name in _TEXT_NAMES if isinstance(values.get(key := names.get(name, "")), str)), ""
    )
    title = title or (values.pop(names.get("name", ""), "") if len(values) > 1 and not text else "")
    lines = (
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in values.items()
        if not _is_vector(value)
    )
    title, body = " ".join(str(title).split()), "\n".join([text.strip(), *lines]).strip()
    if not body and not title:
        raise row.fail("this entry has no text. Fill in `text` or `content`, or remove it.")
    return Entry(
        _id(own_id, row.from_table) or f"e-{digest(title, body, length=10)}", title if body else "", body or title
    )


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 50 and isinstance(value[0], float)


def _without_header(file: Path) -> list[list[str]]:
    """A collection's lines of an id and a text, as MS MARCO has them."""
    pairs = [line.split("\t") for line in read_text(file).split("\n") if line.strip()]
    is_bare = pairs and all(len(pair) == 2 for pair in pairs) and re.fullmatch(r"\S*\d\S*", pairs[0][0])
    return pairs if is_bare else []


def _id(value: Any, from_table: bool) -> str:
    text = "" if value is None else str(value).strip()
    return cells.whole(text) if from_table or isinstance(value, float) else text
