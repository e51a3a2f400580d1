"""Finds a question that was asked before in nearly the same words.

Two questions match when they have the same content words, whatever their order, case, endings and courtesies, with at
most one slip of the fingers. A different name, number or negation is a different word, so those never match.
"""

import re
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from rapidfuzz.distance import OSA

from harness.records import digest
from harness.text.words import FUNCTION_WORDS, NEGATIONS, is_number, stem, words

T = TypeVar("T")
_MEANINGFUL = NEGATIONS | {"when", "where", "who", "why", "how", "s", "t", "d", "m"}
_COURTESIES = re.compile(
    r"\b(?:please|pls|plz|hi|hello|hey|thanks|thank you|tell me|whats)\b|['’](?:s|d|m|re|ve|ll)\b", re.I
)
_PRICE = re.compile(r"\bhow much (?:is|are|for)\b|\b(?:how much|prices?|costs?)\b", re.I)
_SIGN = re.compile(r"(?<!\w)[-−](?=\d)")
_SYMBOLS = str.maketrans(
    {"+": " plus ", "#": " sharp ", "$": " dollar ", "€": " euro ", "£": " pound ", "%": " percent "}
)
_DIRECTIONS = ("from", "to", "into", "than")
_LONGEST_FOR_TYPOS = 12


def _signature(question: str) -> list[str]:
    text = _PRICE.sub(" price ", _COURTESIES.sub(" ", question))
    # A capital or a symbol may be all that tells two products apart: Plan A, C++.
    text = re.sub(r"(?i)\b(how|want|need|like) to\b", r"\1", text)  # this `to` is no direction
    text = re.sub(r"(?<=\w )A\b", "letterA", text)
    found = words(_SIGN.sub(" minus ", text).translate(_SYMBOLS))
    kept = [
        (before, word)
        for before, word in zip(["", *found], found, strict=False)
        if word in _MEANINGFUL or word not in FUNCTION_WORDS
    ]
    terms = {f"{before} {word}" if before in _DIRECTIONS else word for before, word in kept if not is_number(word)}
    # Numbers keep their order, and the word that they follow: Phone 15 and Watch 2 are not Phone 2 and Watch 15.
    numbers = [
        f"{stem(before) if before not in FUNCTION_WORDS else ''}:{word}" for before, word in kept if is_number(word)
    ]
    return [*sorted(terms), " ".join(numbers)] if kept else [" ".join(question.casefold().split())]


def _is_slip(first: str, second: str) -> bool:
    """A letter inside a word was dropped, doubled or swapped. One that was replaced may be another name."""
    same_ends = first[0] == second[0] and first[-1] == second[-1]
    return (
        same_ends
        and OSA.distance(first, second) == 1
        and (len(first) != len(second) or sorted(first) == sorted(second))
    )


class Questions(Generic[T]):
    def __init__(self) -> None:
        self._exact: dict[int, T] = {}
        self._but_one: dict[int, list[tuple[str, T]]] = {}

    @staticmethod
    def _keys(question: str, data: Any) -> Iterator[tuple[int, str]]:
        """The key of the whole question, then one without each word that may hold a typo."""
        terms, about = _signature(question), "" if data is None else digest(data)
        stems = [*map(stem, terms[:-1]), terms[-1]]
        yield hash((frozenset(stems), about)), ""
        for index, word in enumerate(terms[:-1] if len(terms) <= _LONGEST_FOR_TYPOS else ()):
            if len(word) >= 5:
                yield hash((frozenset(stems[:index] + stems[index + 1 :]), about, word[0], word[-1])), word

    def find(self, question: str, data: Any = None) -> T | None:
        (whole, _), *others = self._keys(question, data)
        if whole in self._exact:
            return self._exact[whole]
        slips = (item for key, word in others for known, item in self._but_one.get(key, ()) if _is_slip(word, known))
        return next(slips, None)

    def add(self, question: str, data: Any, item: T) -> None:
        (whole, _), *others = self._keys(question, data)
        self._exact.setdefault(whole, item)
        for key, word in others:
            # Bounded, so that thousands of questions that differ in one word don't make the search quadratic.
            if len(bucket := self._but_one.setdefault(key, [])) < 20:
                bucket.append((word, item))
