import io

import numpy as np
import pytest
from sklearn import metrics

import harness
from harness.labelling import calibration
from harness.labelling.labels import Labels
from harness.records import CaseScores
from tests.helpers import read, scored_file, write


def test_our_statistics_equal_scikit_learns():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.3
    scores = np.round(labels * 0.3 + rng.random(200), 1)
    assert calibration.auroc(labels, scores) == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert calibration.kappa(labels, scores > 0.6) == pytest.approx(metrics.cohen_kappa_score(labels, scores > 0.6))
    assert calibration.balanced_accuracy(labels, scores > 0.6) == pytest.approx(
        metrics.balanced_accuracy_score(labels, scores > 0.6)
    )


def test_calibrate_finds_the_threshold_and_the_worst_disagreement(folder, cli):
    facts = list("abcd")
    rows = [
        {
            "id": n,
            "input": f"q{n}",
            "expected_facts": facts,
            "response": " ".join(facts[: n % 5]),
            "label": int(n % 5 > 2),
        }
        for n in range(40)
    ]
    rows[4]["label"] = "bad"
    result = cli("calibrate", write("c.jsonl", rows), "--metric", "facts", "--json").json
    assert result["threshold"] == 0.625
    assert result["auroc"]["low"] < result["auroc"]["value"] < 1
    assert result["current"]["balanced_accuracy"]["value"] < result["balanced_accuracy"]["value"]
    assert result["disagreements"][0]["id"] == "4"
    assert "thresholds: {facts: 0.625}" in cli("calibrate", "c.jsonl", "--metric", "facts").out
    assert "two of each" in cli("calibrate", write("d.jsonl", rows[:3]), "--metric", "facts", status=2).err


def test_labels_survive_quitting_and_correct_the_pass_rate(folder, cli, monkeypatch):
    scored_file("r", [1] * 40, cli=cli)
    monkeypatch.setattr("sys.stdin", io.StringIO("p\nf\n" * 3 + "q\n"))
    assert "6 cases are labelled" in cli("label", "r", "--sample", 20).out
    cli("label", "r", "--sample", 20, "--export", "sheet.jsonl")
    write("sheet.jsonl", [row | {"label": n % 2} for n, row in enumerate(read("sheet.jsonl"))])
    cli("label", "r", "--import", "sheet.jsonl")
    suite = read("phase2/r/summary.json")["suites"]["default"]
    assert (
        suite["metrics"]["pass_rate"]["mean"],
        suite["corrected_pass_rate"]["mean"],
        suite["corrected_pass_rate"]["labelled"],
    ) == (1, 0.5, 20)


def test_a_label_overrules_the_judge_for_the_same_answer_in_later_runs(shop):
    def run(name, answer):
        return harness.run(name=name, id="saw", target=lambda question: answer)

    first = run("first", "Forty-five dollars.")
    assert first.scores[0].passed is False
    Labels(first).record([(first.cases[0], True)])
    same, other = run("same", "Forty-five dollars."), run("other", "Forty-six dollars.")
    assert (same.scores[0].passed, same.scores[0].label, same.summary.suites["shop"].labelled) == (True, True, 1)
    assert "overrules" in harness.load("same").scores[0].reason
    assert (other.scores[0].passed, other.scores[0].label) == (False, None)
    assert harness.compare(first, same).fixed == []


def test_calibrate_says_when_the_judge_is_no_better_than_chance_and_suggests_no_worse_threshold(folder, cli):
    rows = [
        {"user_input": f"q{n}", "response": "a b" if n % 2 else "a", "expected_facts": ["a", "b"]} for n in range(24)
    ]
    write("noise.jsonl", [row | {"label": n // 2 % 2} for n, row in enumerate(rows)])
    assert "not shown to be better than chance" in cli("calibrate", "noise.jsonl", "--metric", "facts").out
    result = harness.calibrate([row | {"label": n % 2} for n, row in enumerate(rows)], "facts")
    assert (result["better_than_chance"], result["threshold"]) == (True, 1)


def test_a_case_is_unsure_only_if_its_outcome_rests_on_an_unsure_score():
    def case(passed, *scores):
        given = {str(n): harness.Score.of(1, passed=own, p_pass=chance) for n, (own, chance) in enumerate(scores)}
        return CaseScores(id="", passed=passed, scores=given).is_unsure

    assert case(True, (True, 0.99), (True, 0.6)) and case(False, (False, 0.4), (True, 0.99))
    assert not case(True, (True, 0.9), (True, None)) and not case(False, (False, 0.4), (False, 0.01))
