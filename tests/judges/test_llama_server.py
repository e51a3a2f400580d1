"""Opt-in: set LLAMA_SERVER to the program and LLAMA_MODEL to a GGUF file."""

import os

import pytest

import harness
from tests.doubles.llama import llama_server
from tests.helpers import read, write

pytestmark = [
    pytest.mark.models,
    pytest.mark.skipif("LLAMA_MODEL" not in os.environ, reason="needs LLAMA_SERVER and LLAMA_MODEL"),
]
CASE = {
    "user_input": "What does the saw cost?",
    "response": "The saw costs $45.",
    "reference": "The saw costs $45.",
    "retrieved_contexts": ["The saw costs $45."],
}


@pytest.fixture(scope="module")
def url():
    with llama_server() as address:
        yield address


def test_phase_1(starter, cli, url):
    cli(
        "phase1",
        "--name",
        "r",
        "--id",
        "g005",
        "--model",
        "local",
        "--base-url",
        url,
        "--set",
        "generator.max_tokens=60",
    )
    (case,) = read("phase1/r/cases.jsonl")
    assert "899" in case["response"]
    assert case["usage"]["input_tokens"] > 100


@pytest.mark.parametrize("judge", ["llm", "ragas", "deepeval"])
def test_a_judge(folder, cli, url, judge):
    limits = "--set", "judge.max_tokens=200", "--set", "requests.timeout_s=600"
    printed = cli(
        "phase2",
        write("c.jsonl", [CASE]),
        "--judge",
        judge,
        "--judge-model",
        "local",
        "--judge-base-url",
        url,
        *limits,
        status=None,
    )
    assert printed.status in (0, 3), printed.err
    judged = {name: score for name, score in read("phase2/c/scores.jsonl")[0]["scores"].items() if score.get("judge")}
    print({name: score["status"] for name, score in judged.items()})
    assert len(judged) == 6
    # So small a model may ramble or miscount. That must end as an error with its reply kept, and never as a number.
    assert all(
        score["value"] is None and score["details"]["raw"] for score in judged.values() if score["status"] == "error"
    )
    assert sum(score["status"] == "scored" and 0 <= score["value"] <= 1 for score in judged.values()) >= 3


@pytest.mark.parametrize("metric", ["ragas:ContextUtilization", "deepeval:GEval", "criteria"])
def test_a_librarys_metric_and_a_criterion(folder, url, metric):
    settings = {
        "judge.max_tokens": 300,
        "requests.timeout_s": 600,
        "metric_options": {"deepeval:GEval": {"evaluation_steps": ["Check that it gives a price."]}},
    }
    chat = {"judge": "llm", "judge_model": "local", "judge_base_url": url}
    score = (
        harness.score([CASE | {"criteria": ["It gives a price."]}], metrics=metric, set=settings, **chat)
        .scores[0]
        .scores[metric]
    )
    print(metric, score.status, score.value)
    assert score.details["raw"] and (score.value is None if score.status == "error" else 0 <= score.value <= 1)
