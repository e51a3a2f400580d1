import json

import pytest

import harness
from tests.doubles.server import Raw, completion, prompt_of
from tests.helpers import read, write

HISTORY = [
    {"role": "user", "content": "Tell me about the Birch saw."},
    {"role": "assistant", "content": "It cuts oak."},
]
FOLLOW_UP = {
    "id": "f",
    "history": HISTORY,
    "user_input": "And its price?",
    "reference": "The Birch saw costs $45.",
    "reference_context_ids": ["saw"],
}
CHAT = {
    "id": "chat",
    "tags": ["t"],
    "turns": [
        {"user_input": "one"},
        {"user_input": "two", "must_include": ["ONE"]},
        {"user_input": "three", "must_include": ["4"]},
    ],
}
APP = """
import pathlib
def answer(question, history):
    if pathlib.Path("broken").exists() and question == "two":
        raise ValueError
    return " ".join([question.upper(), *(item["content"] for item in history[1:2]), str(len(history))])
"""


def test_turns_are_played_with_the_applications_replies_and_count_once(shop, cli):
    write("app.py", APP)
    results = harness.run(goldens=[CHAT], target="app.py:answer", repeats=2)
    assert [(case.id, case.response) for case in results.cases[::2]] == [
        ("chat#1", "ONE 0"),
        ("chat#2", "TWO ONE 0 2"),
        ("chat#3", "THREE ONE 0 4"),
    ]
    suite = results.summary.suites["shop"]
    alone = harness.run(goldens=[{"user_input": "a", "must_include": ["A"]}], target="app.py:answer").summary.suites[
        "shop"
    ]
    assert (suite.goldens, suite.cases, suite.metrics["pass_rate"].low) == (1, 6, alone.metrics["pass_rate"].low)
    assert harness.compare(results, results).suites["shop"].metrics["pass_rate"].goldens == 1


def test_a_conversation_resumes_at_the_turn_that_failed(shop, cli):
    write("app.py", APP), write("goldens.json", [CHAT]), write("broken", "")
    flags = "run", "--name", "r", "--target", "app.py:answer"
    cli(*flags, status=3)
    assert [bool(case["error"]) for case in read("phase1/r/cases.jsonl")] == [False, True, True]
    (shop / "broken").unlink()
    assert "1 finished case" in cli(*flags).err
    assert read("phase1/r/cases.jsonl")[2]["response"] == "THREE ONE 0 4"
    assert (
        cli("phase2", "r", "--goldens", "goldens.json", "--json").json["overall"]["metrics"]["pass_rate"]["mean"] == 1
    )


def test_targets_get_the_history_or_a_warning(shop, cli, server):
    write("goldens.json", [FOLLOW_UP])
    server.reply = lambda request: Raw(200, {"answer": "So."})
    cli("phase1", "--target", server.url)
    cli("phase1", "--target", server.url, "--set", "target.body={chat: '{{messages}}'}")
    assert server.requests[0] == {"question": "And its price?", "history": HISTORY}
    assert server.requests[1] == {"chat": [*HISTORY, {"role": "user", "content": "And its price?"}]}
    write("forgetful.py", "def answer(question):\n    return question\n")
    assert "takes no history" in cli("phase1", "--target", "forgetful.py:answer").err


def test_a_sweep_compares_ways_to_search_and_a_miss_says_what_would_have_found_it(shop, cli, server):
    write("goldens.json", [FOLLOW_UP])
    server.reply = lambda request: (
        completion("What does the Birch saw cost?") if "Rewrite" in prompt_of(request) else None
    )
    flags = "--retriever", "bm25", "--top-k", 1, "--model", "m", "--base-url", server.url
    swept = cli(
        "sweep",
        "--name",
        "s",
        "--metric",
        "retrieval_recall",
        "--set",
        "follow_ups=last,blend,rewrite",
        *flags,
        "--json",
    ).json
    assert [run["score"]["value"] for run in swept["runs"]] == [0, 1, 1]
    ((case, scores),) = harness.load(swept["runs"][0]["name"]).rows
    assert (scores.cause, "stand-alone question would have found" in scores.reason) == ("not_retrieved", True)
    assert "Assistant: It cuts oak." in case.prompt


@pytest.mark.parametrize(
    "row",
    [
        {
            "messages": [
                {"role": "system", "content": "Be kind."},
                *HISTORY,
                {"role": "user", "content": [{"type": "text", "text": "And its price?"}]},
            ]
        },
        {
            "user_input": [
                {"type": {"user": "human", "assistant": "ai"}[m["role"]], "content": m["content"]} for m in HISTORY
            ]
            + [{"type": "human", "content": "And its price?"}]
        },
        {"scenario": "Shopping", "turns": [*HISTORY, {"role": "user", "content": "And its price?"}]},
        {
            "question": "And its price?",
            "chat_history": [["human", HISTORY[0]["content"]], ["ai", HISTORY[1]["content"]]],
        },
        'Question,History\nAnd its price?,"User: Tell me about the Birch saw.\nAssistant: It cuts oak."\n',
    ],
    ids=["openai", "ragas", "deepeval", "langchain", "spreadsheet"],
)
def test_other_tools_conversations_are_imported(folder, cli, row):
    cli("goldens", "import", write("in.csv", row) if isinstance(row, str) else write("in.jsonl", [row]))
    (golden,) = read("goldens.json")
    assert (golden["user_input"], golden["history"]) == ("And its price?", HISTORY)


@pytest.mark.parametrize(
    "target", ["a.csv", "a.xlsx", "a.parquet", "a.jsonl --format ragas", "a.json --format deepeval"]
)
def test_conversations_survive_an_export(shop, cli, target):
    write("goldens.json", [FOLLOW_UP, CHAT])
    cli("goldens", "export", *target.split())
    cli("goldens", "import", target.split()[0], "--goldens", "back.json")
    before, after = (cli("goldens", "list", "--goldens", name, "--json").json for name in ("goldens.json", "back.json"))
    assert [harness.Golden(**row).content_hash() for row in after] == [
        harness.Golden(**row).content_hash() for row in before
    ]


def test_fields_of_these_names_in_another_shape_still_open_and_keep_their_hashes(shop, cli):
    plain = {"id": "a", "user_input": "q", "reference": "r"}
    own = {"history": ["edited in May"], "turns": 3, "criteria": {"tone": 5}}
    write("goldens.json", [plain | own])
    assert cli("goldens", "list", "--json").json == [plain | {"unread_fields": own}]
    assert harness.run().cases[0].content_hash() == harness.Golden(**plain).content_hash()


def test_one_question_in_two_conversations_is_no_duplicate(shop, cli):
    other = {name: value for name, value in FOLLOW_UP.items() if name != "id"} | {
        "history": [{"role": "user", "content": "The drill?"}]
    }
    write("goldens.json", [FOLLOW_UP, other, FOLLOW_UP | {"id": "twin"}, CHAT])
    assert [problem["id"] for problem in cli("goldens", "check", "--json", status=1).json["problems"]] == ["twin"]


def test_mining_keeps_and_masks_the_earlier_turns(shop, cli):
    asked = {"question": "How do I change that?", "answer": "No idea.", "thumbs_down": True}
    log = [
        asked | {"session_id": "a", "timestamp": "10:02"},
        {"session_id": "a", "timestamp": "10:01", "question": "My mail is bo@example.org", "answer": "Noted."},
        {
            "messages": [*HISTORY, {"role": "user", "content": asked["question"]}],
            "answer": "No idea.",
            "thumbs_down": True,
        },
    ]
    cli("goldens", "mine", write("log.jsonl", log))
    first, second = read("review.jsonl")
    assert [message["content"] for message in first["history"]] == ["My mail is xx@xxxxxxx.xxx", "Noted."]
    assert second["history"] == HISTORY and "example.org" not in json.dumps(first)
    cli("goldens", "review", "--accept", second["id"], "--reference", "Ask us.")
    assert read("goldens.json")[-1]["history"] == HISTORY


@pytest.mark.models
def test_the_local_judge_reads_a_follow_up_with_its_history(folder):
    case = FOLLOW_UP | {
        "user_input": "And how much is that?",
        "retrieved_contexts": ["The Alder drill costs $80.", "The Birch saw costs $45."],
    }
    right, wrong = harness.score(
        [case | {"id": text, "response": f"It costs {text}."} for text in ("$45", "$80")]
    ).scores
    assert (right.passed, wrong.value("faithfulness")) == (True, 0)
    named = case | {"response": "The Birch saw costs $45."}
    with_history, alone = harness.score([named, named | {"id": "alone", "history": []}], name="named").scores
    assert with_history.value("answer_relevancy") > max(0.5, alone.value("answer_relevancy"))
