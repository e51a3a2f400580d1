"""The local judge against people's labels, through phase 2: `python -m benchmarks.judge DATA`.

After `benchmarks.fitting`, it also scores each fold with the weights that were fitted without it.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch
from harness.analysis.calibration import accuracy, auroc, balanced_accuracy, with_interval
from harness.records import Json, Score

Statistic = Callable[[Any, Any], float]
# From a set's rows and their scores: the people's values, ours, and each value's group.
Reader = Callable[[list[Json], list[Score]], tuple[Any, Any, list[Any]]]


def scored(rows: list[Json], metric: str, weights: Path | None = None) -> list[Score]:
    with scratch(shared_cache=True) as folder:
        file = data.write_rows(
            folder / f"{folder.name}.jsonl",
            [{k: v for k, v in row.items() if not k.startswith("peer_")} for row in rows],
        )
        changes = {"judge.weights": str(weights.resolve())} if weights else {}
        return [
            scores.scores[metric]
            for scores in harness.score(file, workspace=folder, metrics=metric, set=changes).scores
        ]


def held_out(rows: list[Json], metric: str) -> list[Score]:
    found: dict[str, Score] = {}
    for fold in {data.fold(row["group"]) for row in rows}:
        own = [row for row in rows if data.fold(row["group"]) == fold]
        found |= dict(zip((row["id"] for row in own), scored(own, metric, data.fold_weights(fold)), strict=True))
    return [found[row["id"]] for row in rows]


def values(rows: list[Json], scores: list[Score]) -> tuple[Any, Any, list[Any]]:
    kept = [(row, score.value) for row, score in zip(rows, scores, strict=True) if score.value is not None]
    return (
        np.array([bool(row["label"]) for row, _ in kept]),
        np.array([value for _, value in kept]),
        [row["group"] for row, _ in kept],
    )


def passes(rows: list[Json], scores: list[Score]) -> tuple[Any, Any, list[Any]]:
    """A row that could not be scored counts as a fail."""
    return (
        np.array([bool(row["label"]) for row in rows]),
        np.array([bool(score.passed) for score in scores]),
        [row["group"] for row in rows],
    )


def preferences(rows: list[Json], scores: list[Score]) -> tuple[Any, Any, list[Any]]:
    given = np.array([score.value or 0.0 for score in scores])
    return (
        np.array([row["preferred"] for row in rows[::2]]),
        given[1::2] - given[::2],
        [row["group"] for row in rows[::2]],
    )


def useful(rows: list[Json], scores: list[Score]) -> tuple[Any, Any, list[Any]]:
    pairs = [
        (known, verdict, row["group"])
        for row, score in zip(rows, scores, strict=True)
        for known, verdict in zip(row["known"], score.details.get("useful", ()), strict=False)
    ]
    known, verdicts, groups = zip(*pairs, strict=True)
    return np.array(known), np.array(verdicts), list(groups)


def pearson(first: Any, second: Any) -> float:
    return float(np.corrcoef(first, second)[0, 1])


def _sets(folder: Path) -> Iterator[tuple[str, list[Json], str, Reader, Statistic, str]]:
    """The baselines are those in the data folder's README."""
    yield "RAGTruth QA", data.rows(folder / "ragtruth_qa.jsonl"), "faithfulness", values, auroc, "word overlap 0.768"
    yield "MTRAG", data.rows(folder / "mtrag.jsonl"), "faithfulness", values, auroc, "word overlap 0.850; RAGAS 0.778"
    yield (
        "NQ301",
        data.rows(folder / "nq301.jsonl"),
        "answer_completeness",
        passes,
        accuracy,
        "containment 0.763; GPT-4 0.856",
    )
    yield "EVOUNA", data.rows(folder / "evouna_nq.jsonl"), "answer_completeness", passes, accuracy, "containment 0.833"
    yield (
        "RAGChecker pairs",
        data.ragchecker_sides(folder),
        "answer_correctness",
        preferences,
        pearson,
        "token F1 0.511",
    )
    yield "SQuAD 2.0, top 5", data.with_top_five(folder / "squad2"), "context_precision", useful, balanced_accuracy, ""
    yield "CLAPNQ", data.near_topic_answers(folder), "answer_relevancy", values, auroc, ""


def _line(name: str, rows: list[Json], metric: str, read: Reader, statistic: Statistic, baselines: str) -> list[str]:
    def figure(scores: list[Score]) -> str:
        return "{value:.3f} [{low:.3f}, {high:.3f}]".format(**with_interval(statistic, *read(rows, scores)))

    shipped = scored(rows, metric)
    crossed = figure(held_out(rows, metric)) if data.fold_weights(0).exists() else "not fitted here"
    count = f"{Counter(score.status for score in shipped)['scored']}/{len(rows)}"
    return [name, f"`{metric}`, {statistic.__name__}", count, crossed, figure(shipped), baselines]


def main(folder: Path) -> None:
    print_table(
        ["Set", "Measure", "Scored", "Cross-validated", "Shipped weights", "Baselines"],
        (_line(*item) for item in _sets(folder)),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
