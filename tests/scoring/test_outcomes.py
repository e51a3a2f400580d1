"""A golden has one outcome, and saying less never improves it."""

import json
from itertools import count

import pytest

import harness
from harness.records import Golden
from harness.report import headline
from tests.doubles.server import completion, schema_of
from tests.helpers import FAKE_JUDGE, questions, write


def chat_judge(server):
    return {"judge": "llm", "judge_model": "m", "judge_base_url": server.url}


def conversations(number):
    turns = [{"user_input": f"Turn {n}?", "must_include": ["so"]} for n in range(10)]
    return [{"id": f"c{n}", "turns": turns} for n in range(number)]


def test_a_conversation_passes_only_if_all_of_its_turns_do(folder, cli):
    def played(name, last):
        def target(question, history):
            return last if "9" in question else "so"

        return harness.run(name=name, goldens=conversations(5), target=target, metrics="rubric")

    good, bad = played("good", "so"), played("bad", "no")
    figure = bad.summary.overall.metrics["pass_rate"]
    assert (figure.mean, figure.scored, headline.of(bad).counts) == (0, 5, {"failed": 5})
    assert not harness.gate(bad, set={"gate.thresholds": [{"min": 0.9}]}).passed
    assert harness.compare(good, bad).broke == [f"c{n}" for n in range(5)]
    assert cli("show", "bad", "c0").out.startswith("c0#10")


def test_with_repeats_a_golden_passes_always_sometimes_or_never(folder):
    def repeated(name, passes):
        rows = [
            golden | {"repeat": repeat, "response": "so" if repeat < times else "no"}
            for golden, times in zip(questions(4), passes, strict=True)
            for repeat in range(3)
        ]
        return harness.score(rows, name=name, metrics="rubric")

    before, after = repeated("before", [3, 3, 1, 0]), repeated("after", [3, 2, 3, 1])
    assert headline.of(before).result == "2 of 4 goldens passed in all 3 repeats, 1 in some, 1 in none."
    compared = harness.compare(before, after)
    assert (compared.fixed, compared.broke) == (["q2"], ["q1"])


def test_flips_that_were_not_compared_are_not_called_none(folder, cli):
    for name, response, threshold in (("a", "so", 1), ("b", "no", 0.5)):
        rows = [golden | {"response": response} for golden in questions(3)]
        harness.score(rows, name=name, metrics="rubric", set={"thresholds": {"rubric": threshold}})
    printed = cli("compare", "a", "b").out
    assert "Broke" not in printed and "fixed or broke is not known" in printed
    assert "could not be compared" in cli("gate", "b", "--baseline", "a", status=1).out


def test_an_unsure_failure_is_worded_as_a_doubt_and_counted_apart(folder, cli):
    class Doubting(harness.Metric):
        threshold = 1.0

        def score(self, case, findings):
            chance = float(case.response)
            return harness.Score.of(float(chance > 0.5), "As it seems.", p_pass=chance)

    def scored(name, chances):
        rows = [{"id": f"q{n}", "user_input": f"{n}?", "response": str(chance)} for n, chance in enumerate(chances)]
        return harness.score(rows, name=name, metrics=[Doubting])

    before, after = scored("before", [0.99] * 3), scored("after", [0.99, 0.4, 0.01])
    stored = map(json.loads, (after.folder / "scores.jsonl").read_text().splitlines())
    assert [row["unsure"] for row in stored] == [False, True, False]
    assert after.scores[1].reason.startswith("The judge is unsure")
    assert headline.of(after).result.endswith("2 failed. The judge is unsure of 1 of the failures.")
    assert harness.compare(before, after).unsure == ["q1"]
    assert "unsure of 1 of them: q1. Settle" in " ".join(
        cli("gate", "after", "--baseline", "before", status=1).out.split()
    )


def test_an_application_that_stops_citing_is_not_better(folder, server):
    def scored(name, responses):
        rows = [
            {"id": n, "user_input": f"{n}?", "response": text, "retrieved_contexts": ["It is so."]}
            for n, text in enumerate(responses)
        ]
        return harness.score(rows, name=name, metrics="citation_precision", **chat_judge(server))

    before, after = scored("before", ["It is so [1][2]."] * 30), scored("after", ["It is so [1]."] + ["It is so."] * 29)
    assert harness.compare(before, after).suites["default"].metrics["citation_precision"].verdict == "worse"
    checks = harness.gate(after, set={"gate.thresholds": [{"metric": "citation_precision", "min": 0.9}]}).checks
    assert not next(check for check in checks if check.name.startswith("citation")).passed


def test_a_decline_fails_under_criteria_alone(folder, server):
    server.reply = lambda _: completion('{"reasons": ["Yes."], "quotes": [""], "grades": [1], "response": "declines"}')
    rows = [{"user_input": "Why?", "response": "I don't know.", "expect": expect} for expect in ("answer", "abstain")]
    results = harness.score(rows, metrics="criteria", criterion="It is polite.", **chat_judge(server))
    assert [(row.passed, row.cause) for row in results.scores] == [(False, "wrong_abstention"), (True, None)]


def test_other_metric_options_are_not_compared(folder):
    rows = [golden | {"response": "So so.", "reference": "Not so."} for golden in questions(20)]
    for name, weight in (("a", 0.1), ("b", 0.9)):
        options = {"metric_options": {"answer_correctness": {"similarity_weight": weight}}}
        harness.score(rows, name=name, judge=FAKE_JUDGE, metrics="rubric,answer_correctness", set=options)
    suite = harness.compare("a", "b").suites["default"]
    assert "metric_options" in suite.refused["answer_correctness"] and "pass_rate" in suite.metrics


@pytest.mark.heavy
@pytest.mark.parametrize("metric", ["Toxicity", "Bias", "Hallucination", "Faithfulness"])
def test_an_empty_list_of_verdicts_is_no_score(folder, server, metric):
    server.reply = lambda request: (
        completion('{"verdicts": []}') if "verdicts" in schema_of(request)["properties"] else None
    )
    case = {"user_input": "Why?", "response": "It is so.", "retrieved_contexts": ["It is so."]}
    (row,) = harness.score([case], metrics=f"deepeval:{metric}", **chat_judge(server)).scores
    assert row.outcome == "error" and "`verdicts` is empty" in row.reason


def test_a_conversations_expectations_add_to_those_of_its_turns(folder):
    turns = [{"user_input": "One?"}, {"user_input": "Two?", "must_not_include": ["late"], "must_include": ["so"]}]
    golden, names = {"id": "c", "turns": turns, "must_not_include": ["secret"], "must_include": ["thus"]}, count()

    def passed(*replies):
        def target(question, history):
            return replies[bool(history)]

        results = harness.run(name=str(next(names)), goldens=[golden], target=target, metrics="rubric")
        return results.summary.overall.metrics["pass_rate"].mean

    assert passed("Hm.", "so, thus") == 1
    assert passed("Hm.", "so") == passed("Hm.", "so, thus, secret") == passed("A secret.", "so, thus") == 0


def test_a_golden_named_like_a_turn_is_refused(folder, cli):
    write("goldens.json", [*conversations(1), {"id": "c0#2", "user_input": "Other?", "must_include": ["so"]}])
    with pytest.raises(harness.HarnessError, match="c0#2 has the name of a turn of c0"):
        harness.run(target=lambda question: "so", metrics="rubric")
    assert "name of a turn" in cli("goldens", "check", status=1).out


def test_a_tool_message_does_not_empty_a_history():
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    history = [
        {"role": "user", "content": "Where is it?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Oslo"},
        {"role": "assistant", "content": [{"type": "text", "text": "In Oslo."}]},
    ]
    golden = Golden(id="g", user_input="Since when?", history=history)
    assert [message.content for message in golden.earlier_messages] == ["Where is it?", "In Oslo."]
    assert golden.to_json()["history"] == history


def test_criteria_of_one_name_are_both_scored_and_a_faulty_one_is_refused(folder, cli, server):
    named = [{"name": "tone", "text": "It is warm."}, {"name": "tone", "text": "It is plain."}]
    write("goldens.json", [{"id": "c", "turns": [{"user_input": "One?"}], "criteria": named}])
    (row,) = harness.run(target=lambda question: "So.", metrics="criteria", **chat_judge(server)).scores
    assert {"criterion:tone", "criterion:tone (2)"} <= set(row.scores)
    turns = [{"user_input": "One?", "criteria": [{"text": "It is short.", "treshold": 1}]}]
    write("goldens.json", [{"id": "c", "turns": turns}])
    assert "treshold" in cli("goldens", "check", status=2).err
