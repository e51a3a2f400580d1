import io

import numpy as np
import pytest
from sklearn import metrics

from harness.analysis import calibration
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
