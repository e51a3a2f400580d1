import pytest

import harness
from tests.helpers import questions, scored_file, write


def test_one_broken_golden_fails_and_the_message_says_how_to_allow_it(folder, cli):
    scored_file("good", [True] * 3, cli=cli)
    scored_file("bad", [True, True, False], cli=cli)
    assert "gate.max_broke=1" in " ".join(cli("gate", "bad", "--baseline", "good", status=1).out.split())
    cli("gate", "bad", "--baseline", "good", "--set", "gate.max_broke=1")


def test_a_golden_that_was_unsteady_has_not_broken(folder):
    def scored(name, replies):
        rows = [questions(1)[0] | {"repeat": repeat, "response": reply} for repeat, reply in enumerate(replies)]
        return harness.score(rows, name=name, metrics="rubric")

    never = scored("never", ["no", "no"])
    assert harness.gate(never, scored("sometimes", ["so", "no"])).passed
    assert not harness.gate(never, scored("always", ["so", "so"])).passed


def test_with_no_baseline_and_no_threshold_every_golden_must_pass(folder, cli):
    scored_file("good", [True] * 3, cli=cli)
    scored_file("bad", [True, True, False], cli=cli)
    cli("gate", "good")
    assert "1 of 3 goldens failed: q2" in cli("gate", "bad", status=1).out
    cli("gate", "bad", "--set", "gate.thresholds=[{min: 0.6}]")


def test_a_check_that_could_not_run_is_not_shown_as_passed(folder, cli):
    scored_file("good", [True] * 3, cli=cli)
    scored_file("other", [True] * 3, "--set", "thresholds.rubric=0.5", cli=cli)
    result = harness.gate("other", "good")
    assert [check.outcome for check in result.checks if check.name == "broken goldens"] == ["unchecked"]


def test_outdated_scores_are_not_compared(folder):
    write("goldens.json", questions(2))
    for name in "ab":
        harness.run(name=name, target=lambda question: "so", metrics="rubric")
    harness.answer(name="b", target=lambda question: "no", overwrite=True)
    with pytest.raises(harness.HarnessError, match="answered again"):
        harness.compare("a", "b")
