import json
import time

import pytest

from tests.doubles.server import Raw
from tests.helpers import questions, read, write

CONTEXTS = ["A secret phrase."]


def events(*items):
    return "".join(f"data: {item if isinstance(item, str) else json.dumps(item)}\n\n" for item in items)


@pytest.mark.parametrize("kind", ["text/plain", "text/event-stream", "application/json"])
@pytest.mark.parametrize(
    "body",
    [
        json.dumps({"answer": "It is so.", "contexts": CONTEXTS}),
        events({"token": "It is"}, {"token": " so."}, {"sources": CONTEXTS}, "[DONE]"),
        events({"type": "sources", "data": CONTEXTS}, {"type": "text", "content": "It is"}, {"content": " so."}),
        events({"answer": "It"}, {"answer": "It is"}, {"answer": "It is so.", "contexts": CONTEXTS}),
        events(
            *(
                {"choices": [{"delta": part}], "contexts": CONTEXTS}
                for part in ({"role": "a"}, {"content": "It is so."})
            )
        ),
        events("It is", " so.") + f"event: sources\r\ndata: {json.dumps(CONTEXTS)}\r\n\r\n: bye\n",
        '{"response": "It is"}\n{"response": " so."}\n' + json.dumps({"done": True, "contexts": CONTEXTS}),
    ],
)
def test_json_and_streams_are_read_whatever_their_content_type(cli, folder, server, kind, body):
    write("goldens.json", questions(1))
    server.reply = lambda _: Raw(200, body.encode(), {"Content-Type": kind})
    cli("phase1", "--name", "r", "--target", server.url)
    (case,) = read("phase1/r/cases.jsonl")
    assert (case["response"], case["retrieved_contexts"]) == ("It is so.", CONTEXTS)


@pytest.mark.parametrize(
    ("body", "response"),
    [
        ("1.50", "1.50"),
        ("data: is what we keep.\nAsk us.", "data: is what we keep.\nAsk us."),
        ('{"answer": "cut', None),
        ('{"answer": NaN}', None),
    ],
)
def test_plain_text_is_the_answer_and_broken_json_is_not(cli, folder, server, body, response):
    write("goldens.json", questions(1))
    server.reply = lambda _: Raw(200, body.encode(), {"Content-Type": "text/plain"})
    cli("phase1", "--name", "r", "--target", server.url, status=0 if response else 3)
    assert read("phase1/r/cases.jsonl")[0]["response"] == response


@pytest.mark.parametrize("value", ["float('nan')", "(float('inf'), [])", "{'answer': numpy.float64('nan')}"])
def test_nan_is_no_answer(cli, folder, value):
    write("goldens.json", questions(1))
    write("app.py", f"import numpy\ndef answer(question):\n    return {value}\n")
    cli("phase1", "--name", "r", "--target", "app.py:answer", status=3)
    assert "no answer" in read("phase1/r/cases.jsonl")[0]["error"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("sys.exit(1)", "SystemExit"),
        ("raise asyncio.CancelledError", "cancelled"),
        ("asyncio.current_task().cancel(); await asyncio.sleep(1)", "cancelled"),
        ("await asyncio.create_task(leave())", "SystemExit"),
        ("time.sleep(30)", "timeout"),
        ("time.sleep(1.1)", "timeout"),
    ],
)
def test_an_async_target_that_exits_is_cancelled_or_blocks_fails_only_its_case(cli, folder, fault, message):
    write("goldens.json", questions(6))
    write(
        "app.py",
        "import asyncio, sys, time\nasync def leave():\n    sys.exit(1)\nasync def answer(question):\n"
        f"    await asyncio.sleep(0.01 if '2' in question else 0.05)\n"
        f"    if '2' in question:\n        {fault}\n    return 'so'\n",
    )
    start = time.monotonic()
    cli("phase1", "--name", "r", "--target", "app.py:answer", "--set", "requests.timeout_s=1", status=3)
    assert [message in (case["error"] or "") for case in read("phase1/r/cases.jsonl")] == [n == 2 for n in range(6)]
    assert time.monotonic() - start < 25
