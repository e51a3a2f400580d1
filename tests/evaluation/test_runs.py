import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import harness
from tests.helpers import FIXTURES, ROOT, SHOP_CONFIG, SHOP_GOLDENS, questions, read, replace, scored_file, write


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({"goldens.json": "[{"}, (), "goldens.json, line 1: not valid JSON"),
        ({"goldens.json": [*SHOP_GOLDENS, SHOP_GOLDENS[1] | {"id": "drill"}]}, (), "duplicate id 'drill'"),
        ({"goldens.json": [SHOP_GOLDENS[0] | {"suite": "shpo"}]}, (), "Did you mean 'shop'"),
        ({"catalog/entries.json": []}, (), "is empty"),
        ({"configs/default.yaml": SHOP_CONFIG | {"repeat": 2}}, (), "unknown key 'repeat'. Did you mean 'repeats'?"),
        ({"configs/default.yaml": "seed: 1\nseed: 2\n"}, (), "line 2: 'seed' is given twice"),
        ({"configs/default.yaml": "extends: default.yaml\n"}, (), "extends itself"),
        ({}, ("--metrics", "faithfullness"), "Did you mean 'faithfulness'"),
        ({}, ("--set", "thresholds.faith=1"), "unknown metric 'faith'"),
        ({}, ("--set", "topk=1"), "Did you mean 'top_k'"),
        ({}, ("--set", "prompt_text=Ask {questoin}"), "unknown slot"),
        ({}, ("--top-k", 0), "top_k: Input should be greater than or equal to 1"),
        pytest.param({"empty/config.json": "{}"}, ("--model", "./empty"), "cannot be loaded", marks=pytest.mark.heavy),
        ({}, ("--judge", "llm"), "needs --judge-model"),
        ({}, ("--tag", "prise"), "Did you mean 'price'"),
        ({}, ("--name", "../outside"), "cannot name a run"),
        ({}, ("--name", ".."), "cannot name a run"),
    ],
)
def test_bad_input_gives_one_message_and_changes_nothing(shop, cli, files, flags, message):
    for name, content in files.items():
        write(name, content)
    printed = cli("run", *flags, status=2)
    assert message in printed.err
    assert ([line[:6] for line in printed.err.splitlines()].count("Error:"), printed.out) == (1, "")
    assert not (shop / "phase1").exists()
    assert list(shop.parent.iterdir()) == [shop]


def test_a_golden_id_is_never_a_path(shop, cli):
    write("goldens.json", [SHOP_GOLDENS[0] | {"id": "../../[bold]x"}])
    cli("run", "--name", "r")
    assert "../../[bold]x" in cli("show", "r", "../../[bold]x").out
    assert list(shop.parent.iterdir()) == [shop]


def test_a_changed_setting_is_named_and_refused_unless_overwritten(shop, cli):
    cli("run", "--name", "r")
    assert "is finished" in cli("run", "--name", "r", "--set", "requests.concurrency=1", status=2).err
    assert "suites.shop.top_k (was 2, now 1)" in cli("run", "--name", "r", "--top-k", 1, status=2).err
    assert "saw is not selected" in cli("run", "--name", "r", "--limit", 1, status=2).err
    assert "thresholds" in cli("phase2", "r", "--name", "r", "--set", "thresholds.mrr=1", status=2).err
    replace("catalog/entries.json", "oak", "elm")
    assert "catalog" in cli("run", "--name", "r", status=2).err
    cli("run", "--name", "r", "--top-k", 1, "--overwrite")
    assert len(read("phase2/r/cases.jsonl")[0]["retrieved_contexts"]) == 1


def test_phase_2_takes_the_latest_runs_name_with_a_suffix_for_another_way(shop, cli, server):
    cli("phase1", "--name", "z")
    cli("phase1", "--name", "a")
    llm = "--judge", "llm", "--judge-model", "m", "--judge-base-url", server.url, "--metrics", "faithfulness"
    assert [cli("phase2", *flags, "--json").json["name"] for flags in ((), (), llm, llm)] == [
        "a",
        "a",
        "a-llm",
        "a-llm",
    ]


def test_a_retrieval_only_run_needs_no_judge(shop, cli):
    cli("phase1", "--retrieval-only")
    summary = cli("phase2", "--judge", "absent.py:judge", "--json").json
    assert summary["suites"]["shop"]["metrics"]["retrieval_hit"] == pytest.approx(
        {"mean": 1, "low": 0.4385, "high": 1, "scored": 3, "errors": 0, "total": 3}, abs=1e-4
    )


def test_a_newer_format_is_refused_by_name(shop, cli):
    cli("run", "--name", "r")
    replace("phase2/r/run.json", '"format": 1', '"format": 2')
    assert "format 2" in cli("show", "r", "saw", status=2).err


def test_a_workspace_of_format_1_opens_whole(folder, cli):
    shutil.copytree(FIXTURES / "workspace-0.1", folder, dirs_exist_ok=True)
    results = harness.load("kept")
    assert [case.to_json() for case in results.cases] == read("phase1/kept/cases.jsonl")
    assert [scores.to_json() for scores in results.scores] == read("phase2/kept/scores.jsonl")
    assert cli("goldens", "list", "--json").json == read("goldens.json")
    assert cli("goldens", "review", "--list", "--json").json["candidates"] == read("review.jsonl")
    for command in (
        ("goldens", "check", "--strict"),
        ("gate", "kept", "--baseline", "kept"),
        ("report", "kept"),
        ("history",),
    ):
        cli(*command)
    # Its settings still read as the same, so it resumes without calling the application.
    write("phase1/kept/run.json", read("phase1/kept/run.json") | {"complete": False})
    write("app.py", "def answer(question):\n    raise AssertionError\n")
    cli("phase1", "--name", "kept", "--target", "app.py:answer")


def test_the_committed_baseline_is_a_run_of_todays_core_goldens(monkeypatch):
    monkeypatch.chdir(ROOT)
    baseline = harness.load("baseline")
    core = [harness.Golden(**golden) for golden in read("goldens.json") if "core" in golden["tags"]]
    assert [case.content_hash() for case in baseline.cases] == [golden.content_hash() for golden in core]
    assert baseline.errors == 0


def test_a_file_of_responses_is_matched_to_goldens_and_gaps_fail_the_gate(folder, cli):
    write("g.json", [*questions(4), {"user_input": "Held?", "must_include": ["so"], "split": "holdout"}])
    rows = [{"id": "q1", "input": "Question 0?", "response": "no"}, {"input": "Held?", "response": "so"}]
    printed = cli("phase2", write("c.jsonl", rows), "--goldens", "g.json", "--metrics", "rubric")
    assert "no case for 3 golden(s)" in printed.err
    assert [(row["id"], row["passed"]) for row in read("phase2/c/scores.jsonl")] == [("q0", False)]
    assert "1 of 4 cases were scored" in cli("gate", "c", status=1).out


def test_a_file_that_was_written_again_does_not_replace_its_earlier_scores(folder, cli):
    scored_file("out", [1], cli=cli)
    scored_file("out", [0], cli=cli)
    assert [read(f"phase2/{name}/scores.jsonl")[0]["passed"] for name in ("out", "out-again")] == [True, False]


def test_run_refuses_other_scoring_before_it_answers_anything_and_says_when_it_resumes(shop, cli):
    cli("run", "--name", "r", "--limit", 1)
    Path("phase2/r/summary.json").unlink()  # as if it had been stopped
    assert "metrics" in cli("run", "--name", "r", "--metrics", "mrr", status=2).err
    assert "its 1 finished case(s) are kept" in cli("run", "--name", "r").err


def test_a_reasoning_models_thoughts_are_kept_and_not_scored(folder, cli):
    responses = ["<think>Maybe so.</think>No.", "<think>Never.</think> So.", "<think>It is so, or"]
    rows = [
        row | {"response": text} for row, text in zip(questions(3, must_not_include=["never"]), responses, strict=True)
    ]
    cli("phase2", write("c.jsonl", rows), "--metrics", "rubric")
    assert [row["passed"] for row in read("phase2/c/scores.jsonl")] == [False, True, False]
    assert [row["response"] for row in read("phase2/c/cases.jsonl")] == responses


def test_repeating_a_finished_command_keeps_what_the_judge_cost(shop, cli, server):
    cli("phase1", "--name", "r")
    flags = "phase2", "r", "--judge", "llm", "--judge-model", "m", "--judge-base-url", server.url, "--json"
    first, second = (cli(*flags, "--metrics", "faithfulness").json["judge_usage"] for _ in range(2))
    assert first["input_tokens"] == second["input_tokens"] == 100 * len(server.requests)


def test_the_scorecard_fits_a_screen_and_history_folds_a_sweep(shop, cli):
    write("app.py", "def answer(question):\n    return '', ['Nothing.']\n")
    brief = cli("run", "--name", "r", "--target", "app.py:answer").out
    assert len(brief.splitlines()) <= 24
    assert all(part in brief for part in ("0 of 3 goldens passed", "Main cause", "Next", "report.html"))
    assert "context_precision" in cli("phase2", "r", "--full").out and "context_precision" not in brief
    cli("sweep", "--name", "grid", "--retrieval-only", "--top-k", "1,2,3")
    assert [cli("history", *flags).out.count("grid-hybrid") for flags in ([], ["--full"])] == [1, 3]
    assert cli("--version").out.startswith("golden-harness 0.")


def test_what_will_be_downloaded_is_said_first(shop, cli, monkeypatch):
    def snapshot(name, dry_run=False, **options):
        if not dry_run:
            raise OSError("no connection")
        return [SimpleNamespace(file_size=5e6, will_download=True)]

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot)
    printed = cli("run", "--model", "some/generator", "--set", "embedding.model=some/embedder", status=2).err
    assert printed.startswith("Downloading 10 MB") and "some/generator (5 MB)" in printed


def test_the_scorecards_example_is_from_the_suite_of_the_main_cause(folder, cli):
    rows = [row | {"suite": suite, "response": "no"} for row, suite in zip(questions(3), ("a", "b", "b"), strict=True)]
    write("configs/default.yaml", "suites:\n  a: {}\n  b: {}\n")
    brief = cli("phase2", write("c.jsonl", rows), "--metrics", "rubric").out
    assert "in 2 cases of b" in brief and f"harness show c {rows[1]['id']}" in brief
