"""--trace-port, with the real OpenTelemetry SDK and OpenInference's instrumentation of LangChain."""

import gzip
import json
import socket
import threading

import httpx
import pytest

import harness
from harness.phase1.receiver import Receiver
from tests.doubles.server import Raw
from tests.helpers import FAKE_JUDGE

FACT = "Order 7 is in Oslo."
GOLDEN = {
    "id": "g",
    "user_input": "Where is order 7?",
    "expected_tools": [{"name": "find_order", "arguments": {"number": 7}}],
}


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture
def application(port):
    """A LangChain application that returns only text, and exports its spans in batches."""
    from langchain_core.documents import Document
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import RunnableLambda
    from langchain_core.tools import tool
    from openinference.instrumentation.langchain import LangChainInstrumentor
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    class Shelf(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document("Parcels take two days.")]

    @tool
    def find_order(number: int) -> str:
        """Finds an order."""
        return FACT

    def answer(question):
        Shelf().invoke(question)
        usage = {"input_tokens": 30, "output_tokens": 5, "total_tokens": 35}
        asking = AIMessage(
            "", tool_calls=[{"id": "a", "name": "find_order", "args": {"number": 7}}], usage_metadata=usage
        )
        (call,) = GenericFakeChatModel(messages=iter([asking])).invoke(question).tool_calls
        return find_order.invoke(call).content

    provider = TracerProvider()
    exporter = OTLPSpanExporter(f"http://127.0.0.1:{port}/v1/traces", compression=Compression.Gzip)
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=300))
    LangChainInstrumentor().instrument(tracer_provider=provider)
    yield RunnableLambda(answer).invoke
    LangChainInstrumentor().uninstrument()
    provider.shutdown()


@pytest.mark.parametrize("over_http", [True, False])
def test_spans_give_a_case_its_contexts_calls_and_tokens(folder, server, application, port, over_http):
    from opentelemetry import context, propagate

    def endpoint(request):
        context.attach(propagate.extract(server.headers[-1]))
        return Raw(200, {"answer": application(request["question"])})

    server.reply = endpoint
    target = server.url if over_http else lambda question: application(question)
    ((case, scores),) = harness.run(goldens=[GOLDEN], target=target, trace_port=port, judge=FAKE_JUDGE).rows
    assert (case.retrieved_contexts, case.usage.input_tokens) == (["Parcels take two days."], 30)
    assert case.to_json()["tool_calls"] == [{"name": "find_order", "arguments": {"number": 7}, "result": FACT}]
    assert (scores.passed, scores.value("faithfulness")) == (True, 1)


def test_a_case_whose_trace_never_comes_is_unchecked(folder, server, port, caplog):
    server.reply = lambda _: Raw(200, {"answer": FACT})
    golden = {"user_input": "Where?", "must_include": ["Oslo"]}
    results = harness.run(
        goldens=[golden], target=server.url, trace_port=port, judge=FAKE_JUDGE, set={"trace_wait_s": 0.1}
    )
    assert results.scores[0].outcome == "unchecked" and f"OTLP_ENDPOINT=http://127.0.0.1:{port}" in caplog.text


def test_json_spans_with_messages_in_events_may_come_late(folder, server, port):
    def text(**values):
        return [{"key": key.replace("_", "."), "value": {"stringValue": value}} for key, value in values.items()]

    def endpoint(request):
        _, trace, parent, _ = server.headers[-1]["traceparent"].split("-")
        events = [
            {"name": "gen_ai.tool.message", "attributes": text(content='{"number": 7}')},
            {"name": "gen_ai.choice", "attributes": text(message=json.dumps([{"text": FACT}]))},
        ]
        about = [
            {"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}},
            *text(tool_name="find_order"),
        ]
        span = {"traceId": trace, "spanId": "1" * 16, "parentSpanId": parent, "attributes": about, "events": events}
        body = {"resourceSpans": [{"scopeSpans": [{"spans": [span, span]}]}]}
        threading.Timer(0.3, httpx.post, [f"http://127.0.0.1:{port}/v1/traces"], {"json": body}).start()
        return Raw(200, {"answer": FACT})

    server.reply = endpoint
    (case,) = harness.answer(goldens=[GOLDEN], target=server.url, trace_port=port).cases
    assert case.to_json()["tool_calls"] == [{"name": "find_order", "arguments": {"number": 7}, "result": FACT}]


def test_the_receiver_refuses_what_is_damaged_or_too_large(port):
    receiver = Receiver(port).start()

    def status(content, **headers):
        return httpx.post(f"http://127.0.0.1:{port}/v1/traces", content=content, headers=headers).status_code

    packed = {"Content-Encoding": "gzip"}
    statuses = [
        status(b""),
        status(iter([b"\n", b"\0"])),
        status(b"\xff\xff"),
        status(gzip.compress(bytes(21 * 2**20)), **packed),
    ]
    receiver.stop()
    assert statuses == [200, 200, 400, 413]
