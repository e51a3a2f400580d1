import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from tests.helpers import FAKE_JUDGE, ROOT, questions, read, write

TRUE, INVENTED = "The saw costs $45.", "The saw flies."
JUDGE = f"""
from harness.runtime.plugins import load_object
from harness.judges.base import Answers, Finding
import pathlib
plain = load_object({FAKE_JUDGE!r}, pathlib.Path({str(ROOT)!r}))
class Judge:
    concurrency = 1
    async def answer(self, case):
        if case.response.startswith("Nein"):
            return Answers(findings=case.findings({{ask: Finding(unreadable="German.") for ask in case.asks}}))
        return await plain.answer(case)
judge = Judge()
def own(case):
    return None if case.model_extra.get("skip") else not case.model_extra.get("bad")
"""


def case(number, good=True, **fields):
    response = TRUE if good else f"{TRUE} {INVENTED}"
    asked = {"id": f"q{number}", "user_input": f"Question {number}?", "reference": TRUE}
    return asked | {"response": response, "retrieved_contexts": [TRUE]} | fields


def workspace(folder, floor=None, metric="pass_rate", **suite):
    write(folder / "own.py", JUDGE)
    gate = {"thresholds": [{"metric": metric, "min": floor}] if floor else []}
    write(folder / "configs/default.yaml", {"judge": {"name": "own.py:judge"}, "gate": gate, "suites": {"s": suite}})


def scored(folder, name, rows):
    return harness.score(write(folder / f"{name}.jsonl", rows), workspace=folder, name=name)


def test_dropping_the_contexts_of_invented_answers_fixes_nothing(folder, cli):
    workspace(folder)
    scored(folder, "old", [case(n, n < 10) for n in range(20)])
    new = scored(folder, "new", [case(0), *(case(n, False, retrieved_contexts=None) for n in range(1, 20))])
    rate = new.summary["suites"]["s"]["metrics"]["pass_rate"]
    assert (rate["mean"], rate["unchecked"]) == (0.05, 19)
    assert (new.scores[1].passed, new.scores[1].unchecked) == (None, ["faithfulness"])
    compared = cli("compare", "old", "new", "--json").json
    assert (compared["fixed"], compared["suites"]["s"]["metrics"]["pass_rate"]["verdict"]) == ([], "worse")
    assert "19 cases could not be checked" in cli("gate", "new", "--baseline", "old", "--junit", "j.xml", status=1).out
    assert "Not checked. faithfulness" in Path("j.xml").read_text()
    assert "unchecked" in cli("show", "new", "q1").out


def test_an_application_with_no_contexts_is_decided_without_them_and_says_so(folder, cli):
    workspace(folder, 0.5)
    write("c.jsonl", [case(n, False, retrieved_contexts=None) for n in range(4)])
    assert "faithfulness: not checked for any case" in cli("phase2", "c.jsonl", "--name", "r").out
    assert [row["passed"] for row in read("phase2/r/scores.jsonl")] == [True] * 4
    assert "faithfulness: null" in " ".join(cli("gate", "r", status=1).out.split())
    workspace(folder, 0.5, thresholds={"faithfulness": None})
    cli("phase2", "c.jsonl", "--name", "r", "--overwrite")
    cli("gate", "r")


def test_a_run_of_release_0_1_is_held_to_the_same_rule(folder, cli):
    workspace(folder, 0.9)
    scored(folder, "r", [case(0), *(case(n, False, retrieved_contexts=None) for n in range(1, 9))])
    rows = read("phase2/r/scores.jsonl")
    for row in rows:
        row.pop("unchecked", None)
        row["passed"] = True
        for score in row["scores"].values():
            if score.pop("unchecked", None):
                del score["details"]
                score.pop("threshold", None)
    write("phase2/r/scores.jsonl", rows)
    write("phase2/r/run.json", {key: value for key, value in read("phase2/r/run.json").items() if key != "case_count"})
    assert "8 cases could not be checked" in cli("gate", "r", status=1).out


@pytest.mark.models
def test_answers_that_the_judge_cannot_read_do_not_pass(folder, cli):
    german = "Die Säge kostet leider dreihundert Euro und wird nicht mehr geliefert."
    write("c.jsonl", [case(0), *(case(n, response=german) for n in range(1, 4))])
    assert cli("phase2", "c.jsonl", "--json").json["overall"]["metrics"]["pass_rate"]["mean"] == 0.25


@pytest.mark.parametrize(("returned", "status"), [("None", 1), ("harness.Score.not_applicable('No.')", 0)])
def test_a_metric_that_gives_none_does_not_clear_its_floor(folder, cli, returned, status):
    workspace(folder, 0.9, "mine", metrics=["mine.py:mine", "faithfulness"])
    write("mine.py", f"import harness\ndef mine(case):\n    return True if case.id == 'q0' else {returned}\n")
    scored(folder, "r", [case(n) for n in range(20)])
    cli("gate", "r", status=status)


@pytest.mark.parametrize("damaged", [["cases"], ["scores"], ["cases", "scores"]])
def test_a_run_that_lost_rows_is_refused(folder, cli, damaged):
    workspace(folder, 0.9)
    scored(folder, "r", [case(n, n < 5) for n in range(20)])
    for name in damaged:
        write(f"phase2/r/{name}.jsonl", read(f"phase2/r/{name}.jsonl")[:5])
    cli("gate", "r", status=2)


def test_a_phase_1_run_that_lost_rows_is_not_scored(shop, cli):
    cli("phase1", "--name", "r")
    write("phase1/r/cases.jsonl", read("phase1/r/cases.jsonl")[:1])
    assert "the run had 3 cases" in cli("phase2", "r", status=2).err


@pytest.mark.parametrize(
    "arguments",
    [
        ("gate", "r", "--baseline", ""),
        ("gate", ""),
        ("gate", "r", "--config", ""),
        ("run", "--tag", ""),
        ("phase2", " "),
    ],
)
def test_an_empty_value_is_an_error(shop, cli, arguments):
    cli("run", "--name", "r")
    assert "empty" in cli(*arguments, status=2).err


def test_two_metrics_of_one_name_are_refused_and_repeated_flags_add_up(folder, cli):
    for name in "ab":
        write(f"{name}.py", f"def check(case):\n    return True\n{name} = check\n")
    write("c.jsonl", [case(0)])
    assert "have one name" in cli("phase2", "c.jsonl", "--metrics", "a.py:check,b.py:check", status=2).err
    summary = cli("phase2", "c.jsonl", "--metrics", "a.py:a", "--metrics", "b.py:b", "--json").json
    assert list(summary["suites"]["default"]["metrics"]) == ["pass_rate", "a", "b"]


@pytest.mark.parametrize("varied", [f"judge.name={FAKE_JUDGE},local", "thresholds.faithfulness=0.1,0.9"])
def test_a_sweep_cannot_choose_its_own_yardstick(shop, cli, varied):
    assert "most lenient" in cli("sweep", "--set", varied, status=2).err
    assert not (shop / "phase1").exists()


@pytest.mark.parametrize(
    ("fact", "cause"), [("gold plated", "not_in_catalog"), ("9 rungs", "not_retrieved"), ("2 kg", "ignored")]
)
def test_a_fact_is_ignored_only_if_it_was_retrieved(shop, cli, fact, cause):
    write(
        "goldens.json", questions(1, user_input="The Alder drill costs what?", must_include=[], expected_facts=[fact])
    )
    cli("run", "--name", "r", "--top-k", 1)
    assert read("phase2/r/scores.jsonl")[0]["cause"] == cause


LOSSES = {
    "nothing": lambda row: row,
    "contexts": lambda row: row | {"retrieved_contexts": None},
    "response": lambda row: row | {"response": None},
    "score": lambda row: row | {"skip": True},
    "readability": lambda row: row | {"response": "Nein. " + row["response"]},
    "row": lambda row: None,
}
GOLDEN = st.tuples(st.booleans(), st.sampled_from(["good", "good", "invents", "bad"]), st.booleans())


@settings(max_examples=30)
@given(
    st.lists(GOLDEN, min_size=8, max_size=16),
    st.sampled_from(list(LOSSES)),
    st.sampled_from([None, 0.5, 0.9]),
    st.booleans(),
)
def test_taking_something_away_never_makes_a_run_pass_or_look_better(goldens, loss, floor, from_all):
    folder = Path(tempfile.mkdtemp())
    workspace(folder, floor, metrics=["faithfulness", "answer_completeness", "own.py:own"], thresholds={"own": 1})
    rows = [case(n, kind != "invents", bad=kind == "bad") for n, (_, kind, _) in enumerate(goldens)]
    # Each failing case loses it, which is what would flatter a run most, and so do some of the others.
    hit = [from_all or kind != "good" or also for _, kind, also in goldens]
    left = [kept for row, lose in zip(rows, hit, strict=True) if (kept := LOSSES[loss](row) if lose else row)]
    scored(folder, "base", [case(n, good) for n, (good, _, _) in enumerate(goldens)])

    def outcome(name, cases):
        rate = scored(folder, name, cases).summary["overall"]["metrics"]["pass_rate"]["mean"] or 0
        try:
            compared = harness.compare("base", name, workspace=folder)
        except harness.HarnessError:
            compared = {"fixed": [], "suites": {"s": {"metrics": {}}}}
        better = {name for name, item in compared["suites"]["s"]["metrics"].items() if item["verdict"] == "better"}
        return harness.gate(name, "base", workspace=folder).passed, set(compared["fixed"]), better, rate

    whole = outcome("whole", rows)
    less = outcome("less", left) if left else whole
    shutil.rmtree(folder)
    assert less[0] <= whole[0], json.dumps(left)
    assert less[1] <= whole[1]
    assert less[2] <= whole[2]
    # With no contexts or responses at all, the run says what it waived; with fewer rows, it is another set's rate.
    assert less[3] <= whole[3] or loss == "row" or (loss in ("contexts", "response") and all(hit))
