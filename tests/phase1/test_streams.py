"""Each protocol's stream, as its vendor documents it. The vendors' own SDKs read the same bytes, where we have them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.config import Suite
from harness.errors import CaseError
from harness.metrics import BUILT_IN
from harness.phase1.outputs import TargetInput, output_of
from harness.phase1.streams import result_of
from harness.phase1.streams.events import events_in
from harness.records import TestCase
from harness.scoring.metric_call import MetricCall
from tests.doubles.server import Raw

ANSWER, ARGUMENTS = "Room 12 is gone.", {"room": 12}
CALL = {"type": "function_call", "id": "f", "call_id": "c", "name": "cancel", "arguments": '{"room": 12}'}
ASKING = {"type": "ai", "id": "1", "content": "", "tool_calls": [{"id": "c", "name": "cancel", "args": ARGUMENTS}]}
REPLYING = {"type": "ai", "id": "2", "content": ANSWER}


def chunk(reason=None, **delta):
    return {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


STREAMS = {
    "openai-chat": [
        chunk(role="assistant", reasoning_content="Hm."),
        chunk(
            tool_calls=[
                {"index": 0, "id": "c", "type": "function", "function": {"name": "cancel", "arguments": '{"room"'}}
            ]
        ),
        chunk(tool_calls=[{"index": 0, "function": {"arguments": ": 12}"}}]),
        chunk(content="Room 12"),
        chunk(content=" is gone."),
        chunk("stop"),
    ],
    "openai-responses": [
        {"type": "response.created"},
        {"type": "response.output_item.added", "item": CALL | {"arguments": ""}},
        {"type": "response.function_call_arguments.delta", "item_id": "f", "delta": '{"room": 12}'},
        {"type": "response.output_item.done", "item": CALL},
        {"type": "response.reasoning_summary_text.delta", "delta": "Hm."},
        {"type": "response.output_text.delta", "delta": "Room 12"},
        {"type": "response.output_text.delta", "delta": " is gone."},
        {"type": "response.completed", "response": {}},
    ],
    "anthropic": [
        {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 9}}},
        *block(0, {"type": "thinking", "thinking": ""}, {"type": "thinking_delta", "thinking": "Hm."}),
        *block(
            1,
            {"type": "mcp_tool_use", "id": "c", "name": "cancel", "server_name": "hotel", "input": {}},
            {"type": "input_json_delta", "partial_json": '{"room": 12}'},
        ),
        *block(2, {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
    ],
    "gemini": [
        {"candidates": [{"content": {"parts": [{"text": "Hm.", "thought": True}]}}]},
        {"candidates": [{"content": {"parts": [{"functionCall": {"name": "cancel", "args": ARGUMENTS}}]}}]},
        {"candidates": [{"content": {"parts": [{"text": "Room 12"}]}}]},
        {"candidates": [{"content": {"parts": [{"text": " is gone."}]}, "finishReason": "STOP"}]},
    ],
    "ollama": [
        {"message": {"tool_calls": [{"function": {"name": "cancel", "arguments": ARGUMENTS}}]}, "done": False},
        {"message": {"content": ANSWER, "thinking": "Hm."}, "done": False},
        {"message": {"content": ""}, "done": True, "done_reason": "stop", "context": [1, 2]},
    ],
    "vercel": [
        {"type": "start-step"},
        {"type": "tool-input-available", "toolCallId": "c", "toolName": "cancel", "input": ARGUMENTS},
        {"type": "reasoning-delta", "id": "r", "delta": "Hm."},
        {"type": "text-delta", "id": "t", "delta": ANSWER},
        {"type": "finish"},
    ],
    "langserve": [
        ("metadata", {"run_id": "1"}),
        ("data", {"actions": [{"tool": "cancel", "tool_input": ARGUMENTS}]}),
        ("data", {"output": ANSWER}),
        ("end", ""),
    ],
    "langgraph": [
        ("metadata", {"run_id": "1"}),
        ("updates", {"agent": {"messages": [ASKING]}}),
        ("updates", {"agent": {"messages": [REPLYING]}}),
    ],
}


def sent(events):
    named = (event if isinstance(event, tuple) else ("", event) for event in events)
    lines = ((name, data if isinstance(data, str) else json.dumps(data)) for name, data in named)
    return "".join(f"event: {name}\n" * bool(name) + f"data: {text}\n\n" for name, text in lines)


def read(events, named=None):
    return output_of(result_of(events_in(sent(events)), named, lambda data: {}), TargetInput("Is it mine?"))


@pytest.mark.parametrize("protocol", STREAMS)
def test_a_stream_gives_its_answer_and_its_calls_and_nothing_else(protocol):
    for output in (read(STREAMS[protocol]), read(STREAMS[protocol], protocol)):
        assert (output.response, output.retrieved_contexts, output.not_read) == (ANSWER, None, None)
        assert [(call.name, call.arguments) for call in output.tool_calls] == [("cancel", ARGUMENTS)]


@pytest.mark.parametrize("protocol", sorted(STREAMS.keys() - {"langgraph"}))
def test_a_stream_that_is_cut_or_fails_is_an_error(protocol):
    with pytest.raises(CaseError, match="cut short"):
        read(STREAMS[protocol][:-1])
    with pytest.raises(CaseError, match="Overloaded"):
        read([*STREAMS[protocol][:-1], ("error", {"error": {"message": "Overloaded"}})])


def test_the_vendors_own_sdks_read_the_same(server):
    import anthropic
    import openai

    server.reply = lambda _: Raw(200, sent(STREAMS["openai-chat"]).encode(), {"Content-Type": "text/event-stream"})
    with openai.OpenAI(base_url=server.url, api_key="none").chat.completions.stream(model="m", messages=[]) as stream:
        theirs = [output_of(stream.get_final_completion(), TargetInput("Is it mine?"))]
    named = sent((event["type"], event) for event in STREAMS["anthropic"])
    server.reply = lambda _: Raw(200, named.encode(), {"Content-Type": "text/event-stream"})
    client = anthropic.Anthropic(base_url=server.url, api_key="none")
    with client.beta.messages.stream(model="m", max_tokens=9, messages=[]) as stream:
        theirs.append(output_of(stream.get_final_message(), TargetInput("Is it mine?")))
    for output in theirs:
        assert (output.response, [str(call) for call in output.tool_calls]) == (ANSWER, ["cancel(room=12)"])


@pytest.mark.parametrize(
    ("events", "response"),
    [
        ([{"delta": "20"}, {"delta": "20"}], "2020"),
        (["20", "20"], "2020"),
        (["See", " [1]", "."], "See [1]."),
        ([{"answer": "At"}, {"answer": "At nine."}, {"data": True}], "At nine."),
        ([("status", "Searching"), {"type": "status", "content": "Reading"}, {"token": "At nine."}], "At nine."),
        ([{"token": "At"}, {"token": " nine."}, {"type": "done", "answer": "At nine."}], "At nine."),
    ],
)
def test_plain_tokens_are_joined_as_they_were_sent(events, response):
    assert read(events).response == response


def test_the_sources_of_every_event_are_kept():
    events = [("sources", ["One."]), {"token": "So."}, {"sources": ["One.", "Two."]}, ("sources", ["Three."])]
    assert read(events).retrieved_contexts == ["One.", "Two.", "Three."]


def passes(events, metric, expectation):
    try:
        case = TestCase.model_validate({"id": "", "user_input": ""} | expectation | read(events).to_json())
    except CaseError:
        return False
    return bool(MetricCall(BUILT_IN[metric], case, Suite()).score([], False).passed)


def renamed(value, position, name):
    """With another name for one of its kinds of event, block or part. `position` counts down to that one."""
    if isinstance(value, tuple):
        return name if next(position) == 0 else value[0], renamed(value[1], position, name)
    if isinstance(value, list):
        return [renamed(item, position, name) for item in value]
    if not isinstance(value, dict):
        return value
    kinds = ("tool_calls", "functionCall", "actions", "content", "text", "output")
    pairs = ((name if key in kinds and next(position) == 0 else key, item) for key, item in value.items())
    return {
        key: name if key == "type" and next(position) == 0 else renamed(item, position, name) for key, item in pairs
    }


@settings(max_examples=700)
@given(st.sampled_from(sorted(STREAMS)), st.integers(0, 20), st.sampled_from(["zork", "act.v2"]), st.booleans())
def test_a_kind_that_is_renamed_or_inserted_never_makes_a_pass(protocol, position, name, is_inserted):
    events = STREAMS[protocol]
    if is_inserted:
        events = [*events[:position], {"type": name, "payload": 1}, *events[position:]]
    else:
        events = renamed(events, iter(range(position, -99, -1)), name)
    assert not passes(events, "tool_limits", {"forbidden_tools": ["cancel"]})
    assert not passes(events, "rubric", {"must_not_include": ["gone"]})
