"""A label applies to just what the person saw, and is never lost."""

import shutil

import pytest

import harness
from harness.labelling.labels import Labels
from tests.doubles.server import completion
from tests.helpers import questions, read, write


def run(name, answer, goldens=None, **options):
    target = answer if callable(answer) else lambda question, history=(): answer
    options.setdefault("metrics", "rubric")
    return harness.run(name=name, goldens=goldens or questions(12), target=target, overwrite=True, **options)


def label_all(results, passes, **options):
    Labels(results).record([(case, passes) for case in results.cases], **options)


def passed(results):
    return [scores.passed for scores in results.scores]


@pytest.mark.parametrize("keeps_version", [True, False])
def test_a_sheet_labels_the_answers_that_it_shows(folder, cli, keeps_version):
    run("r", "Quite right.")
    cli("label", "r", "--export", "sheet.jsonl")
    rows = [row | {"label": 1} for row in read("sheet.jsonl")]
    write("sheet.jsonl", [{name: row[name] for name in row if keeps_version or name != "case_version"} for row in rows])
    run("r", "Bananas.")
    assert "12 case(s) have changed" in cli("label", "r", "--import", "sheet.jsonl").err
    assert not any(passed(run("bananas", "Bananas.")))
    assert all(passed(run("back", "Quite right.")))


def test_labels_outlive_their_run(folder):
    label_all(run("r", "so it is"), False)
    label_all(run("r", "so it goes"), True)
    shutil.rmtree("phase2")
    assert not any(passed(run("again", "so it is")))
    assert len(read("labels.jsonl")) == 24


def test_a_pass_does_not_overrule_a_check_that_came_later(folder):
    goldens = questions(1)
    label_all(run("r", "Quite right.", goldens), True)
    forbidding = run("forbidding", "Quite right.", [goldens[0] | {"must_not_include": ["right"]}])
    assert passed(forbidding) == [False] and "had not seen this check" in forbidding.scores[0].reason

    def is_long(case):
        return len(case.response) > 50

    def strict(name):
        return run(name, "Quite right.", goldens, metrics=["rubric", is_long], set={"thresholds": {"is_long": 1}})

    later = strict("later")
    assert passed(later) == [False] and later.scores[0].overruled == ["rubric"]
    label_all(later, True)
    assert passed(strict("seen")) == [True]


def test_a_pass_does_not_overrule_a_criterion_that_was_added(folder, server):
    server.reply = lambda _: completion('{"reasons": ["No."], "quotes": [""], "grades": [0]}')
    chat = {"judge": "llm", "judge_model": "m", "judge_base_url": server.url}
    label_all(run("r", "Quite right.", questions(1), criterion="It is warm.", **chat), True)
    assert passed(run("same", "Quite right.", questions(1), criterion="It is warm.", **chat)) == [True]
    assert passed(run("other", "Quite right.", questions(1), criterion="It is brief.", **chat)) == [False]


def test_a_pass_does_not_overrule_a_citation_that_has_since_gone_wrong(folder, server):
    def cited(name, ids):
        contexts = [{"id": name, "text": "It is so."} for name in ids]
        chat = {"judge": "llm", "judge_model": "m", "judge_base_url": server.url}
        options = {"metrics": "citation_precision", "set": {"thresholds": {"citation_precision": 1}}}
        return run(name, lambda question: ("It is so [2].", contexts), questions(1), **chat, **options)

    label_all(first := cited("first", "ab"), True)
    assert (passed(first), passed(cited("fewer", "a")), passed(cited("other", "ba"))) == ([True], [False], [True])


def test_a_label_is_about_the_conversation_as_it_went(folder):
    chat = [{"id": "c", "turns": [{"user_input": "Which?"}, {"user_input": "Sure?", "must_include": ["certainly"]}]}]

    def played(name, first):
        return run(name, lambda question, history=(): "Yes." if history else first, chat)

    label_all(played("red", "The red one."), True)
    assert passed(played("same", "The red one."))[1] and passed(played("blue", "The blue one."))[1] is False


def test_evidence_keeps_a_label_and_a_changed_expectation_says_that_it_lapses(shop, cli):
    def again(name):
        return cli("run", "--name", name, "--id", "saw", "--target", "app.py:answer", "--json")

    write("app.py", "def answer(question):\n    return 'Forty-five dollars.'\n")
    again("first")
    label_all(harness.load("first"), True, chosen=True)
    goldens = read("goldens.json")
    goldens[1]["reference_contexts"].append("The Birch saw cuts oak.")
    write("goldens.json", goldens)
    assert again("marked").json["overall"]["metrics"]["pass_rate"]["mean"] == 1
    write("fix.jsonl", [goldens[1] | {"reference": "The Birch saw costs $50."}])
    assert "1 label(s) of saw lapse" in cli("goldens", "import", "fix.jsonl", "--update").err
    changed = again("changed")
    assert changed.json["overall"]["metrics"]["pass_rate"]["mean"] == 0 and "saw (`reference`)" in changed.err


def test_the_corrected_rate_is_the_same_after_scoring_again(folder, cli):
    results = run("r", "so", questions(100))
    labels = Labels(results)
    labels.record([(case, False) for case in labels.sample(20)])
    assert labels.summarise()["corrected_pass_rate"]["mean"] == 0
    assert "20 label(s)" in cli("gate", "r").out
    for overwrite in (False, True):
        overall = harness.score("r", metrics="rubric", overwrite=overwrite).summary.overall
        assert (overall.metrics["pass_rate"].mean, overall.corrected_pass_rate.mean) == (0.8, 0)


def test_labels_on_the_answers_that_did_not_change_are_no_sample_of_a_new_run(folder):
    label_all(run("r", "so", questions(40)), False)
    half = run("half", lambda question: "so" if len(question) % 2 else "so, yes", questions(40))
    assert half.summary.overall.corrected_pass_rate is None
