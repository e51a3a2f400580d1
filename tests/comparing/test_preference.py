import json
from pathlib import Path

import pytest

import harness
from harness.analysis import statistics
from tests.browser import TOKEN, pages, serving
from tests.doubles.server import Raw, completion
from tests.helpers import SHOP_CATALOG, read, write

APP = """
def answer(question, style="terse"):
    number = int(question.split()[1])
    if number == 0 or style == "terse":
        return "Yes."
    return "No, and here is a long reason why." if number == 1 else f"Yes. It ships in {number} days."
"""
COUNT = 12


def prefers_detail(request):
    data = json.loads(request["messages"][1]["content"])
    better = max(("first", "second"), key=lambda side: len(data[side]["answer"]))
    return completion(json.dumps({"reason": "The better answer says when.", "better": better}))


@pytest.fixture
def runs(folder, cli, server):
    write("app.py", APP)
    write("configs/default.yaml", {"suites": {"default": {"target": "app.py:answer", "metrics": ["rubric"]}}})
    write(
        "goldens.json",
        [{"id": f"g{n}", "user_input": f"Does {n} ship?", "must_include": ["yes"]} for n in range(COUNT)],
    )
    harness.run(name="terse", params={"style": "terse"}, repeats=2)
    harness.run(name="full", params={"style": "full"}, repeats=2)
    server.reply = prefers_detail
    return ("--prefer", "--judge", "llm", "--judge-model", "m", "--judge-base-url", server.url)


def test_the_better_answers_win_but_never_one_that_fails_and_nothing_is_asked_twice(runs, cli, server):
    assert cli("compare", "terse", "full", *runs, "--dry-run", "--json").json["calls"] == 2 * (COUNT - 2)
    assert not server.requests
    result = cli("compare", "terse", "full", *runs, "--criterion", "It says when.", "--json").json["preference"]
    assert [result[key] for key in ("wins", "losses", "ties", "verdict")] == [COUNT - 2, 1, 1, "better"]
    assert (result["win_rate"], result["length"]["win_rate_at_equal_length"]) == (10.5 / COUNT, None)
    assert all("It says when." in request["messages"][1]["content"] for request in server.requests)
    assert "is preferred" in cli("compare", "terse", "full", *runs, "--criterion", "It says when.").out
    assert len(server.requests) == 2 * (COUNT - 2)


def test_a_verdict_that_follows_the_order_is_a_tie(runs, cli, server):
    server.reply = lambda request: completion('{"reason": "It came first.", "better": "first"}')
    result = cli("compare", "terse", "full", *runs, "--json").json["preference"]
    assert [result[key] for key in ("wins", "losses", "ties", "verdict")] == [0, 1, COUNT - 1, "unclear"]


def test_pairs_that_the_judge_fails_on_count_against_a_win_and_are_asked_again(runs, cli, server):
    def flaky(request):
        return (
            Raw(400, {"error": "no"})
            if any(f"in {n} days" in str(request) for n in (2, 3, 4))
            else prefers_detail(request)
        )

    server.reply = flaky
    result = cli("compare", "terse", "full", *runs, "--json", status=3).json["preference"]
    assert (result["undecided"], result["verdict"]) == (6, "unclear")
    server.reply = prefers_detail
    assert cli("compare", "terse", "full", *runs, "--dry-run", "--json").json["calls"] == 6


def test_the_gate_and_a_sweep_use_the_preference(runs, cli):
    checks = cli("gate", "terse", "--baseline", "full", *runs, "--json", status=1).json["checks"]
    assert [check["name"] for check in checks if not check["passed"]] == ["preference"]
    swept = cli("sweep", "--param", "style=terse,full", "--metric", "preference", *runs[1:], "--json").json
    assert "full" in swept["recommended"]


def test_with_no_chat_judge_and_no_vote_there_is_no_preference(runs, cli):
    assert "takes a chat judge" in cli("compare", "terse", "full", "--prefer", status=2).err


@pytest.mark.browser
def test_blind_votes_overrule_the_judge_and_measure_it(runs, cli, folder):
    with serving(folder) as address, pages() as opened:
        page = opened(f"{address}/vote?runs=terse&runs=full&token={TOKEN}")
        for number in range(1, 4):
            page.get_by_text(f"{number} of {COUNT - 2}", exact=True).wait_for()
            assert "terse" not in page.locator("#item").inner_html()
            page.keyboard.press(str(page.locator(".answer").all_inner_texts().index("Yes.") + 1))
        page.get_by_text("You have voted on 3.").wait_for()
        page.get_by_text("Back to the comparison").click()
        page.get_by_text("People decided 6 pairs").wait_for()
    result = cli("compare", "terse", "full", *runs, "--json").json["preference"]
    assert (result["losses"], result["votes"]["also_judged"], result["votes"]["judge_agreed"]) == (4, 6, 0)
    assert all(row["by"] for row in read("votes.jsonl"))


def test_a_comparison_opens_with_its_verdict_and_a_comment_shows_only_what_is_new(runs, cli):
    verdict, _, differed, broke, *_ = cli("compare", "terse", "full").out.splitlines()
    assert verdict.startswith("full is not shown to be better or worse. 1 golden broke")
    assert ("params.style (was terse, now full)" in differed, broke.strip()) == (True, "Broke (1): g1")
    cli("gate", "full", "--baseline", "terse", status=1)
    comment = Path("phase2/full/gate.md").read_text(encoding="utf-8")
    assert "**Question:** Does 1 ship?\n- **Before:** Yes.\n- **Now:** No, and here" in comment
    cli("gate", "full", "--baseline", "full")
    assert "Does 1 ship?" not in Path("phase2/full/gate.md").read_text(encoding="utf-8")


def test_only_what_was_really_tested_is_corrected_for(runs, cli):
    won, still, barely = [0.94] * 9, [0.0] * 9, [1.0] * 3 + [0.0] * 6
    corrected, tested = statistics.corrected_p([won, won, barely, *[still] * 10])
    assert (tested, corrected[:3]) == (1, [2 / 2**9, 2 / 2**9, 0.25])
    assert list(
        cli("compare", "terse", "full", "--metric", "rubric", "--json").json["suites"]["default"]["metrics"]
    ) == ["rubric"]
    assert "has no metric 'rubrik'" in cli("compare", "terse", "full", "--metric", "rubrik", status=2).err


def test_a_threshold_of_one_on_a_rubric_is_refused_and_a_level_is_plain(runs, cli, server):
    rubric = {"text": "It is warm.", "levels": ["cold", "plain", "warm"]}
    graded = {"reasons": ["It is cold."], "quotes": [""], "grades": [1], "response": "answers"}
    server.reply = lambda request: completion(json.dumps(graded))
    for given, status, passes in (({"threshold": 1}, 2, None), ({"level": 1}, 0, True), ({"level": 2}, 0, False)):
        write("goldens.json", [{"user_input": "Does 0 ship?", "criteria": [rubric | given]}])
        printed = cli("run", "--name", "r", "--overwrite", "--metrics", "criteria", *runs[1:], status=status)
        assert "`level: 3`" in printed.err if status else harness.load("r").scores[0].passed is passes


def test_a_teams_own_retriever_is_told_where_ours_ranks_what_it_missed(shop):
    write("app.py", f"def answer(question, k=2):\n    return 'No idea.', [{SHOP_CATALOG[-1]['text']!r}]\n")
    (step, *_) = harness.run(target="app.py:answer").summary.advice
    assert "our `bm25` has" in step.text
    assert step.command.endswith("--param k=2,4,8")
