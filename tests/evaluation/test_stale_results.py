import shlex
from pathlib import Path

import pytest

import harness
from tests.doubles.server import Raw, completion
from tests.helpers import questions, write

RUN = ["--name", "r", "--target", "app.py:answer"]
FLAKY = """
import os
from words import WORD
def answer(question):
    if "1" in question and not os.path.exists("mended"):
        raise OSError
    return WORD
"""


@pytest.mark.parametrize("command", [["run", "--metrics", "rubric"], ["phase1"]])
def test_a_finished_runs_name_is_refused(folder, cli, command):
    write("goldens.json", questions(2))
    write("app.py", "def answer(question):\n    return 'so'\n")
    cli(*command, *RUN)
    assert "--overwrite" in cli(*command, *RUN, status=2).err
    assert "finished" in cli("run", *RUN, "--metrics", "rubric", status=2).err
    cli(*command, *RUN, "--overwrite")


def test_a_run_resumes_only_while_the_code_that_it_imports_is_the_same(folder, cli):
    write("goldens.json", questions(2))
    write("app.py", FLAKY)
    words = write("words.py", "WORD = 'so'\n")
    cli("phase1", *RUN, status=3)
    write("mended", "")
    write(words, "WORD = 'no'\n")
    assert "the target's code" in cli("phase1", *RUN, status=2).err
    write(words, "WORD = 'so'\n")
    assert "1 finished case(s) are kept" in cli("phase1", *RUN).err


@pytest.mark.parametrize("sign", ["its list", "its replies"])
def test_a_server_whose_model_has_changed_is_asked_again(shop, server, sign):
    def responses():
        return {case.response for case in harness.answer(model="fake", base_url=server.url).cases}

    server.models = [{"id": "fake", "created": 1}] if sign == "its list" else []
    assert responses() == responses() == {"It is so."}
    assert len(server.requests) == 3 + (sign == "its replies")
    server.models = [model | {"created": 2} for model in server.models]
    server.reply = lambda request: completion("It is not.")
    assert responses() == responses() == {"It is not."}


def test_a_judges_server_whose_model_has_changed_is_asked_again(folder, server):
    case = {"user_input": "Is it red?", "response": "It is red.", "retrieved_contexts": ["It is red."]}
    for created, calls in ((1, 1), (1, 1), (2, 2)):
        server.models = [{"id": "m", "created": created}]
        chat = {"judge": "llm", "judge_model": "m", "judge_base_url": server.url}
        harness.score([case], metrics="faithfulness", overwrite=True, **chat)
        assert len(server.requests) == calls


def test_an_endpoint_that_cannot_be_given_history_is_asked_no_follow_up(folder, server):
    server.reply = lambda request: Raw(200, {"answer": "so"})
    history = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}]
    goldens = [*questions(1), {"id": "later", "user_input": "And?", "history": history, "must_include": ["so"]}]
    for target in ({"url": server.url, "body": ["{{question}}"]}, lambda question: "so"):
        scores = harness.run(goldens=goldens, target=target, metrics="rubric").scores
        assert [row.outcome for row in scores] == ["passed", "unchecked"]


def test_advice_for_an_id_that_starts_with_a_dash_runs_as_printed(folder, cli):
    case = {"id": "-1", "user_input": "Is it?", "response": "no", "must_include": ["so"]}
    (step,) = harness.score([case], metrics="rubric").summary.advice
    assert "Is it?" in cli(*shlex.split(step.command)[1:]).out


def test_a_failed_export_leaves_nothing_behind(folder, cli):
    write("goldens.json", questions(1, reference="long " * 8000))
    cli("goldens", "export", "out/set.xlsx", status=2)
    assert list(Path("out").iterdir()) == []
