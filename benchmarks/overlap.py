"""How much of the test files the training text holds: `python -m benchmarks.overlap DATA FILE...`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.common import print_table
from harness.text.words import words
from training.sources import sources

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


def main(folder: Path, files: list[Path]) -> None:
    rows = [row for _, own in sources(folder) for row in own]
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
