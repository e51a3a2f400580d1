import openpyxl
import pytest

from tests.helpers import read, write

AWKWARD = [
    {
        "id": "007",
        "user_input": "=1+1",
        "reference": "N/A",
        "also_correct": ["a|b", "c; d"],
        "added_at": "2026-01-02",
        "min_score": 0.5,
        "expected_facts": ["x"],
    },
    {
        "id": "b",
        "user_input": " two\r\nlines ",
        "reference": "'=x",
        "data": {"n": 1, "deep": [None]},
        "expected": {"ok": True},
        "weight": 3,
        "note": "",
    },
    {
        "id": "c",
        "user_input": 'é, "quoted"',
        "reference_contexts": ["| a | b |"],
        "data": "{text",
        "tags": [],
        "weight": "heavy",
    },
]


@pytest.mark.parametrize("name", ["out.json", "out.jsonl", "out.csv", "out.xlsx", "out.parquet", "dataset"])
def test_our_formats_round_trip_without_loss(folder, cli, name):
    write("goldens.json", AWKWARD)
    cli("goldens", "export", name)
    cli("goldens", "import", name, "--goldens", "again.json")
    assert read("again.json") == AWKWARD


def test_a_formula_stays_text_in_a_spreadsheet(folder, cli):
    write("goldens.json", AWKWARD[:1])
    cli("goldens", "export", "out.xlsx")
    cli("goldens", "export", "out.csv")
    cell = openpyxl.load_workbook("out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert ",'=1+1," in (folder / "out.csv").read_text()


@pytest.mark.heavy
def test_exports_and_runs_load_in_ragas_deepeval_and_datasets(shop, cli):
    import datasets

    from harness.judges import deepeval_judge, ragas_judge  # noqa: F401 (they turn telemetry off)

    ragas, deepeval = pytest.importorskip("ragas"), pytest.importorskip("deepeval.dataset")
    cli("phase1", "--name", "r")
    assert ragas.EvaluationDataset.from_jsonl("phase1/r/cases.jsonl")[0].retrieved_context_ids[0] == "drill"
    write("goldens.json", AWKWARD)
    cli("goldens", "export", "r.jsonl", "--format", "ragas")
    cli("goldens", "export", "d.json", "--format", "deepeval")
    cli("goldens", "export", "hf")
    assert ragas.EvaluationDataset.from_jsonl("r.jsonl")[2].reference_contexts == ["| a | b |"]
    theirs = deepeval.EvaluationDataset()
    theirs.add_goldens_from_json_file("d.json")
    assert (theirs.goldens[0].expected_output, theirs.goldens[2].context) == ("N/A", ["| a | b |"])
    assert datasets.load_from_disk("hf")[0]["added_at"] == "2026-01-02"


def test_an_export_for_deepeval_comes_back_with_its_expectations(folder, cli):
    goldens = [{"id": "a", "user_input": "q", "expect": "refuse", "must_not_include": ["x"], "split": "holdout"}]
    write("goldens.json", goldens)
    cli("goldens", "export", "d.json", "--format", "deepeval")
    assert cli("goldens", "list", "--goldens", "d.json", "--json").json == goldens
