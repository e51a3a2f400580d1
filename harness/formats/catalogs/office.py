"""The text of Word and PowerPoint files, as Markdown."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from harness.errors import HarnessError, describe
from harness.text.reading import MAX_FILE_BYTES, check_file

_WIDEST_CELL = 100  # Word's own tables have at most 63 columns
_CONVERTERS_MARKS = re.compile(
    r'</?latex>|<a href="[^"]*">|</a>|----(?:media/|footnote|endnote)[\w./-]*?----|----Image alt text---->'
)
_BODY_PART = re.compile(r"word/document\.xml|ppt/(?:slides/slide|diagrams/data)\d+\.xml")
_TEXT_RUN = re.compile(rb"<[wa]:t(?: [^<>]*)?>([^<]*)")
_FALLBACK = re.compile(rb"(?s)<mc:Fallback>.*?</mc:Fallback>")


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


def letters_held(path: Path) -> int:
    """How many letters and digits the file's body has, wherever in it they stand."""
    with zipfile.ZipFile(path) as archive:
        parts = (archive.read(name) for name in archive.namelist() if _BODY_PART.fullmatch(name))
        shown = (_FALLBACK.sub(b"", part) for part in parts)
        return sum(
            sum(map(str.isalnum, run.decode(errors="ignore"))) for part in shown for run in _TEXT_RUN.findall(part)
        )


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(" ".join(cell.split()).replace("|", "/") for cell in row) + " |" for row in rows]
    return "\n".join([*lines[:1], "|" + "---|" * max(map(len, rows), default=0), *lines[1:]])


def _word(path: Path) -> Iterator[str]:
    from docx2python import docx2python

    with warnings.catch_warnings(), docx2python(path) as document:
        warnings.simplefilter("ignore")
        for part in document.docx_reader.content_files():
            _prepare(part.root_element)
        for block in (*document.body_pars, *document.footnotes_pars, *document.endnotes_pars):
            paragraphs = [paragraph for row in block for cell in row for paragraph in cell]
            if any(paragraph.lineage[1] == "tbl" for paragraph in paragraphs):
                yield _table([[" ".join(map(_text, cell)) for cell in row] for row in block])
            else:
                yield from (_mark(paragraph.style) + text for paragraph in paragraphs if (text := _text(paragraph)))


def _prepare(root: Any) -> None:
    """Removes the second copies of text boxes and of moved text, and refuses a table that would fill the memory."""
    for copy in list(root.iter("{*}Fallback", "{*}moveFrom")):
        copy.getparent().remove(copy)
    for span in root.iter("{*}gridSpan"):
        if any(int(width) > _WIDEST_CELL for width in span.values()):
            raise ValueError(f"a table's cell spans more than the limit of {_WIDEST_CELL} columns")


def _text(paragraph: Any) -> str:
    return re.sub(r"^\t*--\t", "- ", _CONVERTERS_MARKS.sub("", "".join(paragraph.run_strings))).strip()


def _mark(style: str) -> str:
    if level := re.fullmatch(r"Heading ?([1-6])", style):
        return "#" * int(level[1]) + " "
    return "# " if style == "Title" else ""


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
            yield _table([[cell.text for cell in row.cells] for row in shape.table.rows])
        elif shape.has_text_frame:
            yield shape.text_frame.text.replace("\v", "\n")
