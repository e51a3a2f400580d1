import subprocess

import pytest

from tests.helpers import FAKE_JUDGE, HARNESS, questions, read, write

pytest.importorskip("ray")
RAY = "--executor", "ray", "--set", "executor.workers=2"


@pytest.fixture(autouse=True)
def workers_at_usual_priority(monkeypatch):
    """Ray lowers its workers' priority, so beside other tests they would get almost no processor time."""
    monkeypatch.setenv("RAY_worker_niceness", "0")


def command(*arguments):
    done = subprocess.run([*HARNESS, *arguments], capture_output=True, text=True, check=False, timeout=400)
    assert done.returncode == 0, done.stderr


@pytest.mark.models
def test_two_workers_give_the_results_of_one_process(starter, cli):
    flags = (
        "--id",
        "g002,g005,g006",
        "--retriever",
        "bm25",
        "--model",
        "google/flan-t5-small",
        "--set",
        "cache=false",
        "--set",
        "generator.batch_size=1",
    )
    cli("run", "--name", "one", *flags)
    command("run", "--name", "many", *flags, *RAY)
    one, many = (
        [(row["id"], row["scores"]) for row in read(f"phase2/{name}/scores.jsonl")] for name in ("one", "many")
    )
    assert one == many
    assert one[1][1]["context_recall"]["value"] == 1


def test_killing_a_worker_loses_no_case_and_duplicates_none(folder, tmp_path):
    marker = tmp_path / "killed"
    write("helper.py", "import os\ndef stamp(question):\n    return f'so {question} {os.getpid()}'\n")
    write(
        "app.py",
        f"import os, pathlib, helper\ndef answer(question):\n    marker = pathlib.Path({str(marker)!r})\n"
        "    if question == 'Question 9?' and not marker.exists():\n        marker.touch()\n        "
        "os.kill(os.getpid(), 9)\n"
        "    return helper.stamp(question)\n",
    )
    write("goldens.json", questions(30))
    command("run", "--name", "r", "--target", "app.py:answer", "--judge", FAKE_JUDGE, *RAY)
    responses = [case["response"].rpartition(" ") for case in read("phase1/r/cases.jsonl")]
    assert marker.exists()
    assert [text for text, _, _ in responses] == [f"so Question {n}?" for n in range(30)]
    assert len({process for _, _, process in responses}) >= 2
    assert [row["passed"] for row in read("phase2/r/scores.jsonl")] == [True] * 30
