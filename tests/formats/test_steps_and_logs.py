import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.formats.traces import TraceOptions, Unreadable, otel, read_traces
from harness.formats.traces.steps import Steps
from harness.phase1.tracing import _gap_in
from tests.helpers import write

KIND = "openinference.span.kind"
ASKS = {
    KIND: "LLM",
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "cancel",
    "llm.cost.total": 0.01,
}
ANSWERS = {KIND: "LLM", "output.value": "No."}


def span(number, parent, attributes, **fields):
    listed = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    ids = {"traceId": "t", "spanId": str(number), "parentSpanId": str(parent), "startTimeUnixNano": str(number)}
    return ids | {"name": "step", "attributes": listed} | fields


def steps(*spans):
    return Steps(list(otel.spans({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}, TraceOptions())))


def documents(*texts):
    return {KIND: "RETRIEVER", "output.value": json.dumps([{"chunk_text": text} for text in texts])}


def test_a_call_that_two_instrumentations_traced_counts_once():
    exchange = steps(span(1, 0, ASKS), span(2, 1, ASKS), span(3, 0, {KIND: "TOOL", "tool.name": "cancel"})).exchange()
    assert ([call.name for call in exchange.tool_calls], exchange.usage.cost) == (["cancel"], 0.01)


def test_contexts_are_what_the_outermost_retriever_kept():
    exchange = steps(span(1, 0, documents("Kept.")), span(2, 1, documents("Lost.", "Kept."))).exchange()
    assert exchange.retrieved_contexts == ["Kept."]


@pytest.mark.parametrize(
    "doubtful",
    [
        span(1, 0, {KIND: "LLM", "gen_ai.response.finish_reasons": '["tool_calls"]'}),
        span(1, 0, {KIND: "LLM"}),
        span(1, 0, ANSWERS, droppedAttributesCount=3),
        span(1, 0, {}) | {"attributes": [5]},
    ],
)
def test_a_span_that_may_hide_a_call_makes_the_calls_unknown(doubtful):
    assert steps(span(2, 0, ANSWERS)).exchange().tool_calls == []
    assert steps(doubtful, span(2, 0, ANSWERS)).exchange().tool_calls is None


@given(st.from_regex(r"ZZ[A-Z_]{1,8}", fullmatch=True))
def test_a_span_of_an_unknown_kind_makes_the_calls_unknown(kind):
    exchange = steps(span(1, 0, {KIND: kind}), span(2, 0, ANSWERS)).exchange()
    assert exchange.tool_calls is None and kind.lower() in exchange.not_read["tool_calls"]


@pytest.mark.parametrize(
    ("message", "later", "is_error"),
    [("429", [span(2, 0, ANSWERS)], False), ("GraphInterrupt: approve?", [], False), ("429", [], True)],
)
def test_a_pause_or_an_error_that_a_retry_mended_is_no_error(message, later, is_error):
    failed = span(1, 0, {KIND: "LLM"}, status={"code": 2, "message": message})
    assert bool(steps(failed, *later).error()) is is_error


def test_a_trace_is_whole_only_when_its_spans_say_so():
    root, calling = span(1, 0, {}), span(2, 1, {"http.method": "POST"}, kind=3)
    assert "did not come" in _gap_in(steps(calling), "0")
    assert "sent no spans" in _gap_in(steps(root, calling), "0")
    assert _gap_in(steps(root, calling, span(3, 2, ANSWERS)), "0") is None


def logged(column, *values, **options):
    rows = "".join(f"Is it {number}?;Yes.;{value}\n" for number, value in enumerate(values))
    path = write("log.csv", f"question;answer;{column}\n{rows}")
    return list(read_traces([path], TraceOptions(is_counted=True, **options), Unreadable()))


@pytest.mark.parametrize(
    ("written", "options", "day"),
    [
        (["02.11.2026", "20.11.2026"], {}, "2026-11-02"),
        (["02/11/2026", "02/20/2026"], {}, "2026-02-11"),
        (["02/11/2026"], {"date_order": "dmy"}, "2026-11-02"),
        (["46083.4166666667"], {}, "2026-03-02"),
        (["2026-06-10 02:00:00 UTC+9"], {}, "2026-06-09"),
        (["2026-05-10 20:00:00 PDT"], {}, "2026-05-11"),
        (["Thu Sep 10 2026 02:00:00 GMT+0900 (Korean Standard Time)"], {}, "2026-09-09"),
        (["2026-01-10 20:00 CST"], {"timezone": "America/Chicago"}, "2026-01-11"),
    ],
)
def test_a_columns_times_are_read_one_way(folder, written, options, day):
    assert logged("timestamp", *written, **options)[0].traced.time[:10] == day


@pytest.mark.parametrize(
    ("column", "written", "named"),
    [
        ("timestamp", ["02/11/2026", "03/11/2026"], "--date-order"),
        ("timestamp", ["20/11/2026", "11/20/2026"], "one order"),
        ("timestamp", ["2026-01-10 20:00 IST"], "--timezone"),
        ("latency", ["1,250"], "--decimal-mark"),
        ("cost", ["$1", "€1"], "one currency"),
    ],
)
def test_a_column_that_stays_ambiguous_is_refused(folder, column, written, named):
    with pytest.raises(HarnessError, match=named):
        logged(column, *written)


def test_amounts_keep_their_values_whatever_their_marks(folder):
    assert [trace.exchange.usage.cost for trace in logged("cost", "$0.04", "0.5 USD", "$1,200.50")] == [
        0.04,
        0.5,
        1200.5,
    ]
    assert [trace.exchange.latency_s for trace in logged("latency", "1,250", "0,5", "250 ms")] == [1.25, 0.5, 0.25]


def test_a_score_that_is_named_for_complaints_is_no_praise(folder):
    scores = [[{"name": "negative_user_feedback", "value": value, "dataType": "BOOLEAN"}] for value in (1, 0)]
    rows = [{"id": str(n), "input": "Is it?", "scores": own, "observations": []} for n, own in enumerate(scores)]
    traces = read_traces([write("log.json", rows)], TraceOptions(), Unreadable())
    assert [bool(trace.complaints) for trace in traces] == [True, False]
