"""The text of Word and PowerPoint files, as Markdown."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from harness.errors import HarnessError, describe
from harness.text.reading import MAX_FILE_BYTES, check_file


def check_archive(file: Path | IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:
        if sum(item.file_size for item in archive.infolist()) > MAX_FILE_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_FILE_BYTES // 2**20} MB")


def read(path: Path) -> str:
    check_file(path)
    try:
        check_archive(path)
        return "\n\n".join(filter(str.strip, (_word if path.suffix.lower() == ".docx" else _slides)(path)))
    except Exception as error:
        raise HarnessError(f"{path} cannot be read ({describe(error)}). Save it again without a password.") from error


def _table(table: Any) -> str:
    lines = [
        "| " + " | ".join(" ".join(_cell(cell).split()).replace("|", "/") for cell in row.cells) + " |"
        for row in table.rows
    ]
    return "\n".join([*lines[:1], "|" + "---|" * len(table.columns), *lines[1:]])


def _cell(cell: Any) -> str:
    nested = (_cell(inner) for table in getattr(cell, "tables", ()) for row in table.rows for inner in row.cells)
    return " ".join([cell.text, *nested])


def _word(path: Path) -> Iterator[str]:
    import docx

    for block in docx.Document(str(path)).iter_inner_content():
        if hasattr(block, "rows"):
            yield _table(block)
        elif block.text.strip():
            kind, _, level = (getattr(block.style, "name", None) or "").partition(" ")
            mark = (
                "#" * int(level) + " "
                if kind == "Heading" and level.isdigit()
                else {"Title": "# ", "List": "- "}.get(kind, "")
            )
            yield mark + block.text


def _slides(path: Path) -> Iterator[str]:
    import pptx

    for slide in pptx.Presentation(str(path)).slides:
        title = slide.shapes.title
        yield f"## {title.text}" if title is not None and title.text else ""
        yield from _shapes(shape for shape in slide.shapes if shape != title)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            yield notes.text


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield _table(shape.table)
        elif shape.has_text_frame:
            yield shape.text_frame.text.replace("\v", "\n")
