"""Finds the sentence of a text that shares most words with another."""

import re
from collections import Counter, defaultdict

from harness.text.sentences import spans, unwrap
from harness.text.words import terms

# A word that stands in more sentences than this points at none of them, so only its first ones are counted.
_MOST_PLACES = 20


class SentenceIndex:
    def __init__(self, text: str) -> None:
        lines = re.finditer(r"[^\n]+", unwrap(text))
        self.spans = [(line.start() + start, line.start() + end) for line in lines for start, end in spans(line[0])]
        self._places: dict[str, list[int]] = defaultdict(list)
        for position, (start, end) in enumerate(self.spans):
            for term in set(terms(text[start:end])):
                self._places[term].append(position)

    def nearest(self, text: str) -> list[tuple[int, int]]:
        """That sentence's offsets, the earliest among equals; or none if the text is empty."""
        shared = Counter(place for term in set(terms(text)) for place in self._places.get(term, ())[:_MOST_PLACES])
        best = min(shared, key=lambda place: (-shared[place], place), default=0)
        return self.spans[best : best + 1]
