"""Each fixture was written by the code of that release, and must open whole in every later one."""

import shutil

import jsonschema
import pytest

import harness
from harness.monitoring.reports import stored_report
from harness.storage.workspace import Workspace
from tests.helpers import FIXTURES, ROOT, read, replace


def opened(version, folder):
    shutil.copytree(FIXTURES / f"workspace-{version}", folder, dirs_exist_ok=True)


def test_a_run_of_0_1_keeps_its_scores(folder, cli):
    opened("0.1", folder)
    stored = read("phase2/kept/scores.jsonl")
    assert [row.passed for row in harness.load("kept").scores] == [row["passed"] for row in stored]
    assert cli("phase2", "kept", "--json").json["name"] == "kept"
    assert [row["scores"] for row in read("phase2/kept/scores.jsonl")] == [row["scores"] for row in stored]
    assert len(cli("goldens", "review", "--list", "--json").json["candidates"]) == len(read("review.jsonl"))


def test_a_workspace_of_0_2_keeps_its_labels_and_its_odd_fields(folder, cli):
    opened("0.2", folder)
    stored = read("phase2/first/labels.jsonl")
    outcomes = {"price": True, "weight": False, "follow-up": True, "chat#1": True, "chat#2": False, "odd": True}
    assert {row.id: row.passed for row in harness.load("second").scores} == outcomes
    assert "another shape" in cli("goldens", "check").err
    assert harness.compare("first", "second").fixed == []
    third = harness.run(name="third")
    assert {row.id: row.passed for row in third.scores} == outcomes
    assert third.manifest.goldens.hash == harness.load("first").manifest.goldens.hash
    assert third.cases[-1]["unread_fields"] == {"history": "asked by phone", "criteria": {"tone": "warm"}}
    assert third.cases[2].history[0]["role"] == third.cases[2].history[0].role == "user"
    assert read("phase2/first/labels.jsonl") == stored
    replace("sheet.csv", "$45.,,", "$45.,0,")
    cli("label", "first", "--import", "sheet.csv")
    shutil.rmtree("phase2")
    assert {row.id: row.passed for row in harness.run().scores} == outcomes | {"chat#1": False}


@pytest.mark.models
def test_the_runs_labels_and_queue_of_0_3_open_whole(folder, cli):
    opened("0.3", folder)
    assert [row.to_json() for row in harness.load("second").scores] == read("phase2/second/scores.jsonl")
    assert [case.to_json() for case in harness.load("second").cases] == read("phase2/second/cases.jsonl")
    assert {"first", "second"} <= {run["name"] for run in cli("history", "--json").json["runs"]}
    cli("report", "swept")
    assert (
        cli("goldens", "check", "--strict", "--json", status=None).json["hash"] == read("goldens.log.jsonl")[-1]["hash"]
    )
    assert cli("goldens", "review", "--list", "--json").json["candidates"] == read("review.jsonl")
    third = harness.run(name="third")
    assert [row.label for row in third.scores] == [row.label for row in harness.load("second").scores]
    assert all(row.passed for row in third.scores) and harness.compare("second", "third").broke == []


@pytest.mark.models
def test_the_monitor_of_0_3_opens_and_keeps_its_topics(folder, cli):
    opened("0.3", folder)
    stored = read("monitor/production/monitor.json")
    assert stored_report(Workspace(folder), "production").to_json() == stored
    jsonschema.validate(stored, read(ROOT / "schemas/monitorreport.schema.json"))
    assert "Queued" in cli("monitor", "--queue", stored["topics"][0]["id"]).out
    again = harness.monitor("log.jsonl", metrics="none")
    assert {topic.id for topic in again.topics} == {topic["id"] for topic in stored["topics"]}


def test_a_result_is_read_by_key_as_the_manual_shows(folder):
    results = harness.score([{"user_input": "q", "response": "so", "must_include": ["so"]}], metrics="rubric")
    assert results.summary["overall"]["metrics"]["pass_rate"]["mean"] == 1
    assert results.summary.to_json() == read(results.folder / "summary.json")
