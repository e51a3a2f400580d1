import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import config
from harness.runtime.plugins import load_object
from tests.helpers import FIXTURES, ROOT, read, replace, write

evaluate = load_object("catalog/credit/validator.py:evaluate", ROOT)
APPLICATIONS = read(FIXTURES / "credit_applications.jsonl")
GOOD = APPLICATIONS[0]["data"]


@pytest.mark.parametrize("row", APPLICATIONS, ids=lambda row: row["id"])
def test_the_oracle_gives_the_verified_results(row):
    assert {name: evaluate(row["data"])[name] for name in row["expected"]} == row["expected"]


@given(
    st.sampled_from(sorted(GOOD.keys() - {"employerName", "applicantId"})),
    st.sampled_from([None, [], {}, "", float("nan"), "700\n", [1]]),
)
def test_a_value_that_cannot_be_evaluated_fails_and_never_crashes(field, value):
    assert not evaluate(GOOD | {field: value})["eligible"]
    assert len(evaluate(value)["failedRules"]) == 20


def test_the_starter_passes_its_check_and_every_rule_fails_alone(starter, cli):
    assert cli("goldens", "check", "--strict", "--json").json["problems"] == []
    goldens = read("goldens.json")
    assert sum("core" in golden["tags"] and golden["split"] == "dev" for golden in goldens) == 29
    alone = {rules[0] for golden in goldens if len(rules := golden.get("expected", {}).get("failedRules", [])) == 1}
    assert alone == {f"R{number}" for number in range(1, 21)}


@pytest.mark.parametrize("path", sorted((ROOT / "configs").rglob("*.yaml")), ids=lambda path: path.name)
def test_every_shipped_config_is_valid(path):
    assert config.validate(config.read(path), str(path)).suites


def test_the_oracle_command_shows_every_rule(starter, cli):
    printed = cli("goldens", "oracle", write("a.json", APPLICATIONS[7]["data"]), "--suite", "credit").out
    assert (printed.count(" pass"), printed.count(" fail")) == (17, 3)


def test_a_price_change_names_exactly_the_goldens_that_state_it(starter, cli):
    replace("catalog/support/products.json", "6.4-inch", "6.5-inch")
    cli("goldens", "check", "--set", "chunk_size=20")
    replace("catalog/support/products.json", "$899", "$849")
    problems = cli("goldens", "check", "--json", status=1).json["problems"]
    assert [problem["id"] for problem in problems] == [
        golden["id"] for golden in read("goldens.json") if "$899" in golden.get("reference", "")
    ]
    assert all(
        problem["kind"] == "stale" and "$899" in problem["message"] and "$849" in problem["message"]
        for problem in problems
    )


def test_a_changed_oracle_is_a_mismatch(starter, cli):
    replace("catalog/credit/validator.py", ">= 620", ">= 619")
    assert [(item["id"], item["kind"]) for item in cli("goldens", "check", "--json", status=1).json["problems"]] == [
        ("GD-009", "oracle_mismatch")
    ]


def test_init_never_replaces_a_file_and_can_leave_out_the_samples(starter, cli):
    assert "already exists" in cli("init", ".", status=2).err
    cli("init", "bare", "--empty")
    assert read("bare/goldens.json") == []
