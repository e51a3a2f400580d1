"""Finding a phrase or a quotation in a text."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from harness.text import scripts

_TYPOGRAPHY = str.maketrans("‘’“”–—‑", "''\"\"---")
# Hebrew and Arabic join small words to the front of the next, so there too a phrase may start inside a word.
_UNSPACED_SCRIPTS = scripts.UNSPACED + "\u05d0-\u05ea\u0620-\u064a"
_STOP = r"[.!?][\"')*]* |[。।॥؟۔]|(?<=[^\x00-\u2fff])[!?]"


def normalise(text: str) -> str:
    """One spelling of case, spacing, quotes and dashes."""
    if not text.isascii():
        text = scripts.ascii_digits(unicodedata.normalize("NFKC", text)).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split())


def has_phrase(text: str, phrase: str) -> bool:
    """A phrase matches from the start of a word, whatever the case or spacing, and its numbers match whole."""
    parts = re.findall(r"\d+(?:[.,]\d+)*|[^\d\s]+", normalise(phrase))
    if not parts:
        return False
    pattern = ""
    for before, part in zip(["", *parts], parts, strict=False):
        if before:
            pattern += " " if before[-1].isdigit() and part[0].isdigit() else " ?"
        pattern += re.escape(part)
    if opens_word := re.match(rf"[^\W{_UNSPACED_SCRIPTS}]", parts[0]):
        pattern = rf"(?<![^\W_{_UNSPACED_SCRIPTS}])" + pattern
    if parts[0][0].isdigit():
        pattern = r"(?<!\d[.,])" + pattern
    if parts[-1][-1].isdigit():
        pattern += r"(?!\d|[.,](?!00?(?!\d))\d)"
    # A vowel sign is part of its word, though `\w` lacks it.
    return any(
        not (
            opens_word
            and match.start()
            and "\u0900" <= (before := match.string[match.start() - 1]) < "\u0e00"
            and unicodedata.category(before)[0] == "M"
        )
        for match in re.finditer(pattern, normalise(text))
    )


def bare_label(text: str) -> str:
    """A label without its case, quotes, emphasis or end punctuation."""
    return normalise(text).lstrip("\"'`* ").rstrip("\"'`*,;: " + scripts.STOPS)


def has_quote(text: str, quote: str) -> bool:
    """Whether `text` holds all of `quote`, both normalised. A number at either end must match whole."""
    start = text.find(quote)
    while start >= 0:
        end = start + len(quote)
        cut_before = quote[:1].isdigit() and re.search(r"\d[.,]?$", text[max(0, start - 2) : start])
        cut_after = (last := re.search(r"\d[.,]?$", quote[-2:])) and re.match(
            r"\d[.,]?\d", text[end - len(last[0]) : end + 2]
        )
        if not cut_before and not cut_after:
            return True
        start = text.find(quote, start + 1)
    return False


@lru_cache(maxsize=64)
def _normal_lines(text: str) -> str:
    return "\n".join(filter(None, map(normalise, text.splitlines())))


def surroundings(text: str, quote: str) -> Iterator[tuple[str, str]]:
    """Gives what stands before and after a quotation in its sentence and line, for each place that has it."""
    lines = _normal_lines(text)
    wanted = normalise(quote)
    for match in re.finditer(re.escape(wanted), lines.replace("\n", " ")):
        before = re.split(rf"\n|{_STOP}", lines[max(0, match.start() - 200) : match.start()])[-1]
        ended = re.search(rf"[{scripts.STOPS}][\"')*]*$", wanted)
        yield before, "" if ended else re.split(rf"\n|[.!?](?:\s|$)|{_STOP}", lines[match.end() : match.end() + 200])[0]


def stands_whole(text: str, quote: str) -> bool:
    """Whether a quotation starts and ends where a sentence or a line does, a list's marks aside."""
    return any(
        not re.search(r"[^\W\d]", before) and not re.search(r"\w", after) for before, after in surroundings(text, quote)
    )
