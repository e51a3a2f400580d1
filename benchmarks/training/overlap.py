"""How much of the test files the training text holds: `python -m benchmarks.training.overlap DATA FILE...`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.common import print_table
from benchmarks.training.cases import CORPUS
from benchmarks.training.examples import for_training
from harness.records import Json
from harness.text.words import words

_RUN = 8  # words in a row


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _runs(value: Any) -> set[int]:
    runs = set()
    for text in map(words, _texts(value)):
        runs |= {hash(tuple(text[start : start + _RUN])) for start in range(len(text) - _RUN + 1)}
    return runs


def _training_rows(folder: Path) -> list[Json]:
    """All that a checker may have been trained on or fitted to, which is more than was used."""
    public = [path for path in (folder / "train").glob("*.jsonl") if not path.name.startswith("written_")]
    rows = [row for path in (*CORPUS.rglob("*.jsonl"), *public) for row in data.rows(path)]
    short = [row for name in ("nq301", "evouna_nq") for row in for_training(data.rows(folder / f"{name}.jsonl"))]
    return [*rows, *short, *data.ragtruth_for_fitting(folder)]


def main(folder: Path, files: list[Path]) -> None:
    rows = _training_rows(folder)
    known = _runs(rows)
    questions = {tuple(words(row["user_input"])) for row in rows}

    def line(path: Path) -> list[Any]:
        tested = data.rows(path)
        runs = [_runs([row.get("retrieved_contexts"), row["response"]]) for row in tested]
        return [
            f"{path.name} ({len(tested)})",
            sum(tuple(words(row["user_input"])) in questions for row in tested),
            sum(len(own & known) > 0.1 * len(own) for own in runs),
            f"{sum(len(own & known) for own in runs) / sum(map(len, runs)):.2%}",
        ]

    print_table(["File", "Same question", "Rows with a tenth in common", f"Runs of {_RUN} words"], map(line, files))


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(Path, sys.argv[2:])))
