import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.merging.kinds import Versions
from harness.merging.merge import merge_file
from harness.storage import releases
from tests.browser import TOKEN, pages, serving
from tests.helpers import read, write

START = [{"id": name, "user_input": f"What about {name}?", "must_include": ["yes"]} for name in ("a", "b", "c")]
WAITING = [{"id": name, "user_input": f"Is {name} there?", "count": 1} for name in ("x", "y", "z")]


def git(*arguments, check=True):
    return subprocess.run(["git", *arguments], check=check, capture_output=True, text=True)


def commit():
    git("add", "-A")
    git("commit", "-m", "Work")


def edit(name, **fields):
    write("goldens.json", [golden | fields if golden["id"] == name else golden for golden in read("goldens.json")])


def label(cli, verdict, *flags):
    Path("sheet.jsonl").unlink(missing_ok=True)
    cli("label", "r", "--export", "sheet.jsonl", *flags)
    write("sheet.jsonl", [row | {"label": verdict(row["id"])} for row in read("sheet.jsonl")])
    return cli("label", "r", "--import", "sheet.jsonl", "--json", *flags).json


@pytest.fixture
def repository(folder, cli, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "none"))
    cli("init", ".", "--empty")
    write("app.py", "def answer(question):\n    return 'yes'\n")
    write("configs/default.yaml", {"suites": {"default": {"target": "app.py:answer", "metrics": ["rubric"]}}})
    write(".gitignore", ".harness\nphase?\nsheet.jsonl\n__pycache__\n")
    write("goldens.json", START)
    write("review.jsonl", WAITING)
    cli("goldens", "release", "--reason", "The first")
    git("init", "-b", "main")
    git("config", "user.name", "one")
    git("config", "user.email", "one@example.invalid")
    commit()


def on_two_branches(there, here):
    git("switch", "-c", "other")
    there()
    commit()
    git("switch", "main")
    here()
    commit()


@pytest.mark.parametrize("operation", ["merge", "rebase"])
@pytest.mark.parametrize("is_installed", [False, True])
def test_two_peoples_work_merges_with_no_hand_work(repository, cli, operation, is_installed):
    if is_installed:
        cli("merge", "--install")

    def work(name, accepted, rejected, **fields):
        edit("a", **fields)
        cli("goldens", "review", "--accept", accepted, "--must-include", "yes", *rejected)
        commit()
        cli("goldens", "release", "--reason", name)
        cli("run", "--name", name)

    on_two_branches(
        lambda: work("there", "x", ("--reject", "z"), tags=["t"], must_include=["yes", "y"]),
        lambda: work("here", "y", (), reason="Why", must_include=["yes", "es"]),
    )
    assert bool(git(operation, "other", check=False).returncode) != is_installed
    if not is_installed:
        assert "harness merge" in cli("goldens", "list", status=2).err
    cli("merge")
    assert (git("status", "--porcelain").stdout, git("branch", "--show-current").stdout) == ("", "main\n")
    goldens = {golden["id"]: golden for golden in read("goldens.json")}
    assert goldens.keys() == set("abcxy")
    assert (goldens["a"]["tags"], goldens["a"]["reason"], goldens["a"]["must_include"]) == (
        ["t"],
        "Why",
        ["yes", "es", "y"],
    )
    assert cli("goldens", "review", "--list", "--json").json["candidates"] == []
    log = read("goldens.log.jsonl")
    assert [release["version"] for release in log] == [1, 2, 3]
    for name in ("here", "there"):
        run = harness.load(name)
        release = log[run.summary.goldens.release - 1]
        assert (release["reason"], release["hash"]) == (name, run.summary.goldens.hash)
        assert releases.states_after([*releases.predecessors(release, log), release]).keys() == {
            c.id for c in run.cases
        }


@pytest.fixture
def clashing(repository):
    on_two_branches(lambda: edit("b", reference="Ten."), lambda: (edit("b", reference="Two."), edit("c", tags=["t"])))
    git("merge", "other", check=False)


def test_a_true_conflict_names_the_golden_the_field_and_both_values(clashing, cli):
    (conflict,) = cli("merge", "--json", status=1).json["conflicts"]
    assert [conflict[key] for key in ("id", "field", "ours", "theirs")] == ["b", "reference", '"Two."', '"Ten."']
    assert "harness merge" in cli("run", status=2).err
    assert "The merge is finished" in cli("merge", "--theirs", "b.reference").out
    assert [read("goldens.json")[1]["reference"], read("goldens.json")[2]["tags"]] == ["Ten.", ["t"]]


def test_a_conflict_that_was_settled_by_hand_is_left_as_it_is(clashing, cli):
    write("goldens.json", [START[0], START[1] | {"reference": "Twelve."}])
    cli("merge")
    assert read("goldens.json")[1]["reference"] == "Twelve."


@pytest.mark.browser
def test_a_conflict_is_settled_in_the_app(clashing, folder):
    with serving(folder) as address, pages() as opened:
        page = opened(f"{address}/merge?token={TOKEN}")
        page.get_by_role("button", name="Take theirs").click()
        page.get_by_text("The merge is finished.").wait_for()
    assert read("goldens.json")[1]["reference"] == "Ten."


def test_goldens_that_got_one_id_both_stay_and_a_question_added_twice_is_named(repository, cli):
    def add(question, twin):
        cli("goldens", "add", question, "--must-include", "yes", "--id", "new")
        cli("goldens", "add", "Is it open?", "--must-include", "yes", "--id", twin)

    on_two_branches(lambda: add("Why?", "open1"), lambda: add("When?", "open2"))
    git("merge", "other", check=False)
    assert 'Both sides added "Is it open?"' in cli("merge").out
    assert {"Why?", "When?"} <= {golden["user_input"] for golden in read("goldens.json")}


def test_opposing_labels_are_a_dispute_that_overrules_nothing_until_it_is_settled(repository, cli):
    write("goldens.json", [*START, *({"id": n, "user_input": f"{n}?", "must_include": ["no"]} for n in "de")])
    commit()
    cli("run", "--name", "r")
    on_two_branches(
        lambda: label(cli, lambda name: int(name in "abc"), "--by", "two"),
        lambda: label(cli, lambda name: int(name in "ab")),
    )
    git("merge", "other", check=False)
    cli("merge")
    assert {row["by"] for row in read("labels.jsonl")} == {"one", "two"}
    cli("run", "--name", "again")
    assert {case.id: scores.label for case, scores in harness.load("again").rows}["c"] is None
    calibrated = cli("calibrate", "--json").json
    assert (calibrated["labelled"], calibrated["people"]["agreed"], calibrated["people"]["disputed"]) == (4, 4, 1)
    result = label(cli, lambda name: 0, "--disputes", "--by", "three")
    assert (result["labelled"], result["disputed"]) == (5, [])


def test_a_reviewer_and_the_gate_see_what_was_weakened(repository, cli):
    cli("run", "--name", "before")
    edit("a", must_include=[], expected_facts=["y"])
    edit("b", must_include=["yes", "y"])
    write("goldens.json", [*read("goldens.json")[:2], {"id": "d", "user_input": "<b>New</b>?", "must_include": ["y"]}])
    diff = cli("goldens", "diff", "main", "--markdown", "diff.md", "--json").json
    assert [[one["id"] for one in diff[change]] for change in ("added", "removed", "changed")] == [
        ["d"],
        ["c"],
        ["a", "b"],
    ]
    assert [one["weakened"] for one in diff["changed"]] == [['`must_include` lost "yes"'], []]
    assert "&lt;b&gt;New" in Path("diff.md").read_text(encoding="utf-8")
    cli("run", "--name", "after")
    assert "1 golden was weakened" in cli("gate", "after", "--baseline", "before", status=1).out


EDITS = st.lists(
    st.tuples(
        st.sampled_from("abcde"), st.sampled_from(["reference", "reason", "tags", "remove"]), st.sampled_from("123")
    ),
    max_size=5,
)


def edited(edits):
    goldens = {golden["id"]: dict(golden) for golden in START}
    for name, field, value in edits:
        golden = goldens.setdefault(name, {"id": name, "user_input": f"What about {name}?", "must_include": ["yes"]})
        if field == "remove":
            del goldens[name]
        else:
            golden[field] = sorted({*golden.get(field, ()), value}) if field == "tags" else value
    return goldens


@given(EDITS, EDITS)
def test_nothing_of_either_side_is_lost_and_the_order_does_not_matter(first, second):
    base, *sides = map(edited, ([], first, second))
    results = []
    for ours, theirs, side in ((*sides, "ours"), (*reversed(sides), "theirs")):
        clashes = set()

        def choose(clash, side=side, clashes=clashes):
            clashes.add((clash.id, clash.field))
            return side

        texts = (json.dumps(list(goldens.values()), indent=2) for goldens in (base, ours, theirs))
        merged, _ = merge_file("goldens.json", Versions(*texts), choose)
        results.append(({golden["id"]: golden for golden in json.loads(merged.text)}, clashes))
    assert results[0] == results[1]
    merged, clashes = results[0]
    for goldens in sides:
        assert all(name not in merged or (name, None) in clashes for name in base.keys() - goldens.keys())
        for name, golden in goldens.items():
            for field, value in golden.items():
                if value != base.get(name, {}).get(field) and not clashes & {(name, field), (name, None)}:
                    assert set(value) <= set(merged[name][field]) if field == "tags" else merged[name][field] == value


def test_a_later_commit_of_a_rebase_follows_a_golden_that_got_another_id(repository, cli):
    def branch():
        cli("goldens", "add", "Zoo?", "--must-include", "yes", "--id", "new")
        commit()
        edit("new", must_include=["yes", "zoo"])

    on_two_branches(lambda: cli("goldens", "add", "Aviary?", "--must-include", "yes", "--id", "new"), branch)
    git("rebase", "other", check=False)
    cli("merge")
    demands = {golden["user_input"]: golden["must_include"] for golden in read("goldens.json")}
    assert (demands["Aviary?"], demands["Zoo?"]) == (["yes"], ["yes", "zoo"])


def merged_alone(*sets, line_end="\n"):
    texts = (json.dumps(goldens, indent=2).replace("\n", line_end) for goldens in sets)
    return merge_file("goldens.json", Versions(*texts), lambda clash: None)


def test_turns_that_moved_and_a_variant_of_a_removed_golden_are_left_to_a_person():
    def talk(*questions, **second):
        turns = [{"user_input": text} | (second if text == "2?" else {}) for text in questions]
        return [{"id": "t", "turns": turns}]

    _, left = merged_alone(talk("1?", "2?"), talk("2?", "3?"), talk("1?", "2?", reference="Two."))
    assert [clash.name for clash in left] == ["t.turns"]
    _, left = merged_alone(START, START[1:], [*START, {"id": "v", "user_input": "Waht?", "variant_of": "a"}])
    assert [clash.name for clash in left] == ["a"]


def test_windows_line_ends_stay():
    merged, _ = merged_alone(START, START[1:], START[:2], line_end="\r\n")
    assert (json.loads(merged.text), merged.text.count("\n")) == ([START[1]], merged.text.count("\r\n"))


@pytest.mark.parametrize(("kept", "reason"), [("xy", "By hand"), ("x", None)])
def test_work_by_hand_stays_unless_it_has_lost_a_golden(repository, cli, kept, reason):
    new = {name: {"id": name, "user_input": f"{name}?", "must_include": ["yes"]} for name in "xy"}
    on_two_branches(
        lambda: write("goldens.json", [*START, new["x"]]), lambda: write("goldens.json", [*START, new["y"]])
    )
    git("merge", "other", check=False)
    write("goldens.json", [*START, *(new[name] | {"reason": "By hand"} for name in kept)])
    cli("merge")
    assert {golden["id"]: golden.get("reason") for golden in read("goldens.json")[3:]} == dict.fromkeys("xy", reason)
