import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from harness.errors import HarnessError
from harness.formats.catalogs.catalog import read_catalog
from tests.helpers import write


def write_pdf(path, text):
    def named(**values):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in values.items()}
        )

    writer, stream = PdfWriter(), StreamObject()
    page = writer.add_blank_page(300, 100)
    page[NameObject("/Resources")] = named(Font=named(F=named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")))
    stream.set_data(f"BT /F 12 Tf 10 50 Td ({text}) Tj ET".encode())
    page.replace_contents(stream)
    writer.write(path)


def test_every_form_of_catalog_is_read(folder):
    write("c/a.json", [{"id": 1, "title": "One", "text": "first"}])
    write("c/b.jsonl", [{"id": "two", "content": "second"}])
    write("c/c.csv", "Our products\nID;Title;Text\n3;Café;third\n".encode("cp1252"))
    write("c/docs/d e.md", "# Four\n\nfourth".encode("utf-16"))
    write(
        "c/e.html",
        "<title>Five</title><script>no()</script><p>fifth\n<b>one</b></p><table><tr><td>a</td><td>b</td></tr></table>",
    )
    write("c/f.py", "x = 6")
    write("c/.hidden.md", "no")
    write_pdf("c/g.pdf", "seventh")
    assert {entry.id: entry.content for entry in read_catalog(folder / "c")} == {
        "1": "One\nfirst",
        "two": "second",
        "3": "Café\nthird",
        "docs/d e.md": "Four\nfourth",
        "e.html": "Five\nfifth one\na | b",
        "f.py": "x = 6",
        "g.pdf": "seventh",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "is empty"),
        ([{"id": "a"}], "row 1: this entry has no text"),
        ([{"id": "a", "text": t} for t in "xy"], "duplicate id 'a'"),
    ],
)
def test_a_bad_catalog_is_refused(folder, content, message):
    with pytest.raises(HarnessError, match=message):
        read_catalog(write("c.json", content))
