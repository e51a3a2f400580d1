"""Which examples each checker is trained on."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

from benchmarks import data
from benchmarks.training import labelled, written
from benchmarks.training.cases import WrittenCase, corpus_rows, language_of
from benchmarks.training.examples import Example, for_training
from harness.models.encoder import SentenceEncoder
from harness.records import Json

# The most examples that are taken from each public set: for the English checker, and for the multilingual one.
_PUBLIC = {
    "ragtruth_qa": (400, 250),
    "ragtruth_summary": (900, 200),
    "ragtruth_records": (900, 50),
    "finegrained_rlhf": (750, 250),
    "summedits": (120, 0),
    "wice": (80, 50),
    "expertqa": (60, 0),
    "begin": (200, 80),
    "nq301": (350, 120),
    "evouna_nq": (350, 80),
    "squad2": (150, 50),
    "replies": (300, 80),
}
_ENGLISH_CASES = 8  # the multilingual checker takes one English case in so many


def examples_for(checker: str, folder: Path, encoder: SentenceEncoder) -> dict[str, list[Example]]:
    """The examples of each source."""
    is_english = checker == "english"

    def chosen(rows: list[Json]) -> list[Json]:
        english = [row for row in rows if language_of(row).is_english]
        return english if is_english else [row for row in rows if row not in english] + english[::_ENGLISH_CASES]

    cases = [WrittenCase(row) for row in chosen(corpus_rows("sentences"))]
    sources = {
        "written cases": [example for case in cases for example in written.CaseExamples(case, encoder)],
        "written strays": list(written.stray_answers(cases, Random(0))),
        "written replies": [one for row in chosen(corpus_rows("declines")) for one in written.replies(row, encoder)],
        "written references": [
            one for row in chosen(corpus_rows("giving")) for one in written.references(row, encoder)
        ],
    }
    for name, counts in _PUBLIC.items():
        sources[name] = list(islice(_public(name, folder, encoder), counts[0 if is_english else 1]))
    return sources


def _public(name: str, folder: Path, encoder: SentenceEncoder) -> Iterator[Example]:
    random = Random(name)
    if name == "replies":
        return labelled.replies(folder, random)
    if name == "squad2":
        return labelled.extracted(folder / name, encoder, random)
    if name in ("nq301", "evouna_nq"):
        return labelled.short_answers(data.rows(folder / f"{name}.jsonl"), encoder, random)
    rows = data.ragtruth_for_fitting(folder) if name == "ragtruth_qa" else data.rows(folder / f"train/{name}.jsonl")
    # Of these sets, only the records are measured too. The others need no fold for that.
    rows = for_training(rows) if name == "ragtruth_records" else [row for row in rows if data.fold(row["group"]) != 3]
    return labelled.claims(rows, encoder, random)
