"""An import names what it leaves out, guesses no layout, and each refusal has a way forward."""

import shlex

import pytest

import harness
from harness.formats.importing.goldens import read_cases
from harness.formats.importing.reading import Reading
from harness.metrics.citations import _citations
from tests.helpers import FAKE_JUDGE, FIXTURES, read, write

FILES = FIXTURES / "files"


def pasted(error):
    """The flags that a refusal ends in."""
    return shlex.split(error[error.rindex("as in: ") + len("as in: ") :])


@pytest.mark.parametrize(
    ("name", "flags", "last", "warning"),
    [
        ("assertions.yaml", [], {"must_not_include": ["As an AI"], "preferably_includes": ["by card"]}, "threshold"),
        ("quoted-comma.csv", [], {"must_include": ["2,500", "per month"]}, ""),
        ("json-in-cells.csv", [], {"user_input": "What is the fee?", "reference": "It is free."}, ""),
        ("second-list.json", [], {"id": "a"}, "`unanswerable` was left out"),
        ("nested-answers.jsonl", [], {"reference": "7:40; 4元"}, ""),
        (
            "nested-ids.parquet",
            ["--map", "reference_context_ids=retrieval_gt[]"],
            {"reference_context_ids": ["d1"]},
            "",
        ),
        ("helper-sheet.xlsx", [], {"link": "timetable"}, "--map sheet=NAME"),
        ("helper-sheet.xlsx", ["--map", "sheet=run 1"], {"link": None}, ""),
        (
            "same-question-two-documents.csv",
            ["--map", "reference_context_ids=id"],
            {"reference_context_ids": ["8"]},
            "kept",
        ),
    ],
)
def test_a_file_is_imported_as_it_was_meant(folder, cli, name, flags, last, warning):
    assert warning in cli("goldens", "import", FILES / name, *flags).err
    assert {field: read("goldens.json")[-1].get(field) for field in last} == last


def test_named_rubrics_are_criteria_of_their_own(folder, cli):
    cli("goldens", "import", FILES / "named-rubrics.jsonl")
    assert [criterion["name"] for criterion in read("goldens.json")[0]["criteria"]] == ["accuracy", "tone"]


def test_each_refusal_works_when_pasted(folder, cli):
    command = ["goldens", "import", FILES / "passage-as-reference.json"]
    cli(*command, *pasted(cli(*command, status=2).err))
    cli(*shlex.split(cli("goldens", "import", FILES / "tests-in-a-file.yaml", status=2).err.partition("harness ")[2]))
    assert [golden.get("reference") for golden in read("goldens.json")] == ["At 7:40.", None]
    odd = write("odd.jsonl", [{"question": "Q?", "response": [{"said": "A long answer."}, {"said": "B."}]}])
    for source, name in ((FILES / "passage-per-row.csv", "rows"), (odd, "odd")):
        command = ["phase2", source, "--name", name, "--judge", FAKE_JUDGE]
        cli(*command, *pasted(cli(*command, status=2).err))
    assert [len(case.retrieved_contexts) for case in harness.load("rows").cases] == [2]
    assert harness.load("odd").cases[0].response == "A long answer."


def test_messages_stand_for_a_question_or_a_response():
    (turn,), (plain,) = (
        read_cases(FILES / name, Reading()) for name in ("speaker-turns.jsonl", "response-messages.jsonl")
    )
    assert (turn.user_input, len(turn.history), turn.response) == ("When does it leave?", 2, "It leaves at 7:40.")
    assert plain.response == "At 7:40."


@pytest.mark.models
def test_jaegers_traces_are_read_and_an_unknown_envelope_is_refused(folder, cli):
    cli("goldens", "mine", FILES / "jaeger.json", "--all")
    assert [item["user_input"] for item in read("review.jsonl")] == ["When does the ferry leave?"]
    unknown = write("other.json", {"data": [{"events": [{"at": 1}]}]})
    assert "has no question" in cli("goldens", "mine", unknown, "--all", status=2).err


@pytest.mark.parametrize("row", read(FILES / "citations.jsonl")[:-1], ids=lambda row: row["id"])
def test_citations_are_resolved_by_id_first_and_a_subscript_is_none(row):
    first, second = ([pointer.context for pointer in options] for options in _citations(harness.TestCase(**row)))
    assert (first, second) == (([0, 1], [0, 1]) if row["id"] == "page-words" else ([0], [1]))


def test_a_topic_with_leading_zeros_has_its_judgments(folder, cli):
    topics = write("topics.txt", "<top><num> Number: 051 <title> Airbus subsidies </top>")
    cli("goldens", "import", topics, "--qrels", write("qrels.txt", "51 0 d1 1\n"))
    assert (read("goldens.json")[0]["id"], read("goldens.json")[0]["reference_context_ids"]) == ("51", ["d1"])
