"""Which sentences of some entries are likeliest to carry a claim, by their words. Only the judge says that they do."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from harness.formats.catalogs.catalog import Entry
from harness.text import statements
from harness.text.language import Language

_LOOKBACK = 6  # sentences
# What a word of the question counts beside one of the claim, and a word nearby beside one in the sentence itself.
_OF_QUESTION, _NEARBY = 0.5, 0.3


def nearness(sentences: Sequence[str], position: int, wanted: set[str], language: Language) -> float:
    """How closely a sentence follows some words, as a price follows its product's heading."""
    earlier = reversed(sentences[max(0, position - _LOOKBACK) : position])
    return sum(len(wanted.intersection(language.terms(text))) / distance for distance, text in enumerate(earlier, 1))


class Page:
    """An entry as sentences, each with its terms and the heading above it."""

    def __init__(self, entry: Entry, language: Language) -> None:
        self.entry = entry
        self.parts = statements.of_document(entry.text, language.code)
        self.sentences = [entry.text[part.start : part.end] for part in self.parts]
        self.terms = [frozenset(language.terms(text)) for text in self.sentences]
        self.headings: list[str] = []
        self.nearby: list[frozenset[str]] = []
        heading, above = "", frozenset(language.terms(entry.title))
        for position, part in enumerate(self.parts):
            self.headings.append(heading)
            self.nearby.append(above.union(*self.terms[max(0, position - 1) : position]))
            if part.kind == "heading":
                heading, above = part.text, self.terms[position].union(language.terms(entry.title))

    def quote(self, position: int) -> str:
        """A line that the entry repeats, such as a price, is quoted from the nearest line above that is its own."""
        own = (
            at
            for at in range(position, max(-1, position - _LOOKBACK), -1)
            if self.sentences.count(self.sentences[at]) == 1
        )
        return self.entry.text[self.parts[next(own, position)].start : self.parts[position].end]


page_of = lru_cache(maxsize=512)(Page)


@dataclass(frozen=True)
class Quotation:
    """Some sentences of one entry, by their positions in it."""

    page: Page
    positions: tuple[int, ...]

    @property
    def entry(self) -> Entry:
        return self.page.entry

    @property
    def quotes(self) -> list[str]:
        return [self.page.quote(position) for position in sorted(self.positions)]

    @property
    def as_read(self) -> str:
        """The judge reads it under its title and its headings."""
        lines = (line for at in sorted(self.positions) for line in (self.page.headings[at], self.page.quote(at)))
        return "\n".join(dict.fromkeys(filter(None, [self.entry.title, *lines])))

    def joined(self, positions: Iterable[int]) -> "Quotation":
        """With those of these sentences too that the entry has, and that are no headings."""
        parts = self.page.parts
        added = (at for at in positions if 0 <= at < len(parts) and parts[at].kind != "heading")
        return Quotation(self.page, tuple(dict.fromkeys([*self.positions, *added])))

    def without(self, position: int) -> "Quotation":
        return Quotation(self.page, tuple(at for at in self.positions if at != position))


def by_words(claim: str, question: str, entries: Sequence[Entry], language: Language) -> dict[Quotation, float]:
    """Each sentence with its share of the claim's and the question's words, the best first. Rare words count more."""
    pages = [page_of(entry, language) for entry in entries]
    counts = Counter(term for page in pages for terms in page.terms for term in terms)
    total = sum(len(page.terms) for page in pages)
    wanted = dict.fromkeys(language.terms(question), _OF_QUESTION) | dict.fromkeys(language.terms(claim), 1.0)
    weights = {term: share * math.log(1 + total / counts[term]) for term, share in wanted.items() if counts[term]}
    whole = sum(weights.values()) or 1.0
    shares = {
        Quotation(page, (position,)): sum(
            weight if term in terms else _NEARBY * weight * (term in page.nearby[position])
            for term, weight in weights.items()
        )
        / whole
        for page in pages
        for position, terms in enumerate(page.terms)
        if page.parts[position].kind != "heading" or len(page.parts) == 1
    }
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def under_its_heading(entry: Entry, quote: str, language: Language) -> str:
    """A known quotation as the judge reads it."""
    start = entry.text.find(quote)
    above = [part.text for part in page_of(entry, language).parts if part.kind == "heading" and part.end <= start]
    return "\n".join(filter(None, [entry.title, *above[-1:], quote]))
