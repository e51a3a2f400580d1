import difflib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.formats.catalogs.catalog import Entry
from harness.goldens import store
from harness.goldens.quoting import by_words
from harness.records import Golden
from harness.storage.workspace import Workspace
from harness.text.language import ENGLISH
from tests.helpers import SHOP_GOLDENS, read, replace, write


@pytest.mark.parametrize(
    ("golden", "kind"),
    [
        ({"must_include": [], "preferably_includes": ["x"]}, "cannot_fail"),
        ({"must_include": ["Free shipping"], "must_not_include": ["free"]}, "cannot_pass"),
        ({"suite": "triage", "reference": "billing"}, "cannot_pass"),
        ({"id": "g001", "reference": "x"}, "duplicate"),
        ({"user_input": "what is your RETURN policy", "reference": "x"}, "duplicate"),
        ({"user_input": "Hi, what's the return policy please?", "reference": "x", "split": "test"}, "near_duplicate"),
        ({"reference": "x", "reference_context_ids": ["gone"]}, "stale"),
    ],
)
def test_check_names_each_kind_of_problem(starter, cli, golden, kind):
    write("goldens.json", [*read("goldens.json"), {"id": "new", "user_input": "Something new?"} | golden])
    assert [problem["kind"] for problem in cli("goldens", "check", "--json", status=1).json["problems"]] == [kind]


PRICES = "Alder drill\nPrice: $35\nBirch saw\nPrice: $35\nCedar axe\nPrice: $36"


@pytest.mark.parametrize(
    ("before", "reference", "after", "now"),
    [
        ("The saw costs $899.", "It costs $899.", "The saw costs $899.99.", "The saw costs $899.99."),
        ("Saws are returnable.", "They are returnable.", "No saws are returnable.", "No saws are returnable."),
        ("- Shipping is free\n- Oak", "Its shipping is free.", "- Shipping is free over $50\n- Oak", "free over $50"),
        ("- Shipping is free\n- Oak", "Its shipping is free.", "- Elm\n- Shipping is free", None),
        ("It is red. It costs $5.", "It costs $5.", "It is blue! It\ncosts $5. It is new.", None),
        (PRICES, "It is $35.", PRICES.replace("saw\nPrice: $35", "saw\nPrice: $49"), "Birch saw Price: $49"),
        (PRICES, "It is $35.", PRICES.replace("$35", "$49", 1), None),
        (PRICES.replace("$35", "$1", 1), "It is $35.", PRICES.replace("$35", "$49"), "Price: $49"),
    ],
)
@pytest.mark.models
def test_a_golden_goes_stale_exactly_when_its_own_sentence_changes(shop, cli, before, reference, after, now):
    write("goldens.json", [])
    write("catalog/notes.md", before)
    cli("goldens", "add", "And the Birch saw?", "--reference", reference, "--evidence", "notes.md", "--judge", "local")
    cli("goldens", "check")
    write("catalog/notes.md", after)
    problems = cli("goldens", "check", "--json", status=None).json["problems"]
    assert [now in problem["message"].partition("Now:")[2] for problem in problems] == [True] * bool(now)


def test_a_person_may_quote_part_of_a_sentence(shop, cli):
    write("goldens.json", [{"user_input": "Refunds?", "reference_contexts": ["Refund takes one"]}])
    cli("goldens", "check")
    replace("catalog/entries.json", "A refund", "No refund")
    assert "stale" in cli("goldens", "check", status=1).out


def test_an_update_clears_what_the_sheet_leaves_empty_and_an_unknown_column_is_named(shop, cli):
    write("goldens.json", [{"id": "a", "input": "Q?", "expected_output": "A", "must": ["x"], "tags": ["t"]}])
    cli("goldens", "import", write("s.csv", "id,question,reference,must,facts\na,Q?,,,f\n"), "--update")
    (golden,) = store.read_if_present(Path("goldens.json"))
    assert (golden.reference, golden.must_include, golden.expected_facts, golden.tags) == (None, [], ["f"], ["t"])
    assert "carried along: Our reply" in cli("goldens", "import", write("t.csv", "question,Our reply\nR?,B\n")).err


def test_an_export_never_goes_into_a_folder_of_other_files(shop, cli):
    assert "holds other files" in cli("goldens", "export", "catalog", status=2).err


def test_check_reports_coverage(shop, cli):
    coverage = cli("goldens", "check", "--json").json["coverage"]["shop"]
    assert (coverage["untested_entries"], coverage["tags"]) == (["returns"], {"price": 2, "size": 1})


@pytest.mark.models
def test_pin_records_only_the_sentence_that_matters_and_names_the_unsupported(shop, cli):
    asked = "How heavy is the Alder drill?"
    write(
        "goldens.json",
        [
            {"id": "a", "user_input": asked, "reference": "It weighs 2 kg.", "mine": 1},
            {"id": "b", "user_input": "Saw price?", "reference": "The Birch saw costs $99."},
        ],
    )
    problems = cli("goldens", "check", "--pin", "--judge", "local", "--json", status=1).json["problems"]
    assert [(problem["id"], problem["kind"]) for problem in problems] == [("b", "unsupported")]
    pinned = read("goldens.json")[0]
    assert (pinned["reference_contexts"], pinned["reference_context_ids"], pinned["mine"]) == (
        ["The Alder drill weighs 2 kg."],
        ["drill"],
        1,
    )


def test_releases_log_what_changed_and_splits_may_not_move(shop, cli):
    cli("goldens", "check", "--strict", status=1)
    cli("goldens", "release", "--reason", "first")
    cli("goldens", "check", "--strict")
    write("goldens.json", [SHOP_GOLDENS[0] | {"reason": "why"}, SHOP_GOLDENS[1]])
    cli(
        "goldens",
        "add",
        "How long for returns?",
        "--reference",
        "Returns are accepted for 30 days.",
        "--evidence",
        "returns",
        "--id",
        "new",
        "--split",
        "dev",
    )
    version = cli("goldens", "release", "--reason", "second", "--json").json
    assert [version[name] for name in ("version", "added", "changed", "removed")] == [2, ["new"], ["drill"], ["ladder"]]
    assert cli("run", "--json").json["goldens"] == {
        "file": "goldens.json",
        "hash": version["hash"],
        "release": 2,
        "count": 3,
    }
    replace("goldens.json", '"split": "dev"', '"split": "test"')
    assert "split_moved" in cli("goldens", "check", status=1).out


@pytest.mark.parametrize(
    "layout",
    [
        lambda rows: json.dumps(rows, indent=4),
        lambda rows: "[\n" + ",\n".join(" " + json.dumps(row) for row in rows) + "\n]",
    ],
)
def test_a_write_keeps_the_layout_order_and_unknown_fields(folder, cli, layout):
    before = layout([{"mine": 1.50, "question": "b", "reference": "é"}, {"input": "a", "reference": "y"}]) + "\n"
    write("goldens.json", before)
    cli("goldens", "add", "c", "--reference", "z")
    changes = [
        line
        for line in difflib.ndiff(before.splitlines(), Path("goldens.json").read_text().splitlines())
        if line[0] == "-"
    ]
    assert len(changes) <= 1  # the line that gains a comma
    assert read("goldens.json")[2].keys() == {"id", "user_input", "reference", "split", "added_at"}


def test_writers_at_once_lose_nothing(folder):
    def add(number):
        with store.editing(Workspace(folder), folder / "goldens.json") as draft:
            draft.add(Golden(id=str(number), user_input="q"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(12)))
    assert len(read("goldens.json")) == 12


def test_importing_twice_adds_nothing_and_a_clash_changes_nothing(shop, cli):
    write("more.csv", "id,question,answer\nm,More?,Yes\n")
    assert [cli("goldens", "import", "more.csv", "--json").json["added"] for _ in range(2)] == [["m"], []]
    write("clash.csv", "id,question,answer\nn,New?,Yes\nsaw,Other?,No\n")
    assert "'saw' differs" in cli("goldens", "import", "clash.csv", status=2).err
    assert len(read("goldens.json")) == 4


def test_a_sheet_is_imported_again_after_pinning_and_can_update_a_reference(shop, cli):
    sheet = "id,question,answer\nsaw,The Birch saw costs what?,The Birch saw costs $%d.\n"
    assert cli("goldens", "import", write("s.csv", sheet % 45), "--json").json["present"] == ["saw"]
    cli("goldens", "import", write("s.csv", sheet % 50), "--update")
    assert read("goldens.json")[1] == SHOP_GOLDENS[1] | {
        "reference": "The Birch saw costs $50.",
        "reference_contexts": [],
        "reference_context_ids": [],
    }


def test_a_quotation_is_the_whole_sentence_of_a_wrapped_manual_and_no_other():
    wanted = "If the `--keep=logs` flag is given, this command leaves the files that stand in the\n`logs` folder alone."
    others = "".join(f"You can run `tidy up` with the option number {n} too.\n\n" for n in range(5))
    entry = Entry(id="manual", title="", text=f"{others}{wanted}\n")
    assert next(iter(by_words("Run tidy up --keep=logs.", "How do I spare my files?", [entry], ENGLISH))).quotes == [
        wanted
    ]


@pytest.mark.models
def test_pin_looks_for_no_evidence_of_a_reference_that_declines(shop, cli):
    write("goldens.json", [{"id": "q", "user_input": "Who makes it?", "reference": "The documents do not say."}])
    assert cli("goldens", "check", "--pin", "--judge", "local", "--json").json["problems"] == []
