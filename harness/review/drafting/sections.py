"""The catalog as sections to draft from, the least covered first."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.formats.catalogs.catalog import Entry
from harness.formats.turns import by_turn
from harness.records import Golden
from harness.retrieval.evidence import Catalog
from harness.retrieval.keywords import Keywords
from harness.text import statements
from harness.text.scripts import length

_LONGEST = 350  # words
_LEAST_PROSE = 25  # words; a shorter section is drafted from only when no other is left


@dataclass(frozen=True)
class Section:
    """`entry` has the id and the title of its catalog entry, and the text of this section alone."""

    entry: Entry
    heading: str
    sentences: tuple[str, ...]

    @property
    def shown(self) -> dict[str, str]:
        return {"page": self.entry.title or self.entry.id, "text": self.entry.text}


def _sections_of(entry: Entry, code: str) -> Iterator[Section]:
    groups: list[list[statements.Statement]] = []
    words = 0
    for part in statements.of_document(entry.text, code):
        if not groups or words > _LONGEST or (part.kind == "heading" and groups[-1][-1].kind != "heading"):
            groups.append([])
            words = 0
        groups[-1].append(part)
        words += length(part.text)
    heading = ""
    for parts in groups:
        heading = next((part.text for part in reversed(parts) if part.kind == "heading"), heading)
        prose = tuple(entry.text[part.start : part.end] for part in parts if part.kind == "sentence")
        if any(part.kind != "heading" for part in parts):
            yield Section(Entry(entry.id, entry.title, entry.text[parts[0].start : parts[-1].end]), heading, prose)


class Sections:
    def __init__(self, catalog: Catalog) -> None:
        self.all = [section for entry in catalog.entries for section in _sections_of(entry, catalog.language.code)]
        self._keywords = Keywords((section.entry.content for section in self.all), catalog.language)

    def likeliest(self, text: str, count: int) -> list[Section]:
        return [self.all[position] for position, score in self._keywords.search(text, count).items() if score > 0]

    def related(self, section: Section) -> Section | None:
        """The likest section of another entry or, failing that, of the same."""
        others = [other for other in self.likeliest(section.entry.content, 8) if other.entry.text != section.entry.text]
        return min(others, key=lambda other: other.entry.id == section.entry.id, default=None)

    def least_covered(self, goldens: Sequence[Golden], count: int, seed: int) -> list[Section]:
        """Takes an untested section from each entry in turn, starting with the entries that have fewest goldens."""
        turns = by_turn(goldens)
        quotes = {quote for golden in turns for quote in golden.reference_contexts}
        taken = Counter(name for golden in turns for name in golden.reference_context_ids)
        ranked = []
        for section in random.Random(seed).sample(self.all, len(self.all)):
            is_thin = sum(map(length, section.sentences)) < _LEAST_PROSE
            is_tested = not quotes.isdisjoint(section.sentences)
            ranked.append(((is_tested, is_thin, taken[section.entry.id]), section))
            taken[section.entry.id] += not is_thin and not is_tested
        ordered = [section for _, section in sorted(ranked, key=lambda item: item[0])]
        return [ordered[position % len(ordered)] for position in range(count)] if ordered else []
