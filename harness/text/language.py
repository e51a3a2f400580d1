"""A language: its words, stems, sentences and figures."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache

import Stemmer

from harness.text import numerals, quantities, scripts, sentences, words
from harness.text.quantities import Quantity

_INSIDE_WORD = re.compile(r"['’_]|(?<=[^\W\d])[.:](?=[^\W\d])")
_ACCENT = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class Language:
    """Any language, from ICU's words, Snowball's stems and CLDR's numbers. `code` is its ISO 639 code."""

    code: str

    @property
    def is_english(self) -> bool:
        return self.code == "en"

    @property
    def name(self) -> str:
        from babel import Locale

        return str(Locale("en").languages.get(self.code, self.code))

    @property
    def function_words(self) -> frozenset[str]:
        return _function_words(self.code)

    def words(self, text: str) -> list[str]:
        """Splits a text into lower-case words. A number is spelt one way, whatever its digits and separators."""
        plain = unicodedata.normalize("NFKC", scripts.ascii_digits(text)).replace("İ", "i").casefold()
        segments = scripts.segments(_INSIDE_WORD.sub(" ", numerals.apart(plain)), self.code)
        return [
            numerals.canonical(word, self.code) if word[0].isdigit() else numerals.in_digits(word, self.code)
            for word in segments
        ]

    def stem(self, word: str) -> str:
        return _stem(word, self.code)

    def terms(self, text: str) -> list[str]:
        """The stems of the content words, and the numbers, in order."""
        common = self.function_words
        return [self.stem(word) for word in self.words(text) if word not in common]

    def sentences(self, text: str) -> list[str]:
        """A line's end also ends one."""
        return sentences.all_sentences(text, self.code)

    def quantities(self, text: str) -> tuple[Quantity, ...]:
        return numerals.find(text, self.code)


@dataclass(frozen=True)
class English(Language):
    """English, for which contractions, dates and times are read too."""

    @property
    def function_words(self) -> frozenset[str]:
        return words.FUNCTION_WORDS

    def words(self, text: str) -> list[str]:
        return words.words(text)

    def stem(self, word: str) -> str:
        return words.stem(word)

    def terms(self, text: str) -> list[str]:
        return words.terms(text)

    def quantities(self, text: str) -> tuple[Quantity, ...]:
        return quantities.find(text)


ENGLISH = English("en")


def named(code: str) -> Language:
    return ENGLISH if code == "en" else Language(code)


def code_of(given: str) -> str:
    """The code for `pt-BR` or `German`."""
    from babel import Locale

    names = Locale("en").languages
    code = {name.lower(): code for code, name in names.items()}.get(given.lower()) or re.split("[-_]", given.lower())[0]
    if code not in names:
        raise ValueError(f"'{given}' is no language. Give an ISO 639 code, such as de or zh.")
    return str("no" if code == "nb" else code.partition("_")[0])


@cache
def _function_words(code: str) -> frozenset[str]:
    import stopwordsiso

    listed = (unicodedata.normalize("NFKC", word).casefold() for word in stopwordsiso.stopwords(code))
    return frozenset(word for word in listed if not word[:1].isdigit()) - numerals.unit_names(code)


@lru_cache(maxsize=200_000)
def _stem(word: str, code: str) -> str:
    """A language that Snowball lacks keeps its words whole."""
    try:
        stemmed = str(Stemmer.Stemmer(code, 0).stemWord(word)) or word
    except KeyError:
        stemmed = word
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", stemmed))) or word
