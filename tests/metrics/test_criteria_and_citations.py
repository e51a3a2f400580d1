import json
from pathlib import Path

import pytest

import harness
from harness.report import marks
from harness.text.cited import pointers
from tests.doubles.server import completion, schema_of
from tests.helpers import read, write
from tests.judges.test_chat_judges import altered, calls

CASE = {
    "id": "c",
    "user_input": "Can I get my money back?",
    "response": "Sure. We will refund you today.",
    "reference": "Yes.",
}
GRADED = {"name": "clarity", "text": "How clear is it?", "levels": ["muddled", "fair", "clear"], "threshold": 2}


@pytest.fixture
def chat(folder, server):
    return {"judge": "llm", "judge_model": "m", "judge_base_url": server.url}


def test_criteria_share_one_call_and_each_has_a_row(chat, server, cli):
    server.reply = altered(
        "criteria",
        grades=[1, 0, 2],
        reasons=["Kind.", "It promises one.", "Fair."],
        quotes=["", "we WILL refund", "not there"],
    )
    case = CASE | {"criteria": ["It never promises a refund, ever", GRADED]}
    results = harness.score([case], criterion="The tone is polite", metrics="facts", **chat)
    (row,) = results.scores
    assert len(calls(server)) == 1
    assert (row.value("criteria"), row.cause, row.value("criterion:clarity")) == (
        pytest.approx(2 / 3),
        "failed_check",
        0.5,
    )
    assert row.scores["criterion:It never promises a refund, ever"].claims[0].span == "We will refund"
    assert row.scores["criterion:clarity"].claims[0].span is None
    assert results.summary.suites["default"].metrics["criterion:The tone is polite"].mean == 1
    assert not harness.gate(results, set={"gate.thresholds": [{"metric": "criterion:clarity", "min": 0.6}]}).passed


def test_a_grade_off_its_scale_is_an_error(chat, server):
    server.reply = altered("criteria", grades=[3, 3])
    assert harness.score([CASE | {"criteria": ["Polite", GRADED]}], metrics="criteria", **chat).errors == 1


def test_without_a_chat_judge_nothing_is_run(folder, cli):
    write("goldens.json", [{"user_input": "q", "criteria": ["The tone is polite"]}])
    write("app.py", "def answer(question):\n    raise AssertionError\n")
    assert "--judge llm" in cli("run", "--target", "app.py:answer", status=2).err
    assert not Path("phase1").exists()


def test_ragass_rubrics_import_as_a_graded_criterion(folder, cli):
    cli(
        "goldens",
        "import",
        write("r.jsonl", [{"user_input": "q", "rubrics": {"score2_description": "good", "score1_description": "bad"}}]),
    )
    assert read("goldens.json")[0]["criteria"][0]["levels"] == ["bad", "good"]


def test_calibrate_measures_one_criterion(chat, server):
    server.reply = lambda request: altered("criteria", grades=[int("please" in str(request))])(request)
    rows = [{"user_input": f"q{n}", "response": "please" if n % 2 else "no", "label": n % 2} for n in range(10)]
    assert harness.calibrate(rows, "criterion:Polite", criterion="Polite", **chat)["auroc"]["value"] == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A is so [1]. B is so.[2][3]", [("A", 0), ("B", 1), ("B", None)]),
        ("A is so [1, 2]. [doc1] B is so.", [("A", 0), ("A", 1), ("A", 0)]),
        ("A is so (Source: returns.md, p. 2). B is so [shipping].", [("A", 0), ("B", 1)]),
        ("A is so [warranty.md]. According to passage 2, B is so.", [("A", None), ("B", 1)]),
        ("A is so.[^1]\n\nSources:\n[^1]: shipping", [("A", 1)]),
        ("Based on the context, A is `so[1]`.", []),
    ],
)
def test_a_citation_is_a_number_or_a_name(text, expected):
    found = pointers(text, ["help/returns.md", "shipping"], 2)
    assert [(text[first.statement[0]], first.context) for first, *_ in found] == expected


CITING = {
    "user_input": "What are the terms?",
    "retrieved_contexts": ["Returns are accepted for 30 days.", "Shipping is free on orders over $50."],
    "response": "You can return things for 30 days [1]. Orders over $50 ship free [1]. "
    "Returns are accepted for 30 days [7].",
}


@pytest.mark.parametrize("judge", ["llm", pytest.param("local", marks=pytest.mark.models)])
def test_citations_are_checked_from_faithfulnesss_verdicts(chat, server, judge):
    def reply(request):
        whole = len(json.loads(request["messages"][1]["content"])["contexts"]) == 2
        return altered("grounding", **({"sources": [1, 2, 1]} if whole else {"verdicts": ["unsupported"]}))(request)

    server.reply = reply
    results = harness.score(
        [CITING], metrics="faithfulness,citation_precision,citation_recall", **(chat if judge == "llm" else {})
    )
    (row,) = results.scores
    assert [score.value for score in row.scores.values()] == pytest.approx([1, 1 / 3, 1 / 3])
    assert "Source 1 does not support" in row.scores["citation_precision"].reason
    assert len(calls(server)) == (2 if judge == "llm" else 0)
    start = CITING["response"].index("[7]")
    assert (start, start + 3, "citation", None) in marks.of(*results.rows[0])["response"]


@pytest.mark.parametrize("judge", ["llm", pytest.param("local", marks=pytest.mark.models)])
def test_traffic_without_references_is_scored_and_mined_for_bad_retrieval(chat, server, cli, judge):
    server.reply = lambda request: altered("bearing", useful=["oak" in str(request)])(request)
    texts = "The Birch saw cuts oak and pine.", "Gift cards never expire."
    rows = [{"question": "Which wood does the Birch saw cut?", "answer": "Hm.", "contexts": [text]} for text in texts]
    options = chat if judge == "llm" else {}
    assert [
        row.value("context_relevance") for row in harness.score(rows, metrics="context_relevance", **options).scores
    ] == [1, 0]
    flags = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]
    assert (
        cli(
            "goldens", "mine", write("log.jsonl", rows), "--irrelevant", "--set", "mask_people=false", *flags, "--json"
        ).json["picked"]
        == 1
    )


THEIRS = {
    "ragas:ContextUtilization": {},
    "ragas:factual_correctness": {"mode": "precision"},
    "ragas:NoiseSensitivity": {},
    "ragas:DomainSpecificRubrics": {},
    "ragas:StringPresence": {},
    "ragas:TopicAdherence": {"reference_topics": ["refunds"]},
    "deepeval:Bias": {},
    "deepeval:hallucination": {},
    "deepeval:GEval": {"criteria": "Is it kind?"},
    "deepeval:PromptAlignmentMetric": {"prompt_instructions": ["Be brief."]},
    "deepeval:TurnRelevancy": {},
    "deepeval:ConversationalGEval": {"criteria": "Is it kind?"},
}


@pytest.mark.parametrize("name", THEIRS)
def test_a_librarys_metric_goes_through_our_client_and_cache(chat, server, name):
    case = CASE | {
        "retrieved_contexts": ["Refunds are given."],
        "history": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}],
    }
    options = chat | {"metrics": name, "set": {"metric_options": {name: THEIRS[name]}}}
    results = harness.score([case], **options)
    score, made = results.scores[0].scores[name], len(server.requests)
    assert score.status == "scored", score.reason
    assert bool(made) == (name != "ragas:StringPresence")
    assert results.manifest.own_metrics[name].higher_is_better == (name != "ragas:NoiseSensitivity")
    assert (
        harness.score([case], name="again", **options).scores[0].scores[name] == score and len(server.requests) == made
    )


def test_a_librarys_object_keeps_its_threshold_and_its_faults_are_errors(chat, server):
    from harness.judges.deepeval_judge import SingleTurnParams, _Model, metrics

    kind = metrics.GEval(
        name="Kind",
        evaluation_steps=["Is it kind?"],
        evaluation_params=[SingleTurnParams.ACTUAL_OUTPUT],
        threshold=0.7,
        model=_Model(None),
    )
    server.reply = altered("ReasonScore", score=6)
    score = harness.score([CASE], metrics=[kind], **chat).scores[0].scores["deepeval:Kind"]
    assert (score.value, score.passed, kind.score) == (0.6, False, None)
    server.reply = lambda request: completion("Lovely.") if schema_of(request) else None
    assert harness.score([CASE | {"response": "No."}], metrics=[kind], **chat).errors == 1


def test_an_unknown_library_metric_is_refused_with_a_guess(chat):
    with pytest.raises(harness.HarnessError, match="Did you mean 'BiasMetric'"):
        harness.score([CASE], metrics="deepeval:BaisMetric", **chat)


@pytest.mark.parametrize(
    ("limit", "passed"),
    [
        ({"metric": "latency_p95_s", "max": 3}, True),
        ({"metric": "latency_s", "max": 1}, False),
        ({"metric": "cost", "max": 0.01}, False),
        ({"metric": "cost", "max": 0.05}, True),
    ],
)
def test_the_gate_takes_ceilings(folder, limit, passed):
    results = harness.score(
        [CASE | {"must_include": ["refund"], "latency_s": 2, "usage": {"cost": 0.02}}], metrics="rubric"
    )
    assert harness.gate(results, set={"gate.thresholds": [limit]}).passed is passed


def test_a_ceiling_on_what_was_not_measured_does_not_hold(folder):
    results = harness.score([CASE | {"must_include": ["refund"]}], metrics="rubric")
    assert not harness.gate(results, set={"gate.thresholds": [{"metric": "cost", "max": 9}]}).passed
