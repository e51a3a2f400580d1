"""A document's title and text, as a reader of it sees them."""

import json
import logging
import re
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, describe
from harness.formats.catalogs import office
from harness.text.front_matter import visible
from harness.text.reading import check_file, read_text

log = logging.getLogger(__name__)
_BLOCKS = ("p", "div", "li", "tr", "br", "h1", "h2", "h3", "h4", "h5", "h6", "section", "article", "pre", "dt", "dd")
_NEVER_SHOWN = "script, style, title, template, noscript, s, strike, del, [hidden]"
_AROUND_THE_TEXT = "nav, body > header, body > footer, [role=navigation], [role=banner], [role=contentinfo]"
_MENU = re.compile(r"(?i)(?:(?:site|top|main|page)[-_]?)?(?:nav|navbar|navigation|footer|breadcrumbs?|cookie-\w+)")
_SEE = "See what is indexed with `harness catalog ID`."


def read(file: Path) -> tuple[str, str]:
    suffix = file.suffix.lower()
    if suffix == ".pdf":
        return "", _pdf(file)
    if suffix in (".html", ".htm"):
        return _html(file)
    if suffix in (".docx", ".pptx"):
        text = office.read(file)
        _warn_if_thin(file, text, office.letters_held(file), 0.7)
        return _titled("", text)
    if suffix == ".ipynb":
        return _titled("", _notebook(file))
    if suffix in (".md", ".markdown", ".mdx"):
        return _titled(*visible(read_text(file).strip()))
    return "", read_text(file)


def _titled(title: str, markdown: str) -> tuple[str, str]:
    """A first heading is the title."""
    first, _, rest = markdown.strip().partition("\n")
    return (first[2:].strip(), rest) if first.startswith("# ") and rest.strip() else (title, markdown)


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _warn_if_thin(file: Path, text: str, letters_held: int, least_share: float) -> None:
    if letters_held > 100 and (share := _letters(text) / letters_held) < least_share:
        log.warning("%s: only %.0f%% of the text that it holds was read. %s", file, 100 * share, _SEE)


def _html(file: Path) -> tuple[str, str]:
    """What the page marks as its main content, or else all but its menus."""
    from bs4 import BeautifulSoup

    # A line break in HTML source is only a space.
    page = BeautifulSoup(read_text(file).replace("\n", " "), "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for tag in page.select(f"{_NEVER_SHOWN}, {_AROUND_THE_TEXT}"):
        tag.decompose()
    for tag in page(_is_named_as_a_menu):
        tag.extract()
    for tag in page("sup"):  # so that $10 with a mark 2 is not $102
        tag.insert(0, "" if tag.get_text().isalpha() else "^")
    for tag in page(list(_BLOCKS)):
        tag.insert_before("\n")
        tag.insert_after("\n")
    for tag in page(["td", "th"]):
        tag.insert_after(" | ")
    main = page.select_one("main, [role=main]")
    shown = (main.get_text().strip() if main else "") or page.get_text()
    _warn_if_thin(file, shown, _letters(page.get_text()), 0.2)
    lines = (" ".join(line.split()).removesuffix(" |") for line in shown.split("\n"))
    return title, "\n".join(line for line in lines if line)


def _is_named_as_a_menu(tag: Any) -> bool:
    """By its whole class or id, since `has-sidebar` may be the name of the page itself."""
    names = [*tag.get_attribute_list("class"), tag.get("id")]
    return any(_MENU.fullmatch(name or "") for name in names) and not tag.select_one("main, h1") and tag.name != "body"


def _notebook(file: Path) -> str:
    """Its cells, and what they printed."""
    try:
        parts = []
        for cell in json.loads(read_text(file))["cells"]:
            source = "".join(cell["source"]).strip()
            parts.append(f"```\n{source}\n```" if cell["cell_type"] == "code" and source else source)
            for output in cell.get("outputs", ()):
                shown = output.get("data", {})
                if not any(kind.startswith("image/") for kind in shown):
                    parts.append("".join(output.get("text") or shown.get("text/plain") or ()).strip())
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise HarnessError(f"{file} is no notebook ({describe(error)}). Save it again from Jupyter.") from error
    return "\n\n".join(filter(None, parts))


def _pdf(file: Path) -> str:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    check_file(file)
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        pages = [page.extract_text() for page in PdfReader(file).pages]
    except Exception as error:
        how = "without a password" if isinstance(error, FileNotDecryptedError) else "as PDF"
        raise HarnessError(f"{file} cannot be read ({describe(error)}). Save it again {how}.") from error
    if len(pages) > (empty := sum(not page.strip() for page in pages)) > len(pages) / 4:
        log.warning(
            "%s: %d of its %d pages hold no text. If they are scans, run it through OCR.", file, empty, len(pages)
        )
    return "\n\n".join(pages)
