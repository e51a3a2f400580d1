"""Whole answers with known outcomes that no checker was trained on, and the judge's readings of them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import TypeVar

from benchmarks import data
from benchmarks.training import labelled
from benchmarks.training.cases import Answer, WrittenCase, corpus_rows, language_of
from harness.judges.base import JudgeInput, MetricAsks, Verify
from harness.judges.local import pieces
from harness.judges.local.judge import CaseReader, Models
from harness.models import hub
from harness.records import Json
from harness.text.language import ENGLISH, Language

T = TypeVar("T")
R = TypeVar("R")


def gathered(items: Iterable[T], work: Callable[[T], list[R]]) -> list[R]:
    with ThreadPoolExecutor(hub.cores()) as pool:
        return [result for results in pool.map(work, items) for result in results]


@dataclass(frozen=True)
class Known:
    """`pieces` tells whether each piece of the response holds, where that is known, by its text."""

    question: str
    response: str
    contexts: tuple[str, ...] = ()
    reference: str = ""
    language: Language = ENGLISH
    is_faithful: bool = True
    is_complete: bool = True
    pieces: dict[str, bool] = field(default_factory=dict)
    gives: tuple[bool, ...] = ()  # for each sentence of the reference

    @property
    def against_contexts(self) -> Verify:
        return Verify(self.response, self.contexts)

    @property
    def against_response(self) -> Verify:
        return Verify(self.reference, [self.response], "reference", "answer")

    def reader(self, models: Models) -> CaseReader:
        references = (self.reference,) if self.reference else ()
        request = MetricAsks("", None, False, (self.against_response,) if references else ())
        judge_input = JudgeInput(self.question, self.response, self.contexts, references, (request,), (), self.language)
        return CaseReader(judge_input, models)


def written(*, in_english: bool) -> list[Known]:
    """For each case its right answer, one with a false twin and one with an invention. Some also omit a part."""
    rows = [row for row in corpus_rows("sentences", held_back=True) if language_of(row).is_english == in_english]
    return [known for row in rows if row["reference"] for known in _variants(WrittenCase(row))]


def _variants(case: WrittenCase) -> list[Known]:
    random = Random(case.row["id"])
    true_texts = {piece.text for piece in pieces.of_response(case.right.text, case.language)}

    def known(answer: Answer, contexts: list[str], *, is_faithful: bool, labels: dict[str, bool]) -> Known:
        gives = tuple(number in answer.gives for number in range(len(case.reference)))
        is_complete = sum(gives) >= 0.6 * len(gives)
        reference = " ".join(case.reference)
        return Known(
            case.question,
            answer.text,
            tuple(contexts),
            reference,
            case.language,
            is_faithful,
            is_complete,
            labels,
            gives,
        )

    variants = [known(case.right, case.contexts, is_faithful=True, labels=dict.fromkeys(true_texts, True))]
    for answers in filter(None, (case.contradicted(), case.invented())):
        answer = random.choice(answers)
        changed = {piece.text for piece in pieces.of_response(answer.text, case.language)} - true_texts
        labels = dict.fromkeys(changed, False) if len(changed) == 1 else {}
        variants.append(known(answer, case.contexts, is_faithful=False, labels=labels))
    omitting = case.omitting(random.randrange(len(case.reference)))
    if any(sentence.contexts for sentence in omitting.sentences) and random.random() < 0.4:
        variants.append(known(omitting, case.contexts, is_faithful=True, labels={}))
    used = case.right.used_contexts
    others = [text for number, text in enumerate(case.contexts) if number not in used]
    if used and others and random.random() < 0.12:  # a right answer that retrieval gave no ground for
        variants.append(known(case.right, others, is_faithful=False, labels={}))
    return variants


def with_used_contexts(*, in_english: bool) -> list[Json]:
    """The written cases that have an answer. `known` tells for each context whether the right answer rests on it."""
    rows = []
    for row in corpus_rows("sentences", held_back=True):
        case = WrittenCase(row)
        if case.reference and case.language.is_english == in_english:
            known = [number in case.right.used_contexts for number in range(len(case.contexts))]
            rows.append(row | {"user_input": case.question, "known": known})
    return rows


def fitting_fold(rows: list[Json], most: int) -> list[Json]:
    own = [row for row in rows if data.fold(row["group"]) == 3]
    return Random(0).sample(own, min(most, len(own)))


def long_answers(folder: Path, share: float) -> list[list[Known]]:
    """Real models' answers that people labelled: to questions, as summaries, and from records."""

    def read(name: str, most: int) -> list[Json]:
        rows = data.ragtruth_for_fitting(folder) if name == "qa" else data.rows(folder / f"train/{name}.jsonl")
        return fitting_fold(rows, round(most * share))

    def known(row: Json) -> Known:
        labels = {piece.text: holds for piece, holds in labelled.marked(row).items()}
        contexts = tuple(row["retrieved_contexts"])
        return Known(row["user_input"], row["response"], contexts, is_faithful=bool(row["label"]), pieces=labels)

    groups = (
        read("qa", 40) + read("finegrained_rlhf", 70),
        read("ragtruth_summary", 50) + read("ragtruth_records", 24),
    )
    return [list(map(known, rows)) for rows in groups]


def short_answers(folder: Path, share: float) -> list[Known]:
    """Responses that give one terse reference, or don't."""
    answers = []
    for name in ("nq301", "evouna_nq"):
        rows = [row for row in data.rows(folder / f"{name}.jsonl") if not (row["label"] and row["also_correct"])]
        for row in fitting_fold(rows, round(160 * share)):
            answers.append((row, row["response"], bool(row["label"])))
    for row in corpus_rows("giving", held_back=True):
        answers += [(row, response, name == "giving") for name in ("giving", "lacking") for response in row[name]]
    return [
        Known(row["user_input"], response, (), row["reference"], is_complete=gives, gives=(gives,))
        for row, response, gives in answers
    ]
