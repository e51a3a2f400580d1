"""Finds the sentence of a text that shares most words with another."""

import re
from collections import Counter, defaultdict

from harness.text import detection
from harness.text.sentences import spans, unwrap

# A word that stands in more sentences than this points at none of them, so only its first ones are counted.
_MOST_PLACES = 20


class SentenceIndex:
    def __init__(self, text: str) -> None:
        self._language = detection.of_text(text)
        lines = re.finditer(r"[^\n]+", unwrap(text))
        self.spans = [
            (line.start() + start, line.start() + end)
            for line in lines
            for start, end in spans(line[0], self._language.code)
        ]
        self._places: dict[str, list[int]] = defaultdict(list)
        for position, (start, end) in enumerate(self.spans):
            for term in set(self._language.terms(text[start:end])):
                self._places[term].append(position)

    def nearest(self, text: str) -> list[tuple[int, int]]:
        """Gives the offsets of the most similar sentence, the earliest among equals, or none for an empty text."""
        shared = Counter(
            place for term in set(self._language.terms(text)) for place in self._places.get(term, ())[:_MOST_PLACES]
        )
        best = min(shared, key=lambda place: (-shared[place], place), default=0)
        return self.spans[best : best + 1]
