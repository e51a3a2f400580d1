import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.formats.traces import TraceOptions, Unreadable, read_traces
from harness.formats.traces.mask import masked
from tests.helpers import write

Q, A, DOCS = "Is it red?", "It is blue.", ["one", "two"]


def attributes(**values):
    return [
        {"key": key.replace("__", "."), "value": {"stringValue": v} if isinstance(v, str) else {"doubleValue": v}}
        for key, v in values.items()
    ]


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "t", **span} for span in spans]}]}]}


def genai(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


RETRIEVER = {
    "id": "o",
    "traceId": "t",
    "parentObservationId": "r",
    "type": "RETRIEVER",
    "input": "red",
    "output": [{"page_content": d} for d in DOCS],
}
SCORE = {"traceId": "t", "name": "user-feedback", "dataType": "BOOLEAN", "value": 0, "comment": "wrong"}
ROOT_RUN = {
    "id": "t",
    "trace_id": "t",
    "run_type": "chain",
    "inputs": {"messages": [{"type": "human", "content": Q}]},
    "outputs": {"answer": A},
}
RETRIEVER_RUN = {
    "run_id": "c",
    "trace_id": "t",
    "parent_run_id": "t",
    "run_type": "retriever",
    "inputs": {"query": "red"},
    "outputs": {"documents": [{"page_content": d} for d in DOCS]},
}
INDEXED = {"retrieval__documents__10__document__content": "two", "retrieval__documents__2__document__content": "one"}
EXPORTS = {
    "langfuse download": [
        {
            "trace": {
                "id": "t",
                "input": json.dumps(json.dumps({"args": [Q], "kwargs": {}})),
                "output": json.dumps(A),
                "scores": [SCORE],
            },
            "observations": [RETRIEVER],
        }
    ],
    "langfuse with no trace": [
        {
            "observations": [
                RETRIEVER,
                {"id": "r", "traceId": "t", "type": "SPAN", "input": {"question": Q}, "output": A},
            ],
            "scores": [SCORE],
        }
    ],
    "langfuse separate records": [
        {
            "subject": {"kind": "trace", "id": "t"},
            "name": "user-feedback",
            "dataType": "BOOLEAN",
            "value": False,
            "comment": "wrong",
        },
        RETRIEVER,
        {"id": "t", "timestamp": "2026", "userId": "u", "input": Q, "output": A},
    ],
    "langsmith stats": [
        RETRIEVER_RUN,
        ROOT_RUN | {"feedback_stats": {"user_feedback": {"n": 1, "avg": 0, "comments": ["wrong"]}}},
    ],
    "langsmith feedback record": [
        {"run_id": "c", "key": "thumbs", "score": 0, "comment": "wrong"},
        ROOT_RUN,
        RETRIEVER_RUN,
    ],
    "openinference": [
        otlp({"spanId": "c", "parentSpanId": "r", "attributes": attributes(input__value="red", **INDEXED)}),
        otlp(
            {"spanId": "top"},
            {
                "spanId": "r",
                "parentSpanId": "top",
                "attributes": attributes(
                    input__value=Q,
                    output__value=A,
                    annotations__0__annotation__name="user_feedback",
                    annotations__0__annotation__label="negative",
                    annotations__0__annotation__explanation="wrong",
                ),
            },
        ),
    ],
    "genai": [
        otlp(
            {
                "spanId": "r",
                "attributes": attributes(
                    gen_ai__input__messages=genai("user", Q), gen_ai__output__messages=genai("assistant", A)
                ),
                "events": [
                    {
                        "name": "gen_ai.evaluation.result",
                        "attributes": attributes(
                            gen_ai__evaluation__name="feedback",
                            gen_ai__evaluation__score__value=0,
                            gen_ai__evaluation__explanation="wrong",
                        ),
                    }
                ],
            },
            {
                "spanId": "c",
                "parentSpanId": "r",
                "attributes": attributes(
                    gen_ai__retrieval__documents=json.dumps([{"id": d, "content": d} for d in DOCS])
                ),
            },
        )
    ],
    "phoenix": [
        {
            "context": {"trace_id": "t", "span_id": "r"},
            "span_kind": "CHAIN",
            "attributes": {"input.value": Q, "output.value": A},
        },
        {
            "context.trace_id": "t",
            "context.span_id": "c",
            "parent_id": "r",
            "span_kind": "RETRIEVER",
            "attributes.retrieval.documents": repr([{"document.content": d} for d in DOCS]),
        },
        {
            "span_id": "r",
            "name": "user_feedback",
            "annotator_kind": "HUMAN",
            "result": {"label": "negative", "score": 0, "explanation": "wrong"},
        },
    ],
    "plain": [
        {
            "id": 1,
            "timestamp": "2026",
            "input": Q,
            "output": A,
            "contexts": DOCS,
            "thumbs_down": True,
            "comment": "wrong",
        }
    ],
}


def traces(path, **reading):
    unreadable = Unreadable()
    return list(read_traces([path], TraceOptions(**reading), unreadable)), unreadable


@pytest.mark.parametrize("tool", EXPORTS)
def test_each_tools_export_gives_the_same_trace(folder, tool):
    (trace,), unreadable = traces(write("t.jsonl", EXPORTS[tool]))
    assert (trace.question, trace.answer, trace.contexts, trace.complaints, unreadable.count) == (
        Q,
        A,
        DOCS,
        ["wrong"],
        0,
    )


@pytest.mark.parametrize(
    "record",
    [
        {"id": "o", "traceId": "t", "type": "SPAN", "input": Q, "level": "ERROR", "statusMessage": "boom"},
        ROOT_RUN | {"error": "boom"},
        otlp({"spanId": "r", "attributes": attributes(input__value=Q), "status": {"code": 2, "message": "boom"}}),
        {"question": Q, "error": "boom"},
    ],
)
def test_each_tools_error_is_found(folder, record):
    assert traces(write("t.jsonl", [record]))[0][0].error == "boom"


def test_a_csv_log_with_its_own_names_and_scale(folder):
    path = write("log.csv", "Export\nAsked;Said;Stars;Error\nq1;a;2;\nq2;a;5;none\nq3;a;;\n")
    found, _ = traces(path, fields={"question": "Asked", "answer": "Said", "feedback": "Stars"}, threshold=2)
    assert [(trace.question, trace.complaints, trace.error) for trace in found] == [
        ("q1", ["feedback: 2"], None),
        ("q2", [], None),
        ("q3", [], None),
    ]


@pytest.mark.parametrize(
    ("fields", "picked"),
    [
        ({"feedback": "This answer is wrong"}, True),
        ({"feedback": "That didn't help"}, True),
        ({"feedback": "not_helpful"}, True),
        ({"feedback": "Not bad, thanks"}, False),
        ({"feedback": {"thumbs_down": True}}, True),
        ({"feedback": {"thumbs_down": False}}, False),
        ({"feedback": {"thumbs": "down"}}, True),
        ({"feedback": {"thumbs_up": False, "thumbs_down": False}}, False),
        ({"feedback": {"feedback_id": 0, "rating": 5, "likes": 0}}, False),
        ({"thumbs_up": False, "thumbs_down": False}, False),
        ({"feedback": "Thanks, that narrowed it down"}, False),
        *(({"feedback": text}, True) for text in ("notHelpful", "nothelpful", "thumbs-down")),
        ({"feedback": "👎🏻"}, True),
        ({"feedback": "", "rating": 0}, True),
        ({"thumbs_down": "t"}, True),
        ({"thumbs_down": "WAHR"}, True),
        ({"thumbs_down": "FALSCH"}, False),
        ({"thumbs_down": True, "run_type": "chat", "data_type": "text"}, True),
        *(({"error": text, "feedback": text}, False) for text in ("NaN", "N/A", "-", "\\N")),
    ],
)
def test_a_plain_logs_feedback_is_read_as_people_write_it(folder, fields, picked):
    (trace,), _ = traces(write("t.jsonl", [{"question": Q} | fields]))
    assert (bool(trace.complaints or trace.error), trace.unclear) == (picked, None)


@pytest.mark.parametrize("score", [{"name": "likelihood"}, {"name": "toxicity_rating"}, {"source": "EVAL"}])
def test_an_evaluators_score_is_no_complaint(folder, score):
    (trace,), _ = traces(write("t.jsonl", [RETRIEVER, SCORE | score]))
    assert trace.complaints == []


@pytest.mark.parametrize(("key", "fields"), [("customer_query", {}), ("ask", {"question": "inputs.ask"})])
def test_a_question_under_the_applications_own_key_is_found(folder, key, fields):
    records = [ROOT_RUN | {"inputs": {"error_message": "E1", key: Q}}, RETRIEVER_RUN]
    (trace,), _ = traces(write("t.jsonl", records), fields=fields)
    assert (trace.question, trace.contexts) == (Q, DOCS)


def test_a_stray_quotation_mark_costs_one_row(folder):
    found, unreadable = traces(write("t.csv", 'question,answer\nq1,a\n"q2,a\nq3,"a\nb"\nq4,a\n'))
    assert ([trace.question for trace in found], unreadable.count) == (["q1", "q3", "q4"], 1)


def test_unreadable_records_are_counted_and_named(folder):
    found, unreadable = traces(write("t.jsonl", '{"input": "q"}\n{broken\n[1]\n{"other": 1}\n'))
    assert (len(found), unreadable.count) == (1, 3)
    assert [name.split(":")[0] for name in unreadable.named] == [f"t.jsonl, line {n}" for n in (2, 3, 4)]


KEYS = st.sampled_from(
    """id input output trace observations scores traceId type value name dataType run_type trace_id
    inputs outputs key run_id feedback_stats resourceSpans scopeSpans spans attributes context
    span_id messages role content args kwargs data feedback error question parent_run_id
    annotator_kind events""".split()
)
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(["", "t", "user", "{", "[1]"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=6), max_size=12))
def test_no_record_of_any_shape_stops_the_reading(folder, records):
    found, _ = traces(write("t.jsonl", [*records, {"question": "the last"}]))
    assert found[-1].question == "the last"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mail jo.b+x@mail.example.com.", "mail xx.x+x@xxxx.xxxxxxx.xxx."),
        ("(503) 555-1234 or +44 20 7946 0958", "(999) 999-9999 or +99 99 9999 9999"),
        ("call 555-1234", "call 999-9999"),
        ("4111 1111 1111 1111, 4111111111111111", "9999 9999 9999 9999, 9999999999999999"),
        ("Payment error: 3782 822463 10005 declined", "Payment error: 9999 999999 99999 declined"),
        ("My order? 415-555-2671, or 4155552671,4155552672", "My order? 999-999-9999, or 9999999999,9999999999"),
        ("SSN 123456789 for product 987654321", "SSN 999999999 for product 987654321"),
        ({"card": 4111111111111111, "limit": 1500}, {"card": 9999999999999999, "limit": 1500}),
        ("415.5550134, item: 415 5550134 is my phone", "999.9999999, item: 999 9999999 is my phone"),
        ("/u?to=jane%40example.com or a@163.com", "/u?to=xxxx%40xxxxxxx.xxx or x@xxx.xxx"),
        ("react@18.2.0 and barcode 4006381333931", None),
        ("ssn 123-45-6789", "ssn 999-99-9999"),
        ("order 1234567890 of 2026-01-15 10:30 cost $1,299.00 in 97701-4410", None),
    ],
)
def test_personal_data_is_masked_in_its_own_shape(text, expected):
    assert masked(text) == (expected or text)
