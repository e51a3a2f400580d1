"""Fits the monitor's quick reader of declines, and measures it: `python -m benchmarks.training.declines DATA`."""

import json
import sys
from collections import Counter
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks import data
from benchmarks.common import print_table
from benchmarks.training.cases import WrittenCase, corpus_rows
from harness.monitoring import declines

Labelled = list[tuple[str, bool]]
_KINDS = {"answers": False, "off_topic": False, "giving": False, "lacking": False, "declines": True, "declining": True}


def responses(*, held_back: bool) -> Labelled:
    rows = corpus_rows("declines", held_back=held_back) + corpus_rows("giving", held_back=held_back)
    labelled = [(text, label) for row in rows for kind, label in _KINDS.items() for text in row.get(kind, ())]
    written = data.rows(Path(__file__).with_name("declines.jsonl"))
    labelled += [(row["response"], row["declines"]) for row in written if not held_back]
    for case in map(WrittenCase, corpus_rows("sentences", held_back=held_back)):
        kinds = {sentence.kind for sentence in case.right.sentences}
        if "decline" not in kinds or not case.reference:
            labelled.append((case.right.text, "decline" in kinds))
    return labelled


def fit(labelled: Labelled) -> None:
    counts = Counter(name for text, _ in labelled for name in declines.features(text))
    rows = [{name: 1 for name in declines.features(text) if counts[name] > 2} for text, _ in labelled]
    vectorizer = DictVectorizer()
    model = LogisticRegression(C=3, max_iter=1000)
    model.fit(vectorizer.fit_transform(rows), [label for _, label in labelled])
    pairs = zip(vectorizer.feature_names_, model.coef_[0], strict=True)
    weights = {name: round(float(weight), 2) for name, weight in pairs if abs(weight) >= 0.04}
    weights[declines.BIAS] = round(float(model.intercept_[0]), 2)
    declines.WEIGHTS.write_text(json.dumps(weights, ensure_ascii=False) + "\n", encoding="utf-8")


def line(name: str, labelled: Labelled) -> list[str]:
    found = Counter((label, declines.declines(text)) for text, label in labelled)
    return [name, *(f"{found[label, True]} of {found[label, True] + found[label, False]}" for label in (True, False))]


if __name__ == "__main__":
    fit(responses(held_back=False))
    finance = [(row["response"], bool(row["declined"])) for row in data.rows(Path(sys.argv[1], "financebench.jsonl"))]
    sets = {"The corpus's held-back subjects": responses(held_back=True), "FinanceBench": finance}
    print_table(["Set", "Declines found", "Answers taken for one"], (line(*item) for item in sets.items()))
