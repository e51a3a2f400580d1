"""Which sentences of an entry are likeliest to carry a claim, by their words. Only the judge says that they do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from harness.formats.catalogs.catalog import Entry
from harness.text import statements
from harness.text.language import Language
from harness.text.words import is_number, share

_LOOKBACK = 6  # sentences
_COMMON = 4  # sentences
_MOST_SENTENCES = 4


def nearness(sentences: Sequence[str], position: int, wanted: set[str], language: Language) -> float:
    """How closely a sentence follows some words, as a price follows its product's heading."""
    earlier = reversed(sentences[max(0, position - _LOOKBACK) : position])
    return sum(len(wanted.intersection(language.terms(text))) / distance for distance, text in enumerate(earlier, 1))


@dataclass(frozen=True)
class Quotation:
    """Some sentences of one entry. `headings` are those above them, which the judge reads too."""

    entry: Entry
    quotes: tuple[str, ...]
    headings: tuple[str, ...] = ()

    @property
    def as_read(self) -> str:
        return "\n".join(dict.fromkeys(filter(None, [self.entry.title, *self.headings, *self.quotes])))


class _Page:
    def __init__(self, entry: Entry, language: Language) -> None:
        self.entry, self.language = entry, language
        self.parts = statements.of_document(entry.text, language.code)
        self.sentences = [entry.text[part.start : part.end] for part in self.parts]
        self.terms = {text: set(language.terms(text)) for text in self.sentences}

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(term for terms in self.terms.values() for term in terms)

    def span_of(self, sentence: str, wanted: set[str]) -> tuple[int, int]:
        """The first and last sentence to quote. A repeated line, such as a price, is quoted from its heading on."""
        wanted = wanted - self.terms[sentence]
        places = [position for position, text in enumerate(self.sentences) if text == sentence]
        if len(places) == 1:
            return places[0], places[0]
        end = max(places, key=lambda position: nearness(self.sentences, position, wanted, self.language))
        above = range(end - 1, max(0, end - _LOOKBACK) - 1, -1)
        overlap = {position: len(wanted & self.terms[self.sentences[position]]) for position in above}
        return max(filter(overlap.get, overlap), key=overlap.__getitem__, default=end), end

    def quotation(self, spans: Sequence[tuple[int, int]]) -> Quotation:
        ordered = sorted(spans)
        quotes = tuple(self.entry.text[self.parts[first].start : self.parts[last].end] for first, last in ordered)
        headings = (
            next((part.text for part in reversed(self.parts[:first]) if part.kind == "heading"), "")
            for first, _ in ordered
        )
        return Quotation(self.entry, quotes, tuple(headings))


_page = lru_cache(maxsize=512)(_Page)


def quotations_for(claim: str, question: str, entry: Entry, language: Language) -> list[Quotation]:
    """The quotations to try, the shortest first: each adds the sentence with most of the words that are still missing.

    The last adds the sentence before the first, which may name what that one speaks of.
    """
    page = _page(entry, language)
    asked, stated = set(language.terms(question)), set(language.terms(claim))
    # Words that run through the whole entry, as its subject's name does, point at no sentence of it.
    common = {term for term in stated if page.counts[term] >= _COMMON and not is_number(term)}
    new = stated - asked - set(language.terms(entry.title))
    missing, left = new - common or new or stated, dict(page.terms)
    spans: list[tuple[int, int]] = []
    while left and len(spans) < _MOST_SENTENCES:
        gains = {
            text: sum(3 if is_number(term) else 1 for term in missing & terms)
            + 0.3 * len(stated & terms)
            + 0.1 * len(asked & terms)
            for text, terms in left.items()
        }
        best = max(gains, key=gains.__getitem__)
        if spans and not missing & left[best]:
            break
        spans.append(page.span_of(best, asked | stated))
        missing = missing - left.pop(best)
    trials = [spans[:count] for count in range(1, len(spans) + 1)]
    if spans and (before := spans[0][0] - 1) >= 0 and page.parts[before].kind != "heading":
        trials += [[*spans, (before, before)]] if all(last != before for _, last in spans) else []
    return [page.quotation(trial) for trial in trials]


def overlap(claim: str, question: str, quotation: Quotation, language: Language) -> float:
    """The share of a claim's words that a quotation has, with a little for those of its question."""
    present = set(language.terms(quotation.as_read))
    return share(set(language.terms(claim)), present) + 0.25 * share(set(language.terms(question)), present)


def quotation_in(entry: Entry, quote: str, language: Language) -> Quotation:
    """A known quotation, with the heading above it."""
    start = entry.text.find(quote)
    above = [part.text for part in _page(entry, language).parts if part.kind == "heading" and part.end <= start]
    return Quotation(entry, (quote,), tuple(above[-1:]))
