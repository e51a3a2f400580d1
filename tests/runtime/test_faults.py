import resource
import signal
import socket
import struct
import subprocess
import threading
import time
from itertools import pairwise

import pytest

from tests.doubles.llama import free_port
from tests.doubles.server import Raw, completion, prompt_of
from tests.helpers import HARNESS, questions, read, write


@pytest.fixture
def hosted(shop, server):
    write("goldens.json", questions(6))
    return "phase1", "--name", "r", "--retriever", "bm25", "--model", "m", "--base-url", server.url


def error(status, message, **headers):
    return Raw(status, {"error": {"message": message}}, headers)


def test_tokens_and_cost_are_recorded_and_the_key_is_not(cli, hosted, server, monkeypatch, shop):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    server.reply = lambda request: error(400, "bad sk-very-secret") if "Question 1" in prompt_of(request) else None
    cli(*hosted, "--set", "generator.api_key_env=MY_KEY", "--set", "prices={m: {input: 2, output: 10}}", status=3)
    assert server.headers[0]["authorization"] == "Bearer sk-very-secret"
    assert read("phase1/r/cases.jsonl")[0]["usage"] == {"input_tokens": 100, "output_tokens": 10, "cost": 0.0003}
    assert not any(b"very-secret" in path.read_bytes() for path in shop.rglob("*") if path.is_file())


def test_missing_usage_is_null_and_not_zero(cli, hosted, server):
    server.reply = lambda request: completion("so", usage=False)
    cli(*hosted, "--set", "prices={m: {input: 2}}")
    assert read("phase1/r/cases.jsonl")[0]["usage"] == {"input_tokens": None, "output_tokens": None, "cost": None}


def test_a_dry_run_estimates_and_spends_nothing(cli, hosted, server, shop):
    judge = "--judge", "llm", "--judge-model", "m", "--judge-base-url", server.url
    estimate = cli(
        "run", *hosted[1:], *judge, "--set", "prices={m: {input: 2, output: 10}}", "--dry-run", "--json"
    ).json
    assert [step["calls"] for step in estimate["steps"]] == [6, 6]
    assert estimate["cost"] > 0
    assert not server.requests
    assert not (shop / "phase1").exists()
    cli("run", *hosted[1:], *judge)
    assert len(server.requests) == 12


def test_generations_are_cached_and_repeats_are_not_shared(cli, hosted, server):
    cli(*hosted, "--repeats", 2)
    assert len({request["seed"] for request in server.requests}) == 12
    cli(*hosted, "--repeats", 3, "--overwrite")
    assert len(server.requests) == 18


def test_hosted_embeddings_are_bought_once(cli, shop, server):
    for _ in range(2):
        cli(
            "phase1",
            "--name",
            "r",
            "--overwrite",
            "--retriever",
            "dense",
            "--set",
            "embedding.model=e",
            "--set",
            f"embedding.base_url={server.url}",
        )
    assert [len(request["input"]) for request in server.requests] == [4, 3]
    assert read("phase1/r/cases.jsonl")[1]["retrieved_context_ids"][0] == "saw"


def test_provider_model_reaches_langchains_providers(cli, shop, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-key")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    cli("phase1", "--model", "openai:gpt-x")
    assert server.requests[0]["model"] == "gpt-x"
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    assert "ANTHROPIC_API_KEY" in cli("phase1", "--model", "anthropic:claude", status=2).err
    assert "langchain-groq" in cli("phase1", "--model", "groq:llama", status=2).err


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(401, "no"), "API key"),
        (error(404, "The model m does not exist"), "model's name"),
        (error(429, "insufficient_quota"), "account"),
    ],
)
def test_a_fault_that_every_call_would_share_stops_the_run(cli, hosted, server, shop, reply, message):
    server.reply = lambda request: reply
    printed = cli(*hosted, "--set", "requests.concurrency=2", status=2)
    assert printed.err.count("Error:") == 1
    assert message in printed.err
    assert len(server.requests) <= 2
    assert not (shop / "phase1").exists()


def test_a_dead_server_stops_the_run_and_leaves_the_old_one_whole(cli, hosted):
    cli(*hosted)
    before = read("phase1/r/cases.jsonl")
    assert "cannot be reached" in cli(*hosted[:-1], f"http://127.0.0.1:{free_port()}/v1", "--overwrite", status=2).err
    assert read("phase1/r/cases.jsonl") == before


def test_retry_after_is_honoured(cli, hosted, server):
    times = []
    server.reply = lambda request: (
        times.append(time.monotonic()) or (error(429, "slow", **{"Retry-After": "1"}) if len(times) == 1 else None)
    )
    cli(*hosted, "--limit", 1)
    assert times[1] - times[0] >= 1


def test_concurrency_and_rate_are_bounded(cli, hosted, server):
    running, seen, starts = [], [], []

    def slow(request):
        running.append(1)
        seen.append(len(running))
        starts.append(time.monotonic())
        time.sleep(0.3)
        running.pop()

    server.reply = slow
    cli(*hosted, "--set", "requests.concurrency=2")
    assert max(seen) == 2
    starts.clear()
    cli(*hosted, "--overwrite", "--set", "cache=false", "--set", "requests.per_minute=200")
    assert sum(later - earlier for earlier, later in pairwise(starts)) > 1


@pytest.mark.parametrize(
    ("fault", "message", "tries"),
    [
        (lambda: error(503, "busy"), "503", 2),
        (lambda: time.sleep(2), "timeout", 2),
        (lambda: error(400, "maximum context length is 8"), "too long", 1),
    ],
)
def test_one_bad_case_is_tried_a_bounded_number_of_times_and_redone_alone(cli, hosted, server, fault, message, tries):
    server.reply = lambda request: fault() if "Question 3" in prompt_of(request) else None
    cli(*hosted, "--set", "requests.retries=1", "--set", "requests.timeout_s=1", "--set", "cache=false", status=3)
    assert [message in (case["error"] or "") for case in read("phase1/r/cases.jsonl")] == [n == 3 for n in range(6)]
    assert len(server.requests) == 5 + tries
    server.reply = lambda request: None
    cli(*hosted, "--set", "cache=false")
    assert len(server.requests) == 6 + tries


def test_an_option_that_the_server_refuses_is_given_up(cli, hosted, server):
    server.reply = lambda request: (
        error(400, "Unsupported parameter: 'max_tokens'") if "max_tokens" in request else None
    )
    cli(*hosted, "--set", "generator.max_tokens=9")
    assert server.requests[-1]["max_completion_tokens"] == 9


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_run_is_finished_by_the_same_command_and_a_second_process_is_refused(cli, folder, server, stop):
    write("goldens.json", questions(6))
    reached, release = threading.Event(), threading.Event()

    def reply(request):
        if request["question"] == "Question 3?":
            reached.set()
            release.wait(60)
        return Raw(200, {"answer": "so"})

    server.reply = reply
    command = "phase1", "--name", "r", "--target", server.url, "--set", "requests.concurrency=1"
    with subprocess.Popen(
        [*HARNESS, *command], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    ) as process:
        assert reached.wait(60)
        assert "Another process" in cli(*command, status=2).err
        process.send_signal(stop)
    release.set()
    assert process.returncode == (130 if stop == signal.SIGINT else -9)
    assert "did not finish" in cli("phase2", "r", status=2).err
    cli(*command)
    assert [request["question"][-2] for request in server.requests] == list("0123345")
    assert [case["id"] for case in read("phase1/r/cases.jsonl")] == [f"q{n}" for n in range(6)]


def test_a_run_that_filled_the_disk_is_finished_by_the_same_command(cli, folder, server):
    write("goldens.json", questions(20))
    server.reply = lambda request: Raw(200, {"answer": "so " * 300})
    command = "phase1", "--name", "r", "--target", server.url, "--set", "requests.concurrency=1"
    full = subprocess.run(
        [*HARNESS, *command],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert (full.returncode, "disk is full" in full.stderr, "Traceback" in full.stderr) == (2, True, False)
    cli(*command)
    assert len(read("phase1/r/cases.jsonl")) == 20
    assert len(server.requests) == 21


@pytest.mark.parametrize("sent", [b"{}", b"{"], ids=["whole request", "part of one"])
def test_the_stand_in_server_prints_nothing_when_a_client_hangs_up(server, capsys, sent):
    server.daemon_threads = False  # so that closing waits for the handler
    with socket.create_connection(server.server_address) as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.sendall(b"POST / HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n" + sent)
        assert b"100" in client.recv(12)
    server.shutdown()
    server.server_close()
    assert not capsys.readouterr().err


def test_a_dry_run_does_not_count_on_the_cache_of_another_retriever(cli, hosted, server):
    cli(*hosted)
    dense = "--retriever", "dense", "--set", "embedding.model=e", "--set", f"embedding.base_url={server.url}"
    assert cli(*hosted, *dense, "--name", "other", "--dry-run", "--json").json["steps"][1]["calls"] == 6
