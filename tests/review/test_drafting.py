import json
import random

import pytest

import harness
from harness.review.drafting.vary import with_typos
from tests.doubles.server import completion
from tests.helpers import read, write

EXACT_APP = """
def answer(question):
    return "It costs $35." if question == "What does the wireless mouse cost?" else "Pineapple."
"""
PRICE = {"id": "price", "user_input": "What does the wireless mouse cost?", "must_include": ["$35"], "split": "test"}


def writer(request):
    """Quotes its passages, but invents the rule that it is asked for."""
    instructions, data = (message["content"] for message in request["messages"])
    sentences = [passage["text"].split(". ")[0].rstrip(".") + "." for passage in json.loads(data)["passages"]]
    reference = "It is made up." if "a case of their own" in instructions else " ".join(sentences)
    written = {"question": f"Is it so that {len(instructions)} {sentences[0]}?", "reference": reference}
    return completion(json.dumps(written | {"earlier_question": "Hello?", "earlier_answer": "Hello."}))


def test_drafts_are_checked_before_they_are_queued_and_each_drop_has_its_reason(shop, cli, server):
    write("goldens.json", [])
    server.reply = writer
    result = cli("goldens", "generate", "--count", 6, "--model", "m", "--base-url", server.url, "--json").json
    assert (result["unsupported"], result["answered"], result["calls"]) == (1, 1, len(server.requests))
    assert {"fact", "follow-up"} <= result["kinds"].keys()
    for candidate in read("review.jsonl"):
        assert candidate["source"] == "model-written by m"
        assert " ".join(candidate["reference_contexts"]) == candidate["reference"]
        cli("goldens", "review", "--accept", candidate["id"])
    assert any(golden.get("history") for golden in read("goldens.json"))
    cli("goldens", "check")


@pytest.fixture
def varied(folder, cli):
    write("app.py", EXACT_APP)
    write("configs/default.yaml", {"suites": {"default": {"target": "app.py:answer", "metrics": ["rubric"]}}})
    write("goldens.json", [PRICE])
    assert cli("goldens", "vary", "--kind", "typo,injection", "--json").json["added"] == {"typo": 1, "injection": 1}
    for candidate in read("review.jsonl"):
        cli("goldens", "review", "--accept", candidate["id"])


def test_a_variant_follows_its_golden_and_counts_as_one_with_it(varied, cli):
    original, *variants = read("goldens.json")
    assert not any("must_include" in variant for variant in variants)
    write("goldens.json", [original | {"must_include": ["costs"]}, *variants])
    cli("goldens", "check")
    assert (
        "typo: 0 of 1 passing goldens survive it. These do not: price" in cli("run", "--name", "r", "--repeats", 2).out
    )
    run = harness.load("r")
    assert {(tuple(case.must_include), case.split) for case in run.cases} == {(("costs",), "test")}
    assert harness.compare("r", "r").suites["default"].metrics["pass_rate"].goldens == 1
    assert cli("goldens", "vary", "--json").json["present"] == 2


def test_a_variant_without_its_golden_never_runs(varied, cli):
    write("goldens.json", read("goldens.json")[1:])
    assert "is a variant of 'price'" in cli("run", status=2).err
    assert "cannot_pass" in cli("goldens", "check", status=1).out


def test_rewording_takes_a_chat_model_and_a_demanded_phrase_is_not_translated(varied, cli, server):
    assert "takes a chat model" in cli("goldens", "vary", "--kind", "paraphrase", status=2).err
    server.reply = lambda request: completion('{"question": "How much is the mouse?"}')
    result = cli("goldens", "vary", "--kind", "paraphrase,language", "--model", "m", "--base-url", server.url, "--json")
    assert (result.json["added"], result.json["unsuited"]) == ({"paraphrase": 1, "language": 0}, 1)


@pytest.mark.parametrize("seed", range(20))
def test_a_typo_spares_names_numbers_and_code(seed):
    asked = "Does Nimbus charge $1200 for `remote_backup` in settings.yaml?"
    misspelt = with_typos(asked, random.Random(seed))
    assert [word for word in asked.split() if word not in misspelt.split()] == ["charge"]


def test_a_sheet_that_goes_out_and_comes_back_leaves_variants_as_they_are(varied, cli):
    before = read("goldens.json")
    cli("goldens", "export", "sheet.csv")
    cli("goldens", "import", "sheet.csv", "--update")
    assert read("goldens.json") == before
