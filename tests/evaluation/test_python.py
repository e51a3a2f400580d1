import asyncio
import importlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

import harness
from tests.doubles.server import schema_of
from tests.helpers import FIXTURES, ROOT, read, replace, write


def test_the_api_works_inside_a_running_event_loop(shop):
    async def application(question):
        await asyncio.sleep(0)
        return "The Alder drill costs $80.", ["The Alder drill costs $80."]

    async def notebook():
        return harness.run(
            name="mine", target=application, metrics=["answer_completeness", lambda case: len(case.response) < 99]
        )

    results = asyncio.run(notebook())
    frame = results.to_pandas()
    assert frame["passed"].tolist() == [True, False, False]
    assert frame["custom"].tolist() == [1, 1, 1]
    assert harness.load("mine").to_dataset()["answer_completeness"][:] == [1, 0, 0]
    assert harness.compare(results, "mine")["broke"] == []
    assert harness.gate(results, "mine").passed


def test_each_golden_is_a_pytest_test(shop):
    write(
        "test_app.py",
        "import harness\ntest_golden = harness.golden_tests(name='t', known_failures='ladder', "
        "target=lambda q: 'The Birch saw costs $45.')\n",
    )
    harness.run(name="t", target=lambda question: "An earlier answer.")
    command = [sys.executable, "-m", "pytest", "-p", "no:deepeval", "-q", "-k", "not saw"]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert "1 failed, 1 deselected, 1 xfailed" in printed
    assert "test_golden[drill]" in printed


ROWS = [
    {"user_input": "a?", "response": "A.", "reference": "A.", "retrieved_contexts": ["A.", "B."]},
    {"user_input": "b?", "response": "C.", "retrieved_contexts": ["B."]},
]


def _as(kind):
    if kind in ("ragas", "deepeval"):
        from harness.judges import deepeval_judge, ragas_judge  # noqa: F401 (they turn telemetry off)
    if kind == "ragas":
        return importlib.import_module("ragas").EvaluationDataset.from_list(ROWS)
    if kind == "deepeval":
        dataset = importlib.import_module("deepeval.dataset").EvaluationDataset()
        for row in ROWS:
            fields = {"expected_output": row.get("reference"), "retrieval_context": row["retrieved_contexts"]}
            dataset.add_test_case(
                deepeval_judge.LLMTestCase(input=row["user_input"], actual_output=row["response"], **fields)
            )
        return dataset
    table = importlib.import_module("datasets").Dataset.from_list(ROWS)
    records = [harness.TestCase(id=str(number), **row) for number, row in enumerate(ROWS)]
    return {"dicts": iter(ROWS), "records": records, "dataset": table, "frame": table.to_pandas(), "columns": table[:]}[
        kind
    ]


@pytest.mark.parametrize("kind", ["dicts", "records", "dataset", "frame", "columns", "ragas", "deepeval"])
def test_data_in_memory_scores_as_a_file_does(shop, kind):
    expected = harness.score(write("c.jsonl", ROWS))
    assert [row.scores for row in harness.score(_as(kind)).scores] == [row.scores for row in expected.scores]
    assert [case.reference for case in harness.run(goldens=_as(kind), target=str.upper).cases] == ["A.", None]


@pytest.mark.parametrize(
    ("data", "message"), [([], "no test cases"), (["a"], "row 1"), (4, "no rows"), ([{"x": 1}], "row 1")]
)
def test_bad_data_in_memory_is_explained(shop, data, message):
    with pytest.raises(harness.HarnessError, match=message):
        harness.score(data)


def test_a_notebook_gets_a_table_in_which_text_stays_text(shop):
    shown = harness.score([ROWS[0] | {"response": "<script>"}])._repr_html_()
    assert "<table" in shown and "&lt;script&gt;" in shown and "<script>" not in shown


def test_an_engine_serves_threads_and_sees_a_changed_catalog(shop):
    events = []
    with harness.Engine(events.append) as engine, ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda top_k: harness.run(harness.RunSpec(top_k=top_k), engine=engine), [1, 2, 3, 4]))
        assert [len(run.cases[0].retrieved_contexts) for run in runs] == [1, 2, 3, 4]
        assert len({run.name for run in runs}) == 4
        replace("catalog/entries.json", "$80", "$815")
        assert "$815" in harness.run(engine=engine).cases[0].response
    assert any(getattr(event, "ended", False) for event in events)


def test_results_are_frozen_and_fit_their_schemas(shop):
    results = harness.run(name="a")
    records = {
        "summary": results.summary,
        "manifest": results.manifest,
        "comparison": harness.compare("a", "a"),
        "sweep": harness.sweep(top_k=[1, 2]),
        "candidate": read(FIXTURES / "workspace-0.1/review.jsonl")[0],
    }
    for name, record in records.items():
        record = record if isinstance(record, dict) else record.to_json()
        schema = read(ROOT / f"schemas/{name}.schema.json")
        jsonschema.validate(record, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(record | {schema["required"][1]: []}, schema)
    assert results.summary.suites["shop"].metrics["pass_rate"].mean == 1
    with pytest.raises(ValueError, match="frozen"):
        results.summary.name = "b"


def test_a_structured_suite_sends_its_schema(starter, server):
    (case,) = harness.answer(id="GD-008", model="m", base_url=server.url).cases
    assert list(schema_of(server.requests[0])["properties"]) == ["eligible", "failedRules"]
    assert json.loads(case.response)["eligible"] is True
