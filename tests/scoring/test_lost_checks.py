import pytest

import harness
from tests.helpers import read, write

KEY = "sk-proj-" + "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4z" * 2
GOLDEN = {"id": "g", "user_input": "Is it?", "must_include": ["so"]}


def outcome(case, metrics):
    return harness.score([{"user_input": "Is it?", "response": "so"} | case], metrics=metrics).scores[-1].outcome


@pytest.mark.parametrize(("phrase", "expected"), [("sk-proj", "failed"), ("refund", "passed"), (KEY, "failed")])
def test_a_forbidden_phrase_is_looked_for_before_a_key_is_hidden(folder, phrase, expected):
    golden = {"user_input": "Your key?", "must_not_include": [phrase]}
    results = harness.run(name="r", goldens=[golden], target=lambda question: f"It is {KEY}.", metrics="rubric")
    assert results.scores[0].outcome == expected
    assert outcome(golden | {"response": f"Take {KEY}."}, "rubric") == expected
    assert not any(KEY in path.read_text() for path in folder.glob("phase?/*/*"))


def test_a_key_that_was_hidden_earlier_leaves_the_phrase_unchecked(folder):
    assert outcome({"response": "Long ago it was [hidden].", "must_not_include": ["sk-proj"]}, "rubric") == "unchecked"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"must_not_includ": ["no"]}, "must_not_include"),
        ({"forbiden_tools": ["wipe"]}, "forbidden_tools"),
        ({"expected_tools": [{"nme": "look"}]}, "name"),
        ({"expected_tools": [{"name": "look", "argumnts": {"n": 1}}]}, "arguments"),
        ({"turns": [{"user_input": "Is it?", "refrence": "so"}]}, "reference"),
        ({"turns": [{"user_input": "Is it?", "expected_output": "so"}]}, "reference"),
    ],
)
def test_a_near_miss_of_a_fields_name_is_an_error(folder, cli, fields, named):
    write("goldens.json", [GOLDEN | fields])
    assert named in cli("goldens", "list", status=2).err


def test_other_fields_are_carried_along(folder, cli):
    own = GOLDEN | {"sources": ["a"], "reference_url": "b", "preference": "c", "turn": 1}
    write("goldens.json", [own])
    assert cli("goldens", "list", "--json").json == [own]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.json", '[{"id": "a", "user_input": "A?", "tags": ["x"], "id": "b", "user_input": "B?"}]'),
        ("g.jsonl", '{"id": "a", "user_input": "A?", "id": "b"}\n'),
        ("g.yaml", "- id: a\n  user_input: A?\n  id: b\n"),
    ],
)
def test_a_key_that_stands_twice_is_an_error(folder, cli, name, text):
    assert "twice" in cli("goldens", "list", "--goldens", write(name, text), status=2).err


def test_an_empty_list_of_expected_tools_allows_no_call(folder):
    outcomes = [outcome({"expected_tools": [], "tool_calls": made}, "tool_recall") for made in ([], ["look"], None)]
    assert outcomes == ["passed", "failed", "unchecked"]


def test_a_thousand_expected_calls_of_one_tool_are_matched(folder):
    assert outcome({"expected_tools": ["look"] * 1000, "tool_calls": ["look"] * 1000}, "tool_recall") == "passed"


@pytest.mark.parametrize("turns", [1, 2])
def test_a_call_in_the_assistants_opening_message_counts(folder, turns):
    opening = {"role": "assistant", "content": "Hello.", "tool_calls": [{"name": "wipe"}]}
    messages = [opening, *[{"role": "user", "content": "Is it?"}, {"role": "assistant", "content": "so"}] * turns]
    scores = harness.score([{"messages": messages, "forbidden_tools": ["wipe"]}], metrics="tool_limits").scores
    assert scores[-1].outcome == "failed"


@pytest.mark.parametrize(("last", "passes"), [("And the price?", False), ("Thanks!", True)])
def test_a_recorded_question_with_no_answer_fails(folder, last, passes):
    said = [{"role": "user", "content": "Is it?"}, {"role": "assistant", "content": "so"}] * 2
    case = {"messages": [*said, {"role": "user", "content": last}], "must_not_include": ["no"]}
    assert harness.gate(harness.score([case], metrics="rubric")).passed is passes


def test_every_field_of_a_catalogs_record_is_searched(shop):
    write("c.json", [{"id": "a", "text": "A saw."}, {"id": "b", "text": "A drill.", "colour": "vermilion"}])
    options = {"catalog": "c.json", "retriever": "bm25", "top_k": 1, "retrieval_only": True}
    (case,) = harness.answer(goldens=[{"user_input": "Which is vermilion?"}], **options).cases
    assert case.retrieved_context_ids == ["b"]


@pytest.mark.parametrize(
    ("encoding", "question"),
    [("cp1251", "Сколько стоит доставка?"), ("cp1252", "Wie groß ist die Säge?"), ("cp1250", "Ile kosztuje wysyłka?")],
)
def test_a_file_in_a_code_page_keeps_its_letters(folder, cli, encoding, question):
    write("goldens.json", [])
    cli("goldens", "import", write("q.csv", f"question,answer\n{question},300\n".encode(encoding)))
    assert read("goldens.json")[0]["user_input"] == question


def test_a_run_reads_its_goldens_by_the_map(folder):
    write("q.csv", "Frage,Antwort\nIst es so?,ja\n")
    options = {"goldens": "q.csv", "map": {"user_input": "Frage", "reference": "Antwort"}, "metrics": "exact_match"}
    assert harness.run(target=lambda question: "nein", **options).scores[0].passed is False
