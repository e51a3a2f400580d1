"""Every metric that ragas and deepeval export gives a value, or is refused with the reason."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.metrics.tools import ToolRecall
from tests.doubles import fakes
from tests.doubles.server import Raw, completion, example, schema_of

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]
CALL = {"name": "find_order", "arguments": {"number": 7}}
BARE = {"user_input": "Where is order 7?", "response": "It is in Oslo."}
WHOLE = BARE | {
    "reference": "It is in Oslo.",
    "retrieved_contexts": ["Order 7 is in Oslo."],
    "reference_contexts": ["Order 7 is in Oslo."],
    "tool_calls": [CALL | {"result": "Oslo"}],
    "expected_tools": [CALL],
}


def exported(library):
    if library == "ragas":
        from harness.judges.ragas_judge import collections as module
    else:
        from harness.judges.deepeval_judge import metrics as module
    return [name for name, kind in vars(module).items() if isinstance(kind, type) and not name.startswith("Base")]


def score(metric, case, server, **options):
    chat = {"judge": "llm", "judge_model": "m", "judge_base_url": server.url}
    settings = {"judge.embedding": {"model": fakes.SETTINGS["embedding.model"]}, "cache": False}
    results = harness.score([case], name="r", overwrite=True, metrics=metric, set=settings, **chat | options)
    return next(iter(results.scores[0].scores.values()))


@pytest.mark.parametrize("library", ["ragas", "deepeval"])
def test_every_metric_gives_a_value_or_a_reason(folder, server, library):
    def reply(request):  # some scales end at 1, and some at 10
        if schema := schema_of(request):
            return completion(json.dumps(example(schema, schema)).replace(": 10", ": 1"))
        return None

    server.reply = reply
    faults, scored = {}, 0
    for name in exported(library):
        try:
            given = score(f"{library}:{name}", WHOLE, server)
        except harness.HarnessError as refusal:
            assert re.search("metric_options|Install|is no metric|cannot be run", str(refusal))
            continue
        scored += given.value is not None
        if given.status == "error" and "pip install" not in given.reason:
            faults[name] = given.reason
    assert faults == {} and scored > 25, "\n".join(map(str, faults.items()))


@pytest.mark.parametrize("metric", ["ragas:ToolCallAccuracy", "ragas:ToolCallF1", "deepeval:ToolCorrectness"])
def test_tool_metrics_need_no_judge_and_missing_calls_are_no_zero(folder, metric):
    wrong = WHOLE | {"tool_calls": [{"name": "cancel_order"}]}
    rows = [case | {"id": n} for n, case in enumerate([WHOLE, wrong, BARE | {"expected_tools": [CALL]}])]
    scores = [next(iter(row.scores.values())) for row in harness.score(rows, metrics=metric).scores]
    assert [(one.value, one.unchecked) for one in scores] == [(1, False), (0, False), (None, True)]


def test_exact_match_needs_no_judge(folder):
    assert harness.score([WHOLE], metrics="ragas:ExactMatch").scores[0].value("ragas:ExactMatch") == 1


def test_a_refused_key_inside_ragas_is_named(folder, server):
    server.reply = lambda _: Raw(401, {"error": {"message": "Bad key."}})
    with pytest.raises(harness.HarnessError, match="401"):
        score("ragas:AnswerAccuracy", WHOLE, server)


NAMES = st.lists(st.sampled_from(["search", "order", "refund"]), unique=True)


@given(NAMES.filter(bool), NAMES, st.booleans())
def test_tool_recall_equals_deepevals_tool_correctness(expected, called, ordered):
    """The two coincide where only names are expected, and none comes twice."""
    from harness.judges.deepeval_judge import LLMTestCase, ToolCall, _Model, metrics

    calls = {"tools_called": called, "expected_tools": expected}
    theirs = metrics.ToolCorrectnessMetric(model=_Model(None), should_consider_ordering=ordered, async_mode=False)
    case = LLMTestCase(input="q", **{key: [ToolCall(name=name) for name in names] for key, names in calls.items()})
    ours = harness.TestCase(id="", user_input="q", expected_tools=expected, tool_calls=called)
    assert ToolRecall(ordered).score(ours, ()).value == pytest.approx(theirs.measure(case, _show_indicator=False))
