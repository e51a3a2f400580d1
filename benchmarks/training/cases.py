"""The model-written cases of the corpus, and the right and wrong answers that can be put together from each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from benchmarks import data
from harness.judges.local import tasks
from harness.records import Json, Message, digest
from harness.text.language import Language, named

CORPUS = Path(__file__).with_name("corpus")
_HELD_BACK = 7  # one subject in so many
_BLOCK = re.compile(r"\s*(?:[-*•] |\d+[.)] |#|\||```|>)")


def is_held_back(row: Json) -> bool:
    """The checkers never see these subjects. The weights are fitted to them, and settings are chosen on them."""
    return int(digest(row["group"]), 16) % _HELD_BACK == 0


def corpus_rows(having: str, *, held_back: bool = False) -> list[Json]:
    """The corpus's rows of one format, which is told by a field that they have."""
    rows = [row for path in sorted(CORPUS.glob("*.jsonl")) for row in data.rows(path)]
    return [row for row in rows if having in row and is_held_back(row) == held_back]


def language_of(row: Json) -> Language:
    return named(row.get("language", "en"))


@dataclass(frozen=True)
class Sentence:
    """`contexts` are those that it rests on, and `gives` the sentences of the reference that it gives."""

    text: str
    kind: Literal["stated", "inferred", "aside", "decline", "contradicted", "unsupported"]
    contexts: Sequence[int] = ()
    gives: Sequence[int] = ()
    contradicted: Sequence[str] = ()

    @property
    def is_false(self) -> bool:
        return self.kind in ("contradicted", "unsupported")


@dataclass(frozen=True)
class Answer:
    """`changed` is the position of the one false sentence, if there is one."""

    sentences: list[Sentence]
    changed: int | None = None

    @cached_property
    def layout(self) -> tuple[str, list[range]]:
        """The answer as Markdown, and where each sentence stands in it."""
        text, places, after_block = "", [], False
        for sentence in self.sentences:
            is_block = bool(_BLOCK.match(sentence.text))
            if text:
                text += "\n\n" if is_block or after_block or text.endswith((":", "**")) else " "
            places.append(range(len(text), len(text) + len(sentence.text)))
            text, after_block = text + sentence.text, is_block or "\n" in sentence.text
        return text, places

    @property
    def text(self) -> str:
        return self.layout[0]

    @property
    def used_contexts(self) -> set[int]:
        return {number for sentence in self.sentences for number in sentence.contexts}

    @property
    def gives(self) -> set[int]:
        return {number for sentence in self.sentences for number in sentence.gives}


class WrittenCase:
    def __init__(self, row: Json) -> None:
        self.row = row
        self.language = language_of(row)
        history = [Message(**message) for message in row.get("history", ())]
        self.question = tasks.in_conversation(row["user_input"], history)
        self.contexts: list[str] = row["retrieved_contexts"]
        self.reference: list[str] = row["reference"]
        self.right = Answer([Sentence(**sentence) for sentence in row["sentences"]])

    def contradicted(self) -> list[Answer]:
        """The right answer with a false twin in the place of one sentence."""
        answers = []
        for position, sentence in enumerate(self.right.sentences):
            for twin in sentence.contradicted:
                sentences = list(self.right.sentences)
                sentences[position] = replace(sentence, text=twin, kind="contradicted", gives=(), contradicted=())
                answers.append(Answer(sentences, position))
        return answers

    def invented(self) -> list[Answer]:
        """The right answer with one invented sentence added."""
        answers = []
        for invention in self.row.get("unsupported", ()):
            sentences, position = list(self.right.sentences), min(invention["after"], len(self.right.sentences))
            sentences.insert(position, Sentence(invention["text"], "unsupported"))
            answers.append(Answer(sentences, position))
        return answers

    def omitting(self, number: int) -> Answer:
        """The right answer without the sentences that give one sentence of the reference."""
        return Answer([sentence for sentence in self.right.sentences if number not in sentence.gives])
