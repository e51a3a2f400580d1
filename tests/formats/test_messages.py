import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.phase1.outputs import TargetInput, output_of

QUESTION, ARGUMENTS = "Is room 12 mine?", {"room": 12}
TEXT = json.dumps(ARGUMENTS)
BLOCKS = {
    "Bedrock": {"toolUse": {"toolUseId": "1", "name": "cancel", "input": ARGUMENTS}},
    "Gemini": {"functionCall": {"name": "cancel", "args": ARGUMENTS}, "thoughtSignature": "x"},
    "Anthropic's MCP": {"type": "mcp_tool_use", "id": "1", "name": "cancel", "server_name": "s", "input": ARGUMENTS},
    "OpenAI's MCP": {"type": "mcp_call", "id": "1", "name": "cancel", "server_label": "s", "arguments": TEXT},
    "OpenAI's custom": {"type": "custom_tool_call", "call_id": "1", "name": "cancel", "input": TEXT},
    "Vercel's UI": {"type": "tool-cancel", "toolCallId": "1", "input": ARGUMENTS, "output": "Done."},
    "Vercel's core": {"type": "tool-call", "toolCallId": "1", "toolName": "cancel", "input": ARGUMENTS},
    "pydantic-ai": {"part_kind": "tool-call", "tool_call_id": "1", "tool_name": "cancel", "args": TEXT},
}


def chat(*middle):
    return [{"role": "user", "content": QUESTION}, *middle, {"role": "assistant", "content": "No."}]


def read(messages):
    return output_of({"messages": messages}, TargetInput(QUESTION))


@pytest.mark.parametrize("vendor", BLOCKS)
def test_a_call_is_read_from_each_vendors_block(vendor):
    output = read(chat({"role": "assistant", "content": [BLOCKS[vendor]]}))
    assert (output.response, [str(call) for call in output.tool_calls]) == ("No.", ["cancel(room=12)"])


def test_a_file_search_is_a_call_with_its_results():
    search = {
        "type": "file_search_call",
        "id": "1",
        "queries": ["room"],
        "status": "completed",
        "results": [{"text": "A."}],
    }
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "No."}]}
    output = output_of({"object": "response", "output": [search, said]}, TargetInput(QUESTION))
    assert (output.response, output.tool_calls[0].name, output.tool_calls[0].result) == ("No.", "file_search", "A.")


def test_calls_count_also_where_a_framework_speaks_as_the_user():
    asking = {"role": "assistant", "tool_calls": [{"type": "custom", "custom": {"name": "cancel", "input": TEXT}}]}
    assert [call.name for call in read(chat(asking, {"role": "user", "content": "Observed."})).tool_calls] == ["cancel"]


@given(st.sampled_from(sorted(BLOCKS)), st.from_regex(r"zz[a-z_]{1,8}", fullmatch=True), st.integers(0, 2))
def test_a_block_a_message_or_a_field_of_an_unknown_kind_makes_the_calls_unknown(vendor, kind, place):
    block = dict(BLOCKS[vendor])
    first = next(iter(block))
    block |= {first: kind} if isinstance(block[first], str) else {kind: block.pop(first)}
    message = [{"role": "assistant", "content": [block]}, {"role": kind}, {"role": "assistant", kind: [block]}][place]
    output = read(chat(message))
    assert output.tool_calls is None and kind in output.not_read["tool_calls"]


def test_an_unknown_block_is_named_and_leaves_its_case_unchecked(folder, caplog):
    case = {"forbidden_tools": ["cancel"], "messages": chat({"role": "assistant", "content": [{"type": "deed"}]})}
    (scores,) = harness.score([case], metrics="tool_limits").scores
    assert scores.outcome == "unchecked" and "'deed'" in scores.reason
