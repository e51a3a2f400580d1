"""Sentence boundaries."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex

from harness.text import scripts

# The splitter leaves a long quotation or bracket whole, so overlong pieces are cut again.
_MAX_WORDS = 70
_WINDOW = 4000
_STOP = re.compile(r"(?<=[a-z0-9)][.!?])\s*(?=[A-Z])|(?<=[;•])\s+|(?<=[；，])")
# The next line goes on in lower case, perhaps inside inline marks, or with inline code or a figure.
_GOES_ON = r"""[*_"'\[]{0,2}(?:[a-z$(]|`(?!`))|\d+(?![.)]\s|\d)"""
_WRAPPED = re.compile(rf"(?m)^([^\n|#]{{50,}}[^\s.!?:|][ \t]*)\n(?=[ \t]*(?:{_GOES_ON}))")
_OPEN_END = re.compile(r"(?:\b(?:Dr|Mr|Mrs|Ms|St|Prof|Mt|vs)|(?:^|\s)[A-Z](?:\.[A-Z])*)\.\s*$")


def spans(text: str, code: str = "en") -> list[tuple[int, int]]:
    """The offsets of the sentences of one paragraph, none longer than about 70 words. No text is dropped."""
    starts = [0]
    for offset, window in _windows(text):
        position, is_first = 0, True
        for piece in sentencex.segment(code, window):
            position = max(position, window.find(piece.strip(), position))
            if piece.strip() and not is_first and _starts_sentence(text, offset + position):
                starts.append(offset + position)
            position, is_first = position + len(piece.strip()), is_first and not piece.strip()
    return [part for start, end in pairwise([*starts, len(text)]) for part in _shortened(text, start, end)]


def sentences(text: str, code: str = "en") -> list[str]:
    return [text[start:end] for start, end in spans(text, code)]


def _windows(text: str) -> Iterator[tuple[int, str]]:
    """The splitter's time grows faster than its text, so it gets a long one in parts that end after a full stop."""
    start = 0
    while len(text) - start > _WINDOW:
        stop = text.rfind(". ", start + _WINDOW // 2, start + _WINDOW)
        end = stop + 2 if stop >= 0 else start + _WINDOW
        following = end - 20 if stop >= 0 else end  # the next part sees that full stop again, and decides on it
        yield start, text[start : following + 2]
        start = following
    yield start, text[start:]


def _starts_sentence(text: str, start: int) -> bool:
    """False inside a dotted name such as `http.Client`, and after a title or an initial."""
    before, after = text[max(0, start - 20) : start], text[start : start + 20]
    if re.search(r"\w\.$", before, re.A) and re.match(r"\w", after, re.A):
        return False
    return not _OPEN_END.search(before) or bool(re.match(r"(?:The|It|This|They|A)\b", after))


def _shortened(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    sentence = text[start:end]
    stops = [match.end() for match in _STOP.finditer(sentence)] if scripts.length(sentence) > _MAX_WORDS else []
    for first, last in pairwise([0, *stops, len(sentence)]):
        words = [match.span() for match in scripts.PIECE.finditer(sentence, first, last)]
        for part in range(count := math.ceil(len(words) / _MAX_WORDS)):
            own = words[len(words) * part // count : len(words) * (part + 1) // count]
            yield start + own[0][0], start + own[-1][1]


def all_sentences(text: str, code: str = "en") -> list[str]:
    """The sentences of a text, where a line's end also ends one."""
    return [sentence for line in unwrap(text).splitlines() for sentence in sentences(line, code)]


def unwrap(text: str) -> str:
    """Joins the lines of a hard-wrapped paragraph, as PDF and Markdown files have them. Offsets stay as they are."""
    return _WRAPPED.sub(r"\1 ", text)
