"""Fits a reader's two scalings, and writes them into its description: `python -m training.fit DATA READER...`.

A READER is a shipped one's name or a folder. Only held-back subjects and folds are used. The large reader is fitted
to the cases that the first one doubts, since it reads no others, so fit `english` before it.
"""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from sklearn.linear_model import LogisticRegression

from benchmarks import data
from harness.judges.base import JudgeInput, Verify
from harness.judges.local.findings import CaseFindings, Models
from harness.judges.local.judge import is_doubtful
from harness.judges.local.probabilities import Leniency, Scaling, log_odds
from harness.judges.local.readers import DESCRIPTION, ENGLISH_READER, LARGE_READER, SHIPPED, Reader
from harness.models import hub
from harness.records import Json, Message
from harness.storage.cache import Cache
from harness.text.language import named
from training.sources import WRITTEN, is_held_back, written_rows

_BLOCK = re.compile(r"\s*(?:[-*•] |\d+[.)] |#|\||```|>)")
_ENGLISH_FOR_MULTILINGUAL = 3  # one case in so many, since few held-back subjects are in other languages


@dataclass(frozen=True)
class Answer:
    """A response with a known outcome. `is_faithful` and `passes` are None where the row cannot tell."""

    row: Json
    response: str
    references: Sequence[str]
    is_faithful: bool | None
    passes: bool | None

    @property
    def language(self) -> str:
        return str(self.row.get("language", "en"))


def _as_markdown(sentences: Sequence[str]) -> str:
    text, after_block = "", False
    for sentence in sentences:
        is_block = bool(_BLOCK.match(sentence))
        if text:
            text += "\n\n" if is_block or after_block or text.endswith((":", "**")) else " "
        text, after_block = text + sentence, is_block or "\n" in sentence
    return text


def _of_written(row: Json) -> Iterator[Answer]:
    """The right answer, and one with a false twin or an invention in it."""
    right = [line["text"] for line in row["sentences"]]
    wrong = [
        [*right[:position], twin, *right[position + 1 :]]
        for position, line in enumerate(row["sentences"])
        for twin in line.get("contradicted", ())
    ]
    wrong += [
        [*right[: extra["after"]], extra["text"], *right[extra["after"] :]] for extra in row.get("unsupported", ())
    ]
    references = [" ".join(row["reference"])] if row["reference"] else []
    for sentences, is_right in ((right, True), (Random(row["id"]).choice(wrong), False)) if wrong else ():
        yield Answer(row, _as_markdown(sentences), references, is_right, is_right if references else None)


def held_back_answers(folder: Path) -> list[Answer]:
    def held_back(source: str, path: str) -> list[Json]:
        return [row for row in data.rows(folder / path) if is_held_back(source, row)]

    written = [row for row in written_rows(folder) if is_held_back(WRITTEN, row)]
    answers = [answer for row in written if "sentences" in row for answer in _of_written(row)]
    for row in written:
        for kind, passes in (("giving", True), ("lacking", False)):
            answers += [Answer(row, text, [row["reference"]], None, passes) for text in row.get(kind, ())]
    for row in held_back("ragtruth_records", "train/ragtruth_records.jsonl"):
        answers.append(Answer(row, row["response"], [], bool(row["label"]), None))
    for row in held_back("nq301", "nq301.jsonl") + held_back("evouna_nq", "evouna_nq.jsonl"):
        references = [row["reference"], *row.get("also_correct", ())]
        answers.append(Answer(row, row["response"], references, None, bool(row["label"])))
    return answers


def chances(models: Models, answers: Sequence[Answer], scaling: str) -> list[float]:
    """The reader's own probability that each answer is faithful and, with a reference, that it is complete too."""

    def chance(answer: Answer) -> float:
        contexts = tuple(answer.row.get("retrieved_contexts", ()))
        history = tuple(Message(**message) for message in answer.row.get("history") or ())
        case = JudgeInput(answer.row["user_input"], answer.response, contexts, (), (), history, named(answer.language))
        whole = CaseFindings(case, models).chance_as_a_whole
        faithful = whole(Verify(answer.response, contexts)) or 0.0 if contexts else 1.0
        if scaling == "without_reference":
            return faithful
        complete = (whole(Verify(text, [answer.response], "reference", "answer")) or 0.0 for text in answer.references)
        return min(faithful, max(complete))

    with ThreadPoolExecutor(hub.cores()) as pool:
        return list(pool.map(chance, answers))


def fitted(own_chances: Sequence[float], truths: Sequence[bool | None]) -> Scaling:
    """A vetoed answer has no chance, and says nothing of the reader."""
    read = [([log_odds(chance)], truth) for chance, truth in zip(own_chances, truths, strict=True) if chance]
    line = LogisticRegression(C=10).fit(*zip(*read, strict=True))
    return Scaling(slope=round(float(line.coef_[0, 0]), 2), offset=round(float(line.intercept_[0]), 2))


def fit(reader: Reader, answers: Sequence[Answer], cache: Cache) -> None:
    english = [answer for answer in answers if answer.language == "en"]
    others = [answer for answer in answers if answer.language != "en"]
    is_multilingual = reader.base == SHIPPED["multilingual"].base
    answers = others + english[::_ENGLISH_FOR_MULTILINGUAL] if is_multilingual else english
    description = json.loads((reader.folder / DESCRIPTION).read_bytes())
    for scaling, truth in (("with_reference", "passes"), ("without_reference", "is_faithful")):
        known = [answer for answer in answers if getattr(answer, truth) is not None]
        if reader.folder == LARGE_READER.folder:
            first = Reader.read(ENGLISH_READER.folder)
            by_first = zip(known, chances(Models.of(first, cache, Leniency()), known, scaling), strict=True)
            known = [answer for answer, chance in by_first if is_doubtful(getattr(first, scaling)(chance, 0))]
        own = chances(Models.of(reader, cache, Leniency()), known, scaling)
        description[scaling] = fitted(own, [getattr(answer, truth) for answer in known]).model_dump()
        print(f"{reader.name}, {scaling}: {description[scaling]} from {len(known)} answers", flush=True)
    (reader.folder / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    held_back = held_back_answers(Path(sys.argv[1]))
    for name in sys.argv[2:]:
        fit(SHIPPED.get(name) or Reader.read(Path(name)), held_back, Cache(data.CACHE))
