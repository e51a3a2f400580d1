import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import harness
from tests.helpers import FAKE_JUDGE, SHOP_GOLDENS, SHY_APP, questions, read, replace, scored_file, write


@pytest.fixture
def runs(folder, cli):
    return lambda name, outcomes, *flags, **fields: scored_file(name, outcomes, *flags, cli=cli, **fields)


def test_one_more_of_fourteen_is_unclear_and_says_what_could_be_seen(runs, cli):
    runs("a", [1] * 12 + [0, 0])
    runs("b", [1] * 13 + [0])
    result = cli("compare", "a", "b", "--json").json
    figure = result["suites"]["default"]["metrics"]["pass_rate"]
    assert (figure["verdict"], figure["delta"], result["fixed"], result["broke"]) == (
        "unclear",
        pytest.approx(1 / 14),
        ["q12"],
        [],
    )
    assert figure["low"] < 0 < figure["delta"] < figure["detectable"]
    assert "14 goldens can detect" in cli("compare", "a", "b").out


def test_a_real_regression_is_worse_and_names_its_tag(runs, cli):
    runs("a", [1] * 30, tags=["t"])
    runs("b", [1] * 18 + [0] * 12, tags=["t"])
    result = cli("compare", "a", "b", "--json").json
    assert result["suites"]["default"]["metrics"]["pass_rate"]["verdict"] == "worse"
    assert [(tag["tag"], tag["verdict"]) for tag in result["regressed_tags"]] == [("t", "worse")]
    runs("c", [1] * 20 + [0] * 10, tags=["t"])
    alone = result["suites"]["default"]["metrics"]["rubric"]["p"]
    for other, tests in (("c", 2), ("a", 1)):  # a run that cannot differ is no test
        several = cli("compare", "a", "b", other, "--json").json["comparisons"][0]
        assert several["suites"]["default"]["metrics"]["rubric"]["p"] == tests * alone


def test_repeats_never_narrow_an_interval(shop, cli):
    once, often = (
        cli("run", "--repeats", count, "--json").json["suites"]["shop"]["metrics"]["pass_rate"] for count in (1, 5)
    )
    assert (often["low"], often["scored"]) == (once["low"], 15)


def test_only_unchanged_goldens_are_compared(shop, cli):
    cli("run", "--name", "a")
    write("goldens.json", [SHOP_GOLDENS[0] | {"tags": ["retagged"]}, SHOP_GOLDENS[1] | {"reference": "Free."}])
    cli("run", "--name", "b")
    result = cli("compare", "a", "b", "--json").json
    assert (result["goldens"], result["broke"]) == (
        {"compared": 1, "changed": ["saw"], "removed": ["ladder"], "added": []},
        [],
    )
    assert "golden sets differ" in cli("compare", "a", "b").out
    assert [run["goldens_changed"] for run in cli("history", "--json").json["runs"]] == [False, True]
    assert "golden set changed" in cli("history").out


def test_metrics_from_different_judges_are_not_compared(shop, cli):
    cli("run", "--name", "a")
    write("other.py", "from tests.doubles.fakes import judge\n")
    cli("phase2", "a", "--name", "b", "--judge", "other.py:judge")
    suite = cli("compare", "a", "b", "--json").json["suites"]["shop"]
    assert set(suite["metrics"]) == {"retrieval_hit", "retrieval_recall", "mrr", "ndcg"}
    assert "different judges" in suite["refused"]["pass_rate"]
    assert "different judges" in cli("gate", "b", "--baseline", "a", status=1).out
    cli("phase2", "a", "--name", "c", "--judge", FAKE_JUDGE, "--metrics", "faithfulness")
    assert "different judges" in cli("compare", "b", "c", status=2).err


def failed(cli, *arguments):
    printed = cli("gate", *arguments, "--json", status=None)
    names = [check["name"] for check in printed.json["checks"] if not check["passed"]]
    assert printed.status == bool(names)
    return names


@pytest.mark.parametrize(
    ("threshold", "names"),
    [
        ("{min: 0.75}", []),
        ("{min: 0.8}", ["pass_rate, overall"]),
        ("{metric: rubric, min: 0.8, suite: default}", ["rubric, suite default"]),
        ("{min: 0.8, tag: t}", ["pass_rate, tag t"]),
        ("{min: 0, tag: absent}", ["pass_rate, tag absent"]),
    ],
)
def test_the_gate_holds_means_to_thresholds(runs, cli, threshold, names):
    runs("a", [1, 1, 1, 0], tags=["t"])
    assert failed(cli, "a", "--set", f"gate.thresholds=[{threshold}]") == names


def test_the_gate_against_a_baseline(runs, cli):
    for name, outcomes in {
        "base": [1] * 20,
        "one": [1] * 19 + [0],
        "three": [1] * 17 + [0] * 3,
        "many": [1] * 10 + [0] * 10,
        "few": [1] * 5,
    }.items():
        runs(name, outcomes)
    runs("critical", [1] * 19 + [0], tags=["critical"])
    two = "--set", "gate.max_broke=2"
    assert failed(cli, "one", "--baseline", "base", *two) == []
    assert failed(cli, "three", "--baseline", "base", *two) == ["broken goldens"]
    assert failed(cli, "many", "--baseline", "base", "--set", "gate.max_broke=null") == ["no regression, suite default"]
    assert failed(cli, "critical", "--baseline", "base", *two) == ["critical goldens"]
    runs("lacking", [1] * 19, tags=["critical"])
    assert failed(cli, "lacking", "--baseline", "critical") == []
    runs("all", [1] * 20, tags=["critical"])
    assert failed(cli, "lacking", "--baseline", "all", *two) == ["critical goldens"]
    assert failed(cli, "few", "--baseline", "base") == ["enough goldens compared"]


def test_the_gate_fails_on_errors_and_on_too_few_scores_and_writes_for_ci(folder, cli, monkeypatch):
    rows = [row | {"response": "so"} for row in questions(3)]
    rows[1] |= {"response": "no \x1b[0m <b>|</b>", "must_include": ["<i>|"]}
    rows[2] |= {"response": None, "error": "boom"}
    cli("phase2", write("a.jsonl", rows), "--metrics", "rubric", status=3)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step.md")
    assert failed(cli, "a", "--junit", "out/j.xml") == ["errors", "enough cases", "every golden passes"]
    root = ElementTree.parse("out/j.xml").getroot()
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("6", "4", "1")
    assert "&lt;i&gt;\\|" in Path("step.md").read_text()
    assert failed(cli, "a", "--set", "gate.max_errors=1") == ["every golden passes"]
    cli("phase2", write("b.jsonl", rows[:1]), "--metrics", "mrr")
    assert failed(cli, "b") == ["enough cases"]


def test_an_old_run_is_scored_against_corrected_references_and_run_again_from_its_config(shop, cli):
    replace("goldens.json", '"reference": "The Birch saw costs $45."', '"reference": "It costs $4."')
    cli("run", "--name", "old", "--top-k", 1)
    write("goldens.json", SHOP_GOLDENS)
    summary = cli("phase2", "old", "--goldens", "goldens.json", "--json").json
    assert (summary["name"], summary["overall"]["metrics"]["pass_rate"]["mean"]) == ("old-rescored", 1)
    assert [row["passed"] for row in read("phase2/old/scores.jsonl")] == [True, False, True]
    Path("configs/default.yaml").unlink()
    cli("run", "--name", "again", "--config", "old")
    assert [len(case["retrieved_contexts"]) for case in read("phase1/again/cases.jsonl")] == [1] * 3


def test_without_answers_a_golden_breaks_when_it_loses_its_evidence(shop, cli):
    write("goldens.json", [golden | {"tags": ["critical"]} for golden in SHOP_GOLDENS])
    cli("run", "--name", "full")
    cli("run", "--name", "a", "--retrieval-only")
    replace("catalog/entries.json", "The Birch saw costs $45. ", "")
    assert "evidence missed" in cli("run", "--name", "b", "--retrieval-only", "--full").out
    assert cli("compare", "a", "b", "--json").json["broke"] == ["saw"]
    assert failed(cli, "b", "--baseline", "a") == ["broken goldens", "critical goldens"]
    assert failed(cli, "a", "--baseline", "full") == ["no regression, suite shop", "broken goldens"]


def test_scores_of_earlier_responses_never_pass_for_the_new_ones(shop, cli):
    write("app.py", "def answer(question):\n    return 'Who knows.'\n")
    cli("run", "--name", "r")
    cli("phase1", "--name", "r", "--overwrite")
    cli("gate", "r")
    cli("phase1", "--name", "r", "--overwrite", "--target", "app.py:answer")
    assert "harness phase2 r" in cli("gate", "r", status=2).err
    assert "harness phase2 r" in cli("compare", "r", "r", status=2).err
    assert cli("show", "r", "saw", "--json").json["response"] == "Who knows."
    cli("phase2", "r")
    assert failed(cli, "r") == ["every golden passes"]


def test_the_gate_keeps_the_demands_that_a_run_was_made_with(runs, cli, monkeypatch):
    strict = {"gate": {"thresholds": [{"min": 0.9}]}}
    runs("flag", [1, 0], "--set", "gate.thresholds=[{min: 0.9}]")
    runs("gone", [1, 0], "--config", write("strict.yaml", strict))
    Path("strict.yaml").unlink()
    write("configs/default.yaml", strict)
    runs("away", [1, 0])
    write("configs/default.yaml", {"gate": {"thresholds": [{"min": 0.5}]}})
    shutil.copytree("phase2/away", "artifacts/kept/away")
    assert failed(cli, "artifacts/kept/away") == []
    assert failed(cli, "flag") == failed(cli, "gone") == ["pass_rate, overall"]
    assert failed(cli, "away") == failed(cli, "gone", "--config", "configs/default.yaml") == []
    assert failed(cli, "flag", "--set", "gate.thresholds=[]") == ["every golden passes"]
    monkeypatch.chdir(write("other/configs/default.yaml", {"seed": 1}).parents[1])
    assert failed(cli, "../phase2/away") == ["pass_rate, overall"]
    assert not harness.gate(harness.load("flag", "..")).passed


def test_declining_the_hard_questions_does_not_meet_a_threshold(shop, cli):
    cli("run", "--name", "r", "--target", f"{write('app.py', SHY_APP)}:shy")
    printed = cli("gate", "r", "--set", "gate.thresholds=[{metric: faithfulness, min: 0.9}]", status=1)
    assert "2 more declined" in " ".join(printed.out.split())


def test_a_baseline_that_crashed_vouches_for_nothing(runs, cli):
    cli("phase2", write("base.jsonl", questions(5, error="boom")), "--metrics", "rubric", status=3)
    runs("new", [0] * 5)
    assert failed(cli, "new", "--baseline", "base") == ["enough goldens compared"]
