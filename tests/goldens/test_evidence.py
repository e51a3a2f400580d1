import pytest

import harness
from tests.helpers import read, write

GIFTS = "# Gifts\n\nGift cards are sold in values from $25 to $500. They never expire.\n\nReturns take 30 days."
WRAPPING = {"id": "wrap", "user_input": "What does gift wrapping cost?", "reference": "Gift wrapping costs $3."}
LOCAL = ("--judge", "local")


@pytest.fixture
def gifts(shop):
    write("goldens.json", [])
    write("catalog/gifts.md", GIFTS)


def add_wrapping(cli):
    asked = (WRAPPING["user_input"], "--reference", WRAPPING["reference"], "--evidence", "gifts.md")
    return cli("goldens", "add", *asked, *LOCAL)


@pytest.mark.models
def test_a_sentence_that_only_shares_words_is_not_recorded(gifts, cli):
    assert "finds nothing there" in add_wrapping(cli).err
    assert "reference_contexts" not in read("goldens.json")[0]


@pytest.mark.models
def test_the_sentence_that_bears_the_fact_out_is_recorded_and_shown(gifts, cli):
    write("catalog/gifts.md", f"{GIFTS} We wrap a gift for $3.")
    assert 'Evidence: "We wrap a gift for $3."' in add_wrapping(cli).out
    assert read("goldens.json")[0]["reference_contexts"] == ["We wrap a gift for $3."]


@pytest.mark.models
@pytest.mark.parametrize(
    "stored",
    [
        {"reference_contexts": ["Gift cards are sold in values from $25 to $500."]},
        {"reference_contexts": [["We wrap a gift for $3.", "They never expire."]]},
    ],
)
def test_a_wrong_pin_that_is_stored_is_named_and_replaced(gifts, cli, stored):
    write("catalog/gifts.md", f"{GIFTS} We wrap a gift for $3.")
    write("goldens.json", [WRAPPING | stored])
    problems = cli("goldens", "check", "--recheck", *LOCAL, "--json", status=1).json["problems"]
    assert [problem["kind"] for problem in problems] == ["wrong_evidence"]
    cli("goldens", "check", "--recheck", "--pin", *LOCAL)
    (golden,) = read("goldens.json")
    assert (golden["reference_contexts"], golden.get("other_places", {})) == (["We wrap a gift for $3."], {})


def test_each_turn_of_a_conversation_is_pinned(gifts, cli):
    facts = ["Returns take 30 days.", "They never expire."]
    turns = [{"user_input": f"Tell me of gifts, {number}?", "reference": fact} for number, fact in enumerate(facts)]
    write("goldens.json", [{"id": "talk", "turns": turns}])
    cli("goldens", "check", "--pin")
    assert [turn["reference_contexts"] for turn in read("goldens.json")[0]["turns"]] == [[fact] for fact in facts]


def test_a_golden_whose_evidence_alone_was_edited_stays_in_the_pass_rate(shop, cli):
    cli("run", "--name", "before")
    goldens = read("goldens.json")
    write(
        "goldens.json", [golden | {"reference_context_ids": ["drill", "saw"]} for golden in goldens[:1]] + goldens[1:]
    )
    cli("run", "--name", "after")
    compared = harness.compare("before", "after")
    metrics = compared.suites["shop"].metrics
    assert (compared.goldens.changed, metrics["pass_rate"].goldens) == ([], len(goldens))
    assert metrics["retrieval_recall"].goldens < len(goldens)
