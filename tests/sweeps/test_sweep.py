from tests.doubles.server import prompt_of
from tests.helpers import SHOP_GOLDENS, SHY_APP, embedded, read, write


def test_a_sweep_embeds_once_chooses_on_dev_and_reports_on_test(shop, cli):
    write("goldens.json", [*SHOP_GOLDENS[:2], SHOP_GOLDENS[2] | {"split": "test"}])
    embedded()
    result = cli(
        "sweep", "--name", "s", "--retriever", "dense,bm25,hybrid", "--top-k", "1,3", "--retrieval-only", "--json"
    ).json
    assert len(embedded()) == 4
    assert [(run["retriever"], run["top_k"]) for run in result["runs"]] == [
        (name, k) for name in ("dense", "bm25", "hybrid") for k in (1, 3)
    ]
    assert (result["proven"], result["goldens"], result["test"]["scored"]) == (False, 2, 1)
    assert result["recommended"].endswith("-k1")
    assert "Unproven" in result["reason"]
    cli("compare", "s-dense-k1", "s-bm25-k3")
    assert "retrieval_recall against context tokens" in (shop / cli("report", "s").out.strip()).read_text()


def test_the_cheapest_setting_shown_to_be_within_the_margin_wins(folder, cli):
    write(
        "r.py",
        (
            "def find(question):\n    n = int(question)\n    return [{'id': 'hit' if rank == (1 if n % 3 else "
            "2) + (n == 0) else 'miss', 'text': 'some words'} for rank in (1, 2, 3)]\n"
        ),
    )
    write("goldens.json", [{"id": n, "user_input": n, "reference_context_ids": ["hit"]} for n in range(150)])
    flags = "sweep", "--name", "s", "--retriever", "r.py:find", "--top-k", "1,2,3", "--retrieval-only"
    result = cli(*flags, "--json").json
    assert (result["best"], result["recommended"], result["proven"]) == ("s-find-k3", "s-find-k2", True)
    assert "Recommended: s-find-k1" in cli(*flags, "--margin", 0.5).out


def test_identical_prompts_are_generated_once_and_any_key_can_vary(shop, cli, server):
    cli(
        "sweep",
        "--name",
        "s",
        "--retriever",
        "dense,bm25",
        "--top-k",
        1,
        "--set",
        "chunk_size=100,200",
        "--model",
        "m",
        "--base-url",
        server.url,
    )
    assert len({prompt_of(request) for request in server.requests}) == len(server.requests) == 3
    assert read("phase1/s-bm25-k1-chunk_size=200/run.json")["config"]["suites"]["shop"]["chunk_size"] == 200


def test_a_bad_cell_stops_the_sweep_before_any_run(shop, cli):
    assert "top_k" in cli("sweep", "--top-k", "1,0", status=2).err
    assert "needs responses" in cli("sweep", "--retrieval-only", "--metric", "pass_rate", status=2).err
    assert "would be the same" in cli("sweep", "--top-k", "1,2", "--target", "app.py:answer", status=2).err
    assert not (shop / "phase1").exists()


def test_a_setting_gains_nothing_by_crashing_on_the_hard_cases(folder, cli):
    write(
        "r.py",
        "def steady(q):\n    return ['hit' if int(q) else 'miss']\ndef brittle(q):\n    return [['hit']][int(q)]\n",
    )
    write("goldens.json", [{"id": n, "user_input": n, "reference_contexts": ["hit"]} for n in range(10)])
    printed = cli("sweep", "--retriever", "r.py:steady,r.py:brittle", "--retrieval-only", "--json", status=3)
    assert "steady" in printed.json["recommended"]


def test_a_setting_gains_nothing_by_declining_the_hard_cases(shop, cli):
    write("app.py", SHY_APP)
    printed = cli("sweep", "--set", "target=app.py:shy,app.py:bold", "--metric", "faithfulness", "--json").json
    assert "bold" in printed["recommended"]
    assert [(run["score"]["goldens"], run["score"]["declined"]) for run in printed["runs"]] == [(3, 2), (3, 0)]
