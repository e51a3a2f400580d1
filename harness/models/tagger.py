"""Finds the people, places and organisations that a text names, with a model trained on CoNLL-2003."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from harness.models import hub
from harness.models.encoder import Encoder
from harness.storage.cache import Cache

MODEL = "dslim/bert-base-NER-uncased"  # users often write names in lower case
_WINDOW = 250


class Word(NamedTuple):
    """A word's place in its text, and the probabilities that it belongs to a person's name, or a place's."""

    start: int
    end: int
    person: float
    place: float


class Tagger(Encoder):
    """The cache holds only the probabilities, under a hash of the text."""

    @cached_property
    def tokenizer(self) -> Any:
        from tokenizers import BertWordPieceTokenizer

        return BertWordPieceTokenizer(str(hub.folder(self.name) / "vocab.txt"))

    @cached_property
    def _kinds(self) -> list[list[int]]:
        labels = hub.config(self.name)["id2label"]
        return [[int(index) for index, label in labels.items() if label.endswith(kind)] for kind in ("PER", "LOC")]

    def words(self, text: str) -> list[Word]:
        key = Cache.key("words", self.name, hub.revision(self.name), hub.arithmetic(), text)
        if (stored := self.cache.get(key)) is None:
            self.cache.put(key, stored := self._tagged(text))
        return [Word(*word) for word in stored]

    def _tagged(self, text: str) -> list[Word]:
        encoding = self.tokenizer.encode(text)
        first, *body, last = encoding.ids
        chances: list[list[float]] = []
        for start in range(0, len(body), _WINDOW):
            window = [first, *body[start : start + _WINDOW], last]
            odds = np.exp(self._infer((window, [0] * len(window)))[1:-1])
            chances += [[round(float(row[kind].sum() / row.sum()), 3) for kind in self._kinds] for row in odds]
        words: dict[int, Word] = {}
        for number, (start, end), chance in zip(encoding.word_ids[1:-1], encoding.offsets[1:-1], chances, strict=True):
            words[number] = words[number]._replace(end=end) if number in words else Word(start, end, *chance)
        return list(words.values())
