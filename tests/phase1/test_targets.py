import pytest

from harness.config import secrets
from tests.doubles.server import Raw
from tests.helpers import questions, read, write

APP = """
import asyncio, sys, time
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda

def text(question): return "A"
async def pair(question): return "A", ["c"]
def with_data(question, data): return {"answer": "A", "contexts": [Document(data["c"], metadata={"id": 7})]}
def nested(question): return {"choices": [{"message": {"role": "assistant", "content": "A"}}], "error": None}
def wrapped(question): return {"message": "success", "data": {"answer": "A"}, "error": {"code": 0}}
def blocks(question): return {"content": [{"type": "text", "text": "A"}], "error": "N/A"}
def structured(question): return {"eligible": True, "message": "Welcome.", "error": None}
def unknown(question): return {"said": "A", "chunks": ["secret reference"]}
def triple(question): return "A", ["secret reference"], 0.9
def sorry(question): return {"answer": "Sorry.", "error": "index is down"}
runnable = RunnableLambda(lambda question: {"answer": "A", "context": [Document("c")]})
chain = ChatPromptTemplate.from_template("{topic}") | FakeListChatModel(responses=["A"])

def raises(question): raise KeyError("gone")
def nothing(question): pass
def exits(question): sys.exit(1)
def hangs(question): time.sleep(30)
def chatty(question):
    print("debugging")
    return "A"
def needs_more(question, user): return "A"
"""
QUESTION = 'a "quoted" & {{data}} ${TOKEN} question?'


@pytest.fixture(autouse=True)
def app(folder):
    write("my_app.py", APP)
    write("goldens.json", [{"id": "g", "user_input": QUESTION, "data": {"c": "c"}, "reference": "secret reference"}])


def case(cli, *flags, status=0):
    cli("phase1", "--name", "r", "--overwrite", *flags, status=status)
    return read("phase1/r/cases.jsonl")[0]


@pytest.mark.parametrize(
    ("target", "response", "contexts", "ids"),
    [
        ("my_app.py:text", "A", None, None),
        ("my_app:pair", "A", ["c"], None),
        ("my_app.py:with_data", "A", ["c"], ["7"]),
        *((f"my_app.py:{name}", "A", None, None) for name in ("nested", "wrapped", "blocks")),
        ("my_app.py:runnable", "A", ["c"], None),
        ("my_app.py:chain", "A", None, None),
    ],
)
def test_a_python_target_of_any_shape_needs_no_catalog(cli, target, response, contexts, ids):
    found = case(cli, "--target", target)
    assert (found["response"], found["retrieved_contexts"], found["retrieved_context_ids"]) == (response, contexts, ids)


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("raises", "KeyError"),
        ("nothing", "no response"),
        ("exits", "SystemExit"),
        ("hangs", "timeout"),
        ("unknown", "among its keys said, chunks"),
        ("triple", "tuple of 3 items"),
        ("sorry", "index is down"),
    ],
)
def test_a_failing_target_is_that_cases_error(cli, name, error):
    assert error in case(cli, "--target", f"my_app.py:{name}", "--set", "requests.timeout_s=0.5", status=3)["error"]


@pytest.mark.parametrize("target", ["my_app.py:missing", "absent.py:f", "my_app.py:needs_more", "my_app"])
def test_a_target_that_cannot_be_called_is_bad_input(cli, folder, target):
    assert target in cli("phase1", "--target", target, status=2).err
    assert not (folder / "phase1").exists()


def test_what_a_target_prints_stays_out_of_the_json(cli):
    assert cli("phase1", "--target", "my_app.py:chatty", "--json").json["cases"] == 1


def test_an_http_target_fills_its_template_and_keeps_secrets_out_of_the_run(cli, server, monkeypatch, folder):
    monkeypatch.setenv("TOKEN", "tok-123456")
    server.reply = lambda request: Raw(200, {"out": [{"text": "A tok-123456"}], "docs": [{"body": "c", "n": 1}]})
    target = {
        "url": server.url + "?q={{question}}&api_key=written-in-url&code=written-in-code",
        "headers": {"Authorization": "Bearer ${TOKEN}", "X-Key": "written-in-header"},
        "body": {"ask": "Q: {{question}}", "with": "{{data}}"},
        "response_path": "out.0.text",
        "contexts_path": "docs.*.body",
        "context_ids_path": "docs[*].n",
    }
    write("configs/default.yaml", {"suites": {"app": {"target": target}}})
    cli("run", "--name", "r", "--metrics", "facts")
    (found,) = read("phase1/r/cases.jsonl")
    assert server.requests == [{"ask": f"Q: {QUESTION}", "with": {"c": "c"}}]
    assert server.headers[0]["authorization"] == "Bearer tok-123456"
    assert "q=a%20%22quoted%22%20%26%20" in server.headers[0]["path"]
    assert (found["response"], found["retrieved_contexts"], found["retrieved_context_ids"]) == (
        "A [hidden]",
        ["c"],
        ["1"],
    )
    stored = "".join(path.read_text() for path in folder.glob("phase*/*/*"))
    assert "tok-123456" not in stored
    assert "written-in" not in stored


def test_a_plain_url_is_enough_and_is_never_cached(cli, server):
    server.reply = lambda request: Raw(200, {"answer": "A", "contexts": ["c"]})
    assert [case(cli, "--target", server.url)["retrieved_contexts"] for _ in range(2)] == [["c"], ["c"]]
    assert server.requests == [{"question": QUESTION, "data": {"c": "c"}}] * 2


def test_a_key_in_a_contexts_source_is_not_stored(cli, monkeypatch):
    monkeypatch.setenv("STORE_API_KEY", "a-long-secret-value")
    write("leaky.py", "def answer(q):\n    return 'A', [{'text': 't', 'source': 'doc?key=a-long-secret-value'}]\n")
    assert case(cli, "--target", "leaky.py:answer")["retrieved_context_ids"] == ["doc?key=[hidden]"]


def test_in_a_structured_suite_a_dict_is_the_result(cli):
    words = {"yes_words": ["eligible"], "no_words": ["denied"], "rule_pattern": "R[0-9]"}
    structure = {"oracle": "my_app.py:structured", "verdict_field": "eligible", "rules_field": "rules"} | words
    write("configs/default.yaml", {"suites": {"app": {"structure": structure}}})
    assert case(cli, "--target", "my_app.py:structured")["response"] == '{"eligible": true, "message": "Welcome."}'


def test_a_setting_in_a_header_stays_in_the_answer_and_a_change_of_it_is_noticed(cli, server, monkeypatch):
    monkeypatch.setenv("REGION", "lisbon")
    monkeypatch.setenv("MINE", "first-pass")
    server.reply = lambda request: Raw(200, {"answer": "northwind runs ollama in lisbon with first-pass"})
    headers = {"X-Tenant": "northwind", "X-Region": "${REGION}", "X-Key": "ollama", "Authorization": "Bearer ${MINE}"}
    write("configs/default.yaml", {"suites": {"app": {"target": {"url": server.url, "headers": headers}}}})
    assert case(cli)["response"] == "northwind runs ollama in lisbon with [hidden]"
    monkeypatch.setenv("MINE", "another-pass")
    assert "is finished" in cli("phase1", "--name", "r", status=2).err
    assert "headers" in cli("phase1", "--name", "r", "--set", "target.headers.X-Tenant=contoso", status=2).err
    monkeypatch.setenv("REGION", "oslo")
    assert "variables" in cli("phase1", "--name", "r", status=2).err


def test_one_cases_missing_model_does_not_stop_a_target_that_has_answered(cli, server):
    write("goldens.json", questions(3))
    lost = Raw(404, {"detail": "Model X200 not found"})
    server.reply = lambda request: lost if "1" in request["question"] else Raw(200, {"answer": "so"})
    printed = cli(
        "phase1", "--name", "r", "--target", server.url, "--set", "requests.concurrency=1", "--top-k", 2, status=3
    )
    assert [bool(found["error"]) for found in read("phase1/r/cases.jsonl")] == [False, True, False]
    assert "--top-k has no effect" in printed.err


@pytest.mark.parametrize(
    ("target", "value", "is_key"),
    [
        ({"headers": {"Authorization": "Key fkHsqkLq"}}, "fkHsqkLq", True),
        ({"body": {"api_keys": ["plainly-one"]}}, "plainly-one", True),
        ({"body": {"credentials": {"openai": "plainly-two"}}}, "plainly-two", True),
        ({"url": "http://h/hook/aB3dEfGh1jKlMnOpQrStUv"}, "aB3dEfGh1jKlMnOpQrStUv", True),
        ({"body": {"session_id": "support", "author": "support"}}, "support", False),
        ({"url": "http://h/?topic=password&code=english"}, "topic=password&code=english", False),
        ({"url": "http://h/GetAnswerFromKnowledgeV2?m=llama3instruct"}, "KnowledgeV2?m=llama3instruct", False),
    ],
)
def test_a_key_is_told_from_a_setting(target, value, is_key):
    assert (value not in str(secrets.public(target))) == (secrets.scrub_keys(value) != value) == is_key


def test_the_line_where_a_target_raised_is_named_once(cli):
    write("broken.py", "def answer(question):\n    return {}['x']\n")
    write("goldens.json", questions(3))
    printed = cli("phase1", "--target", "broken.py:answer", status=None)
    assert printed.err.count("The target raised KeyError in broken.py, line 2.") == 1
