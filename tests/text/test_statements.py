import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.formats.catalogs.catalog import Entry
from harness.judges.local.passages import Evidence
from harness.retrieval.chunks import chunk
from harness.text.statements import of_answer, of_document

MARKDOWN = st.lists(
    st.sampled_from([*"ab.:|*`>#[]()1 \n", "- ", "1. ", "```\n", "\r\n", "|---|\n", "The saw", "[1]", "é", "\t"]),
    max_size=60,
).map("".join)


def claims(text):
    return [item.alone for item in of_answer(text) if item.kind != "heading"]


@given(MARKDOWN | st.text(max_size=200))
def test_any_text_gives_statements_that_lie_within_it(text):
    for item in of_answer(text) + of_document(text):
        assert 0 <= item.start <= item.end <= len(text)
    assert all(unit.text for unit in Evidence([text]).sentences)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Colours:\n- **red**\n- blue", ["Colours: red", "Colours: blue"]),
        ("**Elm desk**\n\n- 120 cm wide", ["Elm desk: 120 cm wide"]),
        ("*Tea is hot. Milk is cold.*", ["Tea is hot.", "Milk is cold."]),
        ("**Option 2: by post**\n\nSend form B.", ["Send form B."]),
        ("Causes: 1. Age 2. Diet", ["Causes: Age", "Causes: Diet"]),
        ("Pros: - Cheap. - Light.", ["Pros: Cheap.", "Pros: Light."]),
        (
            "Call `lumo.Client.open()` first. Then use os.Path here.",
            ["Call lumo.Client.open() first.", "Then use os.Path here."],
        ),
        ("Run:\n```sh\nmake\nmake test\n```\nThen wait.", ["make\nmake test", "Then wait."]),
        ("| Plan | Price | Seats |\n|---|---|---|\n| Solo | $9 | 1 |", ["Solo, Price: $9", "Solo, Seats: 1"]),
        ("> It is oak.\n> It is heavy.", ["It is oak.", "It is heavy."]),
        ("The desk costs only $5, but I don't know its size.", ["The desk costs only $5", "I don't know its size."]),
        ("Read `rows[0]` from the [guide](http://a.b/c.d).", ["Read rows[0] from the guide."]),
        ("The room is 12 m² in all.", ["The room is 12 m² in all."]),
    ],
)
def test_markdown_gives_statements_that_can_be_read_alone(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"Tea is hot{mark}."
            for mark in (" [1]", "[1][2]", " [1, 3]", " [^2]", " (Source: tea.md)", " [doc2]", " (passage 2)")
        ),
        *(
            f"Tea is hot{mark}."
            for mark in (" [[1]](http://a.b)", " ([Tea guide](http://a.b))", " [tea-guide]", " (tea.pdf, p. 4)")
        ),
        *(
            f"Tea is hot.{mark}"
            for mark in ("¹", "<sup>2</sup>", "【4:0†tea】", " [Tea guide](http://a.b)", " Source: Tea guide")
        ),
        "Tea is hot [1].\n\n**Sources:**\n1. The tea guide\n2. [Kettles](http://a.b)",
        "Tea is hot.[^1]\n\n[^1]: The tea guide, page 4",
        "Tea is hot.\n\n### References\n- The tea guide",
        "According to passage 2, Tea is hot.",
    ],
)
def test_citations_and_source_lists_are_no_claims(text):
    assert claims(text) == ["Tea is hot."]


def test_offsets_point_at_the_statement_as_it_was_written():
    text = "# Tea\r\n\r\n1. It is **hot** [1]. It is hot.\r\n\r\n| a | b |\r\n|---|---|\r\n| x | x |"
    found = of_answer(text)
    assert [text[item.start : item.end] for item in found] == ["Tea", "It is **hot** [1].", "It is hot.", "x"]
    assert found[-1].start == text.rindex("x")


def test_json_and_tables_are_readable_evidence():
    record = json.dumps({"name": "Elm desk", "inStock": False, "size": {"width_cm": 120}})
    evidence = Evidence([record, "| Plan | Price |\n|---|---|\n| Solo | $9 |"])
    said = ["name: Elm desk.", "in stock: no.", "size: width cm: 120.", "Plan: Solo; Price: $9."]
    assert [sentence.text for sentence in evidence.sentences] == said
    assert record[evidence.sentences[1].start : evidence.sentences[1].end] == '"inStock": false'


@given(st.integers(16, 60), st.integers(0, 30))
def test_no_chunk_ends_inside_a_code_fence(size, before):
    block = "```python\nclient = Client()\n\n# Send it. Then wait.\nclient.send(1)\n```"
    text = "A sentence here. " * before + f"\n\n{block}\n\n" + "More words follow. " * 20
    assert any(block in item.text for item in chunk([Entry("id", "", text)], size, 0, lambda part: len(part.split())))
