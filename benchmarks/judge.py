"""The local judge against people's labels, through phase 2: `python -m benchmarks.judge DATA [SET...]`.

A set that the judge learnt from is measured on fold 4 alone, which had no part in training or fitting.
"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch
from harness.labelling.calibration import accuracy, auroc, balanced_accuracy, with_interval
from harness.records import CaseScores, Json
from harness.text import detection
from harness.text.phrases import has_phrase
from harness.text.words import share, terms, words

Statistic = Callable[[Any, Any], float]
_INPUTS = ("id", "user_input", "response", "reference", "also_correct", "retrieved_contexts")


def scored(rows: list[Json], metric: str) -> list[CaseScores]:
    with scratch(shared_cache=True) as folder:
        cases = [{name: row[name] for name in _INPUTS if name in row} | {"expect": "answer"} for row in rows]
        return harness.score(cases, workspace=folder, name=folder.name.strip("_"), metrics=metric).scores


def unseen(rows: list[Json]) -> list[Json]:
    return [row for row in rows if data.fold(row["group"]) == data.HELD_BACK_FOLD]


def figure(statistic: Statistic, truth: Any, given: Any, rows: Sequence[Json]) -> str:
    found = with_interval(statistic, np.array(truth), np.array(given), [row["group"] for row in rows])
    return "{value:.3f} [{low:.2f}, {high:.2f}]".format(**found)


def overlap(row: Json) -> float:
    """The plain baseline: the share of a response's content words that its contexts hold."""
    own = detection.of_case([row["response"]], row["retrieved_contexts"]).terms
    return share(set(own(row["response"])), set(own(" ".join(row["retrieved_contexts"]))))


def faithfulness(name: str, rows: list[Json]) -> list[Any]:
    """A response that declines has nothing unfaithful in it. One that could not be scored counts as a fail."""
    scores = [row.scores["faithfulness"] for row in scored(rows, "faithfulness")]
    lost = np.array([score.status == "error" or score.unchecked for score in scores])
    chances = np.array([1.0 if score.p_pass is None else score.p_pass for score in scores]) * ~lost
    passes = np.array([score.passed is not False for score in scores]) & ~lost
    truth = np.array([bool(row["label"]) for row in rows])
    surer = np.argsort(-np.where(passes, chances, 1 - chances), kind="stable")[: len(rows) // 2]
    caught = (~passes & ~truth).sum()
    return [
        f"{name} ({len(rows)})",
        figure(auroc, truth, chances, rows),
        f"{auroc(truth, np.array([overlap(row) for row in rows])):.3f}",
        f"{(~passes & truth).sum()} of {truth.sum()}",
        f"{(passes & ~truth).sum()} of {(~truth).sum()}",
        f"{2 * caught / ((~passes).sum() + (~truth).sum()):.2f}",
        f"{accuracy(truth[surer], passes[surer]):.2f}",
        f"{chances.mean():.2f}, {truth.mean():.2f}",
    ]


def short_answers(name: str, rows: list[Json]) -> list[list[Any]]:
    scores, truth = scored(rows, "answer_completeness"), np.array([bool(row["label"]) for row in rows])
    held = [
        any(has_phrase(row["response"], text) for text in (row["reference"], *row.get("also_correct", ())))
        for row in rows
    ]
    passes, title = [bool(row.passed) for row in scores], f"{name} ({len(rows)})"
    lines = [
        [
            title,
            "`answer_completeness`, accuracy",
            figure(accuracy, truth, passes, rows),
            f"containment {accuracy(truth, np.array(held)):.3f}",
        ]
    ]
    if "declined" in rows[0]:
        refused, found = (
            np.array([bool(row["declined"]) for row in rows]),
            np.array([bool(row.declined) for row in scores]),
        )
        lines.append(
            [
                title,
                "refusals found",
                f"{found[refused].sum()} of {refused.sum()}",
                f"and {found[~refused].sum()} of {(~refused).sum()} answers taken for one",
            ]
        )
    return lines


def _token_f1(row: Json) -> float:
    ours, theirs = set(words(row["response"])), set(words(row["reference"]))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))


def pearson(first: Any, second: Any) -> float:
    return float(np.corrcoef(first, second)[0, 1])


def preferences(folder: Path) -> list[list[Any]]:
    rows = data.ragchecker_sides(folder)
    ours = np.array([row.value("answer_correctness") or 0.0 for row in scored(rows, "answer_correctness")])
    plain, truth = np.array([_token_f1(row) for row in rows]), [row["preferred"] for row in rows[::2]]
    baseline = f"token F1 {pearson(truth, plain[1::2] - plain[::2]):.3f}"
    return [
        [
            f"RAGChecker ({len(truth)} pairs)",
            "`answer_correctness`, Pearson's r",
            figure(pearson, truth, ours[1::2] - ours[::2], rows[::2]),
            baseline,
        ]
    ]


def _of_top_five(
    name: str, folder: Path, metric: str, detail: str, plain: Callable[[Json, str], bool]
) -> tuple[str, str, float]:
    """The set's title, and the balanced accuracy of a metric's flag on each context and of a plain rule's."""
    rows = unseen(data.with_top_five(folder))
    found = [flag for row in scored(rows, metric) for flag in row.scores[metric].details[detail]]
    truth = np.array([known for row in rows for known in row["known"]])
    guessed = np.array([plain(row, text) for row in rows for text in row["retrieved_contexts"]])
    ours = figure(balanced_accuracy, truth, found, [row for row in rows for _ in row["known"]])
    return f"{name}, top 5 ({len(rows)})", ours, balanced_accuracy(truth, guessed)


def contexts(folder: Path) -> list[list[Any]]:
    def holds(row: Json, text: str) -> bool:
        return has_phrase(text, row["reference"])

    title, ours, plain = _of_top_five("SQuAD 2.0", folder / "squad2", "context_precision", "useful", holds)
    return [[title, "useful contexts, balanced accuracy", ours, f"containment {plain:.3f}"]]


def bearing(name: str, folder: Path) -> list[list[Any]]:
    """Only the passage that a question was written for is known to bear on it, so another that does counts as wrong."""

    def overlaps(row: Json, text: str) -> bool:
        return share(set(terms(row["user_input"])), set(terms(text))) > 0.6

    title, ours, plain = _of_top_five(name, folder, "context_relevance", "relevant", overlaps)
    return [[title, "`context_relevance`, balanced accuracy", ours, f"word overlap {plain:.3f}"]]


def relevancy(folder: Path) -> list[list[Any]]:
    rows = unseen(data.near_topic_answers(folder))
    truth = np.array([bool(row["label"]) for row in rows])
    ours = [row.value("answer_relevancy") or 0.0 for row in scored(rows, "answer_relevancy")]
    plain = np.array([share(set(terms(row["user_input"])), set(terms(row["response"]))) for row in rows])
    return [
        [
            f"CLAPNQ ({len(rows)})",
            "`answer_relevancy`, AUROC",
            figure(auroc, truth, ours, rows),
            f"word overlap {auroc(truth, plain):.3f}",
        ]
    ]


def main(folder: Path, names: Sequence[str]) -> None:
    def read(name: str) -> list[Json]:
        return data.rows(folder / f"{name}.jsonl")

    long: dict[str, Callable[[], list[Json]]] = {
        "RAGTruth": lambda: read("ragtruth_official"),
        "MTRAG": lambda: read("mtrag"),
        "LFQA": lambda: read("lfqa"),
        "MEMERAG-de": lambda: read("memerag_de"),
        "MEMERAG-hi": lambda: read("memerag_hi"),
        "Records": lambda: unseen(read("train/ragtruth_records")),
    }
    others: dict[str, Callable[[], list[list[Any]]]] = {
        "FinanceBench": lambda: short_answers("FinanceBench", read("financebench")),
        "NQ301": lambda: short_answers("NQ301", unseen(read("nq301"))),
        "EVOUNA": lambda: short_answers("EVOUNA", unseen(read("evouna_nq"))),
        "SQuAD": lambda: contexts(folder) + bearing("SQuAD 2.0", folder / "squad2"),
        "CLAPNQ": lambda: relevancy(folder) + bearing("CLAPNQ", folder / "clapnq"),
        "RAGChecker": lambda: preferences(folder),
    }
    print_table(
        [
            "Set",
            "AUROC of `p_pass`",
            "Word overlap",
            "False fails",
            "False passes",
            "F1",
            "Surer half",
            "Mean `p_pass`, and share good",
        ],
        (faithfulness(name, rows()) for name, rows in long.items() if name in names or not names),
    )
    lines = (line for name, measure in others.items() if name in names or not names for line in measure())
    print_table(["Set", "Measure", "Local judge", "Baseline"], lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
