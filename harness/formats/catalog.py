"""A catalog's entries, from a file or a folder of entries and documents."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, describe
from harness.formats import cells
from harness.formats.readers import JSON_LINES, TABLES, valid_rows
from harness.formats.rows import field_name
from harness.records import digest
from harness.text.reading import check_file, read_text

log = logging.getLogger(__name__)
_TEXT_NAMES = ("text", "content", "page_content", "body")
_DOCUMENTS = frozenset(
    """.md .markdown .mdx .txt .text .rst .adoc .py .js .jsx .ts .tsx .java .kt .go .rs .c .h .cpp
    .hpp .cs .rb .php .swift .scala .sh .sql .r .yaml .yml .toml .xml .html .htm .pdf""".split()
)
_BLOCKS = ("p", "div", "li", "tr", "br", "h1", "h2", "h3", "h4", "h5", "h6", "section", "article", "pre", "dt", "dd")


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


def read_catalog(path: Path) -> list[Entry]:
    if not path.exists():
        raise HarnessError(f"The catalog {path} does not exist. Check the path.")
    root = path if path.is_dir() else path.parent
    entries: dict[str, Entry] = {}
    places: dict[str, str] = {}
    for file in _files(path):
        for where, entry in _entries(file, file.relative_to(root).as_posix()):
            if entry.id in entries and entries[entry.id] != entry:
                raise HarnessError(f"{where}: duplicate id '{entry.id}', first seen in {places[entry.id]}. Rename one.")
            entries[entry.id], places[entry.id] = entry, where
    if not entries:
        raise HarnessError(f"The catalog {path} is empty. Add documents, or entries with an id and a text.")
    return list(entries.values())


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not any(part.startswith((".", "__pycache__", "~$")) for part in file.relative_to(path).parts)
    ]
    readable = _DOCUMENTS | {".json", *JSON_LINES, *TABLES}
    if skipped := [file.name for file in visible if file.suffix.lower() not in readable]:
        log.warning(
            "%s: left out %d file(s) of a kind that cannot be read: %s", path, len(skipped), ", ".join(skipped[:5])
        )
    return [file for file in visible if file.suffix.lower() in readable]


def _entries(file: Path, name: str) -> Iterator[tuple[str, Entry]]:
    suffix = file.suffix.lower()
    if suffix not in (".json", *JSON_LINES, *TABLES):
        title, text = _pdf(file) if suffix == ".pdf" else _html(file) if suffix in (".html", ".htm") else _plain(file)
        if text.strip():
            yield str(file), Entry(name, title, text.strip())
        elif suffix == ".pdf":
            log.warning("%s holds no text, and was left out. If it is a scan, run it through OCR.", file)
        return
    for row in valid_rows(file, _TEXT_NAMES):
        values = {field_name(key): value for key, value in row.values.items() if value is not None}
        body = next((values[key] for key in _TEXT_NAMES if key in values), None)
        if not isinstance(body, str) or not body.strip():
            raise row.fail("this entry has no text. Fill in `text` or `content`, or remove it.")
        title = " ".join(str(values.get("title", "")).split())
        yield (
            row.where,
            Entry(_id(values.get("id"), row.from_table) or f"e-{digest(title, body, length=10)}", title, body.strip()),
        )


def _id(value: Any, from_table: bool) -> str:
    text = "" if value is None else str(value).strip()
    return cells.whole(text) if from_table or isinstance(value, float) else text


def _plain(file: Path) -> tuple[str, str]:
    text = read_text(file).strip()
    first, _, rest = text.partition("\n")
    titled = file.suffix.lower() in (".md", ".markdown", ".mdx") and first.startswith("# ") and rest.strip()
    return (first[2:].strip(), rest) if titled else ("", text)


def _html(file: Path) -> tuple[str, str]:
    from bs4 import BeautifulSoup

    # A line break in HTML source is only a space.
    page = BeautifulSoup(read_text(file).replace("\n", " "), "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for tag in page(["script", "style", "title", "template", "noscript"]):
        tag.decompose()
    for tag in page(list(_BLOCKS)):
        tag.insert_before("\n")
        tag.insert_after("\n")
    for tag in page(["td", "th"]):
        tag.insert_after(" | ")
    lines = (" ".join(line.split()).removesuffix(" |") for line in page.get_text().split("\n"))
    return title, "\n".join(line for line in lines if line)


def _pdf(file: Path) -> tuple[str, str]:
    from pypdf import PdfReader

    check_file(file)
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        return "", "\n\n".join(page.extract_text() for page in PdfReader(file).pages)
    except Exception as error:
        raise HarnessError(f"{file} cannot be read ({describe(error)}). Save it again without a password.") from error
