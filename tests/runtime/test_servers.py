import json
import time

import pytest

from harness.config import Embedding, Requests
from harness.models.embeddings import Embedder
from harness.runtime import requests
from harness.runtime.loop import wait_for
from harness.storage.cache import Cache
from tests.doubles import quirks
from tests.doubles.server import completion, example, prompt_of, schema_of
from tests.helpers import questions, read, write

CASE = {
    "user_input": "What does the saw cost?",
    "response": "The saw costs $45.",
    "reference": "It costs $45.",
    "retrieved_contexts": ["The saw costs $45."],
}


@pytest.fixture
def hosted(shop, server):
    write("goldens.json", questions(2))
    return "run", "--name", "r", "--overwrite", "--retriever", "bm25", "--model", "m", "--base-url", server.url


@pytest.fixture
def judged(folder, cli, server):
    def run(*flags, case=CASE, status=0, model=("m", "--judge-base-url", server.url)):
        metrics = "--metrics", "faithfulness,answer_relevancy,context_recall,answer_completeness"
        judge = "--judge", "llm", "--judge-model", *model
        printed = cli(
            "phase2", write("c.jsonl", [case]), "--name", "r", "--overwrite", *metrics, *judge, *flags, status=status
        )
        return read("phase2/r/scores.jsonl")[0]["scores"], printed.err

    return run


@pytest.mark.parametrize(
    ("window", "words"), [(1024, 5000), (1024, 860), (300, 320)], ids=["far", "just", "odd window"]
)
def test_a_prompt_that_the_server_cut_is_an_error(cli, hosted, server, window, words):
    write("catalog/entries.json", [{"id": "long", "text": "word " * words if window > 300 else "longer " * words}])
    server.reply = quirks.ollama(window)
    cli(*hosted, "--retriever", "all", status=3)
    assert all(f"cut it to {window} tokens" in case["error"] for case in read("phase1/r/cases.jsonl"))


def test_a_long_prompt_that_fits_costs_no_second_call(cli, hosted, server):
    write("catalog/entries.json", [{"id": "long", "text": "word " * 1000}])
    server.reply = quirks.ollama(4096)
    cli(*hosted, "--retriever", "all")
    assert len(server.requests) == 2


def test_a_judges_prompt_that_the_server_cut_is_split(judged, server):
    server.reply = quirks.ollama(1024)
    contexts = [f"Passage {n}. " + "Some words here. " * 100 for n in range(8)]
    scores, _ = judged(case=CASE | {"retrieved_contexts": contexts})
    assert scores["faithfulness"]["status"] == "scored"
    whole = [prompt_of(request) for request in server.requests if len(prompt_of(request)) < 4096]
    assert all(any(f"Passage {n}." in prompt for prompt in whole) for n in range(8))


@pytest.mark.parametrize(
    ("reply", "recorded"),
    [
        (quirks.refusing, "refusal"),
        (quirks.filtering, "content_filter"),
        (lambda _: quirks.error(400, "The prompt was filtered.", code="content_filter"), "content_filter"),
    ],
)
def test_a_withheld_reply_is_recorded_as_that_and_not_cached(cli, hosted, server, reply, recorded):
    server.reply = reply
    assert "withheld 2" in cli(*hosted).err
    assert read("phase1/r/cases.jsonl")[0]["server_refusal"] == recorded
    assert recorded in read("phase2/r/scores.jsonl")[0]["reason"]
    server.reply = lambda _: None
    cli(*hosted)
    assert read("phase1/r/cases.jsonl")[0]["response"] == "It is so."


def test_a_judge_that_refuses_gives_an_error_that_says_so(judged, server):
    server.reply = quirks.refusing
    assert "withheld its reply (refusal)" in judged(status=3)[0]["faithfulness"]["reason"]


@pytest.mark.parametrize("provider", ["base_url", "azure_openai", "anthropic"])
def test_a_reasoning_model_judges_with_a_schema_and_the_run_says_what_it_refused(judged, server, monkeypatch, provider):
    root = server.url.removesuffix("/v1")
    for name, value in {
        "AZURE_OPENAI_ENDPOINT": root,
        "AZURE_OPENAI_API_KEY": "azure-test-key",
        "OPENAI_API_VERSION": "2025-01-01",
        "ANTHROPIC_BASE_URL": root,
        "ANTHROPIC_API_KEY": "anthropic-test-key",
    }.items():
        monkeypatch.setenv(name, value)
    server.reply = quirks.anthropic if provider == "anthropic" else quirks.reasoning
    model = ("m", "--judge-base-url", server.url) if provider == "base_url" else (f"{provider}:m",)
    for _ in range(2):  # the second time from the cache
        scores, said = judged(model=model)
        assert scores["faithfulness"]["value"] == 1
        assert said.count("does not take `temperature`") == 1
        assert read("phase2/r/run.json")["dropped_options"] == {model[0]: ["temperature"]}
    assert schema_of(server.requests[-1]) or server.requests[-1]["output_config"]["format"]["schema"]


def test_a_generators_dropped_option_stands_in_both_manifests(cli, hosted, server):
    server.reply = quirks.reasoning
    assert cli(*hosted).err.count("does not take `temperature`") == 1
    assert [read(f"{phase}/r/run.json")["dropped_options"] for phase in ("phase1", "phase2")] == [
        {"m": ["temperature"]}
    ] * 2


def test_one_bad_generation_does_not_switch_schemas_off(judged, server):
    server.reply = quirks.once(quirks.BAD_GENERATION)
    judged()
    assert all(map(schema_of, server.requests))
    assert not read("phase2/r/run.json")["dropped_options"]


def test_a_429_that_names_no_pause_outlasts_the_retries(cli, hosted, server, monkeypatch):
    assert requests.RATE_LIMIT_PATIENCE_S >= 60
    monkeypatch.setattr(requests, "RATE_LIMIT_PATIENCE_S", 2.5)
    server.reply = quirks.rate_limited(1.5)
    cli(*hosted, "--set", "requests.retries=1")
    monkeypatch.setattr(requests, "RATE_LIMIT_PATIENCE_S", 0.5)
    server.reply = quirks.rate_limited(60)
    cli(*hosted, "--set", "requests.retries=1", "--set", "cache=false", status=3)


def test_a_pause_in_the_body_is_honoured(cli, hosted, server):
    times, reply = [], quirks.once(quirks.GEMINI_LIMIT)
    server.reply = lambda request: times.append(time.monotonic()) or reply(request)
    cli(*hosted, "--limit", 1)
    assert times[1] - times[0] >= 1


def test_verdicts_are_read_as_the_schema_means_them(judged, server):
    def loose(request):
        schema = schema_of(request)
        changes = {"verdicts": ["Supported."], "sources": ["1"], "relevancy": "4", "useful": ["Yes"]}
        return completion(
            json.dumps({name: changes.get(name, value) for name, value in example(schema, schema).items()})
        )

    server.reply = loose
    scores, _ = judged()
    assert [scores[name]["value"] for name in ("faithfulness", "answer_relevancy", "context_recall")] == [1, 1, 1]
    assert len(server.requests) == 4


@pytest.mark.parametrize(("limit", "status"), [(32, 413), (10, 400)])
def test_embedding_batches_fit_the_server_and_carry_their_prefixes(cli, shop, server, limit, status):
    write("catalog/entries.json", [{"id": n, "text": f"Entry {n}."} for n in range(70)])
    server.reply = quirks.small_batches(limit, status)
    embedding = {"model": "e", "base_url": server.url, "query_prefix": "query: ", "document_prefix": "passage: "}
    cli("phase1", "--retriever", "dense", "--set", f"embedding={json.dumps(embedding)}")
    taken = [text for request in server.requests if len(request["input"]) <= limit for text in request["input"]]
    assert sorted(text.partition(" ")[0] for text in taken) == ["passage:"] * 70 + ["query:"] * 3


def test_a_provider_embeds_a_question_in_its_query_mode(folder):
    class Modes:
        async def aembed_query(self, text):
            return [1.0, 0.0]

        async def aembed_documents(self, texts):
            return [[0.0, 1.0]] * len(texts)

    embedder = Embedder(Embedding(model="cohere:e"), Requests(), Cache(), folder)
    embedder.model = Modes()
    assert [wait_for(embedder.embed(["a"], query=query)).tolist() for query in (False, True)] == [[[0, 1]], [[1, 0]]]


@pytest.mark.models
def test_a_reranker_with_no_head_is_refused(cli, shop):
    flags = "--retriever", "rerank", "--set", "reranker=sentence-transformers/all-MiniLM-L6-v2"
    assert "no trained classification head" in cli("phase1", *flags, status=2).err


def test_a_chroma_url_keeps_its_path_tenant_and_database(cli, shop, server):
    def reply(_):
        if server.headers[-1]["path"].endswith("identity"):
            return quirks.Raw(200, {"user_id": "", "tenant": "acme", "databases": ["docs"]})
        return (
            quirks.Raw(200, {"name": "acme"}) if server.headers[-1]["path"].endswith("acme") else quirks.error(500, "")
        )

    server.reply = reply
    cli("phase1", "--set", f"chroma={{url: '{server.url}/chroma/', tenant: acme, database: docs}}", status=2)
    assert server.headers[-1]["path"] == "/v1/chroma/api/v2/tenants/acme/databases/docs"
