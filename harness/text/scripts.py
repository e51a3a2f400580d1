"""What differs between writing systems: where words part, how sentences end, and how digits look."""

import re
import unicodedata

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_SOUTHEAST = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = _CJK + _SOUTHEAST
WIDE_STOPS = "。！？।॥؟۔"  # these end a sentence with no space after them
STOPS = ".!?" + WIDE_STOPS
QUESTION_MARKS = ("?", "？", "؟")
# About one word, found without a dictionary. It is for measuring and shortening a text, never for comparing two.
PIECE = re.compile(rf"[{_CJK}]{{1,2}}|[{_SOUTHEAST}]{{1,5}}|[^\s{UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")


def length(text: str) -> int:
    """Counts a text's words."""
    return len(PIECE.findall(text) if _IS_UNSPACED.search(text) else text.split())


def opening(text: str, count: int) -> str:
    """The first so many words, on one line."""
    line = " ".join(text.split())
    ends = [match.end() for match in PIECE.finditer(line, 0, 200 * count)][:count]
    return line[: ends[-1]] if ends else ""


def ending(text: str, count: int) -> str:
    return opening(text[::-1], count)[::-1]


def ascii_digits(text: str) -> str:
    """Offsets stay as they are."""
    return text if text.isascii() else _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), text)


def segments(text: str, code: str) -> list[str]:
    """The words by Unicode's rules, which use a dictionary for scripts that have no spaces."""
    from icu4py.breakers import WordBreaker

    # ICU takes no lone surrogate, which JSON can hold.
    return [part for part in WordBreaker(text.encode(errors="replace").decode(), code) if any(map(str.isalnum, part))]
