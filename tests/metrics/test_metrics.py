import asyncio
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.metrics import formulas
from tests.helpers import FAKE_JUDGE, read, write

CASE = {"user_input": "q", "response": "A.", "reference": "A.", "retrieved_contexts": ["A."]}


def scored(*rows, **options):
    return harness.score(write("cases.jsonl", list(rows)), judge=FAKE_JUDGE, overwrite=True, **options).scores


def test_two_of_three_facts_pass_at_two_thirds(folder):
    (row,) = scored(
        {"input": "q", "actual_output": "red and green", "expected_facts": ["red", "green", "blue"], "min_score": 0.66}
    )
    assert (round(row.scores["facts"].value, 2), row.passed) == (0.67, True)


def test_the_rubric_fails_on_a_must_and_never_on_a_preference(folder):
    base = {"user_input": "q", "response": "in 30 days", "preferably_includes": ["free"]}
    rows = scored(base | {"must_include": ["30 days"]}, base | {"must_not_include": ["days"]}, base)
    assert [row.passed for row in rows] == [True, False, None]
    assert all("free" in row.scores["rubric"].reason for row in rows)


@pytest.mark.parametrize(
    ("changes", "values", "passed"),
    [
        ({"retrieved_contexts": None}, {"faithfulness": None, "context_recall": None, "answer_completeness": 1}, True),
        ({"retrieved_contexts": []}, {"faithfulness": 0, "context_recall": 0, "context_precision": 0}, False),
        ({"response": " "}, {"faithfulness": None, "answer_relevancy": 0, "answer_correctness": 0}, False),
        ({"response": "I don't know.", "reference": None}, {"faithfulness": None, "answer_relevancy": 0}, False),
        ({"response": "I don't know.", "expect": "abstain"}, {"abstention": 1, "answer_completeness": None}, True),
        ({"response": None}, {"faithfulness": None, "context_recall": 1}, None),
        ({"response": None, "error": "boom"}, {"faithfulness": None, "context_recall": 1}, False),
    ],
)
def test_absent_blank_and_declined_input(folder, changes, values, passed):
    (row,) = scored(CASE | changes)
    assert ({name: row.value(name) for name in values}, row.passed) == (values, passed)


def test_retrieval_metrics_count_each_piece_of_evidence_once(folder):
    (row,) = scored({"user_input": "q", "reference_context_ids": ["a", "b"], "retrieved_context_ids": ["x", "a", "a"]})
    second = 1 / math.log2(3)
    expected = {"retrieval_hit": 1, "retrieval_recall": 0.5, "mrr": 0.5, "ndcg": second / (1 + second)}
    assert {name: row.value(name) for name in expected} == pytest.approx(expected)


def test_two_quotations_in_the_first_chunk_are_a_perfect_ranking(folder):
    (row,) = scored(
        {
            "user_input": "q",
            "reference_contexts": ["It is  RED.", "It costs $8"],
            "retrieved_contexts": ["It is red. It costs $8.", "It costs $80."],
        }
    )
    assert row.value("ndcg") == 1


def test_the_credit_example_gives_its_figures(starter, cli):
    (golden,) = (item for item in read("goldens.json") if item["id"] == "GD-008")
    replies = ["Not eligible: it fails R4 and R12. R1 passed.", '{"eligible": false, "failedRules": ["R4", "R13"]}']
    write("c.jsonl", [golden | {"repeat": repeat, "response": reply} for repeat, reply in enumerate(replies)])
    suite = cli("phase2", "c.jsonl", "--json").json["suites"]["credit"]
    expected = {"verdict": 1, "rule_precision": 1, "rule_recall": 2 / 3, "exact_match": 0, "consistency": 1 / 3}
    assert {name: suite["metrics"][name]["mean"] for name in expected} == pytest.approx(expected)
    assert suite["pooled_rules"] == pytest.approx({"tp": 4, "fp": 0, "fn": 2, "precision": 1, "recall": 2 / 3})
    assert suite["per_rule"]["R12"]["recall"] == 0.5


def test_triage_gets_a_confusion_matrix_and_the_commonest_answers_score(starter, cli):
    pairs = [("payment", '"Payment".'), ("payment", "complex"), ("payment", "no idea"), ("complex", "complex")]
    write(
        "c.jsonl",
        [
            {"id": n, "suite": "triage", "input": "m", "reference": want, "response": got}
            for n, (want, got) in enumerate(pairs)
        ],
    )
    suite = cli("phase2", "c.jsonl", "--json").json["suites"]["triage"]
    assert suite["confusion"]["payment"] == {"payment": 1, "basic_admin": 0, "complex": 1, "(unreadable)": 1}
    assert (suite["per_label"]["complex"]["precision"], suite["per_label"]["basic_admin"]["recall"]) == (0.5, None)
    assert suite["commonest"]["metrics"]["exact_match"] == 0.75
    assert suite["causes"] == {"wrong_answer": 1, "wrong_format": 1}


def test_a_users_metric_is_one_function_and_its_faults_are_errors(folder):
    async def brief(case):
        return len(case.response) < 5, "by length"

    def broken(case):
        return float("nan")

    (row,) = scored(CASE, metrics=["faithfulness", brief, broken], set={"thresholds.brief": 1})
    assert (row.scores["brief"].passed, row.scores["brief"].reason) == (True, "by length")
    assert (row.scores["broken"].status, row.scores["broken"].value, row.passed, row.cause) == (
        "error",
        None,
        False,
        "error",
    )


@given(
    st.lists(st.booleans(), min_size=1, max_size=8), st.lists(st.booleans(), min_size=1, max_size=8), st.floats(0, 1)
)
def test_given_the_same_verdicts_our_formulas_equal_ragass(own, stated, similarity):
    from harness.judges.ragas_judge import BaseRagasEmbedding, InstructorBaseRagasLLM, collections

    def items(flags):
        return [{"statement": "s", "reason": "r", "verdict": int(flag), "attributed": int(flag)} for flag in flags]

    class Scripted(InstructorBaseRagasLLM):
        generate, useful = None, iter(own)

        async def agenerate(self, prompt, response_model):
            replies = {
                "StatementGeneratorOutput": lambda: {"statements": ["s"]},
                "NLIStatementOutput": lambda: {"statements": items(own)},
                "ContextRecallOutput": lambda: {"classifications": items(stated)},
                "ContextPrecisionOutput": lambda: items([next(self.useful)])[0],
                "ClassificationWithReason": lambda: {
                    "TP": items(filter(None, own)),
                    "FP": items([0] * own.count(False)),
                    "FN": items([0] * stated.count(False)),
                },
            }
            return response_model.model_validate(replies[response_model.__name__]())

    class Angled(BaseRagasEmbedding):
        embed_text = None

        async def aembed_text(self, text):
            return [1.0, 0.0] if text == "response" else [similarity, math.sqrt(1 - similarity**2)]

    async def theirs():
        llm = Scripted()
        return [
            (await collections.Faithfulness(llm).ascore("q", "response", ["c"])).value,
            (await collections.ContextRecall(llm).ascore("q", ["c"], "reference")).value,
            (await collections.ContextPrecisionWithReference(llm).ascore("q", "reference", ["c"] * len(own))).value,
            (await collections.AnswerCorrectness(llm, Angled()).ascore("q", "response", "reference")).value,
        ]

    ours = [
        formulas.share(own),
        formulas.share(stated),
        formulas.average_precision(own),
        formulas.correctness(own, stated, similarity),
    ]
    assert ours == pytest.approx(asyncio.run(theirs()), abs=1e-8)


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=6), st.booleans())
def test_noise_sensitivity_is_the_sum_of_ragass_two_modes(claims, second_is_relevant):
    import numpy as np

    from harness.judges.ragas_judge import _Model, collections

    verdicts = {
        "retrieved2ground_truth": np.array([[True, second_is_relevant]]),
        "retrieved2answer": np.array([claim[:2] for claim in claims]),
        "ground_truth2answer": np.array([[claim[2] for claim in claims]]),
    }
    theirs = sum(
        collections.NoiseSensitivity(_Model(None), mode=mode)._compute_score(dict(verdicts))
        for mode in ("relevant", "irrelevant")
    )
    assert formulas.noise([any(claim[:2]) for claim in claims], [claim[2] for claim in claims]) == pytest.approx(theirs)
