"""Short cases of the kinds that the English checker still got wrong after one pass, for a second and shorter one."""

from collections.abc import Iterator
from random import Random

from benchmarks import data
from benchmarks.training import examples, written
from benchmarks.training.cases import CORPUS, is_held_back
from benchmarks.training.examples import ASIDE, CONTRADICTED, SUPPORTED, Example
from harness.models.encoder import SentenceEncoder
from harness.records import Json

_LABELS = {"supported": SUPPORTED, "contradicted": CONTRADICTED, "asides": ASIDE}
_REPEATED = {"verdict": 1800, "reply": 900}  # examples of the first pass, so that it is not forgotten


def rows(*, held_back: bool) -> list[Json]:
    every = [row for path in sorted((CORPUS / "hard").glob("*.jsonl")) for row in data.rows(path)]
    return [row for row in every if is_held_back(row) == held_back]


def examples_of(row: Json, encoder: SentenceEncoder) -> Iterator[Example]:
    if "declines" in row:
        yield from written.replies(row, encoder)
    for name, labels in _LABELS.items():
        for claim in row.get(name, ()):
            yield examples.of_texts(row["user_input"], claim, [row["context"]], "contexts", labels, encoder)


def second_pass(first: list[Example], encoder: SentenceEncoder) -> list[Example]:
    chosen = [example for row in rows(held_back=False) for example in examples_of(row, encoder)]
    for task, count in _REPEATED.items():
        chosen += Random(0).sample([example for example in first if example.task == task], count)
    return chosen
