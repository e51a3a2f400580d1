"""The words that carry an English text's meaning, in a form that can be compared."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

from harness.text import scripts

NEGATIONS = frozenset({"no", "not", "never", "none", "nothing", "neither", "nor", "cannot", "without"})
AUXILIARIES = frozenset(
    "am is are was were has have had do does did can could will would shall should may might must".split()
)
FUNCTION_WORDS = (
    AUXILIARIES
    | NEGATIONS
    | frozenset(
        """a an the this that these those i me my we us our you your he him his she her it its they them
        their be been being having doing and or but if then than so as because while of at by for with
        about to from in on into onto through also there here what which who whom whose when where why
        how any some such each other very just too s t d ll m re ve however additionally furthermore
        moreover finally overall therefore thus yes much many""".split()
    )
)
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen twenty""".split()
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_TENS = ["thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred"]
_NUMBER_WORDS = (
    {word: str(value) for value, word in enumerate(_SMALL)}
    | {word: str(value) for value, word in enumerate(_ORDINALS, 1)}
    | {word: str(value * 10) for value, word in enumerate(_TENS, 3)}
    | {"twice": "2"}
)
_TOKEN = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?)(?:(?:st|nd|rd|th)\b)?|([^\W\d_]+)")
_OTHER_SCRIPT = re.compile("([\u0590-\u10ff\u1200-\u1cff\u3040-\u9fff]+)")
_ACCENT = re.compile("[\u0300-\u036f]")
_CONTRACTED_NOT = re.compile(r"(?:\bca|\bwo)?n['’]t\b")


def words(text: str) -> list[str]:
    """Lower-case words without accents. Numbers are words too, spelt one way: `two`, `2nd` and `2.0` are `2`."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    if not plain.isascii() and len(runs := _OTHER_SCRIPT.split(scripts.ascii_digits(plain))) > 1:
        return [
            word for at, run in enumerate(runs) for word in (scripts.segments(run, "und") if at % 2 else words(run))
        ]
    tokens = _TOKEN.findall(_CONTRACTED_NOT.sub(" not", plain))
    return [_NUMBER_WORDS.get(word, word) if word else _number(digits) for digits, word in tokens]


def _number(digits: str) -> str:
    digits = digits.replace(",", "")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    # A stemmer may not be shared between threads, and making one costs little.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def terms(text: str) -> list[str]:
    """The stems of the content words, and the numbers, in order."""
    return [stem(word) for word in words(text) if word not in FUNCTION_WORDS]


def is_number(term: str) -> bool:
    return term[0].isdigit()


def share(wanted: set[str] | frozenset[str], present: set[str] | frozenset[str]) -> float:
    """How much of `wanted` is in `present`; 0 if nothing is wanted."""
    return len(wanted & present) / len(wanted) if wanted else 0.0


def estimate_tokens(text: str) -> int:
    """Tokens without a tokenizer, at four characters each."""
    return (len(text) + 3) // 4
