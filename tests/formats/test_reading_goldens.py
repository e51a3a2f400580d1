import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.formats.importing.goldens import read_cases, read_goldens
from harness.formats.loading import cells
from tests.helpers import write

CLEAN = 'id,question,expected_answer,tags\n1,Où est le café?,N/A,a\n2,Price?,"$1,299",b\n'
WANTED = [
    {"id": "1", "user_input": "Où est le café?", "reference": "N/A", "tags": ["a"]},
    {"id": "2", "user_input": "Price?", "reference": "$1,299", "tags": ["b"]},
]
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "semicolons": "sep=;\nid;question;expected_answer;tags\n1;Où est le café?;N/A;a\n2;Price?;$1,299;b\n".encode(),
    "float ids": CLEAN.replace("\n1,", "\n1.0,").encode(),
    "tabs": CLEAN.replace(",", "\t").replace("$1\t", "$1,").encode(),
    "header case": CLEAN.replace("id,question,expected_answer", "ID, Question ,Expected Answer").encode(),
    "title with a column's name": ("Questions,v2 March\n" + CLEAN).encode(),
    "title and empty rows": ("Questions\nOur set, 2026,,,\n\n" + CLEAN.replace("\n2", "\n,,,\n\n2")).encode(),
}


def fields(path):
    return [golden.to_json() for golden in read_goldens(path)]


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(folder, form):
    assert fields(write("my goldens.CSV", SAVED[form])) == WANTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["g.json", "g.jsonl"])
def test_json_reads_the_same_in_any_usual_encoding(folder, name, encoding):
    rows = [json.dumps(row | {"id": int(row["id"])}, ensure_ascii=False) for row in WANTED]
    text = "\r\n\r\n".join(rows) if name.endswith("l") else f"[{','.join(rows)}]"
    assert fields(write(name, text.encode(encoding))) == WANTED


def test_a_spreadsheet_with_a_title_and_numeric_ids(folder):
    book = openpyxl.Workbook()
    for line in (
        ["Our set"],
        [],
        ["ID", "Question", "Answer", "Tags"],
        [1.0, "Où est le café?", "N/A", "a"],
        [],
        [2, "Price?", "$1,299", "b"],
    ):
        book.active.append(line)
    book.save("g.xlsx")
    assert fields(folder / "g.xlsx") == WANTED


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "g.csv",
            "question,answer,contexts,ground_truths\nq,bad,['a' 'b'],['x' 'y']\n",
            {"reference": "x", "also_correct": ["y"], "response": "bad", "retrieved_contexts": ["a", "b"]},
        ),
        ("g.csv", ",user_input,reference_context_ids\n0,q,[1 2]\n", {"reference_context_ids": ["1", "2"]}),
        (
            "g.csv",
            'question,must not,label\nq,"[refund, free]",smoke\n',
            {"must_not_include": ["refund", "free"], "label": "smoke"},
        ),
        ("g.csv", "question,answer,reference\nq,bad,\n", {"response": "bad"}),
        ("g.csv", "question,answer,contexts\nq,a,\n", {"reference": "a"}),
        ("g.txt", "question,reference\nq,a | b\n", {"reference": "a | b"}),
        ("g.txt", "Our set | March\nTest id|question|must\n1|q|a\n", {"must_include": ["a"]}),
        ("g.json", [{"question": "q", "answers": [{"text": "a", "answer_start": 1}]}], {"reference": "a"}),
        ("g.json", [{"question": "q", "gold_answer": ["a", "b"]}], {"reference": "a", "also_correct": ["b"]}),
        ("g.csv", "Question,Answers\nq,a; b\n", {"reference": "a; b"}),
        ("g.json", [{"question": "q", "answers": {"text": ["a", "b"]}}], {"reference": "a", "also_correct": ["b"]}),
        ("g.csv", "id,message,expected\na,q,payment\n", {"reference": "payment"}),
        ("g.csv", "question;facts;min_score\nq;a, b|c;0,66\n", {"expected_facts": ["a, b", "c"], "min_score": 0.66}),
        (
            "g.txt",
            "# mine\nq | 30 days, $1,299 | free\n",
            {"must_include": ["30 days", "$1,299"], "must_not_include": ["free"]},
        ),
        (
            "g.json",
            [{"input": "q", "expectedOutput": "r", "context": ["c"], "name": None, "tools_called": None}],
            {"reference": "r", "reference_contexts": ["c"]},
        ),
        ("g.json", {"user_input": {"0": "q"}, "reference": {"0": "r"}}, {"reference": "r"}),
        (
            "g.json",
            [{"question": "q", "contexts": ["<1-hop>\n\nc"], "evolution_type": "simple"}],
            {"reference_contexts": ["c"], "evolution_type": "simple"},
        ),
    ],
)
def test_other_tools_names_become_ours(folder, name, content, expected):
    (golden,) = fields(write(name, content))
    del golden["id"]
    assert golden == {"user_input": "q"} | expected


@pytest.mark.parametrize(
    ("value", "layout", "shown"),
    [
        (0.15, "0%", "15%"),
        (0.666, "0%", "66.6%"),
        (1299.5, '"$"#,##0.00', "$1,299.50"),
        (1299.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "$1,299.50"),
        (-20, "#,##0.00\\ [$€-407]", "-20.00 €"),
        (30, '0" days"', "30 days"),
        (501, "00000", "00501"),
        (1500.0, "#,##0.00", "1500"),
    ],
)
def test_a_number_in_a_spreadsheet_keeps_its_unit(folder, value, layout, shown):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer"])
    book.active.append(["q", value])
    book.active["B2"].number_format = layout
    book.save("g.xlsx")
    assert fields(folder / "g.xlsx")[0]["reference"] == shown


def test_sheets_that_are_left_out_are_named(shop, cli):
    book, table = openpyxl.Workbook(), [["Question", "Answer"], ["q", "a"]]
    notes = [["Question", "What the customer asks"], ["Answer", "What is right"]]
    for title, lines in {"Notes": notes, "Set": table, "Old": table, "French": [["Demande"], ["d"]]}.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    book["Old"].sheet_state = "hidden"
    book.save("g.xlsx")
    printed = cli("goldens", "list", "--goldens", "g.xlsx", "--json")
    assert [golden["user_input"] for golden in printed.json] == ["q"]
    assert all(f"sheet {title}," in printed.err for title in ("Notes", "Old", "French"))


def test_a_phrase_in_pipe_lines_is_no_header(folder):
    goldens = read_goldens(write("g.txt", "How do I reach you? | message\nHelp | question | input\n"))
    assert [golden.must_include for golden in goldens] == [["message"], ["question"]]


def test_ambiguous_pipes_get_a_warning(shop, cli):
    write("d.jsonl", [{"input": "q", "context": "one.|| plan | price |"}])
    printed = cli("goldens", "list", "--goldens", "d.jsonl", "--json")
    assert printed.json[0]["reference_contexts"] == ["one.", "| plan | price |"]
    assert "d.jsonl, line 1: context holds pipes" in printed.err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.json", '[\n{"user_input": "q",}]', r"g.json, line 2: not valid JSON"),
        (
            "g.json",
            [{"id": 1, "input": "a"}, {"id": "1", "input": "b"}],
            r"row 2: duplicate id '1', first seen in row 1",
        ),
        ("g.json", [{"reference": "r"}], "row 1: it has no question"),
        ("g.json", [{"input": "q", "split": "train"}], "row 1: split"),
        ("g.json", [{"input": "q", "rubrics": ["a"]}], "RAGAS"),
        ("g.json", [{"user_input": [{"content": "hi"}]}], "user_input: Input should be"),
        ("g.json", "[" * 100_000, "nested deeper"),
        ("g.json", [{"input": "q" * 2_000_001}], "over the limit"),
        ("g.csv", "a,b\n1,2\n", "--map user_input="),
        ("g.csv", "question,answer\nq,a, b\n", "row 2: it has 3 cells"),
        ("g.csv", 'question,answer\n"q,a\nr,b\n', "row 2: a quotation is not closed"),
        ("g.csv", "question,contexts\nq,['a' ... 'z']\n", "numpy shortened"),
        ("g.xlsx", "text", "Save it again"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_its_place_and_cause(folder, name, content, message):
    with pytest.raises(HarnessError, match=message):
        read_goldens(write(name, content))


def test_a_file_past_the_size_limit_is_refused_unread(folder):
    with (folder / "big.json").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(HarnessError, match="limit of 256 MB"):
        read_goldens(folder / "big.json")


def test_a_missing_id_comes_from_the_question_and_not_its_position_or_reference(folder):
    first = read_goldens(write("a.json", [{"input": "x", "reference": "1"}, {"input": "y"}]))
    second = read_goldens(write("b.json", [{"input": "y"}, {"input": "x", "reference": "2"}]))
    assert [golden.id for golden in first] == [golden.id for golden in reversed(second)]


def test_cases_that_share_a_question_stay_apart(folder):
    cases = read_cases(write("c.jsonl", [{"question": "q", "answer": answer} for answer in "aab"]))
    assert len({case.key for case in cases}) == 3


@given(st.lists(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=40), max_size=6))
def test_a_list_cell_reads_back_from_json_python_and_numpy(items):
    for cell in (json.dumps(items), repr(items), str(np.array(items, dtype=object))):
        assert cells.bracketed(cell) == items


@given(st.text(st.sampled_from("'=+-@ a"), max_size=6))
def test_guarding_a_cell_against_formulas_can_be_undone(text):
    assert not cells.as_text(text).startswith(("=", "+", "-", "@"))
    assert cells.from_text(cells.as_text(text)) == text


def test_in_a_table_a_blank_response_is_empty_and_false_is_no_error(folder):
    (case,) = read_cases(write("c.csv", "question,response,error\nq,,False\n"))
    assert (case.response, case.error) == ("", None)
