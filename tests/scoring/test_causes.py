"""Each fault is injected into a pipeline that passes without it. The judge is the real local one."""

import pytest

from tests.helpers import SHOP_CATALOG, SHOP_GOLDENS, read, replace, write

pytestmark = pytest.mark.models


def outcome(cli, *flags):
    printed = cli("run", "--name", "r", "--id", "drill", "--judge", "local", *flags, status=None)
    return read("phase2/r/scores.jsonl")[0]["cause"], printed.out


def saying(reply):
    write(
        "model.py", f"class Model:\n    async def ainvoke(self, messages):\n        return {reply}\nmodel = Model()\n"
    )
    return "--model", "model.py:model"


def test_the_pipeline_passes_without_a_fault(shop, cli):
    assert outcome(cli)[0] is None


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("'The Alder drill weighs 2 kg.'", "ignored"),
        ("'The Alder drill costs $80. It comes with a gold case.'", "invented"),
        ("'The Alder drill costs $95.'", "contradicted"),
        ("'I have no way of knowing that.'", "wrong_abstention"),
        ("1 / 0", "error"),
    ],
)
def test_a_faulty_generator(shop, cli, reply, cause):
    assert outcome(cli, *saying(reply))[0] == cause


@pytest.mark.parametrize("pinned", [True, False])
def test_an_entry_that_is_gone(shop, cli, pinned):
    write("catalog/entries.json", SHOP_CATALOG[1:])
    write("goldens.json", [{name: value for name, value in SHOP_GOLDENS[0].items() if pinned or "context" not in name}])
    assert outcome(cli)[0] == "not_in_catalog"


def test_an_entry_that_is_outranked_names_the_top_k_that_reaches_it(shop, cli):
    write("catalog/decoys.json", [{"id": n, "text": f"The Alder drill costs what? Ask at desk {n}."} for n in range(2)])
    cause, printed = outcome(cli, "--top-k", 1, "--retriever", "dense")
    assert cause == "not_retrieved"
    assert "(not_retrieved, in 1 case)" in printed and "top_k 3 brings the evidence of this golden" in printed


def test_a_catalog_that_moved_under_the_golden(shop, cli):
    replace("catalog/entries.json", "$80", "$95")
    assert outcome(cli)[0] == "suspect_golden"


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"expect": "abstain"}, "missed_abstention"), ({"must_not_include": ["Alder"]}, "wrong_answer")],
)
def test_an_answer_that_the_golden_forbids(shop, cli, change, cause):
    write("goldens.json", [SHOP_GOLDENS[0] | change])
    assert outcome(cli)[0] == cause


def test_prose_in_place_of_a_label(shop, cli):
    write("goldens.json", [SHOP_GOLDENS[0] | {"reference": "tool"}])
    assert outcome(cli, "--set", "labels=[tool, policy]")[0] == "wrong_format"


def test_the_same_number_in_another_unit_is_not_taken_for_the_evidence(shop, cli):
    write("catalog/more.json", [{"id": "post", "text": "Postage costs nothing, and takes 3 days."}])
    write("goldens.json", [{"id": "drill", "user_input": "Do you gift-wrap?", "reference": "Gift wrapping costs $3."}])
    assert outcome(cli, "--top-k", 1)[0] == "not_in_catalog"
