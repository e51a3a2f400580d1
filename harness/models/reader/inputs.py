"""The exact form of a reader's input. The adapters were trained on it, so a change here needs new adapters."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

VERDICTS = ("supported", "unsupported", "contradicted", "aside", "decline")
REPLIES = ("answers", "off_topic", "declines")
_CLS, _SEP = 1, 2
_NO_UNIT = -1
_QUESTION_TOKENS, _PIECE_TOKENS, _MOST_TOKENS = 160, 256, 2560
_TERM = re.compile(
    r"(?<![\w-])--?[A-Za-z][\w-]*"  # a flag
    r"|(?P<figure>(?:(?<![\w.%-])-)?\d+(?:[.,]\d+)*)"
    r"|[\u0e00-\u0e7f]{1,3}|[\u3040-\u9fff]"  # scripts without spaces
    r"|[^\W\d\u3040-\u9fff](?:[^\W\u3040-\u9fff]|[\u0900-\u097f])*"
)
_NAME_IN_CODE = re.compile(r"^-|_|\d|[a-z][A-Z]|[A-Z]{3}")
_STEM_LETTERS = 6


@dataclass(frozen=True)
class Reading:
    """One input: passages with a response or a reference, or else a response and a reference to judge by each other.

    A response and a reference are given as their pieces. An empty reference asks which passages bear on the question.
    """

    question: str
    passages: tuple[str, ...] | None = None
    response: tuple[str, ...] | None = None
    reference: tuple[str, ...] | None = None


class Mark(IntEnum):
    """Tells the reader, for each token, whether the other side of the reading has its word, name or figure."""

    NONE = 0
    SHARED_WORD = 1
    NEW_WORD = 2
    SHARED_NAME = 3
    NEW_NAME = 4
    SHARED_FIGURE = 5
    NEAR_FIGURE = 6  # the other side has it in another scale or rounding
    NEW_FIGURE = 7


class _Term(NamedTuple):
    text: str
    if_shared: Mark
    if_new: Mark
    digits: str = ""  # a figure's significant digits


def _roundings(digits: str) -> list[str]:
    return [str((int(digits[: kept + 1]) + 5) // 10).strip("0") for kept in range(2, len(digits))]


class Tokens:
    """A text's token ids, and the term that each token is part of. `forms` has every form in which it has a term."""

    def __init__(self, text: str, tokenizer: Any) -> None:
        encoding = tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False)
        self.ids: list[int] = encoding.ids
        self.forms: set[str] = set()
        by_character: list[_Term | None] = [None] * (len(text) + 1)
        for match in _TERM.finditer(text):
            term = self._figure(match[0]) if match["figure"] else self._word(match[0], text[match.end() :][:1])
            by_character[match.start() : match.end()] = [term] * len(match[0])
        self.terms = [by_character[max(end - 1, 0)] for _, end in encoding.offsets]

    def _figure(self, written: str) -> _Term:
        digits = re.sub(r"\D", "", written).strip("0")[:12] or "0"
        term = _Term(written.replace(",", ""), Mark.SHARED_FIGURE, Mark.NEW_FIGURE, digits)
        self.forms |= {term.text, f"digits {digits}", *(f"rounded {rounded}" for rounded in _roundings(digits))}
        return term

    def _word(self, word: str, next_character: str) -> _Term:
        stem = word.lower()[:_STEM_LETTERS]
        self.forms |= {word, stem}
        if _NAME_IN_CODE.search(word) or next_character in ("(", "="):
            return _Term(word, Mark.SHARED_NAME, Mark.NEW_NAME)
        return _Term(stem, Mark.SHARED_WORD, Mark.NEW_WORD)


def _mark(term: _Term | None, other_side: set[str] | None) -> Mark:
    if term is None or other_side is None:
        return Mark.NONE
    if term.text in other_side:
        return term.if_shared
    has_other_sign = term.text.lstrip("-") in other_side or f"-{term.text}" in other_side
    if not term.digits or has_other_sign:
        return term.if_new
    near = [f"rounded {term.digits}", *(f"digits {digits}" for digits in (term.digits, *_roundings(term.digits)))]
    return Mark.NEW_FIGURE if other_side.isdisjoint(near) else Mark.NEAR_FIGURE


@dataclass
class Encoded:
    """Each token's id, mark and unit. The units are the passages, then the response's pieces, then the reference's."""

    ids: list[int] = field(default_factory=lambda: [_CLS])
    marks: list[int] = field(default_factory=lambda: [Mark.NONE])
    units: list[int] = field(default_factory=lambda: [_NO_UNIT])
    unit_count: int = 0

    def add_separator(self, unit: int = _NO_UNIT) -> None:
        self.ids.append(_SEP)
        self.marks.append(Mark.NONE)
        self.units.append(unit)

    def add_text(self, tokens: Tokens, other_side: set[str] | None, kept: slice, unit: int = _NO_UNIT) -> None:
        self.ids += tokens.ids[kept]
        self.marks += [_mark(term, other_side) for term in tokens.terms[kept]]
        self.units += [unit] * len(tokens.ids[kept])

    def add_unit(self, tokens: Tokens, other_side: set[str], most_tokens: int, *, separated: bool) -> None:
        """A unit with no tokens gets a separator, since its verdict is read from its own tokens."""
        kept = slice(max(most_tokens, 0))
        self.add_text(tokens, other_side, kept, self.unit_count)
        if separated or not tokens.ids[kept]:
            self.add_separator(self.unit_count)
        self.unit_count += 1


def encode(reading: Reading, tokens_of: Callable[[str], Tokens]) -> Encoded:
    """The evidence comes first, then the question, then the text that is judged."""

    def forms_in(texts: Iterable[str] | None) -> set[str]:
        return set().union(*(tokens_of(text).forms for text in texts or ()))

    def add_pieces(title: str, pieces: Iterable[str] | None, other_side: set[str]) -> None:
        encoded.add_text(tokens_of(title), None, slice(None))
        for piece in pieces or ():
            encoded.add_unit(tokens_of(piece), other_side, _PIECE_TOKENS, separated=False)
        encoded.add_separator()

    encoded = Encoded()
    title, judged = ("Answer:", reading.response) if reading.reference is None else ("Reference:", reading.reference)
    in_evidence = forms_in(reading.response if reading.passages is None else reading.passages)
    in_question = forms_in([reading.question])
    after_evidence = forms_in(judged) | in_question
    if reading.passages is None:
        add_pieces("Answer:", reading.response, after_evidence)
    elif not reading.passages:
        encoded.add_separator()
    for passage in reading.passages or ():
        encoded.add_unit(tokens_of(passage), after_evidence, _MOST_TOKENS - len(encoded.ids), separated=True)
    encoded.add_text(tokens_of("Question:"), None, slice(None))
    if (question := tokens_of(reading.question)).ids:
        encoded.add_text(question, in_evidence, slice(-_QUESTION_TOKENS, None))
    else:
        encoded.add_separator()
    add_pieces(title, judged, in_evidence | in_question)
    return encoded
