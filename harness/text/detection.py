"""Finds the language of a text, of a case or of a catalog. What is not clearly another language is English."""

import re
from collections.abc import Sequence
from functools import lru_cache

from harness.text import scripts
from harness.text.language import ENGLISH, Language, named
from harness.text.words import FUNCTION_WORDS

# The languages that the multilingual entailment model was tuned on, and the others that its embedder knows.
COMMON = frozenset("ar bn de en es fa fr he hi id it ja ko mr nl pl ps pt ru sv sw ta tr uk ur vi zh".split())
READABLE = COMMON | frozenset(
    "bg ca cs da el et fi gl gu hr hu hy ka ku lt lv mk mn ms my no ro sk sl sq sr th".split()
)
_SAME_AS = {"nb": "no", "nn": "no", "bs": "hr", "yue": "zh", "wuu": "zh", "arz": "ar", "ary": "ar"}
_WORD = re.compile(r"[^\W\d_]+")
_OPENS = re.compile(r"(?:^|[.!?¿¡]\s*|\n)([^\W\d_]+)")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u02ff\u1e00-\u1eff]")
_UNSPACED = re.compile(f"[{scripts.UNSPACED}]")
_NO_PROSE = re.compile(r"```[^`]*```|`[^`\n]*`|(?<!\S)\S{0,200}?[/\\]\S{0,200}?[/\\]\S*")  # code, addresses and paths
# English function words that are common in other languages too.
_SHARED = frozenset("a i s t d m me no in an so was is of we do on to as am by my her die will also re ve".split())
_ENGLISH = FUNCTION_WORDS - _SHARED
# Log-odds by which a language must beat the usual one: names and jargon make short texts look foreign.
_MARGIN = 15.0
_READ = 2000  # characters


@lru_cache(maxsize=1024)
def _odds(text: str) -> dict[str, float]:
    import py3langid

    return {_SAME_AS.get(code, code): float(odds) for code, odds in reversed(py3langid.rank(text))}


def _english_share(tokens: Sequence[str]) -> float:
    return sum(word.lower() in _ENGLISH for word in tokens) / max(len(tokens), 1)


def is_foreign(text: str) -> bool:
    """True when `text` is clearly not English. Names, numbers and other very short texts never are."""
    tokens = _WORD.findall(text := _NO_PROSE.sub(" ", text[:_READ]))
    if not text.isascii():
        letters = "".join(tokens)
        if len(_OTHER_SCRIPT.findall(letters)) + 2 * len(_UNSPACED.findall(letters)) > 0.4 * len(letters) > 0.4:
            return _english_share(tokens) < 0.2
    common = [word for word in tokens if word.islower()]
    if len(common) < 2 or len(tokens) < 4 or _english_share(tokens) > 0.08:
        return False
    # A sentence is read whole, since German capitalises its nouns; a fragment without its names.
    is_sentence = re.search(r"[.!?]\s*$", text) and len(common) + len(_OPENS.findall(text)) >= 0.45 * len(tokens)
    odds = _odds(" ".join(tokens if is_sentence else common))
    return max(odds.values()) - odds["en"] > _MARGIN


def _other(text: str, usual: Language = ENGLISH) -> Language:
    """The likeliest besides English. A rare language must beat a common one clearly, and any must beat the usual."""
    prose = _NO_PROSE.sub(" ", text[: 4 * _READ])
    if len(_OTHER_SCRIPT.findall(prose)) > len(prose) / 10:
        prose = re.sub(r"[A-Za-z]+", " ", prose)

    def odds(code: str) -> float:
        return _odds(prose)[code] + _MARGIN * ((code == usual.code) + 0.4 * (code in COMMON) + 0.6 * (code in READABLE))

    return named(max(_odds(prose).keys() - {"en"}, key=lambda code: (odds(code), code)))


def of_text(text: str, usual: Language = ENGLISH) -> Language:
    """`usual` is the language of what stands around it, which a text too short to tell has too."""
    if is_foreign(text):
        return _other(text, usual)
    tokens = _WORD.findall(text[:_READ])
    return ENGLISH if len(tokens) >= 4 and _english_share(tokens) > 0.15 else usual


def of_case(own: Sequence[str], contexts: Sequence[str]) -> Language:
    """English only if each of the case's own texts is, and most of its contexts, and all of them together."""
    foreign = [text for text in contexts if is_foreign(text)]
    foreign = [*filter(is_foreign, own), *(foreign if 2 * len(foreign) > len(contexts) else ())]
    if foreign:
        return _other("\n".join(text[:_READ] for text in foreign))
    together = "\n".join(text[:500].strip() for text in dict.fromkeys([*own, *contexts[:1]]) if text.strip())
    return _other(together) if is_foreign(together) or _leans_foreign(together) else ENGLISH


def _leans_foreign(text: str) -> bool:
    """A short case that is mostly names has its small words to go by."""
    tokens = _WORD.findall(_NO_PROSE.sub(" ", text))
    if len(tokens) < 3 or _english_share(tokens) or not text.partition("\n")[0].endswith("?"):
        return False
    odds, language = _odds(" ".join(tokens)), _other(" ".join(tokens))
    own = {word.lower() for word in tokens if len(word) > 1} & language.function_words
    return language.code in COMMON and len(own) > 1 and odds[language.code] - odds["en"] > _MARGIN / 5


def of_catalog(texts: Sequence[str]) -> Language:
    """Another language than English if a quarter of a sample is."""
    sample = [text[len(text) // 4 :] if len(text) > 2 * _READ else text for text in texts[:: len(texts) // 60 + 1]]
    foreign = [text[:300] for text in sample if is_foreign(text)]
    return _other("\n".join(foreign)) if 4 * len(foreign) >= len(sample) > 0 else of_case(["\n".join(sample)], ())


def mismatch(question: str, answer: str) -> tuple[Language, Language] | None:
    """The two languages, if a question and its answer are clearly in different ones. A bare name is in none."""
    if scripts.length(question) < 3 or scripts.length(answer) < 6 or not (is_foreign(question) or is_foreign(answer)):
        return None
    asked = of_text(question, of_text(answer))
    answered = of_text(answer, asked)
    return None if asked == answered else (asked, answered)
