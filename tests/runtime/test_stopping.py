import json
import shlex
import signal
import subprocess
import threading

import pytest

import harness
from harness.labelling.labels import Labels
from tests.helpers import FAKE_JUDGE, HARNESS, questions, read, scored_file, write

APP = """
import os, pathlib, signal, threading, time
def answer(question):
    with open("calls.txt", "a") as file:
        print(question, file=file)
    if "3" in question and pathlib.Path("interrupt").exists():
        pathlib.Path("interrupt").unlink()
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)  # the main thread is not woken
        time.sleep(120)
    return "so"
"""


def process(*arguments):
    def default_signal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    return subprocess.run(
        [*HARNESS, *arguments], capture_output=True, text=True, timeout=100, preexec_fn=default_signal
    )


@pytest.mark.parametrize("flags", [(), ("--name", "r", "--overwrite")])
def test_the_first_ctrl_c_stops_the_run_and_gives_the_command_that_finishes_it(folder, cli, flags):
    write("goldens.json", questions(6))
    write("app.py", APP)
    command = "run", "--target", "app.py:answer", "--set", "requests.concurrency=1", "--judge", FAKE_JUDGE
    cli(*command, "--name", "r", "--metrics", "rubric")
    write("calls.txt", "")
    write("interrupt", "")
    stopped = process(*command, *flags)
    assert stopped.returncode == 130
    cli(*shlex.split(stopped.stderr.rpartition("Finish it with: harness ")[2]))
    assert [line[-2] for line in (folder / "calls.txt").read_text().splitlines()] == list("0123345")


def test_a_ctrl_c_that_a_library_swallows_still_stops(folder):
    write("goldens.json", questions(1))
    write(
        "app.py",
        "import os, time\ntry:\n    os.kill(os.getpid(), 2)\n    time.sleep(5)\n"
        "except BaseException:\n    time.sleep(120)\n",
    )
    assert process("phase1", "--target", "app.py:answer").returncode == 130


def test_a_targets_child_process_cannot_corrupt_json(folder):
    write("goldens.json", questions(1))
    write(
        "app.py",
        "import os\ndef answer(question):\n    os.system('echo noise')\n    os.write(1, b'more')\n    return 'so'\n",
    )
    done = process("phase1", "--target", "app.py:answer", "--json")
    assert (json.loads(done.stdout)["cases"], "noise" in done.stderr) == (1, True)


def test_two_people_labelling_one_run_lose_nothing(folder, cli):
    scored_file("r", [True] * 20, cli=cli)
    first, second = Labels(harness.load("r")), Labels(harness.load("r"))
    cases = first.results.cases
    people = [
        threading.Thread(target=lambda person=person, own=own: [person.record([(case, True)]) for case in own])
        for person, own in ((first, cases[:10]), (second, cases[10:]))
    ]
    [person.start() for person in people]
    [person.join() for person in people]
    second.record([(cases[0], False)])
    assert first.summarise()["labelled"] == 20
    row = next(row for row in read("labels.jsonl")[::-1] if row["id"] == "q0")
    assert (row["label"], row["earlier_labels"]) == (0, [1])
