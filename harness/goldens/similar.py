"""Finds a question that was asked before in nearly the same words.

Two questions match when they have the same content words, whatever their case, endings and courtesies, with at most one
slip of the fingers and one phrase moved. Another name, number or negation is another word, so those never match.
"""

import re
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from rapidfuzz.distance import OSA

from harness.records import Fields, Golden, digest
from harness.records.conversations import read_turns, spoken
from harness.text import detection
from harness.text.language import Language
from harness.text.words import FUNCTION_WORDS, NEGATIONS, is_number, stem, words

T = TypeVar("T")
Words = tuple[str, ...]
_MEANINGFUL = NEGATIONS | {"when", "where", "who", "why", "how", "s", "t", "d", "m"}
_COURTESIES = re.compile(
    r"\b(?:please|pls|plz|hi|hello|hey|thanks|thank you|tell me|whats)\b|['’](?:s|d|m|re|ve|ll)\b", re.I
)
_PRICE = re.compile(r"\bhow much (?:is|are|for)\b|\b(?:how much|prices?|costs?)\b", re.I)
_SIGN = re.compile(r"(?<!\w)[-−](?=\d)")
_SYMBOLS = str.maketrans(
    {"+": " plus ", "#": " sharp ", "$": " dollar ", "€": " euro ", "£": " pound ", "%": " percent "}
    | {"<": " under ", ">": " over ", "≤": " atmost ", "≥": " atleast "}
)
_DIRECTIONS = ("from", "to", "into", "than")
_LONGEST_FOR_TYPOS = 12


def setting(asked: Fields) -> Any:
    """What a question comes with, and must share to be the same: its data, and the user's other turns."""
    values = (
        {"data": asked.data, "history": asked.history, "turns": asked.turns} if isinstance(asked, Golden) else asked
    )
    said = [message.content for message in spoken(values.get("history")) if message.role == "user"]
    said += [turn.user_input for turn in read_turns(values.get("turns"))[1:]]
    return [values.get("data"), [_signature(text) for text in said]] if said else values.get("data")


def _signature(question: str) -> list[str]:
    seems_english = question.isascii() and not FUNCTION_WORDS.isdisjoint(words(question))
    if not seems_english and detection.is_foreign(question.casefold()):
        return _foreign_signature(question)
    text = _PRICE.sub(" price ", _COURTESIES.sub(" ", question))
    # A capital or a symbol may be all that tells two products apart: Plan A, C++.
    text = re.sub(r"(?i)\b(how|want|need|like) to\b", r"\1", text)  # this `to` is no direction
    text = re.sub(r"(?<=\w[ -])A\b|(?<=\d)-?(?i:[aimstd])\b", lambda match: f" letter{match[0][-1]}", text)
    if not question.isupper():  # the US is not us
        text = re.sub(r"\b(?:US|IT|WHO|ME|IN|OR|AM)\b", r"letter\g<0>", text)
    text = re.sub(r"(?<![$€£\d])\d+\.[1-9]0\b", r"\g<0> zeroed", text)  # version 3.10 is not 3.1
    tokens = words(_SIGN.sub(" minus ", text).translate(_SYMBOLS))
    kept = [
        (before, word)
        for before, word in zip(["", *tokens], tokens, strict=False)
        if word in _MEANINGFUL or word not in FUNCTION_WORDS
    ]
    terms = [f"{before} {word}" if before in _DIRECTIONS else word for before, word in kept if not is_number(word)]
    # Numbers keep their order, and the word that they follow: Phone 15 and Watch 2 are not Phone 2 and Watch 15.
    numbers = [
        f"{stem(before) if before not in FUNCTION_WORDS else ''}:{word}" for before, word in kept if is_number(word)
    ]
    return [*dict.fromkeys(terms), " ".join(numbers)] if kept else [" ".join(question.casefold().split())]


def _foreign_signature(question: str) -> list[str]:
    """Every word counts, since lists of common words hold negations too. So it needs no guess at the language."""
    tokens = Language("und").words(_SIGN.sub(" minus ", question).translate(_SYMBOLS))
    numbers = [f"{before}:{word}" for before, word in zip(["", *tokens], tokens, strict=False) if is_number(word)]
    return [*dict.fromkeys(word for word in tokens if not is_number(word)), " ".join(numbers)]


def _is_slip(first: str, second: str) -> bool:
    """A letter inside a word was dropped, doubled or swapped. One that was replaced may be another name."""
    same_ends = first[0] == second[0] and first[-1] == second[-1]
    return (
        same_ends
        and OSA.distance(first, second) == 1
        and (len(first) != len(second) or sorted(first) == sorted(second))
    )


def _is_moved(first: Words, second: Words) -> bool:
    """At most one phrase stands elsewhere. Two words that trade places, as a Pro and a Mini may, ask another thing."""
    differing = [place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other]
    one, other = (side[differing[0] : differing[-1] + 1] if differing else () for side in (first, second))
    return one == other or any(one[cut:] + one[:cut] == other for cut in range(len(one)))


class Questions(Generic[T]):
    def __init__(self) -> None:
        self._known: dict[int, list[tuple[str, Words, T]]] = {}

    @staticmethod
    def _keys(question: str, data: Any) -> Iterator[tuple[int, str, Words]]:
        """The keys of the words in order and in any order, then one without each word that may hold a typo."""
        terms, about = _signature(question), "" if data is None else digest(data)
        stems = (*map(stem, terms[:-1]), terms[-1])
        yield hash((stems, about)), "", stems
        yield hash((frozenset(stems), about)), "", stems
        for index, word in enumerate(terms[:-1] if len(terms) <= _LONGEST_FOR_TYPOS else ()):
            if len(word) >= 5:
                rest = (*stems[:index], "", *stems[index + 1 :])
                yield hash((frozenset(rest), about, word[0], word[-1])), word, rest

    def find(self, question: str, data: Any = None) -> T | None:
        matches = (
            item
            for key, word, order in self._keys(question, data)
            for known, known_order, item in self._known.get(key, ())
            if (not word or _is_slip(word, known)) and _is_moved(order, known_order)
        )
        return next(matches, None)

    def add(self, question: str, data: Any, item: T) -> None:
        for key, word, order in self._keys(question, data):
            # Bounded, so that thousands of questions that differ in one word don't make the search quadratic.
            if len(bucket := self._known.setdefault(key, [])) < 20:
                bucket.append((word, order, item))
