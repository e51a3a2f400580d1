"""The text of Word and PowerPoint files as a reader sees it, in Markdown."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from harness.errors import HarnessError, describe
from harness.text.reading import MAX_FILE_BYTES, check_file

_WIDEST_CELL = 100  # Word's own tables have at most 63 columns
_BODY_PART = re.compile(r"word/document\.xml|ppt/(?:slides/slide|diagrams/data)\d+\.xml")
_WORD_TEXT_PART = re.compile(r"word/(?:document|footnotes|endnotes)\d*\.xml")
_TEXT_RUN = re.compile(rb"<[wa]:t(?: [^<>]*)?>([^<]*)")
_FALLBACK = re.compile(rb"(?s)<mc:Fallback>.*?</mc:Fallback>")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ENCRYPTED = b"\xd0\xcf\x11\xe0"  # Office keeps a file with a password in its older container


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
        with path.open("rb") as file:
            how = "without a password" if file.read(4) == _ENCRYPTED else f"as {path.suffix}"
        raise HarnessError(f"{path} cannot be read ({describe(error)}). Save it again {how}.") from error


def letters_held(path: Path) -> int:
    """How many letters and digits the file's body has, wherever in it they stand."""
    with zipfile.ZipFile(path) as archive:
        parts = (archive.read(name) for name in archive.namelist() if _BODY_PART.fullmatch(name))
        shown = (_FALLBACK.sub(b"", part) for part in parts)
        return sum(
            sum(map(str.isalnum, run.decode(errors="ignore"))) for part in shown for run in _TEXT_RUN.findall(part)
        )


def _table(rows: Sequence[Sequence[Any]]) -> str:
    lines = ["| " + " | ".join(" ".join(str(cell).split()).replace("|", "/") for cell in row) + " |" for row in rows]
    return "\n".join([*lines[:1], "|" + "---|" * max(map(len, rows), default=0), *lines[1:]])


def _word(path: Path) -> Iterator[str]:
    """Mammoth reads the file, and gives HTML."""
    import mammoth
    from bs4 import BeautifulSoup

    def picture(image: Any) -> dict[str, str]:
        return {}

    html = mammoth.convert_to_html(
        _as_shown(path), style_map="p.Title => h1:fresh", convert_image=mammoth.images.img_element(picture)
    ).value
    page = BeautifulSoup(html.replace("\u2011", "-").replace("\u00ad", ""), "html.parser")
    for tag in page.select("a[href^='#footnote-ref'], a[href^='#endnote-ref']"):
        tag.decompose()
    for tag in page("sup"):  # so that $10 with a mark 2 is not $102
        mark = tag.get_text()
        tag.replace_with(mark if mark.isalpha() else f" {mark}" if mark.startswith("[") else f"^{mark}")
    for tag in page(["br", "img", "input"]):
        shown = {"br": "\n", "img": str(tag.get("alt", "")), "input": "☒" if tag.has_attr("checked") else "☐"}
        tag.replace_with(shown[tag.name])
    for tag in page(["p", "li", "td"]):
        tag.append(" ")
    yield from _blocks(page)
    yield from _word_charts(path)


def _blocks(parent: Any, depth: int = 0) -> Iterator[str]:
    for tag in parent.find_all(recursive=False):
        if tag.name == "table":
            rows = [row for row in tag("tr") if row.find_parent("table") is tag]
            cells = [row(["td", "th"], recursive=False) for row in rows]
            yield _table([[c.get_text() for c in row for _ in range(int(c.get("colspan", 1)))] for row in cells])
        elif tag.name in ("ul", "ol"):
            for number, item in enumerate(tag("li", recursive=False), 1):
                inner = [listed.extract() for listed in item(["ul", "ol"], recursive=False)]
                yield f"{'  ' * depth}{'-' if tag.name == 'ul' else f'{number}.'} {item.get_text().strip()}"
                item.clear()
                item.extend(inner)
                yield from _blocks(item, depth + 1)
        else:
            level = re.fullmatch(r"h([1-6])", tag.name)
            yield ("#" * int(level[1]) + " " if level else "") + tag.get_text().strip()


def _as_shown(path: Path) -> IO[bytes]:
    """A copy without hidden, struck-out and moved text, and with equations as text, which Mammoth would leave out."""
    from lxml import etree

    copy, parser = io.BytesIO(), etree.XMLParser(resolve_entities=False)
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as written:
        styles = "word/styles.xml" in archive.namelist() and etree.fromstring(archive.read("word/styles.xml"), parser)
        hiding = {s.get(f"{_WORD}styleId") for s in (() if styles is False else styles) if _is_unseen(s)}
        for name in archive.namelist():
            content = b"" if name.startswith("word/media/") else archive.read(name)
            if _WORD_TEXT_PART.fullmatch(name):
                content = etree.tostring(_without_unseen(etree.fromstring(content, parser), hiding))
            written.writestr(name, content)
    return copy


def _is_unseen(styled: Any) -> bool:
    marks = (styled.find(f"{_WORD}rPr/{_WORD}{name}") for name in ("vanish", "strike", "dstrike"))
    return any(mark is not None and mark.get(f"{_WORD}val") not in ("0", "false", "off") for mark in marks)


def _without_unseen(root: Any, hiding_styles: set[str]) -> Any:
    for span in root.iter(f"{_WORD}gridSpan"):
        if any(int(width) > _WIDEST_CELL for width in span.values()):
            raise ValueError(f"a table's cell spans more than the limit of {_WIDEST_CELL} columns")
    for run in list(root.iter(f"{_WORD}r")):
        styles = run.find(f"{_WORD}rPr/{_WORD}rStyle"), run.getparent().find(f"{_WORD}pPr/{_WORD}pStyle")
        if _is_unseen(run) or any(s is not None and s.get(f"{_WORD}val") in hiding_styles for s in styles):
            run.clear()
    for moved in root.iter(f"{_WORD}moveFrom", f"{_WORD}moveTo"):
        moved.tag = _WORD + ("del" if moved.tag.endswith("From") else "ins")
    for equation in list(root.iter("{*}oMathPara", "{*}oMath")):
        text = "".join(part.text or "" for part in equation.iter("{*}t"))
        equation.clear()
        equation.tag = f"{_WORD}r"
        equation.append(written := equation.makeelement(f"{_WORD}t"))
        written.text = text
    return root


def _word_charts(path: Path) -> Iterator[str]:
    from pptx.chart.chart import Chart
    from pptx.oxml import parse_xml

    with zipfile.ZipFile(path) as archive:
        for name in sorted(filter(re.compile(r"word/charts/chart\d*\.xml").fullmatch, archive.namelist())):
            yield from _chart(Chart(parse_xml(archive.read(name)), None))


def _chart(chart: Any) -> Iterator[str]:
    if chart.has_title and chart.chart_title.has_text_frame:
        yield chart.chart_title.text_frame.text
    for plot in chart.plots:
        rows = ([own.name, *("" if value is None else f"{value:.15g}" for value in own.values)] for own in plot.series)
        yield _table([["", *plot.categories], *rows])


def _slides(path: Path) -> Iterator[str]:
    import pptx

    for slide in pptx.Presentation(str(path)).slides:
        if slide.element.get("show") in ("0", "false"):
            continue
        for run in slide.element.xpath(".//a:r[a:rPr]"):
            style = run.rPr.attrib
            if style.get("strike", "noStrike") != "noStrike":
                run.text = ""
            elif not style.get("baseline", "0").startswith(("0", "-")) and not run.text.isalpha():
                run.text = f"^{run.text}"
        title = slide.shapes.title
        yield f"## {' '.join(title.text.split())}" if title is not None and title.text else ""
        yield from _shapes(shape for shape in slide.shapes if shape != title)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            yield notes.text


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if shape.element.xpath("./*/p:cNvPr[@hidden='1']"):
            continue
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield _table([[cell.text for cell in row.cells] for row in shape.table.rows])
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        elif shape.has_text_frame:
            yield shape.text_frame.text.replace("\v", "\n")
