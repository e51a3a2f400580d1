"""Comparing one's own retriever, and being told what to change."""

import shlex

import pytest

import harness
from tests.doubles.server import Raw, completion, schema_of
from tests.helpers import SHOP_CATALOG, SHOP_GOLDENS, read, write

APP = """
FACTS = ["The Alder drill costs $80.", "The Birch saw costs $45.", "The Cedar ladder has 9 rungs."]
def answer(question, k=1):
    return "So.", FACTS[:k]
def retrieve(question, k=1):
    return FACTS[:k]
"""


def recall(printed):
    return printed.json["suites"]["shop"]["metrics"]["retrieval_recall"]["mean"]


def follow(step, cli):
    """The goldens of a step that its command does not mend."""
    name = cli(*shlex.split(step.command)[1:], "--json").json["name"]
    rows = harness.load(name).rows
    assert {case.unit for case, _ in rows} == set(step.goldens)
    return [case.id for case, scores in rows if scores.value("retrieval_recall") != 1]


def test_a_larger_top_k_and_another_retriever_mend_what_they_name(shop, cli):
    echoes = [{"id": f"echo{n}", "text": f"The what costs what? The the what {n}."} for n in range(2)]
    write("catalog/entries.json", SHOP_CATALOG + echoes)
    write("goldens.json", [golden | {"user_input": f"What? The {golden['id']} costs what?"} for golden in SHOP_GOLDENS])
    steps = harness.run(name="r", retriever="dense", top_k=1, retrieval_only=True).summary.advice
    assert [step.text.split()[0] for step in steps] == ["top_k", "`bm25`"] and "more tokens a question" in steps[0].text
    assert [follow(step, cli) for step in steps] == [[], []]


def test_a_fact_that_a_chunks_edge_cuts_is_mended_by_larger_chunks(shop, cli):
    filler = "Every kayak in the blue fleet is washed and then checked over with great care. "
    write(
        "catalog/entries.json",
        [{"id": "k", "text": f"{filler}Kayak hire. Price: $9. {'Oars are stored indoors at all times. ' * 2}"}],
    )
    write("goldens.json", [{"id": "k", "user_input": "Kayak hire?", "reference_contexts": ["Kayak hire. Price: $9."]}])
    options = {"retriever": "bm25", "top_k": 1, "retrieval_only": True}
    runs = (harness.run(name=f"r{size}", set={"chunk_size": size}, **options) for size in range(16, 28))
    step = next(step for run in runs for step in run.summary.advice if "chunk's edge" in step.text)
    assert follow(step, cli) == []


def test_a_target_is_told_only_what_applies_to_it(shop, cli):
    write("app.py", APP)
    history = [{"role": "user", "content": "Tell me of the saw."}, {"role": "assistant", "content": "It cuts."}]
    write("goldens.json", [SHOP_GOLDENS[1] | {"history": history}, SHOP_GOLDENS[2]])
    printed = cli("run", "--name", "r", "--target", "app.py:answer", "--full").out
    steps = harness.load("r").summary.advice
    assert "top_k" not in printed and "--retriever" not in printed
    assert [(step.goldens, "history" in step.text) for step in steps] == [(["saw"], True), (["ladder"], False)]
    assert "--param k=1,2,4" in steps[1].command
    for step in steps:
        cli(*shlex.split(step.command)[1:])


@pytest.mark.parametrize("own", [("--target", "app.py:answer"), ("--retriever", "app.py:retrieve", "--top-k", 3)])
def test_ones_own_settings_are_passed_and_swept(shop, cli, own):
    write("app.py", APP)
    flags = (*own, "--retrieval-only", "--json")
    assert recall(cli("run", "--name", "r", *flags, "--param", "k=2")) == pytest.approx(2 / 3)
    assert "params.k" in cli("run", "--name", "r", *flags, "--param", "k=3", status=2).err
    assert "no parameter 'n'" in cli("run", *flags, "--param", "n=3", status=2).err
    swept = cli("sweep", *flags, "--param", "k=1,3", "--write").json
    assert [(run["settings"], round(run["score"]["value"], 2)) for run in swept["runs"]] == [
        ({"k": 1}, 0.33),
        ({"k": 3}, 1),
    ]
    assert recall(cli("run", *flags)) == 1


def test_a_url_gets_its_params_as_values(shop, cli, server):
    server.reply = lambda request: Raw(200, {"answer": "So.", "contexts": ["x"] * request["k"]})
    target = {"url": server.url, "body": {"q": "{{question}}", "k": "{{params.k}}"}}
    assert len(harness.run(target=target, param={"k": 2}).cases[0].retrieved_contexts) == 2
    with pytest.raises(harness.HarnessError, match="would never get `n`"):
        harness.run(target=target, param={"k": 2, "n": 1})


def test_a_sweep_of_a_target_says_how_to_vary_it(shop, cli):
    write("app.py", APP)
    assert "--param k=" in cli("sweep", "--target", "app.py:answer", status=2).err


def test_with_no_grid_a_sweep_searches_and_keeps_to_its_ceiling(shop, cli):
    swept = harness.sweep(retriever="bm25", retrieval_only=True, max_tokens=30, write=True)
    assert swept.recommended.endswith("bm25-k1") and not swept.proven
    assert {"chunk_size": 125} in [item["settings"] for item in swept.dropped]
    assert harness.run(retrieval_only=True).manifest.config["suites"]["shop"]["top_k"] == 1


def test_unproven_the_cheaper_of_two_near_equals_wins(folder):
    def target(question, k):
        return "So.", ["The fact stands here, in this place."] * (k > 1 or question != "0?") + [
            "Filler words."
        ] * 20 * k

    goldens = [{"id": n, "user_input": f"{n}?", "reference_contexts": ["The fact stands here"]} for n in range(32)]
    swept = harness.sweep(name="s", goldens=goldens, target=target, param={"k": [1, 2]}, retrieval_only=True)
    assert (swept.recommended, swept.best, swept.proven) == ("s-k=1", "s-k=2", False)


def test_any_place_of_a_fact_counts_and_a_run_offers_new_ones(shop, cli):
    write("app.py", "def answer(question):\n    return 'So.', ['Price list. The Birch saw costs $45. Ask us.']\n")
    golden = SHOP_GOLDENS[1] | {"reference_contexts": ["Birch saws sell at $45 each."]}
    flags = ("--target", "app.py:answer", "--json")
    write(
        "goldens.json",
        [golden | {"reference_contexts": [["Birch saws sell at $45 each.", "The **Birch saw** costs $45."]]}],
    )
    assert recall(cli("run", *flags)) == 1
    write("goldens.json", [golden])
    assert recall(cli("run", "--name", "missed", *flags)) == 0
    assert "harness goldens places" in harness.load("missed").scores[0].scores["retrieval_recall"].reason


@pytest.mark.models
def test_pins_record_each_place_and_a_missed_one_is_added_in_one_step(folder, cli):
    cli("init", "--empty", ".")
    write(
        "catalog/default/fees.md", "---\ndescription: A lost card costs $12.\n---\n# Fees\n\nA lost card costs **$12**."
    )
    write("catalog/default/cards.md", "# Cards\n\nCards are blue. We replace a lost card for $12.")
    write("goldens.json", [{"id": "g", "user_input": "What does a lost card cost?", "reference": "It costs $12."}])
    cli("goldens", "check", "--accept", "all")
    (golden,) = read("goldens.json")
    (quote,) = golden["reference_contexts"]
    assert {quote, *golden["other_places"][quote]} == {"A lost card costs **$12**.", "We replace a lost card for $12."}
    write("app.py", "def answer(question):\n    return '', ['Hello. The fee for a lost card is $12.']\n")
    flags = ("--target", "app.py:answer", "--retrieval-only")
    assert "harness goldens places r" in cli("run", "--name", "r", *flags).out
    cli("goldens", "places", "r", "--accept", "all")
    assert "1 of 1 goldens found" in cli("run", *flags).out


@pytest.mark.parametrize(("bears", "cause"), [(False, "not_retrieved"), (True, "wrong_abstention")])
def test_a_decline_over_irrelevant_contexts_points_at_retrieval(folder, server, bears, cause):
    replies = {
        "grounding": '{"verdicts": ["declines"], "sources": [0], "relevancy": 0}',
        "bearing": f'{{"useful": [{str(bears).lower()}]}}',
    }
    server.reply = lambda request: completion(replies[schema_of(request)["title"]])
    case = {"user_input": "Do you sell oars?", "response": "I don't know.", "retrieved_contexts": ["We open at 9."]}
    results = harness.score([case], judge="llm", judge_model="m", judge_base_url=server.url)
    assert results.scores[0].cause == cause and "soften" not in str(results.summary)
