import io
from pathlib import Path

import pytest

from harness.goldens.similar import Questions
from tests.helpers import FIXTURES, SHOP_CATALOG, read, write


def complaint(question, **fields):
    return {"question": question, "answer": "It is free.", "thumbs_down": True} | fields


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("How much is the Nova 15?", "what's the price of the nova 15", True),
        ("What is the return policy?", "Hi, return policy please!", True),
        ("Where is my tracking link?", "where is my trakcing link", True),
        ("How much is the Nova 15?", "How much is the Nova 14?", False),
        ("Battery of the Buds Pro?", "Battery of the Buds Lite?", False),
        ("Is the Nova waterproof?", "Is the Nova not waterproof?", False),
        ("Price of the Galaxy S?", "Price of the Galaxy A?", False),
        ("Price of the Nova+?", "Price of the Nova?", False),
        ("Is there a phone case?", "Is there an iphone case?", False),
        ("Flights from Oslo to Rome", "Flights from Rome to Oslo", False),
        ("Convert USD to EUR", "Convert EUR to USD", False),
        ("Does it work at -10 degrees?", "Does it work at 10 degrees?", False),
        ("Is $50 enough?", "Is €50 enough?", False),
        ("What does the Nova cost?", "Price of the Nova?", True),
        ("Is the Pixel 8 in stock?", "Is the Pixel 8a in stock?", False),
        ("Is the Nova 5 in stock?", "Is the Nova 5i in stock?", False),
        ("Do you have the AB-100?", "Do you have the AB-100-A?", False),
        ("Do you ship?", "Do you ship in the US?", False),
        ("Does it run on Python 3.10?", "Does it run on Python 3.1?", False),
        ("Does the Pro case fit the Mini?", "Does the Mini case fit the Pro?", False),
        ("Shipping for orders > $50?", "Shipping for orders < $50?", False),
        ("When is the sale?", "Where is the sale?", False),
    ],
)
def test_near_duplicates_merge_and_different_things_never_do(first, second, same):
    known = Questions()
    known.add(first, None, "first")
    assert (known.find(second) == "first") is same


def test_mining_counts_masks_skips_and_is_idempotent(shop, cli):
    log = [
        {"question": "Fine?", "answer": "Yes."},
        {"question": "Broken?", "error": "timeout", "correction": "It is mended."},
        complaint("Do you sell glue?", comment="write to me@example.com"),
        complaint("do you sell glue"),
        complaint("The Alder drill costs what?"),
    ]
    result = cli("goldens", "mine", write("log.jsonl", log), "--json").json
    assert [result[name] for name in ("traces", "picked", "added", "merged", "already_golden")] == [5, 4, 2, 1, 1]
    glue, broken = queued = read("review.jsonl")
    assert (glue["count"], "reference" in glue, broken["reference"]) == (2, False, "It is mended.")
    assert "xx@xxxxxxx.xxx" in glue["why_bad"]
    cli("goldens", "mine", "log.jsonl")
    assert read("review.jsonl") == queued
    cli("goldens", "review", "--reject", glue["id"])
    cli("goldens", "mine", "log.jsonl", "--all")
    assert [candidate["user_input"] for candidate in read("review.jsonl")] == ["Broken?", "Fine?"]


def test_the_judge_can_pick_unfaithful_traces(shop, cli):
    write(
        "log.jsonl",
        [{"input": f"Is it {answer}?", "output": answer, "contexts": ["red"]} for answer in ("red", "blue")],
    )
    cli("goldens", "mine", "log.jsonl", "--unfaithful")
    assert [candidate["response"] for candidate in read("review.jsonl")] == ["blue"]


@pytest.mark.models
def test_accepting_a_structured_candidate_runs_the_oracle_on_masked_data(starter, cli):
    rows = read(FIXTURES / "credit_applications.jsonl")
    cli(
        "goldens",
        "mine",
        write("log.jsonl", [complaint("Eligible?", data=row["data"]) for row in rows]),
        "--suite",
        "credit",
    )
    assert "123-45-6789" not in Path("review.jsonl").read_text()
    for candidate in read("review.jsonl"):
        cli("goldens", "review", "--accept", candidate["id"])
    assert [golden["expected"] for golden in read("goldens.json")[-10:]] == [row["expected"] for row in rows]


def test_a_bad_answer_never_becomes_the_reference_and_one_that_would_pass_gets_a_warning(shop, cli):
    cli("goldens", "mine", write("log.jsonl", [complaint("What is delivery?")]))
    name = read("review.jsonl")[0]["id"]
    assert "cannot fail" in cli("goldens", "review", "--accept", name, status=2).err
    assert "would pass" in cli("goldens", "review", "--accept", name, "--reference", "It is free.").err
    assert not {"response", "count", "traces"} & read("goldens.json")[-1].keys()


def test_the_review_flow_saves_each_step(shop, cli, monkeypatch):
    cli(
        "goldens",
        "mine",
        write(
            "log.jsonl",
            [complaint(text) for text in ("How long does a refund take?", "Spam?", "Who are you?", "Later?", "Last?")],
        ),
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("a\n\na\nA refund takes one week.\n1\nr\nd\ns\n"))
    printed = cli("goldens", "review").out
    assert "It is free." in printed
    assert "1. returns" in printed
    refund, who = read("goldens.json")[3:]
    assert (refund["reference_contexts"], who["expect"]) == (["A refund takes one week."], "abstain")
    assert [candidate["user_input"] for candidate in read("review.jsonl")] == ["Later?", "Last?"]


@pytest.mark.models
def test_the_whole_loop_from_a_thumbs_down_to_a_passing_run(shop, cli):
    answer, judge = "Delivery to the islands costs $12.", ("--judge", "local")
    cli("goldens", "mine", write("log.jsonl", [complaint("Delivery to the islands costs what?")]))
    name = read("review.jsonl")[0]["id"]
    cli("goldens", "review", "--accept", name, "--reference", answer, *judge)
    cli("run", "--name", "before", *judge)
    assert read("phase2/before/scores.jsonl")[-1]["cause"] == "not_in_catalog"
    write("catalog/entries.json", [*SHOP_CATALOG, {"id": "islands", "text": answer}])
    cli("run", "--name", "after", *judge)
    assert cli("compare", "before", "after", "--json").json["fixed"] == [name]


def test_a_correction_that_comes_later_reaches_its_candidate(shop, cli):
    run = {"id": "t", "run_type": "chain", "inputs": {"question": "Phone?"}, "error": "boom"}
    note = {"run_id": "t", "key": "thumbs", "score": 0, "comment": "a | b", "correction": "Call 503-555-1234."}
    for records in ([run], [run, note], [run, note]):
        cli("goldens", "mine", write("runs.jsonl", records))
    (queued,) = read("review.jsonl")
    assert (queued["count"], queued["why_bad"], queued["reference"]) == (1, "error: boom | a | b", "Call 999-999-9999.")
    assert "masked" in cli("goldens", "review", "--accept", queued["id"]).err


def test_mining_says_what_it_could_not_place(shop, cli):
    log = write("app.log", '{"turns": [{"text": "Q?"}], "feedback": "hmm", "reply": "A"}\n')
    printed = cli("goldens", "mine", log, "--map", "question=turns[0].text", "--map", "answer=replly")
    assert "Did you mean 'reply'" in printed.err
    assert "Left out 1 whose feedback is not clearly good or bad (feedback: hmm)" in printed.out
    assert "at 'ask'" in cli("goldens", "mine", log, "--map", "question=ask", status=2).err
