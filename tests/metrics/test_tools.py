"""Tool calls along the whole path, and recorded conversations turn by turn."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

import harness
from harness.formats.importing.goldens import read_goldens
from harness.report.cases import CaseViews
from tests.helpers import FAKE_JUDGE, read, write

ASKED, TOLD, ARGUMENTS = "Where is order 7?", "Order 7 is in Oslo.", {"number": 7, "full": True}
GOLDEN = {"id": "g", "user_input": ASKED, "expected_tools": [{"name": "find_order", "arguments": {"number": 7.0}}]}
USER, REPLY = {"role": "user", "content": ASKED}, {"role": "assistant", "content": TOLD}
FUNCTION = {"name": "find_order", "arguments": json.dumps(ARGUMENTS)}
SHAPES = {
    "openai": [
        USER,
        {"role": "assistant", "content": None, "tool_calls": [{"id": "a", "type": "function", "function": FUNCTION}]},
        {"role": "tool", "tool_call_id": "a", "content": TOLD},
        REPLY,
    ],
    "responses": [
        USER,
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "a"} | FUNCTION,
        {"type": "function_call_output", "call_id": "a", "output": TOLD},
        {"role": "assistant", "content": [{"type": "output_text", "text": TOLD}]},
    ],
    "anthropic": [
        USER,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "find_order", "input": ARGUMENTS}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": TOLD}]}],
        },
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": TOLD}]},
    ],
    "ragas": [
        {"type": "human", "content": ASKED},
        {"type": "ai", "content": "", "tool_calls": [{"name": "find_order", "args": ARGUMENTS}]},
        {"type": "tool", "content": TOLD},
        {"type": "ai", "content": TOLD},
    ],
    "langchain": [
        HumanMessage(ASKED),
        AIMessage("", tool_calls=[{"id": "a", "name": "find_order", "args": ARGUMENTS}]),
        ToolMessage(TOLD, tool_call_id="a"),
        AIMessage(TOLD),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_target_and_a_file_give_the_same_exchange(folder, shape):
    ran = harness.run(goldens=[GOLDEN], target=lambda question: {"messages": SHAPES[shape]}, judge=FAKE_JUDGE)
    recorded = harness.score(
        [{"messages": SHAPES[shape], "expected_tools": GOLDEN["expected_tools"]}], judge=FAKE_JUDGE
    )
    for results in (ran, recorded, harness.load(ran.name)):
        ((case, scores),) = results.rows
        assert (case.response, case.to_json()["tool_calls"]) == (
            TOLD,
            [{"name": "find_order", "arguments": ARGUMENTS, "result": TOLD}],
        )
        assert (scores.passed, scores.value("tool_recall"), scores.value("faithfulness")) == (True, 1, 1)


def scored(calls, **golden):
    case = GOLDEN | golden | {"response": "So.", "tool_calls": calls}
    return harness.score([case], name="r", overwrite=True, metrics="tool_recall,tool_precision,tool_limits")


def test_a_wrong_argument_is_named_and_marked(folder):
    results = scored(["search", {"name": "find_order", "arguments": {"number": 8}}])
    (scores,) = results.scores
    assert scores.cause == "wrong_tool" and "called with number=8, and number=7.0 was expected" in scores.reason
    assert [step["wrong"] for step in CaseViews([results]).whole()["cases"][0]["steps"]] == [None, ["number"]]


def test_each_expected_call_needs_a_call_of_its_own(folder):
    calls = [{"name": "find_order", "arguments": {"number": number}} for number in (7, 8)]
    assert scored(calls, expected_tools=["find_order", calls[0]]).scores[0].value("tool_recall") == 1
    assert scored(calls[:1], expected_tools=["find_order", calls[0]]).scores[0].value("tool_recall") == 0.5


@pytest.mark.parametrize(
    ("limits", "value"),
    [
        ({"forbidden_tools": ["find_*"]}, 1),
        ({"forbidden_tools": ["*"]}, 0),
        ({"max_tool_calls": 1}, 0),
        ({"max_tool_calls": 2}, 1),
    ],
)
def test_limits_allow_what_is_expected(folder, limits, value):
    (scores,) = scored([{"name": "find_order", "arguments": ARGUMENTS}, "refund"], **limits).scores
    assert (scores.value("tool_limits"), scores.value("tool_precision")) == (value, 0.5)


def test_calls_that_are_not_known_pass_nothing(folder):
    assert (scored(None).scores[0].outcome, scored([]).scores[0].outcome) == ("unchecked", "failed")


def test_a_conversations_calls_may_come_in_any_turn(folder):
    def agent(question, history):
        return {"response": "So.", "tool_calls": [] if history else [{"name": "find_order", "args": ARGUMENTS}]}

    golden = GOLDEN | {"turns": [{"user_input": ASKED}, {"user_input": "Sure?"}]}
    for limit, rate in ((1, 1), (0, 0)):
        results = harness.run(
            goldens=[golden | {"max_tool_calls": limit}], target=agent, metrics="tool_recall,tool_limits"
        )
        assert results.summary.overall.metrics["pass_rate"].mean == rate


@pytest.mark.parametrize(
    ("file", "kind"), [("g.csv", None), ("g.xlsx", None), ("g.json", "deepeval"), ("g.jsonl", "ragas")]
)
def test_tool_expectations_survive_an_export(folder, cli, file, kind):
    write("goldens.json", [GOLDEN | {"forbidden_tools": ["refund*"], "max_tool_calls": 3}])
    cli("goldens", "export", file, *(["--format", kind] if kind else []))
    assert read_goldens(file)[0].tool_expectations == read_goldens("goldens.json")[0].tool_expectations


@pytest.mark.models
def test_a_mined_trace_brings_its_calls_masked_to_the_reviewer(folder, cli):
    call = {
        "name": "find_order",
        "arguments": {"number": 7, "email": "ann@shop.example"},
        "result": "For ann@shop.example.",
    }
    cli(
        "goldens",
        "mine",
        write("log.jsonl", [{"question": ASKED, "answer": "No.", "thumbs_down": True, "tool_calls": [call]}]),
    )
    (candidate,) = read("review.jsonl")
    assert "ann@" not in json.dumps(candidate)
    cli("goldens", "review", "--accept", candidate["id"], "--tool", "made", "--judge", FAKE_JUDGE)
    (golden,) = read("goldens.json")
    assert (
        golden["expected_tools"] == [{"name": "find_order", "arguments": {"number": 7}}] and "tool_calls" not in golden
    )


def chat(*pairs):
    messages = []
    for asked, replies, contexts in pairs:
        messages.append({"role": "user", "content": asked})
        messages += [{"role": "assistant", "content": text, "retrieval_context": contexts} for text in replies]
    return {"id": "c", "messages": messages}


def test_a_recorded_conversation_is_scored_turn_by_turn(folder):
    facts = ["The saw costs $45. The saw cuts oak."]
    later = ("And oak?", ["The saw cuts oak.", "The saw costs $45."], None)
    for first, outcomes in (("The saw costs $45.", [True, True]), ("The saw costs $9.", [False, True])):
        results = harness.score([chat(("Price?", [first], facts), later)], judge=FAKE_JUDGE, metrics="faithfulness")
        assert [(row.id, row.passed) for row in results.scores] == list(zip(["c#1", "c#2"], outcomes, strict=True))


def test_a_long_conversation_takes_room_in_step_with_its_turns(folder):
    def size(turns):
        pairs = [(f"What of item{n}?", [f"Item{n} costs ${n}."], [f"Item{n} costs ${n}."]) for n in range(turns)]
        results = harness.score(
            [chat(*pairs, ("And the third?", ["Item2 costs $2."], None))], name=str(turns), judge=FAKE_JUDGE
        )
        assert results.summary.overall.metrics["pass_rate"].mean == 1
        return sum(path.stat().st_size for path in results.folder.iterdir())

    assert size(200) < 12 * size(20)


def test_an_application_gets_all_of_a_long_conversation(folder):
    golden = {"id": "c", "turns": [{"user_input": f"Turn {n}?", "must_include": ["so"]} for n in range(12)]}
    for _ in range(2):
        results = harness.run(
            name="r", goldens=[golden], target=lambda question, history: f"so {len(history)}", metrics="rubric"
        )
        (results.folder / "summary.json").unlink()  # as if it had been stopped
    assert (results.cases[-1].response, len(results.cases[-1].history)) == ("so 22", 14)
