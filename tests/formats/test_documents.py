"""Documents are read whole, and files that would fill the memory are refused."""

import zipfile
from pathlib import Path

import pytest

import harness
from harness.formats.catalogs import document_text, office
from harness.formats.catalogs.catalog import read_catalog
from tests.helpers import FIXTURES, write

DOCUMENTS = FIXTURES / "documents"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 10))


def rewritten(source, name, part, change):
    """A copy of an Office file in which one part is changed."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(name, "w") as new:
        for item in old.namelist():
            new.writestr(item, change(old.read(item).decode()) if item == part else old.read(item))
    return Path(name)


def word_file(body):
    def with_body(text):
        return text.replace("<w:body>", f"<w:body>{body}")

    return rewritten(DOCUMENTS / "tracked.docx", "a.docx", "word/document.xml", with_body)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tracked.docx", "Returns are not accepted after 30 days. The fee is $25 a month."),
        ("boxes.docx", "Ferry notice The ferry leaves at 7:40. The fare is 4+2n ☒ Bicycles allowed ☐ Dogs allowed"),
        ("notebook.ipynb", "Fähre The ferry leaves at 7:40. ``` plot() ```"),
        ("menus.html", "Ferry The ferry leaves at 7:40."),
    ],
)
def test_a_document_is_indexed_as_a_reader_sees_it(folder, cli, name, text):
    assert " ".join(cli("catalog", name, "--catalog", DOCUMENTS / name).out.split()) == text


def test_deleted_and_moved_text_is_not_read(folder):
    gone = "<w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom>"
    assert read_catalog(word_file(f"<w:p>{gone}</w:p>"))[0].text.startswith("Returns")


def test_a_file_that_yields_little_of_its_text_gets_a_warning(folder, cli):
    write("a.html", f"<main>Hello.</main><div>{'The real text stands outside. ' * 20}</div>")
    assert "of the text that it holds was read" in cli("catalog", "--catalog", "a.html").err


def test_a_tables_id_column_is_found_or_named(shop, cli):
    assert [entry.id for entry in read_catalog(DOCUMENTS / "doc-id.parquet")] == ["d1", "d2"]
    write("parts.csv", "sku,blurb\nA-1,The saw cuts oak.\n")
    write("own.json", [{"user_input": "What cuts oak?", "reference_context_ids": ["A-1"]}])
    flags = ["--goldens", "own.json", "--catalog", "parts.csv", "--retrieval-only"]
    assert "1 of 1" in cli("run", *flags, "--map", "catalog.id=sku", "--map", "catalog.text=blurb").out
    assert "no column 'code'" in cli("run", *flags, "--map", "catalog.id=code", status=2).err
    assert cli("catalog", "saw", "--chunks").out.startswith("Birch saw\n")


def test_what_would_fill_the_memory_is_refused(folder, cli):
    wide = '<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="50000000"/></w:tcPr><w:p/></w:tc></w:tr></w:tbl>'
    assert "limit" in cli("catalog", "--catalog", word_file(wide), status=2).err
    assert "aliases" in cli("goldens", "import", write("bomb.yaml", BOMB), status=2).err
    assert "aliases" in cli("run", "--config", "bomb.yaml", status=2).err


def test_a_truncated_sheet_and_cyclic_data_are_bad_input(folder, cli):
    cut = rewritten(
        FIXTURES / "files/helper-sheet.xlsx", "a.xlsx", "xl/worksheets/sheet1.xml", lambda text: text[:-220]
    )
    assert "cannot be read" in cli("goldens", "import", cut, status=2).err
    row = {"user_input": "Q?", "response": "A."}
    row["data"] = row
    with pytest.raises(harness.HarnessError, match="row 1"):
        harness.score([row])


def test_word_and_powerpoint_keep_their_figures_and_hide_what_they_hide(folder):
    import docx
    import pptx
    from pptx.chart.data import CategoryChartData

    word = docx.Document()
    paragraph = word.add_paragraph("The fee is $10")
    paragraph.add_run("2").font.superscript = True
    paragraph.add_run(" for ")
    paragraph.add_run("14").font.strike = True
    paragraph.add_run("30 days.")
    paragraph.add_run(" A draft note.").font.hidden = True
    word.add_paragraph().add_run("It takes 3")._r.add_t("").addnext(docx.oxml.OxmlElement("w:noBreakHyphen"))
    word.paragraphs[-1].add_run("5 days.")
    word.save("a.docx")
    assert office.read(Path("a.docx")) == "The fee is $10^2 for 30 days.\n\nIt takes 3-5 days."

    deck, prices = pptx.Presentation(), CategoryChartData()
    prices.categories = ["Basic", "Pro"]
    prices.add_series("USD", (5, 9.5))
    shown, hidden = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    shown.shapes.add_chart(pptx.enum.chart.XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 9, 9, prices)
    hidden.shapes.title.text = "Old prices"
    hidden.element.set("show", "0")
    deck.save("a.pptx")
    assert office.read(Path("a.pptx")) == "|  | Basic | Pro |\n|---|---|---|\n| USD | 5 | 9.5 |"


def test_a_pdf_with_aes_and_no_password_opens(folder):
    import pypdf

    writer = pypdf.PdfWriter()
    writer.add_blank_page(10, 10)
    writer.encrypt("", "owner", algorithm="AES-256")
    writer.write("a.pdf")
    assert document_text.read(Path("a.pdf")) == ("", "")
