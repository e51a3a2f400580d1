"""Programs and workspaces of release 1 keep working. The interface fixture was written by that release's own code."""

import copy
import importlib
import inspect
import json
import pickle
import shutil

import pytest
import typer
import yaml

import harness
from harness import released
from harness.cli import app
from tests.helpers import FIXTURES, read, write

RELEASED = read(FIXTURES / "release1/interface.json")
JUDGE = f"{FIXTURES / 'release1/judge.py'}:judge"
CASE = {"user_input": "q", "response": "A.", "reference": "B.", "also_correct": ["A."], "retrieved_contexts": ["A."]}


@pytest.mark.parametrize("path", RELEASED["flags"])
def test_every_flag_is_there(path):
    command = typer.main.get_command(app)
    for name in path.split():
        command = command.commands[name]
    assert set(RELEASED["flags"][path].split()) <= {spelling for flag in command.params for spelling in flag.opts}


@pytest.mark.parametrize("name", RELEASED["names"])
def test_every_name_takes_its_arguments(name):
    given = getattr(harness, name)
    if wanted := RELEASED["names"][name].split():
        parameters = list(inspect.signature(given).parameters)
        assert parameters[0] == wanted[0] and set(wanted) <= set(parameters)


def test_every_option_is_there():
    assert set(RELEASED["options"].split()) <= vars(harness.RunSpec()).keys()


def test_a_judge_and_a_metric_function_of_release_1_score_as_they_did(folder):
    def is_short(case):
        return len(case.response) < 5, "by length"

    names = ["faithfulness", "answer_relevancy", "answer_correctness", "answer_completeness"]
    (row,) = harness.score(write("c.jsonl", [CASE]), judge=JUDGE, metrics=[*names, is_short]).scores
    assert [row.value(name) for name in (*names, "is_short")] == pytest.approx([1, 0.75, 0.9, 1, 1])


def test_a_new_judged_metric_does_not_break_that_judges_other_scores(folder):
    class OnTopic(harness.Metric):
        def asks(self, case):
            return [harness.Relevance(case.response)]

    (row,) = harness.score([CASE], judge=JUDGE, metrics=["faithfulness", OnTopic]).scores
    assert (row.value("faithfulness"), row.scores["on_topic"].status) == (1, "error")


def test_results_work_as_the_dicts_that_they_were(shop):
    results = harness.run(name="a")
    swept = harness.sweep(name="s", top_k=[1, 2])
    for record in (results.summary, results.manifest, harness.compare("a", "a"), swept):
        plain = json.loads(json.dumps(record))
        assert isinstance(record, dict) and record == plain == {**record} == yaml.safe_load(yaml.safe_dump(record))
        assert record == copy.deepcopy(record) == pickle.loads(pickle.dumps(record))
    assert results.summary == read("phase2/a/summary.json")
    assert swept == read("phase2/s/sweep.json")


def test_its_finished_run_resumes_without_a_call(folder, cli):
    shutil.copytree(FIXTURES / "format1", folder, dirs_exist_ok=True)
    write("app.py", "def answer(question):\n    raise AssertionError\n")
    before = read("phase2/kept/scores.jsonl")
    cli("run", "--name", "kept", "--target", "app.py:answer")
    assert cli("phase2", "kept", "--json").json["name"] == "kept"
    assert read("phase2/kept/scores.jsonl") == before


@pytest.mark.parametrize(
    ("module", "name"),
    [(module, name) for module, names in released._OLD_NAMES.items() for name in names]
    + [("harness.phase2.sheet", "Sheet"), ("harness.phase2.panel", "Panel")],
)
def test_a_name_of_release_2_can_still_be_imported(module, name):
    assert callable(getattr(importlib.import_module(module), name))


@pytest.mark.parametrize(("old", "new"), released._MOVED_MODULES.items())
def test_a_module_that_moved_is_also_at_its_old_path(old, new):
    package, _, name = old.rpartition(".")
    assert getattr(__import__(package, fromlist=[name]), name) is importlib.import_module(new)
