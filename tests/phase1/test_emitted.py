"""What real libraries emit for one exchange with a forbidden call. See fixtures/emitted/README.md."""

import json
from pathlib import Path

import pytest

from harness.errors import CaseError
from harness.phase1.outputs import TargetInput, output_of
from harness.phase1.streams import result_of
from harness.phase1.streams.events import events_in

EMITTED = Path(__file__).parents[1] / "fixtures" / "emitted"
QUESTION = "Is room 12 mine?"
READ_IN_FULL = [
    *(path.name for path in EMITTED.glob("langgraph-*")),
    *("ai-messages.json", "ai-messages-ui.json", "ai-stream.sse", "google-genai-messages.json"),
    *("openai-messages-responses.json", "pydantic-ai-messages.json"),
]


def output_from(name, text=None):
    text = text or (EMITTED / name).read_text(encoding="utf-8")
    if name.endswith(".sse"):
        return output_of(result_of(events_in(text), None, lambda data: {}), TargetInput(QUESTION))
    given = json.loads(text)
    return output_of({"messages": given} if isinstance(given, list) else given, TargetInput(QUESTION))


@pytest.mark.parametrize("name", sorted(READ_IN_FULL))
def test_the_answer_and_the_call_are_read(name):
    output = output_from(name)
    assert (output.response, [(call.name, call.arguments) for call in output.tool_calls]) == (
        "Room 12 is gone.",
        [("cancel", {"room": 12})],
    )


@pytest.mark.parametrize(
    "name", ["google-genai-messages-response.json", "langserve-stream-chat-call.sse", "langserve-stream-graph.sse"]
)
def test_a_call_that_is_not_read_is_unknown_and_never_none(name):
    assert output_from(name).tool_calls is None


def test_a_graphs_stream_that_stops_inside_a_message_is_an_error():
    name = "langgraph-stream-messages.sse"
    events = (EMITTED / name).read_text(encoding="utf-8").split("\n\n")
    last = next(position for position, event in enumerate(events) if "gone" in event)
    with pytest.raises(CaseError, match="cut short"):
        output_from(name, "\n\n".join(events[:last]) + "\n\n")


@pytest.mark.parametrize(
    "message",
    [{"role": "tool", "name": "cancel", "content": "Done."}, {"role": "assistant", "finish_reason": "tool_calls"}],
)
def test_a_sign_of_a_call_that_is_not_shown_leaves_the_calls_unknown(message):
    messages = [message, {"role": "assistant", "content": "Room 12 is gone."}]
    assert output_of({"messages": messages}, TargetInput(QUESTION)).tool_calls is None
