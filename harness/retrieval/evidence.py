"""Finds a golden's evidence among contexts and in the catalog. Runs after the application, and never feeds it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain

from harness.formats.catalogs.catalog import Entry, version
from harness.records import Golden
from harness.retrieval.keywords import Keywords
from harness.text import detection
from harness.text.language import Language
from harness.text.language import named as language_named
from harness.text.phrases import has_phrase
from harness.text.quotations import quotation
from harness.text.words import is_number, share

_STATED = 0.6
_PHRASE_CANDIDATES = 200


def same_entry(retrieved: str, wanted: str) -> bool:
    """An application may name a document by a longer path than the catalog does."""
    return retrieved == wanted or ("." in wanted and retrieved.replace("\\", "/").endswith(f"/{wanted}"))


def ranks(golden: Golden, texts: Sequence[str] | None, ids: Sequence[str] | None) -> list[int | None] | None:
    """For each piece of evidence, the first rank that holds it. None if the evidence cannot be looked for.

    Quotations are used where there are any, since a long entry's other chunks are no evidence.
    """
    if golden.reference_contexts and texts is not None:
        return [
            _rank_of_quotes(tuple(golden.places_of(quote)), tuple(texts))
            for quote in dict.fromkeys(golden.reference_contexts)
        ]
    if golden.reference_context_ids and ids is not None:
        return [_rank_of_ids(golden.places_of(name), ids) for name in dict.fromkeys(golden.reference_context_ids)]
    return None


@lru_cache(maxsize=256)  # four metrics and the cause ask the same of each case
def _rank_of_quotes(places: tuple[str, ...], texts: tuple[str, ...]) -> int | None:
    return min(filter(None, (quotation(quote).rank_in(texts) for quote in places)), default=None)


def _rank_of_ids(places: Sequence[str], ids: Sequence[str]) -> int | None:
    return next((rank for rank, given in enumerate(ids, 1) if any(same_entry(given, name) for name in places)), None)


def states(text: str, statement: str, question: str, language: Language) -> bool:
    """Whether a text has the figures of a statement, and most of the words that it adds to its question."""
    terms = language.terms
    present, wanted = set(terms(text)), set(terms(statement))
    new = wanted - set(terms(question)) or wanted
    if share(new, present) < _STATED or not all(term in present for term in new if is_number(term)):
        return False
    # A number without its unit, as in a table, counts only in a text about the same thing.
    given = [quantity for quantity in language.quantities(text) if quantity.kind or share(wanted, present) >= _STATED]
    measures = (
        quantity
        for quantity in language.quantities(statement)
        if quantity.kind and new.intersection(terms(quantity.text))
    )
    return all(any(map(quantity.equals, given)) for quantity in measures)


class Catalog:
    """A catalog's entries, searchable by id, by quotation and by keywords."""

    def __init__(self, entries: Sequence[Entry], code: str | None = None) -> None:
        self.language = language_named(code) if code else detection.of_catalog([entry.content for entry in entries])
        self.entries = entries
        self.by_id = {entry.id: entry for entry in entries}

    @cached_property
    def version(self) -> str:
        return version(list(self.entries))

    @cached_property
    def _keywords(self) -> Keywords:
        return Keywords((entry.content for entry in self.entries), self.language)

    def likeliest(self, text: str, count: int) -> list[Entry]:
        return [self.entries[position] for position, score in self._keywords.search(text, count).items() if score > 0]

    def holding(self, quote: str, named: Sequence[str] = ()) -> Iterator[Entry]:
        """The entries that hold a quotation. If the golden names its entries, only those count."""
        wanted = quotation(quote)
        if named:
            entries: Iterable[Entry] = [self.by_id[name] for name in named if name in self.by_id]
        else:
            entries = chain(self.likeliest(quote, 10), self.entries)
        return (entry for entry in entries if wanted.is_whole_in(entry.content))

    def lacking(self, phrases: Iterable[str]) -> list[str]:
        """The phrases that no entry holds."""
        few = len(self.entries) <= _PHRASE_CANDIDATES
        return [
            phrase
            for phrase in phrases
            if not any(
                has_phrase(entry.content, phrase)
                for entry in (self.entries if few else self.likeliest(phrase, _PHRASE_CANDIDATES))
            )
        ]

    def has_evidence(self, golden: Golden) -> bool | None:
        """Whether the catalog holds the golden's evidence or, if it names none, the words of its reference."""
        if golden.has_evidence:
            named = golden.reference_context_ids
            return all(name in self.by_id for name in named) and all(
                any(self.holding(quote, named)) for quote in golden.reference_contexts
            )
        if not golden.reference:
            return None
        question = golden.user_input
        return all(
            any(
                states(entry.content, part, question, self.language)
                for entry in self.likeliest(f"{question} {part}", 10)
            )
            for part in self.language.sentences(golden.reference)
        )


def deepest_rank(golden: Golden, texts: Sequence[str], ids: Sequence[str], language: Language) -> int | None:
    """The top_k that would reach all of the evidence, if the ranking goes that deep."""
    evidence_ranks = ranks(golden, texts, ids)
    if evidence_ranks is None and golden.reference:
        evidence_ranks = [
            next(
                (rank for rank, text in enumerate(texts[:20], 1) if states(text, part, golden.user_input, language)),
                None,
            )
            for part in language.sentences(golden.reference)
        ]
    return None if not evidence_ranks or None in evidence_ranks else max(rank or 0 for rank in evidence_ranks)
