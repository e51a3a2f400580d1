"""Retrieval and short answers in German, Chinese and Hindi, on XQuAD: `python -m benchmarks.languages DATA`."""

import sys
from collections import defaultdict
from pathlib import Path

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch
from benchmarks.judge import scored
from harness.records import Json
from harness.text.phrases import has_phrase, normalise

_LANGUAGES = ("de", "zh", "hi")
_QUESTIONS = 150


def retrieval(folder: Path) -> list[str]:
    files = {name: folder.resolve() / f"{name}.jsonl" for name in ("goldens", "catalog")}
    with scratch(shared_cache=True) as workspace, harness.Engine() as engine:
        spec = harness.RunSpec.of(files | {"workspace": workspace, "retrieval_only": True, "metrics": "retrieval_hit"})
        runs = (harness.run(spec, engine=engine, retriever=name) for name in ("bm25", "dense", "hybrid"))
        return [f"{run.summary.suites['default'].metrics['retrieval_hit'].mean:.3f}" for run in runs]


def answers(folder: Path) -> list[str]:
    """Each question is given its own answer, and that of another question on the same paragraph."""
    by_paragraph: dict[str, list[Json]] = defaultdict(list)
    for golden in data.rows(folder / "goldens.jsonl"):
        by_paragraph[golden["reference_context_ids"][0]].append(golden)
    pairs = [
        (golden, other)
        for goldens in by_paragraph.values()
        for golden, other in zip(goldens, [*goldens[1:], goldens[0]], strict=True)
        if normalise(golden["reference"]) != normalise(other["reference"])
    ][:_QUESTIONS]
    own, rival = (
        scored([pair[0] | {"response": pair[side]["reference"]} for pair in pairs], "answer_completeness")
        for side in (0, 1)
    )
    plain = sum(not has_phrase(other["reference"], golden["reference"]) for golden, other in pairs)
    counts = (sum(row.passed is True for row in own), sum(row.passed is False for row in rival), plain)
    return [f"{count / len(pairs):.3f}" for count in counts]


def main(folder: Path) -> None:
    print_table(
        ["Language", "bm25", "dense", "hybrid", "Own answer passes", "Another's fails", "Containment fails it"],
        ([code, *retrieval(folder / "xquad" / code), *answers(folder / "xquad" / code)] for code in _LANGUAGES),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
